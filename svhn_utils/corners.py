"""A number's four corners, and the straightened crop that they give."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from svhn_utils.images import PADDING, Box, Pixels

Corners = NDArray[Any]  # x and y of the top left, top right, bottom right and bottom left
SHORT_SIDES = (32, 96)  # of a crop: a small number is enlarged once, and a huge one costs no more
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def corners_of(box: Box) -> Corners:
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def bounds(points: NDArray[Any]) -> Box:
    xs, ys = points.T.tolist()
    return Box(min(xs), min(ys), max(xs), max(ys))


def moved(points: NDArray[Any], homography: NDArray[Any]) -> NDArray[Any]:
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), homography).reshape(points.shape)


def sides(corners: Corners) -> tuple[float, float]:
    """The mean length of the top and bottom edges, and of the left and right ones."""
    a, b, c, d = corners.tolist()
    return (math.dist(a, b) + math.dist(d, c)) / 2, (math.dist(a, d) + math.dist(b, c)) / 2


def straighten(pixels: Pixels, corners: Corners, padding: float = PADDING) -> Pixels:
    """What lies within the corners, as seen from the front, plus `padding` a side."""
    width, height = (max(side * (1 + 2 * padding), 1) for side in sides(corners))
    zoom = min(max(min(width, height), SHORT_SIDES[0]), SHORT_SIDES[1]) / min(width, height)
    size = round(width * zoom), round(height * zoom)
    inner = (_SQUARE + padding) * np.array(size, np.float32) / (1 + 2 * padding)
    # Corners count from a pixel's edge, and OpenCV from its middle.
    back = cv2.getPerspectiveTransform(inner - 0.5, corners.astype(np.float32) - 0.5)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpPerspective(pixels, back, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    )
