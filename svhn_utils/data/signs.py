"""Drawing house numbers and words: laying the characters out, then painting them on a wall."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from svhn_utils.data.fonts import DIGIT_HEIGHT, glyph
from svhn_utils.data.tiles import Tile
from svhn_utils.images import Box, Pixels, crop, resize

MARGIN = 24  # around the ink, for a plaque and a shadow
LUMA = np.array([0.3, 0.59, 0.11])


def letter(
    text: str, font: Path, rng: Generator, layout: str = "row", gap: float | None = None,
    small: Mapping[int, float] | None = None, glyphs: Mapping[str, Any] | None = None,
) -> Tile:  # fmt: skip
    """The ink of `text`, from 0 to 255, as a row, as steps, or stacked.

    The characters at the places in `small` are shrunk, and raised by that share of the room left.
    `glyphs` stand in for the font's own.
    """
    if gap is None:
        gap = rng.uniform(1, 7) if rng.random() < 0.75 else rng.uniform(7, 18)
    step = 0.0
    if layout == "steps":
        step = rng.uniform(0.2, 1.05) * DIGIT_HEIGHT * (1 if rng.random() < 0.65 else -0.7)
    elif layout == "stacked" and rng.random() < 0.3:
        step = rng.uniform(-0.1, 0.45) * DIGIT_HEIGHT
    inks, x, y, corners, shrink = [], 0.0, 0.0, [], rng.uniform(0.5, 0.72)
    for place, character in enumerate(text):
        ink, top = (glyphs or {}).get(character) or glyph(font, character)
        if small and place in small:
            ink = resize(ink, *(max(round(side * shrink), 1) for side in ink.shape[::-1]))
            top = round(top * shrink - small[place] * (1 - shrink) * DIGIT_HEIGHT)
        inks.append(ink)
        height, width = ink.shape
        if layout == "stacked":
            corners.append((x - width / 2, y))
            x, y = x + step, y + height + gap + 1
        else:
            side = max(0.4 * DIGIT_HEIGHT - width, 0) / 2  # a bare 1 keeps some room
            corners.append((x + side, y + top))
            x, y = x + width + gap + 2 * side, y + step
    starts = np.rint(corners - np.min(corners, axis=0) + MARGIN).astype(int)
    ends = starts + [ink.shape[::-1] for ink in inks]
    canvas = np.zeros(ends.max(axis=0)[::-1] + MARGIN, np.uint8)
    for ink, (left, top), (right, bottom) in zip(inks, starts.tolist(), ends.tolist(), strict=True):
        canvas[top:bottom, left:right] |= ink
    return Tile(canvas, text, np.hstack([starts, ends]).astype(float))


def mounted(lettering: Tile, rng: Generator, tight: bool = False) -> Tile:
    """With three layers for pixels: the ink, a plaque or tiles behind it, and their trim.

    A `tight` plaque may end right at the ink, as a wall does that large digits fill.
    """
    plate, trim = np.zeros((2, *lettering.pixels.shape), np.uint8)
    kind, boxes = rng.random(), lettering.boxes
    left, top, width, height = cv2.boundingRect(lettering.pixels)
    room = np.tile(rng.uniform(2, 20, 2), 2) * (-1, -1, 1, 1)
    if tight:
        kind, room = 0.1 + 0.2 * kind, (23 * rng.random(4) ** 3 - 1) * (-1, -1, 1, 1)
    plates = []
    if kind < 0.1:  # a tile for each character
        reach = (boxes[:, 2:] - boxes[:, :2]).max(axis=0) / 2 + rng.uniform(1.5, 6, 2)
        plates = [(middle, reach) for middle in (boxes[:, :2] + boxes[:, 2:]) / 2]
    elif kind < 0.55:
        edges = room + (lettering.box if kind < 0.25 else (left, top, left + width, top + height))
        plates = [((edges[:2] + edges[2:]) / 2, (edges[2:] - edges[:2]) / 2)]
    oval, thickness, screws = rng.random() < 0.22, int(rng.integers(-2, 4)), rng.random() < 0.25
    oval, thickness = oval and not tight, thickness * (not tight)
    for middle, reach in plates:
        if oval:
            axes = np.minimum(reach * 1.3, np.minimum(middle, plate.shape[::-1] - middle) - 1)
            outline = cv2.ellipse2Poly(middle.astype(int), axes.clip(1).astype(int), 0, 0, 360, 12)
        else:
            outline = middle + reach * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        points = np.array(outline, np.int32)
        cv2.fillConvexPoly(plate, points, [255], cv2.LINE_AA)
        if thickness > 0:
            cv2.polylines(trim, [points], True, [255], thickness, cv2.LINE_AA)
        for side in (-1, 1) if screws and room[2] > 7 and len(plates) == 1 else ():
            centre = int(middle[0] + side * (reach[0] - 4)), int(middle[1])
            cv2.circle(trim, centre, 2, [255], -1, cv2.LINE_AA)
    return Tile(np.asarray(cv2.merge([lettering.pixels, plate, trim])), lettering.text, boxes)


def paint(wall: Pixels, layers: Pixels, box: Box, rng: Generator, scale: float = 1.0) -> Pixels:
    """Put what `mounted` gave on a wall of its size: painted, raised, sunk or lit from behind.

    `box` holds the characters, and `scale` is their size against the size that `letter` sets.
    """
    ink, plate, trim = cv2.split(layers)
    ink = cv2.normalize(ink, ink, 255, 0, cv2.NORM_INF)  # or a small hairline would vanish
    size = ink.shape[::-1]
    mean, deviation = cv2.meanStdDev(crop(wall, box))
    ground, busy = mean.ravel(), float(deviation.mean())

    def coat(under: Any, mask: Any, colour: Any, sheen: float = 0, cover: float = 1) -> Any:
        shades = (colour + rng.normal(0, sheen, (3, 5, 1))).clip(0, 255).astype(np.uint8)
        share = mask * np.float32(cover / 255)
        return cv2.blendLinear(cv2.resize(shades, size), under, share, 1 - share)

    def shifted(mask: Any, by: Any) -> Any:
        return cv2.warpAffine(mask, np.array([[1, 0, by[0]], [0, 1, by[1]]]), size)

    if plate.any():
        ground, busy = _colour(rng), 0
        wall = coat(wall, plate, ground, rng.uniform(0, 14), min(rng.uniform(0.8, 1.5), 1))
    elif busy > 42:  # nobody puts a bare number on such a wall
        reach = int(20 * scale) + 2
        wall = coat(
            wall, cv2.blur(cv2.dilate(ink, np.ones((reach, reach))), (7, 7)), ground, 0, 0.6
        )
    colour = _contrasting(ground, rng, min(2.3 * busy, 105))
    if trim.any():
        wall = coat(wall, trim, colour if rng.random() < 0.7 else _colour(rng))
    relief, away = rng.random(), rng.normal(0, 1.6 * scale, 2)
    if relief < 0.45:  # raised digits cast a shadow; sunk ones have a lit edge
        shadow = cv2.blur(shifted(ink, away), (2, 2) if relief < 0.3 else (4, 4))
        wall = coat(wall, shadow, np.full(3, 255 * (relief < 0.06)), 0, rng.uniform(0.2, 0.7))
    elif relief < 0.57:  # deep ones show their sides
        wall = coat(wall, cv2.max(shifted(ink, away), shifted(ink, away / 2)), 0.6 * _colour(rng))
    elif relief < 0.61:
        halo = cv2.GaussianBlur(ink, (0, 0), 3 * scale)
        wall = coat(wall, halo, np.full(3, 255.0), 0, rng.uniform(0.5, 1))
    contrast = abs((colour - ground) @ LUMA)
    return np.asarray(coat(wall, ink, colour, rng.uniform(0, 0.26) * contrast), np.uint8)


def plain_wall(height: int, width: int, rng: Generator) -> Pixels:
    """Plaster, siding, boards or bricks."""
    kind, course, joint = rng.integers(4), int(np.exp(rng.uniform(1.2, 3.8))), rng.uniform(-60, 55)
    shade: Any = cv2.resize(rng.normal(0, rng.uniform(2, 14), (5, 7)).astype("f"), (width, height))
    shade += rng.standard_normal((height, width), np.float32) * rng.uniform(0, 5)
    if kind:
        along, across = np.arange(height)[:, None] + rng.integers(course), np.arange(width)[None]
        along, across = (across, along) if kind == 2 else (along, across)
        seams, blocks = along % course <= course // 12, along // course
        if kind == 3:
            length = int(course * rng.uniform(1, 3.2))
            across = across + blocks * (length // 2)
            seams, blocks = seams | (across % length <= course // 12), blocks * 7 + across // length
        shade += np.where(seams, joint, rng.normal(0, rng.uniform(0, 20), 64)[blocks % 64])
    return np.asarray(
        cv2.merge([(shade + c).clip(0, 255) for c in _colour(rng).tolist()]), np.uint8
    )


def _colour(rng: Generator) -> NDArray[np.float64]:
    level = 255 * rng.beta(0.7, 0.7)  # signs are often near black or white
    return (level + rng.normal(0, (6, 18, 45)[rng.integers(3)], 3)).clip(0, 255)


def _contrasting(ground: NDArray[Any], rng: Generator, least: float) -> NDArray[np.float64]:
    least = max(rng.uniform(30, 100), least)
    while abs(((colour := _colour(rng)) - ground) @ LUMA) < least:
        pass
    return colour
