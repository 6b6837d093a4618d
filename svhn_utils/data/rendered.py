"""The embedded default data: rendered house numbers with boxes, laid out as SVHN is."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from tqdm import trange

from svhn_utils.corners import bounds
from svhn_utils.data import signs
from svhn_utils.data.fonts import bundled_fonts
from svhn_utils.data.tiles import Tile, photographed, viewpoint
from svhn_utils.files import atomic, cache_folder, write_json
from svhn_utils.images import Pixels, resize

RENDERED_MARK = "rendered.json"
LENGTH_SHARES = (0.17, 0.5, 0.24, 0.07, 0.02)


def default_folder() -> Path:
    folder = cache_folder() / "rendered-1"
    if not folder.exists():
        render_data_set(folder, train=6000, test=1500)
    return folder


def demo_folder() -> Path:
    """A few drawn house fronts, for where there are no real ones to show."""
    folder = cache_folder() / "rendered-houses"
    if not folder.exists():
        with atomic(folder) as draft:
            draft.mkdir()
            for seed, text in enumerate(("221B", "1962", "48", "12-14", "7", "305")):
                house = _house(text, np.random.default_rng([seed, 1]))
                Image.fromarray(house).save(draft / f"house-{seed + 1}.jpg", quality=92)
    return folder


def render_data_set(folder: Path, train: int, test: int, seed: int = 0) -> None:
    """Write `svhn/train` and `svhn/test`. Test numbers are in fonts that training never sees."""
    with atomic(folder) as draft:
        for index, (split, count) in enumerate((("train", train), ("test", test))):
            rng, fonts = np.random.default_rng([seed, index]), bundled_fonts(split == "test")
            out = draft / "svhn" / split
            write_json(out / RENDERED_MARK, {"seed": seed, "fonts": [font.stem for font in fonts]})
            records = [
                _render_photo(out / f"{n}.png", fonts[rng.integers(len(fonts))], rng)
                for n in trange(1, count + 1, desc=f"Rendering {split}", delay=2)
            ]
            write_json(out / "digitStruct.json", records)


def close_up(number: str, font: Path, rng: Generator) -> Tile:
    sign = signs.mounted(signs.letter(number, font, rng), rng)
    seen = photographed(sign, viewpoint(rng, steep=False), layers=True)
    height, width = seen.pixels.shape[:2]
    top, left = rng.integers(20), rng.integers(80)
    scene = signs.plain_wall(height + 20, width + 80, rng)
    place = np.s_[top : top + height, left : left + width]
    scene[place] = signs.paint(scene[place], seen.pixels, bounds(seen.corners), rng)
    scale = rng.uniform(0.45, 1.0)
    scene = resize(scene, round(scene.shape[1] * scale), round(scene.shape[0] * scale))
    blurred = np.asarray(cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.2, 0.9)), np.uint8)
    return Tile(blurred, number, np.rint((seen.boxes(sign) + (left, top, left, top)) * scale))


def _house(text: str, rng: Generator) -> Pixels:
    front, door = signs.plain_wall(600, 800, rng), rng.uniform(20, 150, 3).tolist()
    panes = [(x, y, 66, 76) for x in (48, 120, 610, 682) for y in (190, 272)]
    parts = [((40, 182, 154, 174), [238] * 3), ((602, 182, 154, 174), [238] * 3)]
    parts += [((228, 150, 184, 410), [238] * 3), ((240, 162, 160, 398), door)]
    parts += [((0, 0, 800, 50), [70, 60, 60]), ((0, 560, 800, 40), [150] * 3)]
    parts += [(pane, [90, 125, 150]) for pane in [*panes, (265, 190, 110, 100)]]
    for rectangle, colour in [*parts, ((378, 365, 10, 30), [220, 190, 90])]:
        cv2.rectangle(front, rectangle, colour, -1)
    layout = "stacked" if len(text) == 4 and text.isdigit() else "row"
    sign = signs.mounted(signs.letter(text, bundled_fonts(True)[1], rng, layout, gap=4), rng)
    wall = front[200:, 418:][: len(sign.pixels), : sign.pixels.shape[1]]
    wall[:] = signs.paint(wall, sign.pixels, sign.box, rng)
    return front


def _render_photo(file: Path, font: Path, rng: Generator) -> dict[str, Any]:
    length = 1 + rng.choice(len(LENGTH_SHARES), p=LENGTH_SHARES)
    tile = close_up(number := "".join(map(str, rng.integers(10, size=length))), font, rng)
    Image.fromarray(tile.pixels).save(file, compress_level=1)
    boxes = tile.boxes.tolist()
    return {
        "filename": file.name,
        "boxes": [
            {
                "label": int(digit) or 10,
                "left": x,
                "top": y,
                "width": right - x,
                "height": bottom - y,
            }
            for digit, (x, y, right, bottom) in zip(number, boxes, strict=True)
        ],
    }
