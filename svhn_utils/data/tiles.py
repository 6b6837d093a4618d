"""A small picture of one number or word, and how a camera sees it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from svhn_utils.corners import Corners, bounds, corners_of, moved
from svhn_utils.images import Box, Pixels, resize

Boxes = NDArray[np.float64]  # a row of left, top, right, bottom for each character


@dataclass(frozen=True)
class Tile:
    """A picture with the boxes of its characters. Empty text means "nothing in the box"."""

    pixels: Pixels
    text: str
    boxes: Boxes

    @cached_property
    def box(self) -> Box:
        return Box(*self.boxes[:, :2].min(axis=0).tolist(), *self.boxes[:, 2:].max(axis=0).tolist())

    @cached_property
    def digit_height(self) -> float:
        return max(float((self.boxes[:, 3] - self.boxes[:, 1]).mean()), 1)

    @cached_property
    def step(self) -> tuple[float, float]:
        """From one character to the next, across and down, in digit heights."""
        left, top, right, bottom = (self.boxes[-1] - self.boxes[0]).tolist()
        unit = 2 * self.digit_height * max(len(self.boxes) - 1, 1)
        return (left + right) / unit, (top + bottom) / unit

    @cached_property
    def corners(self) -> Corners:
        """With upright ends. The top and bottom follow a sloping row, but not a stack."""
        slope = self.step[1] / max(self.step[0], 1e-3)
        slope = math.copysign(min(abs(slope), 0.75, max(0.75 * (2.5 - abs(slope)), 0)), slope)
        left, top, right, bottom = self.boxes.T
        rise = slope * (left + right) / 2
        level = Box(self.box.left, (top - rise).min(), self.box.right, (bottom - rise).max())
        return corners_of(level) @ np.array([[1, slope], [0, 1]], np.float32)

    def scaled(self, factor: float) -> Tile:
        height, width = self.pixels.shape[:2]
        size = max(round(width * factor), 1), max(round(height * factor), 1)
        boxes = self.boxes * ((size[0] / width, size[1] / height) * 2)
        return Tile(resize(self.pixels, *size), self.text, boxes)


class View(NamedTuple):
    """A tile in a photo. The homography maps the tile's points to these pixels."""

    pixels: Pixels
    corners: Corners
    homography: NDArray[Any]

    def boxes(self, tile: Tile) -> Boxes:
        """Upright boxes around the characters, which do not fill the corners of their own."""
        middles = (tile.boxes[:, None, :2] + tile.boxes[:, None, 2:]) / 2
        points = moved(middles + (tile.boxes[:, None, 2:] - middles) * _OCTAGON, self.homography)
        return np.hstack([points.min(axis=1), points.max(axis=1)])


_OCTAGON = np.array(
    [(x * a, y * b) for x, y in ((1, 0.6), (0.6, 1)) for a in (1, -1) for b in (1, -1)]
)


def viewpoint(rng: Generator, steep: bool, widen: float = 0.2) -> NDArray[np.float64]:
    """A homography about the origin, for a sign one unit across. `widen` is a log deviation."""
    turn, squeeze, slope, lean, yaw, pitch = rng.standard_normal(6).clip(-2.3, 2.3).tolist()
    turn *= 0.04 if rng.random() < 0.8 else 0.17
    if steep:
        squeeze, slope, lean = math.exp(0.38 * squeeze - 0.1), 0.3 * slope, 0.2 * lean
        yaw, pitch = 0.2 * yaw, 0.1 * pitch
    else:
        squeeze, slope, lean = math.exp(widen * squeeze - 0.05), 0.07 * slope, 0.08 * lean
        yaw, pitch = 0.04 * yaw, 0.02 * pitch
    return np.array([[squeeze, lean - turn, 0], [slope + turn, 1, 0], [yaw, pitch, 1]])


def photographed(
    tile: Tile, viewpoint: NDArray[np.float64], window: Box | None = None, layers: bool = False
) -> View:
    """The `window` of a tile, or all of it, from there. Around `layers` there is nothing."""
    window = window or Box(0, 0, *tile.pixels.shape[1::-1])
    left, top, right, bottom = tile.box
    across = max(window.width, window.height) / 1.5
    homography = viewpoint * [[1], [1], [1 / across]]
    homography[2, 2] = 1
    homography[:, 2] -= homography[:, :2] @ ((left + right) / 2, (top + bottom) / 2)
    seen = bounds(moved(corners_of(window), homography))
    homography[:2] -= np.outer(seen[:2], homography[2])
    size = math.ceil(seen.width), math.ceil(seen.height)
    border = cv2.BORDER_CONSTANT if layers else cv2.BORDER_REPLICATE
    pixels = cv2.warpPerspective(tile.pixels, homography, size, borderMode=border)
    return View(np.asarray(pixels, np.uint8), moved(tile.corners, homography), homography)
