"""The embedded default data: rendered house numbers with boxes, laid out as SVHN is."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from tqdm import trange

from svhn_utils.data import signs
from svhn_utils.data.fonts import bundled_fonts
from svhn_utils.files import atomic, cache_folder, write_json
from svhn_utils.images import resize

RENDERED_MARK = "rendered.json"
LENGTH_SHARES = (0.17, 0.5, 0.24, 0.07, 0.02)


def default_folder() -> Path:
    folder = cache_folder() / "rendered-1"
    if not folder.exists():
        render_data_set(folder, train=6000, test=1500)
    return folder


def demo_folder() -> Path:
    folder = cache_folder() / "rendered-demo"
    if not folder.exists():
        render_data_set(folder, train=0, test=8)
    return folder / "svhn" / "test"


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


def _render_photo(file: Path, font: Path, rng: Generator) -> dict[str, Any]:
    length = 1 + rng.choice(len(LENGTH_SHARES), p=LENGTH_SHARES)
    number = "".join(map(str, rng.integers(10, size=length)))
    lettering = signs.letter(number, font, rng).warped(signs.viewpoint(rng))
    height, width = lettering.ink.shape
    top, left = rng.integers(20), rng.integers(80)
    scene = signs.plain_wall(height + 20, width + 80, rng)
    place = np.s_[top : top + height, left : left + width]
    scene[place] = signs.paint(scene[place], lettering, rng)
    scale = rng.uniform(0.45, 1.0)
    scene = resize(scene, round(scene.shape[1] * scale), round(scene.shape[0] * scale))
    Image.fromarray(cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.2, 0.9))).save(
        file, compress_level=1
    )
    boxes = np.rint((lettering.boxes + (left, top, left, top)) * scale).tolist()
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
