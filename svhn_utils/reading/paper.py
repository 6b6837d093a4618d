"""From a photo of ink on paper to the clean scan that a handwriting model learnt from."""

import cv2
import numpy as np
from numpy.typing import NDArray

from svhn_utils.images import Pixels, resize

Ink = NDArray[np.float32]  # from 0 for paper to 1
SIDE = 500  # enough to keep a small character in a large photo legible


def as_character(grey: Pixels) -> Pixels:
    """Dark on white. A clean scan is left as it is."""
    if _paper(grey).min() > 230:
        return grey
    return np.asarray(255 - 200 * _ink(grey, stroke=0.04), np.uint8)


def as_digit(grey: Pixels, size: int) -> Pixels:
    """As MNIST's: light on black, fitted to 20 px of 28, and centred by its mass."""
    ink = _ink(grey, stroke=0.11)
    width, height = (max(round(n * size / 1.4 / max(ink.shape)), 1) for n in ink.shape[::-1])
    digit = resize(np.asarray(255 * ink, np.uint8), width, height)
    mass = cv2.moments(digit + 1e-3)
    x, y = (round(size / 2 - mass[moment] / mass["m00"]) for moment in ("m10", "m01"))
    placed = cv2.warpAffine(digit, np.array([[1.0, 0, x], [0, 1, y]]), (size, size))
    return np.asarray(placed * (255 / max(int(placed.max()), 1)), np.uint8)


def _paper(grey: Pixels) -> Pixels:
    """The picture without its dark strokes. Shadows are wider, and stay."""
    reach = np.ones((max(grey.shape) // 3 | 1,) * 2, np.uint8)
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, reach), np.uint8)


def _ink(grey: Pixels, stroke: float) -> Ink:
    """The writing alone, cut out, with strokes of at least `stroke` of its side."""
    grey = np.asarray(cv2.GaussianBlur(grey, (0, 0), max(grey.shape) / SIDE), np.uint8)
    small = resize(grey, 96, 96)
    standing_out = small.astype(float) - cv2.medianBlur(small, 61)
    if (standing_out**3).sum() > 0:  # chalk on a board
        grey = 255 - grey
    ink = 1 - (grey + np.float32(8)) / (_paper(grey) + np.float32(8))
    _, marked = cv2.threshold(np.asarray(255 * ink, np.uint8), 0, 1, cv2.THRESH_OTSU)
    marked &= ink > 0.4 * ink.max()  # or the grain would count around a small character
    if not marked.any():
        return np.zeros((1, 1), np.float32)
    _, parts, measures, _ = cv2.connectedComponentsWithStats(marked)
    areas = measures[:, cv2.CC_STAT_AREA]
    marked &= (areas > 0.02 * areas[1:].max())[parts]  # specks
    ink = (1.6 * ink / np.median(ink[marked > 0]) - 0.5).clip(0, 1)
    ink *= cv2.dilate(marked, np.ones((3, 3), np.uint8))

    left, top, width, height = cv2.boundingRect(marked)
    outline = (marked - cv2.erode(marked, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))).sum()
    grow = max(round((stroke * max(width, height) - 2 * marked.sum() / max(outline, 1)) / 2), 0)
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * grow + 1,) * 2)
    cut = np.pad(ink[top : top + height, left : left + width], grow)
    return np.asarray(cv2.dilate(cut, pen), np.float32)
