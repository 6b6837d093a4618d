"""New numbers from the digits of real photos."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.data.tiles import Tile
from svhn_utils.images import Box, Pixels, crop, resize
from svhn_utils.training.v4.materials import Materials, pick


def spliced(materials: Materials, rng: Generator, length: int, mixing: float = 0.45) -> Tile:
    """A new number from real digits: one photo's or, by chance `mixing`, several made alike."""
    host: Tile = min((pick(materials.photos, rng) for _ in range(2)), key=_slant)
    if _slant(host) > 1.35:
        return host
    host = host.scaled(28 / host.digit_height)
    mixed = rng.random() < mixing
    height, width = host.pixels.shape[:2]
    box = host.box
    rows = crop(host.pixels, Box(0, box.top - 9, width, box.bottom + 9))
    left, _, right, _ = box.clamped(width, height)
    above = box.top - max(box.top - 9, 0)
    look = cv2.meanStdDev(crop(host.pixels, box))
    pieces, text, boxes, x = [rows[:, max(left - 24, 0) : left]], "", [], min(left, 24)
    for _ in range(length):
        donor: Tile = pick(materials.photos, rng) if mixed else host
        place = int(rng.integers(len(donor.text)))
        piece = _digit(donor, place, above / 28, (len(rows) - above - 28) / 28)
        across = max(round(piece.shape[1] * len(rows) / len(piece)), 3)
        piece = resize(piece, across, len(rows))
        if donor is not host:
            piece = _matched(piece, *look, _polarity(donor) * _polarity(host))
        pieces.append(piece)
        text += donor.text[place]
        boxes.append((x, above, x + across, above + 28))
        x += across
    pixels = np.hstack([*pieces, rows[:, right : right + 24]])
    for seam in [boxes[0][0], *(box[2] for box in boxes)]:
        if (band := pixels[:, max(seam - 2, 0) : seam + 2]).size:
            band[:] = cv2.blur(band, (3, 1))
    return Tile(pixels, text, np.array(boxes, float))


def rearranged(materials: Materials, rng: Generator) -> Tile:
    """Real digits as a stack, a diagonal or a widely spaced row, on their own wall's colour."""
    host, kind = pick(materials.photos, rng), rng.random()
    mixed, look = rng.random() < 0.3, cv2.meanStdDev(crop(host.pixels, host.box))
    pieces, text = [], ""
    for _ in range(pick((2, 2, 2, 3, 3, 3, 4, 4, 5), rng)):
        donor: Tile = pick(materials.photos, rng) if mixed else host
        place = int(rng.integers(len(donor.text)))
        piece = _digit(donor, place, 0.1, 0.1)
        piece = resize(piece, max(round(piece.shape[1] * 34 / len(piece)), 4), 34)
        if donor is not host:
            piece = _matched(piece, *look, _polarity(donor) * _polarity(host))
        pieces.append(piece.astype(np.float32))
        text += donor.text[place]
    widest = max(piece.shape[1] for piece in pieces)
    if kind < 0.62:
        step = rng.normal(0, 1) if kind < 0.42 else rng.uniform(-3, 14), rng.uniform(27, 42)
    elif kind < 0.87:
        step = widest * rng.uniform(0.8, 1.4), rng.uniform(8, 30) * pick((1, 1, -0.7), rng)
    else:
        step = widest + rng.uniform(6, 35), 0
    middles = np.outer(range(len(text)), step) + rng.normal(0, 0.8, (len(text), 2))
    middles = (middles - middles.min(axis=0) + (widest // 2 + 20, 45)).astype(int)
    grounds = [np.median(np.vstack([piece[0], piece[-1]]), axis=0) for piece in pieces]
    size = (middles.max(axis=0) + (widest // 2 + 20, 45)).tolist()
    canvas = cv2.resize((grounds[0] + rng.normal(0, 0.06, (9, 5, 1)) * look[1].mean()), size)
    boxes = []
    for digit, ground, (x, y) in zip(pieces, grounds, middles.tolist(), strict=True):
        width = digit.shape[1]
        fade = np.ones((34, width, 1), np.float32)
        fade[[0, -1]], fade[[1, -2]] = 0.3, 0.7
        fade[:, [0, -1]] *= 0.5
        canvas[y - 17 : y + 17, x - width // 2 :][:, :width] += fade * (digit - ground)
        boxes.append((x - width // 2, y - 14, x - width // 2 + width, y + 14))
    return Tile(canvas.clip(0, 255).astype(np.uint8), text, np.array(boxes, float))


def _digit(tile: Tile, place: int, above: float, below: float) -> Pixels:
    """One digit with room above and below. Where two boxes overlap, they part in the middle."""
    left, top, right, bottom = tile.boxes[place]
    if _slant(tile) < 1.5:
        if place > 0:
            left = max(left, (left + tile.boxes[place - 1, 2]) / 2)
        if place + 1 < len(tile.boxes):
            right = min(right, (right + tile.boxes[place + 1, 0]) / 2)
    height = bottom - top
    return crop(tile.pixels, Box(left, top - above * height, right, bottom + below * height))


def _slant(tile: Tile) -> float:
    return tile.box.height / tile.digit_height


def _polarity(tile: Tile) -> int:
    """1 for light digits: ink is the smaller part of a box, so it pulls the mean off the median."""
    green: Any = crop(tile.pixels, tile.box)[..., 1].astype(np.float32)
    green -= green.mean()
    return 1 if (green * green * green).sum() > 0 else -1


def _matched(piece: Pixels, mean: np.ndarray, deviation: np.ndarray, sign: int) -> Pixels:
    grey = piece[..., 1:2].astype(np.float32)
    grey = sign * (grey - grey.mean()) / (grey.std() + 1)  # type: ignore[assignment]
    return np.asarray((grey * 0.9 * deviation.ravel() + mean.ravel()).clip(0, 255), np.uint8)
