"""From a photo of ink on paper to the clean scan that a handwriting model learnt from."""

import cv2
import numpy as np
from numpy.typing import NDArray

from svhn_utils.images import Pixels, resize

Ink = NDArray[np.float32]  # from 0 for paper to 1
SIDE = 500  # enough to keep a small character in a large photo legible


def as_character(grey: Pixels) -> Pixels:
    """Dark on white. A clean scan is left as it is."""
    if _paper(grey, tight=True).min() > 230:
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


def _ink(grey: Pixels, stroke: float) -> Ink:
    """The writing alone, cut out, with strokes of at least `stroke` of its side."""
    grey = np.asarray(cv2.GaussianBlur(grey, (0, 0), max(grey.shape) / SIDE), np.uint8)
    ground = np.asarray(cv2.medianBlur(resize(grey, 96, 96), 61), np.uint8)
    standing_out = grey.astype(int) - resize(ground, *grey.shape[::-1])
    if standing_out.max() > -2 * standing_out.min():  # chalk on a board
        grey = 255 - grey
    ink, marked = _strokes(grey, tight=False)
    if np.all(cv2.boundingRect(marked)[2:] > 0.75 * np.array(grey.shape[::-1])):
        ink, marked = _strokes(grey, tight=True)
    if not marked.any():
        return np.zeros((1, 1), np.float32)
    ink = (1.6 * ink / np.median(ink[marked > 0]) - 0.5).clip(0, 1)
    ink *= cv2.dilate(marked, np.ones((3, 3), np.uint8))

    left, top, width, height = cv2.boundingRect(marked)
    outline = (marked - cv2.erode(marked, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))).sum()
    grow = max(round((stroke * max(width, height) - 2 * marked.sum() / max(outline, 1)) / 2), 0)
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * grow + 1,) * 2)
    cut = np.pad(ink[top : top + height, left : left + width], grow)
    return np.asarray(cv2.dilate(cut, pen), np.float32)


def _strokes(grey: Pixels, tight: bool) -> tuple[Ink, Pixels]:
    """How much darker than its paper each pixel is, and a mask of those that are no speck."""
    ink = 1 - (grey + np.float32(8)) / (_paper(grey, tight) + np.float32(8))
    _, marked = cv2.threshold(np.asarray(255 * ink, np.uint8), 0, 1, cv2.THRESH_OTSU)
    marked = marked & (ink > 0.4 * ink.max())  # or the grain would count around a small character
    _, parts, measures, _ = cv2.connectedComponentsWithStats(marked)
    areas = measures[:, cv2.CC_STAT_AREA]
    return ink, marked & (areas > 0.02 * areas[1:].max(initial=0))[parts]


def _paper(grey: Pixels, tight: bool) -> Pixels:
    """The picture without its strokes. What runs along an edge is shadow, but in a `tight` crop."""
    reach = max(grey.shape) // 4 | 1
    extended = np.pad(grey, reach, "reflect" if tight else "edge")
    closed = cv2.morphologyEx(extended, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    return np.asarray(closed[reach:-reach, reach:-reach], np.uint8)
