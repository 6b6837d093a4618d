"""What the locator learns from: sheets of real photos, and walls with numbers put on them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import cv2
import keras
import numpy as np
from numpy.random import Generator

from svhn_utils.data import signs
from svhn_utils.data.fonts import DIGIT_HEIGHT
from svhn_utils.images import Pixels, resize
from svhn_utils.reading.engine import log_odds
from svhn_utils.reading.locate import (
    BORDER,
    DIGIT_HEIGHTS,
    FLOOR,
    GREY,
    REACH,
    STRIDE,
    evened,
    propose,
)
from svhn_utils.reading.stored import Network
from svhn_utils.reading.strips import Floats
from svhn_utils.training.predict import as_network
from svhn_utils.training.recipe import checksum
from svhn_utils.training.v4 import synthesis
from svhn_utils.training.v4.materials import Materials, Tile, pick

BATCH = 12
CANVAS = (112, 176)
POSITIVE, NEGATIVE, IGNORED = 1, 0, -1

Scene = tuple[Pixels, list[Tile]]  # the tiles' boxes are in the picture's coordinates


def batches(materials: Materials, rng: Generator) -> Iterator[tuple[Any, Any]]:
    while True:
        scenes = [(sheet if n < 5 else scene)(materials, rng) for n in range(BATCH)]
        pixels = np.stack([picture for picture, _ in scenes]).astype(np.float32)
        yield pixels, np.stack([targets(numbers) for _, numbers in scenes])


def sheet(materials: Materials, rng: Generator) -> Scene:
    """Whole real photos in rows on grey, each as one level of its pyramid would show it."""
    canvas, numbers = np.full((*CANVAS, 3), GREY, np.uint8), []
    top = int(rng.integers(BORDER))
    while top < CANVAS[0] - 16:
        left, tallest, wanted = int(rng.integers(BORDER)), 0, _digit_height(rng)
        while left < CANVAS[1] - 24:
            tile = _real(materials, wanted * rng.uniform(0.9, 1.1), rng)
            pixels = evened(synthesis.worn(tile.pixels, tile.digit_height / 2, rng))
            # Trimmed on the left if need be, to keep the number on the canvas.
            trim = int(np.clip(left + tile.box.right + 4 - CANVAS[1], 0, max(tile.box.left - 3, 0)))
            pixels = pixels[: CANVAS[0] - top, trim : trim + CANVAS[1] - left]
            canvas[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
            numbers.append(Tile(canvas, tile.text, tile.boxes + (left - trim, top) * 2))
            left, tallest = left + pixels.shape[1] + BORDER, max(tallest, len(pixels))
        top += tallest + BORDER
    return canvas, numbers


def scene(materials: Materials, rng: Generator) -> Scene:
    canvas, numbers = materials.wall(*CANVAS, rng), list[Tile]()
    taken = np.zeros(CANVAS, bool)
    for _ in range(rng.choice(5, p=(0.15, 0.15, 0.2, 0.25, 0.25))):
        numbers += place_something(canvas, taken, materials, _digit_height(rng), rng)
    if rng.random() < 0.15:  # the edge of a photo
        canvas[: rng.integers(BORDER + 1)] = canvas[:, : rng.integers(BORDER + 1)] = GREY
    shrink = 2**0.5 if rng.random() < 0.25 else 1  # the pyramid's first level is an enlargement
    canvas = resize(canvas, round(CANVAS[1] / shrink), round(CANVAS[0] / shrink))
    canvas = resize(synthesis.worn(canvas, 10 / shrink, rng), *CANVAS[::-1])
    return evened(canvas) if rng.random() < 0.4 else canvas, numbers


def place_something(
    canvas: Pixels, taken: Any, materials: Materials, digit_height: float, rng: Generator
) -> list[Tile]:
    """Put a real number, a rendered one or a word on a free spot, if one turns up."""
    kind, scale = rng.random(), digit_height / DIGIT_HEIGHT
    if kind < 0.25:
        tile = _real(materials, digit_height, rng)
        size, boxes, found = tile.pixels.shape[:2], tile.boxes, [(tile.text, tile.boxes)]
    else:
        lettering = synthesis.random_lettering(materials, rng, digits=kind < 0.8)
        smooth = cv2.GaussianBlur(lettering.ink, (0, 0), max(0.35 / scale, 0.1))  # against aliasing
        lettering = signs.Lettering(smooth, lettering.text, lettering.boxes)
        lettering = lettering.warped(scale * signs.viewpoint(rng))
        size, boxes = lettering.ink.shape[:2], lettering.boxes
        # SVHN's boxes stand a little off the ink, and the locator must learn one convention.
        loose = digit_height * np.array([-0.04, -0.07, 0.04, 0.07])
        found = [(text, run + loose) for text, run in synthesis.numbers_in(lettering)]
    inked = Tile(canvas, "", boxes).box
    for _ in range(4):
        room = np.subtract(canvas.shape[:2], (inked.height, inked.width))
        top, left = (rng.random(2) * room - (inked.top, inked.left)).astype(int)
        rows = slice(max(top, 0), min(top + size[0], canvas.shape[0]))
        columns = slice(max(left, 0), min(left + size[1], canvas.shape[1]))
        if canvas[rows, columns].size and not taken[rows, columns].any():
            break
    else:
        return []
    part = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
    if kind < 0.25:
        canvas[rows, columns] = _blended(canvas[rows, columns], tile, part)
    else:
        moved = boxes - (part[1].start, part[0].start) * 2
        visible = signs.Lettering(np.ascontiguousarray(lettering.ink[part]), "", moved)
        canvas[rows, columns] = signs.paint(canvas[rows, columns], visible, rng, scale)
    corners = np.clip(np.add(inked, (left - 2, top - 2, left + 2, top + 2)), 0, None).astype(int)
    taken[corners[1] : corners[3], corners[0] : corners[2]] = True
    return [Tile(canvas, text, run + (left, top) * 2) for text, run in found]


def targets(numbers: list[Tile]) -> Floats:
    """For each cell: its role, the distances to its number's four edges, and a weight."""
    cells = np.zeros((CANVAS[0] // STRIDE, CANVAS[1] // STRIDE, 6), np.float32)
    y, x = (np.mgrid[: cells.shape[0], : cells.shape[1]] + 0.5) * STRIDE
    smallest, largest = DIGIT_HEIGHTS
    for number in numbers:
        box, digit = number.box, number.digit_height
        if digit > 1.4 * largest:  # left to a smaller level, and no part of it may pass for one
            continue
        across, down = abs(x - (box.left + box.right) / 2), abs(y - (box.top + box.bottom) / 2)
        inside = (across < box.width / 2 + 2) & (down < box.height / 2 + 2)
        whole = min(box) > -3 and box.right < CANVAS[1] + 3 and box.bottom < CANVAS[0] + 3
        if not (whole and smallest <= digit <= largest):
            cells[inside & (cells[..., 0] == NEGATIVE), 0] = IGNORED
            continue
        central = (across <= np.clip(box.width / 4, 6, 12)) & (
            down <= np.clip(box.height / 4, 6, 12)
        )
        edges = np.stack([x - box.left, y - box.top, box.right - x, box.bottom - y], axis=-1)
        cells[central, 0], cells[central, 1:5] = POSITIVE, edges[central] / REACH
        cells[central, 5] = REACH / digit
    return cells


def judge(locator: Network, materials: Materials) -> dict[str, float]:
    """On fixed canvases: how often a number's middle cells frame it well."""
    fixed = _fixed_canvases(materials)
    wanted = np.concatenate([cells for _, cells in fixed])
    cells = np.concatenate([locator(pixels) for pixels, _ in fixed])
    misses = np.abs(cells[..., 1:] - wanted[..., 1:5]).max(axis=-1) * wanted[..., 5]
    good = (misses < 0.25) & (cells[..., 0] > log_odds(FLOOR))
    return {"val_accuracy": float(good[wanted[..., 0] == POSITIVE].mean())}


@lru_cache(1)
def _fixed_canvases(materials: Materials) -> list[tuple[Any, Any]]:
    count = min(2 + len(materials.photos) // 28, 42)
    return list(islice(batches(materials, np.random.default_rng(0)), count))


def mistakes(locator: keras.Model, materials: Materials) -> tuple[Tile, ...]:
    """The boxes on number-free photos that the locator likes best."""
    return _mined(as_network(locator), materials, checksum(locator.weights))


@lru_cache(1)  # every epoch asks
def _mined(locator: Network, materials: Materials, weights: str) -> tuple[Tile, ...]:
    found = []
    for index, photo in enumerate(materials.backgrounds[:400]):
        # Upside down, every other photo is new to the locator and draws fresh mistakes.
        pixels = np.ascontiguousarray(photo[::-1] if index % 2 else photo)
        for box, *_ in propose(locator, pixels, 24, floor=0.04):
            left, top, right, bottom = box.padded(0.5).clamped(*pixels.shape[1::-1])
            tile = Tile(pixels[top:bottom, left:right], "", np.array([box]) - (left, top) * 2)
            found.append(tile.scaled(min(40 / min(box.width, box.height), 1)))
    return tuple(found)


def _digit_height(rng: Generator) -> float:
    smallest, largest = DIGIT_HEIGHTS
    low, high = (smallest, largest) if rng.random() < 0.93 else (1.4 * largest, 2.6 * largest)
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _real(materials: Materials, digit_height: float, rng: Generator) -> Tile:
    tile: Tile = pick(materials.photos, rng)
    if rng.random() < 0.08:
        tile = synthesis.spliced(materials, rng)
    tile = tile.scaled(digit_height / tile.digit_height, np.exp(rng.normal(0, 0.13)))
    return tile.tilted(rng) if rng.random() < 0.5 else tile


def _blended(wall: Pixels, tile: Tile, part: Any) -> Pixels:
    """The photo, shifted to the wall's colour and faded out toward its edges."""
    mask = np.zeros(tile.pixels.shape[:2], np.float32)
    left, top, right, bottom = tile.box.padded(0.25).clamped(tile.pixels.shape[1], len(mask))
    mask[top:bottom, left:right] = 1
    alpha = cv2.blur(mask, (5, 5))[part][..., None]
    photo = evened(tile.pixels)  # or a faint number would teach that foliage is one
    shift = 0.6 * np.subtract(cv2.mean(wall), cv2.mean(photo))[:3]
    return np.asarray((wall + alpha * (photo[part] + shift - wall)).clip(0, 255), np.uint8)
