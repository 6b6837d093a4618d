"""Measuring and plotting the photos themselves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullFormatter, ScalarFormatter

from svhn_utils.data.bundle import Bundle
from svhn_utils.data.signs import LUMA
from svhn_utils.data.svhn import Photo, Photos
from svhn_utils.images import Pixels, load_image, open_picture
from svhn_utils.reporting.style import ORANGE, SKY, as_percent, panels
from svhn_utils.results import Result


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


def contrast(bundle: Bundle) -> pd.Series:
    """Each crop's standard deviation of grey level, by file name."""
    return pd.Series([(image @ LUMA).std() for image in bundle.images], bundle.filenames)


def summary(photos: pd.DataFrame) -> pd.DataFrame:
    def column(split: pd.DataFrame) -> dict[str, str]:
        return {
            "Photos": f"{len(split):,}",
            "Digits": f"{split.length.sum():,}",
            "Median photo, px": f"{split.width.median():.0f} × {split.height.median():.0f}",
            "Narrowest to widest, px": f"{split.width.min()} to {split.width.max()}",
            "Median digit height, px": f"{split.digit_height.median():.0f}",
            "Number's share of the height, median": f"{split.height_share.median():.0%}",
            "Number's share of the area, median": f"{split.area_share.median():.0%}",
            "Boxes that overhang the photo": f"{split.overhangs.sum():,}",
        }

    columns = {name.title(): column(split) for name, split in photos.groupby("split", sort=False)}
    return pd.DataFrame(columns).reset_index(names="Measure")


def distributions(photos: pd.DataFrame, labels: Mapping[str, str]) -> Figure:
    """Train against test for each named column. Sizes in pixels get a log scale."""
    figure, axes = panels(1, len(labels), 2.5, squeeze=False)
    for axis, (column, label) in zip(axes[0], labels.items(), strict=True):
        in_pixels = "px" in label
        sns.histplot(
            photos, x=column, hue="split", stat="proportion", common_norm=False, element="step",
            bins=20, log_scale=in_pixels and 2, legend=axis is axes[0, -1], ax=axis,
        )  # fmt: skip
        axis.set(xlabel=label, ylabel="Share of photos" if axis is axes[0, 0] else "")
        as_percent(axis.yaxis)
        if in_pixels:
            axis.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        else:
            as_percent(axis.xaxis)
    return figure


def balance(photos: pd.DataFrame) -> Figure:
    digits = photos.assign(digit=photos.number.map(list)).explode("digit")
    figure, axes = panels(1, 2, width_ratios=(2, 3))
    views = ((photos, "length", "Digits in the number"), (digits, "digit", "Digit"))
    for axis, (rows, column, label), what in zip(axes, views, ("photos", "digits"), strict=True):
        shares = (
            rows.groupby("split", sort=False)[column].value_counts(normalize=True).reset_index()
        )
        order = sorted(shares[column].unique())
        sns.barplot(
            shares,
            x=column,
            y="proportion",
            hue="split",
            hue_order=photos.split.unique(),
            order=order,
            ax=axis,
        )
        axis.set(xlabel=label, ylabel=f"Share of {what}")
        as_percent(axis.yaxis)
    return figure


def gallery(
    pictures: Sequence[Pixels], titles: Sequence[str], columns: int = 6, side: float | None = None
) -> Figure:
    """`side` is a picture's width in inches; without it the pictures fill the page's."""
    rows = max(-(-len(pictures) // columns), 1)
    shape = float(np.median([p.shape[0] / p.shape[1] for p in pictures])) if len(pictures) else 1
    figure, axes = panels(
        rows, columns, rows * ((side or 7 / columns) * shape + 0.4), squeeze=False
    )
    for axis in axes.flat:
        axis.set_axis_off()
    for axis, picture, title in zip(axes.flat, pictures, titles, strict=False):
        axis.imshow(picture, cmap="gray")
        axis.set_title(title, size=8)
    return figure


def with_boxes(photos: Sequence[Photo], padding: float | None = None) -> Figure:
    """Photos with each digit's box, and the crop that a padding gives."""
    figure = gallery([load_image(p.path) for p in photos], [p.number for p in photos], columns=4)
    for axis, photo in zip(figure.axes, photos, strict=False):
        outlines = [(box, SKY) for box in photo.boxes]
        outlines += [] if padding is None else [(photo.box.padded(padding), ORANGE)]
        for box, colour in outlines:
            corner = (box.left - 0.5, box.top - 0.5)
            axis.add_patch(Rectangle(corner, box.width, box.height, fill=False, color=colour))
    return figure


def mistakes(result: Result, crops: Bundle, count: int = 16) -> Figure:
    """The wrong readings that a model was surest of."""
    table = result.predictions
    worst = table[~result.correct & table.file.isin(crops.filenames)].nlargest(count, "confidence")
    pictures = [crops.images[crops.filenames.index(file)] for file in worst.file]
    titles = [f"read {row.prediction}\nlabel {row.truth}" for row in worst.itertuples()]
    return gallery(pictures, titles, columns=8)
