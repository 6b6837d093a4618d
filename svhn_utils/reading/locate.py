"""Finding boxes that may hold a number, by running the locator over a pyramid of the photo."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from svhn_utils.images import Box, Pixels, resize
from svhn_utils.reading.stored import Network
from svhn_utils.reading.strips import Floats

STRIDE = 8  # pixels to an output cell
REACH = 16.0  # pixels to one unit of a predicted distance
BORDER = 8  # of grey around a photo, in training too
GREY = (128, 128, 128)
DIGIT_HEIGHTS = (9.0, 26.0)  # what the locator looks for at each level, in pixels
WORKING_SIDE = 1400  # so that a number 1% of the long side is well within those heights
SMALL = 60_000  # pixels; a photo below this is a close-up
PLAIN = 0.75  # a score that clutter seldom gets
FLOOR = 0.1  # the score below which a cell proposes nothing


class Proposal(NamedTuple):
    box: Box
    score: float  # of its best cell
    support: float  # the summed scores of the cells that agree on it


def evened(pixels: Pixels) -> Pixels:
    """A dim or faint photo brought up to an ordinary one's brightness and contrast."""
    mean, deviation = (float(values.mean()) for values in cv2.meanStdDev(pixels))
    gain = max(50 / (deviation + 8), 1)
    return (
        np.asarray(cv2.addWeighted(pixels, gain, pixels, 0, 128 - gain * mean), np.uint8)
        if gain > 1
        else pixels
    )


def scales(height: int, width: int) -> Iterator[float]:
    scale = min(2**0.5, WORKING_SIDE / max(height, width))
    while min(height, width) * scale >= 7 and max(height, width) * scale >= 12:
        yield scale
        # Small levels are cheap, so they come twice as close and their cells outvote errors.
        scale /= 2**0.5 if height * width * scale**2 < 4 * SMALL else 2


def propose(locator: Network, pixels: Pixels, most: int, floor: float = FLOOR) -> list[Proposal]:
    """The `most` likeliest boxes, each an average of the cells that agree on it."""
    level = pixels = evened(pixels)
    height, width = pixels.shape[:2]
    cells = np.empty((0, 5), np.float32)
    for scale in sorted(scales(height, width), key=lambda scale: scale > 1):
        # Enlarging comes last, and costs as much as all the rest. It serves only the smallest
        # digits, so a small photo that plainly shows larger ones goes without.
        optional = scale > 1 and height * width < 2 * SMALL
        across, down = (cells[:, 3:] - cells[:, 1:3]).T
        if optional and ((cells[:, 0] > PLAIN) & (down > 20) & (across > 0.9 * down)).any():
            break
        level = resize(pixels if scale > 1 else level, round(width * scale), round(height * scale))
        cells = np.concatenate([cells, _cells(locator, level, floor, width, height)])
    return _merge(cells, most)


def _cells(locator: Network, level: Pixels, floor: float, width: int, height: int) -> Floats:
    """The score and box of each cell above `floor`, for a photo of that width and height."""
    below, beside = (BORDER + -side % (2 * STRIDE) for side in level.shape[:2])
    framed = cv2.copyMakeBorder(
        level, BORDER, below, BORDER, beside, cv2.BORDER_CONSTANT, value=GREY
    )
    cells = locator(framed[None].astype(np.float32))[0]
    rows, columns = np.nonzero(cells[..., 0] > math.log(floor / (1 - floor)))
    if not len(rows):
        return np.empty((0, 5), np.float32)
    chosen = cells[rows, columns]
    centres = (np.array([columns, rows, columns, rows]).T + 0.5) * STRIDE - BORDER
    edges = centres + chosen[:, 1:] * (-REACH, -REACH, REACH, REACH)
    edges *= (width / level.shape[1], height / level.shape[0]) * 2
    return np.column_stack([1 / (1 + np.exp(-chosen[:, 0])), edges])


def overlap(box: Floats, others: Floats) -> Floats:
    """Intersection over union."""
    shared = (
        (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(1)
    )
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1)
    return shared / (areas - shared)


def _merge(cells: Floats, most: int) -> list[Proposal]:
    cells = cells[(cells[:, 3:] - cells[:, 1:3]).min(axis=1) > 1]
    cells = cells[np.argsort(-cells[:, 0], kind="stable")]
    proposals: list[Proposal] = []
    while len(cells) and len(proposals) < most:
        agree = overlap(cells[0, 1:], cells[:, 1:]) > 0.7
        scores, edges = cells[agree, 0], cells[agree, 1:]
        box = Box(*(scores**2 @ edges / (scores**2).sum()).tolist())
        proposals.append(Proposal(box, float(scores[0]), float(scores.sum())))
        cells = cells[~agree]
    return proposals
