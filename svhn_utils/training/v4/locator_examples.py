"""What the locator learns from: sheets of close-ups, shop signs, and walls with signs put on."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.corners import Corners, bounds, sides
from svhn_utils.data import signs
from svhn_utils.data.tiles import Tile, View, photographed, viewpoint
from svhn_utils.images import Box, Pixels, crop, resize
from svhn_utils.reading.locate import BORDER, DIGIT_HEIGHTS, FLOOR, GREY, REACH, STRIDE, evened
from svhn_utils.reading.stored import Network
from svhn_utils.reading.strips import Floats
from svhn_utils.training.v4 import lettering, splicing
from svhn_utils.training.v4.materials import Materials, pick, reused
from svhn_utils.training.v4.wear import obstruct, worn

CANVAS = (160, 192)  # holds a stack of five of the largest digits
SPECK = 6.5  # pixels; such digits are left to a larger level, and their plaque is no 0
POSITIVE, NEGATIVE, IGNORED = 1, 0, -1


class Label(NamedTuple):
    text: str  # empty for an area that may or may not hold a number
    corners: Corners
    digit_height: float


Scene = tuple[Pixels, list[Label]]


class Scenes:
    """Makes labelled pictures from materials."""

    def __init__(self, materials: Materials, rng: Generator) -> None:
        self.materials, self.rng = materials, rng
        self.numbers = reused(lambda: lettering.number_sign(materials, rng), 3, rng)
        self.others = reused(self._other_sign, 4, rng)

    def any(self, shops: float) -> Scene:
        kind = self.rng.random()
        if kind < 0.3:
            return self.sheet()
        return self.shop() if kind < 0.3 + shops and self.materials.scenes else self.wall()

    def sheet(self) -> Scene:
        """Close-ups in rows on grey, each as one level of its pyramid would show it.

        Some have no number, because from afar any photo looks like a close-up of a number.
        """
        rng, canvas, labels = self.rng, np.full((*CANVAS, 3), GREY, np.uint8), []
        top = int(rng.integers(BORDER))
        while top < CANVAS[0] - 16:
            left, tallest, wanted = int(rng.integers(BORDER)), 0, _digit_height(rng)
            while left < CANVAS[1] - 24:
                if rng.random() < 0.25:
                    pixels, trim = self.from_afar(wanted), 0
                else:
                    pixels, label = self.close_up(wanted * rng.uniform(0.9, 1.1))
                    # Trimmed on the left if need be, to keep the number on the canvas.
                    box = bounds(label.corners)
                    trim = int(max(min(left + box.right + 4 - CANVAS[1], box.left - 3), 0))
                    labels.append(label._replace(corners=label.corners + (left - trim, top)))
                pixels = pixels[: CANVAS[0] - top, trim : trim + CANVAS[1] - left]
                canvas[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
                left, tallest = left + pixels.shape[1] + BORDER, max(tallest, len(pixels))
            top += tallest + BORDER
        return canvas, labels

    def from_afar(self, digit_height: float) -> Pixels:
        height = round(min(digit_height, 26) * self.rng.uniform(1.2, 3.5))
        width = round(height * self.rng.uniform(0.6, 1.6))
        if not self.materials.backgrounds:
            return self.materials.wall(height, width, self.rng)
        photo = pick(self.materials.backgrounds, self.rng)
        edges = self.rng.uniform((0, 0, 0.6, 0.6), (0.4, 0.4, 1, 1)) * (photo.shape[1::-1] * 2)
        part = resize(crop(photo, Box(*edges)), width, height)
        return evened(worn(part, digit_height / 2, self.rng))

    def close_up(self, digit_height: float) -> tuple[Pixels, Label]:
        """A real photo or a made-up sign, now and then cut off at the number's very edge."""
        rng = self.rng
        if rng.random() < (0.8 if digit_height > SPECK else 0.3):
            text, (pixels, corners, _) = self._real(digit_height)
        else:
            text, (layers, corners, _) = self._seen(next(self.numbers), digit_height, True)
            wall = self.materials.wall(len(layers), layers.shape[1], rng)
            pixels = signs.paint(wall, layers, bounds(corners), rng, digit_height / 32)
        if rng.random() < 0.18:
            room = np.where(rng.random(4) < 0.7, rng.uniform(-0.07, 0.2, 4), 9) * digit_height
            kept = Box(*(bounds(corners) + room * (-1, -1, 1, 1)))
            left, top, right, bottom = kept.clamped(*pixels.shape[1::-1])
            pixels, corners = pixels[top:bottom, left:right], corners - (left, top)
        return evened(worn(pixels, digit_height / 2, rng)), Label(text, corners, digit_height)

    def shop(self) -> Scene:
        """Part of a real street scene, around one of its words."""
        rng = self.rng
        photo, words = pick(self.materials.scenes, rng)
        word = pick([word for word in words if word.text.isdigit()] + words[:1] * 2 + words, rng)
        zoom = min(_digit_height(rng) / word.digit_height, 1.5)
        window = np.array(CANVAS[::-1]) / zoom
        start = word.corners.mean(axis=0) - window * rng.uniform(0.25, 0.75, 2)
        left, top, right, bottom = Box(*start, *(start + window)).clamped(*photo.shape[1::-1])
        size = np.clip(np.rint([(right - left) * zoom, (bottom - top) * zoom]), 1, CANVAS[::-1])
        part = worn(resize(photo[top:bottom, left:right], *size.astype(int).tolist()), 8, rng)
        canvas = np.full((*CANVAS, 3), GREY, np.uint8)
        canvas[: part.shape[0], : part.shape[1]] = part
        return canvas, [
            Label(word.text, (word.corners - (left, top)) * zoom, word.digit_height * zoom)
            for word in words
            if not word.text.isalpha()
        ]

    def wall(self) -> Scene:
        rng = self.rng
        canvas, taken = self.materials.wall(*CANVAS, rng), np.zeros(CANVAS, bool)
        count = pick((0, 1, 2, 3, 4, 4, 5, 6), rng)
        labels = [
            label for _ in range(count) for label in self.place(canvas, taken, _digit_height(rng))
        ]
        if rng.random() < 0.15:  # the edge of a photo
            canvas[: rng.integers(BORDER + 1)] = canvas[:, : rng.integers(BORDER + 1)] = GREY
        shrink = 2**0.5 if rng.random() < 0.2 else 1  # the pyramid's first level is an enlargement
        canvas = resize(canvas, round(CANVAS[1] / shrink), round(CANVAS[0] / shrink))
        canvas = resize(worn(canvas, 8 / shrink, rng), *CANVAS[::-1])
        return evened(canvas) if rng.random() < 0.4 else canvas, labels

    def place(self, canvas: Pixels, taken: Any, digit_height: float) -> list[Label]:
        """Put a real number, a rendered one or something else on a free spot, if one turns up."""
        rng, kind = self.rng, self.rng.random()
        if real := kind < 0.17:
            text, (pixels, corners, _) = self._real(digit_height)
        else:
            sign = next(self.numbers if kind < 0.8 else self.others)
            text, (pixels, corners, _) = self._seen(sign, digit_height, True)
        wanted = kind < 0.8
        if wanted and len(text) > 1 and {*text} & {*"2347"} and rng.random() < 0.05:
            wanted = False  # in a turned photo
            for _ in range(pick((1, 2, 2, 3), rng)):
                pixels, corners = (
                    np.rot90(pixels),
                    corners[:, ::-1] * (1, -1) + (0, pixels.shape[1]),
                )
        inked = bounds(corners)
        for _ in range(5):
            room = np.subtract(canvas.shape[:2], (inked.height, inked.width))
            top, left = (rng.random(2) * room - (inked.top, inked.left)).astype(int).tolist()
            rows = slice(max(top, 0), max(min(top + pixels.shape[0], canvas.shape[0]), 0))
            columns = slice(max(left, 0), max(min(left + pixels.shape[1], canvas.shape[1]), 0))
            if canvas[rows, columns].size and not taken[rows, columns].any():
                break
        else:
            return []
        wall = canvas[rows, columns]
        part = np.ascontiguousarray(pixels[rows.start - top :, columns.start - left :])
        part = part[: wall.shape[0], : wall.shape[1]]
        corners = corners + (left, top)
        box = bounds(corners - (columns.start, rows.start))
        if real:
            wall = blended(wall, part, box)
        else:
            wall = signs.paint(wall, part, box, rng, digit_height / 32)
        if rng.random() < 0.1:
            obstruct(wall, digit_height, rng)
        canvas[rows, columns] = wall
        left, top, right, bottom = bounds(corners).padded(0.1).clamped(*canvas.shape[1::-1])
        taken[top:bottom, left:right] = True
        return [Label(text, corners, digit_height)] if wanted else []

    def _other_sign(self) -> Tile:
        kind = self.rng.random()
        if kind < 0.04:
            return lettering.dial(self.materials, self.rng)
        return lettering.other_sign(self.materials, self.rng, digits=kind < 0.25)

    def _real(self, digit_height: float) -> tuple[str, View]:
        materials, rng, kind = self.materials, self.rng, self.rng.random()
        tile = pick(materials.photos, rng)
        if kind < 0.07:
            tile = splicing.spliced(materials.legible, rng, len(lettering.random_number(rng, 6)))
        elif kind < 0.14:
            tile = splicing.rearranged(materials.legible, rng)
        return self._seen(tile, digit_height, False)

    def _seen(self, tile: Tile, digit_height: float, drawn: bool) -> tuple[str, View]:
        steep = self.rng.random() < (0.4 if drawn else 0.08)
        point = viewpoint(self.rng, steep, 0.25 if drawn else 0.13)
        if not drawn and self.rng.random() < 0.45:
            point = np.diag([point[0, 0], 1, 1])
        tile = tile.scaled(digit_height / tile.digit_height)
        return tile.text, photographed(tile, point, layers=drawn)


def batches(
    materials: Materials, rng: Generator, size: int, shops: float = 0.1
) -> Iterator[tuple[Any, Any]]:
    scenes = Scenes(materials, rng)
    while True:
        pictures, labels = zip(*(scenes.any(shops) for _ in range(size)), strict=True)
        yield np.stack(pictures), np.stack([targets(each) for each in labels])


def targets(labels: list[Label]) -> Floats:
    """For each cell: its role, the way to its number's four corners, and a weight."""
    cells = np.zeros((CANVAS[0] // STRIDE, CANVAS[1] // STRIDE, 10), np.float32)
    y, x = (np.mgrid[: cells.shape[0], : cells.shape[1]] + 0.5) * STRIDE
    smallest, largest = DIGIT_HEIGHTS
    for text, corners, digit in labels:
        if text and not SPECK <= digit <= 1.4 * largest:  # no part of it may pass for a number
            continue
        box = bounds(corners)
        across, down = abs(x - (box.left + box.right) / 2), abs(y - (box.top + box.bottom) / 2)
        whole = min(box) > -3 and box.right < CANVAS[1] + 3 and box.bottom < CANVAS[0] + 3
        if not (text and whole and smallest <= digit <= largest):
            inside = (across < box.width / 2 + 2) & (down < box.height / 2 + 2)
            cells[inside & (cells[..., 0] == NEGATIVE), 0] = IGNORED
            continue
        reach = [min(max(side / 4, 6), 12) for side in sides(corners)]
        central = (across <= reach[0]) & (down <= reach[1])
        ways = corners - np.stack([x[central], y[central]], axis=-1)[:, None]
        cells[central, 0], cells[central, 1:9] = POSITIVE, ways.reshape(-1, 8) / REACH
        cells[central, 9] = REACH / digit
    return cells


def judge(locator: Network, materials: Materials) -> dict[str, float]:
    """On fixed canvases: how often a number's middle cells frame it well."""
    fixed = _fixed_canvases(materials)
    wanted = np.concatenate([cells for _, cells in fixed])
    cells = np.concatenate([locator(pixels.astype(np.float32)) for pixels, _ in fixed])
    misses = np.abs(cells[..., 1:] - wanted[..., 1:9]).max(axis=-1) * wanted[..., 9]
    good = (misses < 1 / 3) & (cells[..., 0] > math.log(FLOOR / (1 - FLOOR)))
    return {"val_accuracy": float(good[wanted[..., 0] == POSITIVE].mean())}


@lru_cache(1)
def _fixed_canvases(materials: Materials) -> list[tuple[Any, Any]]:
    count = min(2 + len(materials.photos) // 28, 42)
    return list(islice(batches(materials, np.random.default_rng(0), 12), count))


def _digit_height(rng: Generator) -> float:
    smallest, largest = DIGIT_HEIGHTS
    out_of_range = [(1.4 * largest, 2.6 * largest), (4, 0.9 * SPECK)]
    low, high = pick([(smallest, largest)] * 13 + out_of_range, rng)
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def blended(wall: Pixels, photo: Pixels, box: Box) -> Pixels:
    """The photo, shifted to the wall's colour and faded out around the box."""
    mask = np.zeros(wall.shape[:2], np.float32)
    left, top, right, bottom = box.padded(0.25).clamped(*wall.shape[1::-1])
    mask[top:bottom, left:right] = 1
    share = cv2.blur(mask, (5, 5))
    photo = evened(photo)  # or a faint number would teach that foliage is one
    shifted = cv2.add(photo, tuple(0.6 * np.subtract(cv2.mean(wall), cv2.mean(photo))))
    return np.asarray(cv2.blendLinear(shifted, wall, share, 1 - share), np.uint8)
