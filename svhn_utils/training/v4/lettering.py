"""Made-up signs: what they say, and how it is set."""

import string
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils import house_number
from svhn_utils.data import signs
from svhn_utils.data.fonts import DIGIT_HEIGHT, glyph
from svhn_utils.data.tiles import Tile
from svhn_utils.images import Pixels, resize
from svhn_utils.training.v4.materials import Materials, pick

LENGTHS = np.repeat(range(1, 10), (11, 24, 28, 22, 7, 2, 2, 3, 1))
WORDS = (  # noqa: SIM905
    "street road lane avenue drive close house cottage villa welcome private no parking for sale "
    "post mail letters flat unit rue via the old mill hill rose oak stop exit open office bell "
    "soil bios zoo loss isle goose boss oslo sos go is so big bob"  # the most like digits
).split()
LETTERS = "AAAAABBBBCCDDEF" * 3 + "GHJKLMNPRSTUVWZ"
LOOSE = DIGIT_HEIGHT * np.array([-0.04, -0.07, 0.04, 0.07])  # SVHN's boxes stand off the ink


def random_word(rng: Generator) -> str:
    kind = rng.random()
    pool = "oisbzgldqt" if kind < 0.15 else string.ascii_lowercase
    letters = "".join(pick(pool, rng) for _ in range(rng.integers(2, 8)))
    word = pick(WORDS, rng) if kind > 0.5 else letters
    return str(pick((str.upper, str.upper, str.title, str.lower), rng)(word))


def random_number(rng: Generator, longest: int = 9) -> str:
    digits = rng.integers(10, size=min(pick(LENGTHS, rng), longest))
    if len(digits) > 1 and rng.random() < 0.15:  # runs are where CTC drops a digit
        start = rng.integers(len(digits) - 1)
        digits[start : start + rng.integers(2, 5)] = pick((0, 1, digits[start]), rng)
    if digits[0] == 0 and rng.random() < 0.8:  # few numbers start with it
        digits[0] = rng.integers(1, 10)
    return "".join(map(str, digits))


def number_sign(materials: Materials, rng: Generator, whole_line: bool = False) -> Tile:
    """The layers of a house number's sign. The boxes are the number's, or its `whole_line`'s."""
    layout = pick(["row"] * 15 + ["stacked"] * 4 + ["steps"] * 2, rng)
    kind, small, before, after = rng.random() * (1 if layout == "row" else 3), {}, "", ""
    number = random_number(rng, 4 if kind < 0.36 else 9 if layout == "row" else 5)
    if kind < 0.14:
        letter = pick(LETTERS, rng)
        number += pick([""] * 12 + [" ", "-", "/"], rng) if layout == "row" else ""
        number += letter.lower() if letter < "G" and rng.random() < 0.3 else letter
        small = {len(number) - 1: pick((0, 1), rng)} if rng.random() < 0.25 else {}
    elif layout != "row":
        pass
    elif kind < 0.17:
        number = pick(LETTERS, rng) + pick(("", "", "", "-"), rng) + number
    elif kind < 0.24:
        number += pick("--/", rng) + random_number(rng, 3)
    elif kind < 0.26:
        number += " " + pick(("1/2", "1/2", "1/2", "1/4", "3/4"), rng)
        small = {len(number) - 3: 1, len(number) - 1: 0} if rng.random() < 0.7 else {}
    elif kind < 0.32:
        before = pick(("No.", "No ", "#", "Nr. ", random_word(rng) + " "), rng)
    elif kind < 0.36:
        after = " " + random_word(rng)
    wide = rng.random() < 0.14 and len(number) < 6 and not (before or after)
    gap = rng.uniform(12, 50 if layout == "row" else 26) if wide else None
    font = materials.font(rng)
    glyphs = {"1": _flagged_one(font, rng)} if rng.random() < 0.15 else None
    line = signs.letter(before + number + after, font, rng, layout, gap, small, glyphs)
    line = _with_other_lines(_restyled(line, rng), materials, rng)
    line = signs.mounted(line, rng, tight=rng.random() < 0.2)
    start, stop = (0, None) if whole_line else (len(before), len(before + number))
    boxes = line.boxes[start:stop] + LOOSE
    if layout == "row":  # a small letter or an old-style figure is no slope
        boxes[:, 1], boxes[:, 3] = boxes[:, 1].min(), boxes[:, 3].max()
    return Tile(line.pixels, house_number.normalised(line.text[start:stop]), boxes)


def other_sign(materials: Materials, rng: Generator, digits: bool = False) -> Tile:
    """A word; or, with `digits`, a time, a stamp or a price. None is a house number."""
    text, layout = random_word(rng), "stacked" if rng.random() < 0.07 else "row"
    if digits:
        hour, minute, year = rng.integers((1, 10, 2005), (24, 60, 2035))
        kinds = (f"{hour}:{minute}", f"©{year} {text}", f"© {year} {text}", f"${hour}.{minute}")
        text, layout = pick((*kinds, f"{hour}:{minute}", f"{year}/0{hour % 9}/{hour}"), rng), "row"
    elif rng.random() < 0.1:
        text = pick(string.ascii_uppercase.replace("O", "").replace("I", ""), rng)
    line = signs.letter(text, materials.font(rng), rng, layout)
    line = signs.mounted(_with_other_lines(_restyled(line, rng), materials, rng), rng)
    boxes = line.boxes + LOOSE
    if layout == "row":
        boxes[:, 1], boxes[:, 3] = boxes[:, 1].min(), boxes[:, 3].max()
    return Tile(line.pixels, house_number.normalised(text), boxes)


def dial(materials: Materials, rng: Generator) -> Tile:
    """The layers of a clock's face. Its box is that of the 12."""
    font, radius = materials.font(rng), int(rng.uniform(2.6, 4.5) * DIGIT_HEIGHT)
    middle, boxes = radius + 70, []
    ink, plate = np.zeros((2, 2 * middle, 2 * middle), np.uint8)
    cv2.circle(plate, (middle, middle), radius + 34, [255], -1)
    for hour in range(12, 0, -1):
        figure = signs.letter(str(hour), font, rng, gap=2).pixels[:120, :120]
        way = np.array([np.sin(hour * np.pi / 6), -np.cos(hour * np.pi / 6)])
        left, top = (middle + radius * way - np.array(figure.shape[::-1]) / 2).astype(int)
        ink[top:, left:][: len(figure), : figure.shape[1]] |= figure
        boxes.append((left, top, left + figure.shape[1], top + DIGIT_HEIGHT))
        if rng.random() < 0.17:
            cv2.line(ink, (middle, middle), (middle + 0.7 * radius * way).astype(int), [255], 4)
    return Tile(np.dstack([ink, plate, 0 * ink]), "", np.array(boxes[:1], float))


def _flagged_one(font: Path, rng: Generator) -> tuple[Pixels, int]:
    """A 1 with a long flag and no foot. Few fonts have it, and it passes for a 7."""
    plain, top = glyph(font, "1")
    stem = max(int(plain[len(plain) // 2].sum() / 255), 2)
    ink = np.zeros((len(plain), stem + int(rng.uniform(0.17, 0.36) * len(plain))), np.uint8)
    ink[:, -stem:], pen = 255, max(int(0.8 * stem), 1)
    tip = pen // 2, pen // 2 + int(rng.uniform(0.02, 0.3) * len(plain))
    cv2.line(ink, (ink.shape[1] - stem, pen // 2), tip, [255], pen, cv2.LINE_AA)
    return ink, top


def _restyled(line: Tile, rng: Generator) -> Tile:
    """Bolder, thinner, or in outline."""
    ink: Any = line.pixels
    kind, pen = rng.random(), np.ones((3, 3), np.uint8)
    if kind < 0.15:
        ink = np.asarray(cv2.dilate(ink, pen[:2, :2]))
    elif kind < 0.35 and (core := np.asarray(cv2.erode(ink, pen))).sum() > 0.45 * ink.sum():
        ink = ink - core if kind < 0.2 else core
    return Tile(ink, line.text, line.boxes)


def _with_other_lines(line: Tile, materials: Materials, rng: Generator) -> Tile:
    """Now and then with a street's or a house's name above or below, or a flower above."""
    if (kind := rng.random()) > 0.32:
        return line
    ink = np.pad(line.pixels, 18)
    line = Tile(ink, line.text, line.boxes + 18)
    if kind > 0.25:
        middle = np.array([(line.box.left + line.box.right) / 2, line.box.top - 20])
        for _ in range(rng.integers(3, 12)):
            centre, axes = middle + rng.uniform(-1, 1, 2) * (14, 9), rng.integers(2, 9, 2)
            shade = [int(rng.integers(90, 256))]
            cv2.ellipse(ink, centre.astype(int), axes, rng.uniform(0, 180), 0, 360, shade, -1)  # type: ignore[arg-type]
        return line
    for below in pick(((True,), (True,), (False,), (True, False)), rng):
        words = " ".join(random_word(rng) for _ in range(rng.integers(1, 3)))
        other = signs.letter(words, materials.font(rng), rng, gap=3).pixels[20:-20, 20:-20]
        scale = min(rng.uniform(0.25, 0.75), ink.shape[1] / other.shape[1], 32 / len(other))
        other = resize(other, *(max(int(side * scale), 1) for side in other.shape[::-1]))
        away = rng.integers(1, 10)
        top = int(line.box.bottom + away if below else line.box.top - away - len(other))
        left = rng.integers(ink.shape[1] - other.shape[1] + 1)
        ink[top:, left:][: len(other), : other.shape[1]] |= other
    return line
