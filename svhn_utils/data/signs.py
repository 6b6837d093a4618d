"""Drawing house numbers and words: laying the characters out, then painting them on a wall."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from svhn_utils.data.fonts import DIGIT_HEIGHT, glyph
from svhn_utils.images import Pixels

Boxes = NDArray[np.float64]  # a row of left, top, right, bottom for each character
MARGIN = 24  # around the ink, for a plaque and a shadow
LUMA = np.array([0.3, 0.59, 0.11])


@dataclass(frozen=True)
class Lettering:
    ink: NDArray[Any]  # 0 to 255
    text: str
    boxes: Boxes

    def warped(self, linear: NDArray[np.float64]) -> "Lettering":
        """Under a 2x2 linear map, on a canvas that just holds it."""
        height, width = self.ink.shape
        left, top, right, bottom = map_boxes(np.array([[0.0, 0, width, height]]), linear)[0]
        size = (int(right - left) + 1, int(bottom - top) + 1)
        ink = cv2.warpAffine(self.ink, np.column_stack([linear, (-left, -top)]), size)
        return Lettering(ink, self.text, map_boxes(self.boxes, linear) - (left, top, left, top))


def map_boxes(boxes: Boxes, linear: NDArray[np.float64]) -> Boxes:
    """Upright boxes around boxes that a linear map has moved."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T
    reach = (boxes[:, 2:] - boxes[:, :2]) / 2 @ np.abs(linear).T
    return np.hstack([centres - reach, centres + reach])


def letter(text: str, font: Path, rng: Generator, layout: str = "row") -> Lettering:
    """Set `text` as a row, as steps, or stacked."""
    gap = rng.uniform(1, 7) if rng.random() < 0.75 else rng.uniform(7, 18)
    step = rng.choice((-0.5, 1)) * rng.uniform(0.2, 0.9) * DIGIT_HEIGHT if layout == "steps" else 0
    glyphs, x, y, corners = [glyph(font, character) for character in text], 0.0, 0.0, []
    for ink, top in glyphs:
        height, width = ink.shape
        if layout == "stacked":
            corners.append((-width / 2, y))
            y += height + gap + 1
        else:
            side = max(0.4 * DIGIT_HEIGHT - width, 0) / 2  # a bare 1 keeps some room
            corners.append((x + side, y + top))
            x, y = x + width + gap + 2 * side, y + step
    starts = np.rint(corners - np.min(corners, axis=0) + MARGIN).astype(int)
    ends = starts + [ink.shape[::-1] for ink, _ in glyphs]
    canvas = np.zeros(ends.max(axis=0)[::-1] + MARGIN, np.uint8)
    for (ink, _), (left, top), (right, bottom) in zip(glyphs, starts, ends, strict=True):
        canvas[top:bottom, left:right] |= ink
    if rng.random() < 0.25:
        canvas = np.asarray(cv2.dilate(canvas, np.ones((2, 2), np.uint8)), np.uint8)
    return Lettering(canvas, text, np.hstack([starts, ends]).astype(float))


def viewpoint(rng: Generator) -> NDArray[np.float64]:
    """A sign seen from the side, from above or with the camera askew, as a linear map."""
    turn = rng.normal(0, 0.04 if rng.random() < 0.8 else 0.2)
    squeeze, slope, lean = np.exp(rng.uniform(-0.6, 0.25)), *rng.normal(0, 0.07, 2)
    return np.array([[squeeze, lean - turn], [squeeze * (slope + turn), 1.0]])


def paint(wall: Pixels, lettering: Lettering, rng: Generator, scale: float = 1.0) -> Pixels:
    """Put lettering on a wall of its size: painted, raised or sunk, and often on a plaque.

    `scale` is the size of the lettering against the size that `letter` sets.
    """
    scene = wall.astype(np.float32)
    corners = lettering.boxes[:, :2].min(axis=0), lettering.boxes[:, 2:].max(axis=0)
    left, top, right, bottom = np.concatenate(corners).astype(int).clip(0)
    behind = scene[top : bottom + 1, left : right + 1]
    mean, deviation = cv2.meanStdDev(behind)
    ground = mean.ravel()
    busy = deviation.mean() > 28  # nobody puts a bare number on such a wall
    if busy or rng.random() < 0.4:
        ground = _colour(rng)
        _plaque(scene, corners, ground, scale, rng)
    colour = _contrasting(ground, rng)
    ink = lettering.ink.astype(np.float32) / 255
    if rng.random() < 0.5:  # raised digits cast a shadow; sunk ones have a lit edge
        shift = np.column_stack([np.eye(2), rng.normal(0, 1.3 * scale, 2)])
        shadow = cv2.blur(cv2.warpAffine(ink, shift, ink.shape[::-1]), (2, 2))
        scene *= cv2.merge([1 + rng.uniform(-0.7, 0.2) * shadow] * 3)
    sheen = cv2.resize(
        rng.normal(0, rng.uniform(0, 18), (4, 6)).astype(np.float32), ink.shape[::-1]
    )
    coat = cv2.merge([sheen + channel for channel in colour.tolist()])
    return cv2.blendLinear(coat, scene, ink, 1 - ink).clip(0, 255).astype(np.uint8)


def plain_wall(height: int, width: int, rng: Generator) -> Pixels:
    """Plaster, siding or bricks."""
    colour = _colour(rng)
    stains = cv2.resize(rng.normal(0, rng.uniform(2, 14), (5, 7)), (width, height))
    grain = rng.normal(0, rng.uniform(0, 5), (height, width))
    shade = stains + grain
    course, joint = int(rng.integers(7, 40)), rng.uniform(-45, 30)
    if (kind := rng.integers(3)) > 0:
        shade[int(rng.integers(course)) :: course] += joint
    if kind > 1:
        rows, columns = np.ogrid[:height, :width]
        shade += joint * ((columns + rows // course * course) % (2 * course) == 0)
    return np.asarray((colour + shade[..., None]).clip(0, 255), np.uint8)


def _colour(rng: Generator) -> NDArray[np.float64]:
    return (rng.uniform(10, 250) + rng.normal(0, rng.choice((6, 18, 45)), 3)).clip(0, 255)


def _contrasting(ground: NDArray[Any], rng: Generator) -> NDArray[np.float64]:
    least = rng.uniform(35, 100)
    while abs(((colour := _colour(rng)) - ground) @ LUMA) < least:
        pass
    return colour


def _plaque(scene: Any, corners: Any, colour: Any, scale: float, rng: Generator) -> None:
    centre = (corners[0] + corners[1]) / 2
    reach = (corners[1] - corners[0]) / 2 + rng.uniform(3, 17, 2) * scale
    if rng.random() < 0.25:
        axes = np.minimum(reach * 1.25, (corners[1] - corners[0]) / 2 + MARGIN * scale)
        outline = np.array(cv2.ellipse2Poly(centre.astype(int), axes.astype(int), 0, 0, 360, 10))
    else:
        outline = (centre + reach * [(-1, -1), (1, -1), (1, 1), (-1, 1)]).astype(np.int32)
    cv2.fillConvexPoly(scene, outline, colour.tolist())
    if rng.random() < 0.5:
        thickness = max(round(rng.uniform(1, 3) * scale), 1)
        cv2.polylines(scene, [outline], True, _contrasting(colour, rng).tolist(), thickness)
