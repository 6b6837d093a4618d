"""What the readers learn from: real, spliced and rendered numbers, and things that are none."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.corners import bounds, corners_of, sides, straighten
from svhn_utils.data import signs
from svhn_utils.data.tiles import Tile, photographed, viewpoint
from svhn_utils.images import PADDING, Box, Pixels, crop, crop_number, resize
from svhn_utils.reading import strips
from svhn_utils.reading.stored import Network
from svhn_utils.training.v4 import lettering, splicing
from svhn_utils.training.v4.materials import Materials, pick, reused
from svhn_utils.training.v4.wear import obstruct, worn

VIEWS = 4  # of each made tile
_OUTWARD = np.array([-1, -1, 1, 1])


@dataclass(frozen=True)
class Mix:
    """How often each kind of example comes, against the others."""

    real: float = 30
    spliced: float = 13
    rearranged: float = 7
    rendered: float = 33
    other_numbers: float = 2  # real ones from shop signs
    words: float = 9
    clutter: float = 6


def examples(
    materials: Materials, mix: Mix, rng: Generator, wear: float = 1
) -> Iterator[tuple[strips.Floats, str]]:
    def spliced() -> Tile:
        length = len(lettering.random_number(rng, pick((3, 3, 4, 8), rng)))
        return splicing.spliced(materials.legible, rng, length)

    def rendered() -> Tile:
        sign = lettering.number_sign(materials, rng, whole_line=rng.random() < 0.2)
        if sign.text[-1].isalpha() and sign.text[:-1].isdigit() and rng.random() < 0.1:
            digits = len(sign.text) - 1  # SVHN's boxes leave a letter out
            sign = Tile(sign.pixels, sign.text[:-1], sign.boxes[:digits]) if digits < 4 else sign
        return on_a_wall(sign, materials, rng)

    def word() -> Tile:
        if materials.words and rng.random() < 0.6:
            real: Tile = pick(materials.words, rng)
            return real
        return on_a_wall(lettering.other_sign(materials, rng, rng.random() < 0.15), materials, rng)

    makers = {
        "real": (lambda: pick(materials.photos, rng), 1),
        "spliced": (spliced, VIEWS),
        "rearranged": (lambda: splicing.rearranged(materials.legible, rng), VIEWS),
        "rendered": (rendered, VIEWS),
        "other_numbers": (lambda: pick(materials.numbers or materials.photos, rng), 1),
        "words": (word, 2),
        "clutter": (lambda: _clutter(materials, rng), 2),
    }
    tiles = {kind: reused(make, uses, rng) for kind, (make, uses) in makers.items()}
    shares = np.array([getattr(mix, kind) for kind in tiles])
    while True:
        for kind in rng.choice(list(tiles), 1000, p=shares / shares.sum()).tolist():
            yield view(next(tiles[kind]), rng, wear, drawn=kind in ("rendered", "words"))


def on_a_wall(sign: Tile, materials: Materials, rng: Generator) -> Tile:
    wall = materials.wall(len(sign.pixels), sign.pixels.shape[1], rng)
    return Tile(signs.paint(wall, sign.pixels, sign.box, rng), sign.text, sign.boxes)


def view(tile: Tile, rng: Generator, wear: float, drawn: bool = False) -> tuple[strips.Floats, str]:
    """One look at a tile. `wear` scales the chance of damage, which `drawn` ones lack."""
    pixels, text = _framed(tile, rng, 1 if drawn else wear, drawn), tile.text
    across, down = tile.step
    # A tall crop is read both upright and on its side. Only a way that keeps the order gives text.
    tall, stacked = pixels.shape[0] > strips.TALL * pixels.shape[1], down > 0.5 and across < 0.3
    if down > 0.5 and (rng.random() < (0.85 if stacked else 0.5) if tall else stacked):
        pixels = strips.on_its_side(pixels)
    elif stacked:
        text = ""
    elif tall and rng.random() < 0.12:
        pixels, text = strips.on_its_side(pixels), ""
    if text and {*text} & {*"2347"} and len(text) > 1 and rng.random() < 0.035:  # a turned photo
        quarters = 2 if down > 0.5 else pick((2, 2, 2, 1, 3), rng)
        pixels, text = np.ascontiguousarray(np.rot90(pixels, quarters)), ""
    return strips.to_strip(pixels, strips.STRETCH * math.exp(rng.normal(0.02, 0.12))), text


def _framed(tile: Tile, rng: Generator, wear: float, drawn: bool) -> Pixels:
    """As an upright box or the locator's corners would cut it from a photo."""
    still, steep, small, twigs, upright, edge = rng.random(6).tolist()
    digit, box = tile.digit_height, tile.box
    # Now and then the locator frames the whole plaque, whose rim must not pass for a 0.
    loose = digit * rng.uniform(0, (0.5, 0.9, 0.5, 0.6)) * (edge > (0.92 if drawn else 0.96))
    room = loose + 0.4 * digit + 0.22 * np.array([box.width, box.height] * 2)
    window = Box(*(box + _OUTWARD * room))
    if edge < 0.07:  # the photo ends at the number
        kept = np.where(
            rng.random(4) < 0.6, box + _OUTWARD * rng.normal(0, 0.04, 4) * digit, window
        )
        left, top, right, bottom = Box(*kept).clamped(*tile.pixels.shape[1::-1])
        tile = Tile(tile.pixels[top:bottom, left:right], "", tile.boxes - (left, top) * 2)
        window = Box(*np.subtract(window, (left, top) * 2))
    if still > 0.75 * wear and not drawn:
        point = np.eye(3)
    else:
        point = viewpoint(rng, steep < (0.4 if drawn else 0.15) * wear, 0.25 if drawn else 0.13)
    seen = photographed(tile, point, window)
    pixels, corners = seen.pixels, seen.corners
    if upright < 0.6:
        around = corners_of(bounds(seen.boxes(tile).reshape(-1, 2)))
        # The locator does not always see the whole slope.
        corners = around if upright < 0.45 else corners + (around - corners) * rng.uniform(0, 0.6)
    if twigs < 0.13 * wear:
        obstruct(pixels, digit, rng)
    if small < (0.5 if drawn else 0.35) * wear and (zoom := rng.uniform(8.5, 26) / digit) < 1:
        size = [max(round(side * zoom), 1) for side in pixels.shape[1::-1]]
        corners = corners * (size[0] / pixels.shape[1], size[1] / len(pixels))
        pixels, digit = resize(pixels, *size), digit * zoom
    pixels = worn(pixels, digit, rng, wear)
    # The usual padding, give or take a locator's error, but never much of a digit cut off.
    sizes = np.array(sides(corners) * 2) + 1e-3
    margins = sizes * PADDING + rng.normal(0, 0.08, 4) * np.minimum(sizes, 1.3 * digit)
    margins = np.maximum(margins * pick([1] * 8 + [0.4, 1.6], rng), -0.03 * digit)
    margins += loose * digit / tile.digit_height
    if upright < 0.45:
        return crop(pixels, Box(*(bounds(corners) + margins * _OUTWARD)))
    left, top, right, bottom = (margins / sizes).tolist()
    x, y = np.array([[-left, 1 + right, 1 + right, -left], [-top, -top, 1 + bottom, 1 + bottom]])
    corners = np.array([(1 - x) * (1 - y), x * (1 - y), x * y, (1 - x) * y]).T @ corners
    return straighten(pixels, corners + rng.normal(0, 0.035 * digit, (4, 2)), 0)


def batches(pairs: Iterator[tuple[strips.Floats, str]], size: int) -> Iterator[tuple[Any, Any]]:
    """Batches of one width each. Labels are indices into the alphabet, padded with 0."""
    waiting: dict[int, list[tuple[strips.Floats, str]]] = defaultdict(list)
    for strip, text in pairs:
        width = strip.shape[1]
        if len(text) + sum(a == b for a, b in pairwise(text)) > width // 5:  # too few columns
            continue
        waiting[width].append((strip, text))
        if len(waiting[width]) == size:
            images, texts = zip(*waiting.pop(width), strict=True)
            labels = np.zeros((size, max(map(len, texts)) + 1), np.float32)
            for row, label in zip(labels, texts, strict=True):
                row[: len(label)] = [strips.ALPHABET.index(character) for character in label]
            yield np.stack(images), labels


def judge(reader: Network, materials: Materials) -> dict[str, float]:
    """A reader's accuracy on real crops, and on fixed examples like those of training."""
    scores = {}
    for name, fixed in _fixed_examples(materials).items():
        read = map(strips.best_text, read_all(reader, [strip for strip, _ in fixed]))
        scores[name] = float(np.mean([a == b for a, (_, b) in zip(read, fixed, strict=True)]))
    return scores


@lru_cache(1)
def _fixed_examples(materials: Materials) -> dict[str, list[tuple[strips.Floats, str]]]:
    real = [(strips.to_strip(crop_number(t.pixels, t.box)), t.text) for t in materials.photos]
    mixed = examples(materials, Mix(), np.random.default_rng(0))
    return {"val_accuracy": real, "val_mixed": list(islice(mixed, 2 * len(real)))}


def read_all(reader: Network, inputs: list[strips.Floats]) -> list[strips.Floats]:
    """The reader's columns for each strip, computed in batches of one width."""
    columns: dict[int, strips.Floats] = {}
    for width in strips.WIDTHS:
        same = [index for index, strip in enumerate(inputs) if strip.shape[1] == width]
        for start in range(0, len(same), 64):
            chosen = same[start : start + 64]
            columns.update(zip(chosen, reader(np.stack([inputs[n] for n in chosen])), strict=True))
    return [columns[index] for index in range(len(inputs))]


def _clutter(materials: Materials, rng: Generator) -> Tile:
    """A look-alike, or else the busiest of a few patches of wall."""
    if materials.lookalikes and rng.random() < 0.85:
        found: Tile = pick(materials.lookalikes, rng)
        return found
    width, height = pick(((14, 28), (20, 28), (40, 28), (60, 28), (90, 28), (20, 70)), rng)
    walls = (materials.wall(height + 20, width + 20, rng) for _ in range(3))
    wall = max(walls, key=lambda wall: cv2.meanStdDev(wall[10:-10, 10:-10])[1].sum())
    return Tile(wall, "", np.array([[10.0, 10, width + 10, height + 10]]))
