"""Measuring and showing the photos themselves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from svhn_utils.data.fonts import bundled_fonts
from svhn_utils.data.rendered import close_up
from svhn_utils.data.svhn import Photo, Photos
from svhn_utils.data.tiles import Tile
from svhn_utils.images import Box, Pixels, load_image, open_picture
from svhn_utils.reporting.style import ORANGE, SKY, panels, type_size


def measure(splits: Mapping[str, Photos]) -> pd.DataFrame:
    """A row for each photo: its size, its number, and where that number is."""
    rows = []
    for split, photos in splits.items():
        for photo in photos:
            with open_picture(photo.path) as image:
                width, height = image.size
            box = photo.box
            rows.append(
                {
                    "split": split,
                    "file": photo.name,
                    "number": photo.number,
                    "length": len(photo.number),
                    "width": width,
                    "height": height,
                    "digit_height": sum(digit.height for digit in photo.boxes) / len(photo.boxes),
                    "height_share": box.height / height,
                    "area_share": box.width * box.height / (width * height),
                    "centre": (box.left + box.right) / 2 / width,
                    "overhangs": box.clamped(width, height) != tuple(map(round, box)),
                }
            )
    return pd.DataFrame(rows)


def gallery(
    pictures: Sequence[Pixels], titles: Sequence[str], columns: int = 6, side: float | None = None
) -> Figure:
    """`side` is a picture's width in inches; without it the pictures fill the page's."""
    rows = max(-(-len(pictures) // columns), 1)
    shape = float(np.median([p.shape[0] / p.shape[1] for p in pictures])) if len(pictures) else 1
    heading = 0.15 + max((type_size(t) * (1 + t.count("\n")) for t in titles), default=0) / 55
    figure, axes = panels(
        rows, columns, rows * ((side or 7 / columns) * shape + heading), squeeze=False
    )
    for axis in axes.flat:
        axis.set_axis_off()
    for axis, picture, title in zip(axes.flat, pictures, titles, strict=False):
        axis.imshow(picture, cmap="gray")
        axis.set_title(title, size=type_size(title))
    return figure


def augmented(pictures: Pixels, augment: Callable[[Any], Any]) -> Figure:
    """Three training pictures, each followed by seven random changes of it."""
    chosen = pictures[np.linspace(0, len(pictures) - 1, 3).astype(int)].repeat(8, axis=0)
    changed = np.array(augment(chosen.astype(np.float32))).clip(0, 255).astype(np.uint8)
    changed[::8] = chosen[::8]
    return gallery(list(changed), ["As it is", *[""] * 7] * 3, columns=8, side=0.65)


def tiles(photos: Sequence[Photo], real: bool = True) -> list[Tile]:
    """Photos with their boxes; or, where they may not be shown, the same numbers rendered."""
    rng, fonts = np.random.default_rng(0), bundled_fonts(False)
    return [
        Tile(load_image(photo.path), photo.number, np.array(photo.boxes))
        if real
        else close_up(photo.number, fonts[index % len(fonts)], rng)
        for index, photo in enumerate(photos)
    ]


def with_boxes(shown: Sequence[Tile], padding: float | None = None) -> Figure:
    figure = gallery([tile.pixels for tile in shown], [tile.text for tile in shown], columns=4)
    for axis, tile in zip(figure.axes, shown, strict=False):
        draw_boxes(axis, tile, padding)
    return figure


def draw_boxes(axis: Axes, tile: Tile, padding: float | None) -> None:
    """Each digit's box, and the crop that a padding gives."""
    outlines = [(Box(*box), SKY) for box in tile.boxes]
    outlines += [] if padding is None else [(tile.box.padded(padding), ORANGE)]
    for box, colour in outlines:
        corner = (box.left - 0.5, box.top - 0.5)
        axis.add_patch(Rectangle(corner, box.width, box.height, fill=False, color=colour))
