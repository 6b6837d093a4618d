"""Finding outlines that may hold a number, by running the locator over a pyramid of the photo."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from svhn_utils.corners import Corners, bounds
from svhn_utils.images import Box, Pixels, resize
from svhn_utils.reading.stored import Network
from svhn_utils.reading.strips import Floats

STRIDE = 8  # pixels to an output cell
COARSEST = 32  # pixels to a cell of the locator's deepest layers
REACH = 16.0  # pixels to one unit of a predicted distance
BORDER = 8  # of grey around a photo, in training too
GREY = (128, 128, 128)
DIGIT_HEIGHTS = (9.0, 26.0)  # what the locator looks for at each level, in pixels
WORKING_SIDE = 1400  # so that a number 1% of the long side is well within those heights
SMALL = 60_000  # pixels; a photo below this is a close-up
LARGE = 24  # pixels at the finest level; the next one sees such digits well
FLOOR = 0.1  # the score below which a cell proposes nothing


class Proposal(NamedTuple):
    corners: Corners
    box: Box  # around them
    score: float  # of its best cell
    support: float  # the summed scores of the cells that agree on it

    @property
    def weight(self) -> float:
        return self.score * self.support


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
    while min(height, width) * scale >= 11 and max(height, width) * scale >= 16:
        yield scale
        # Small levels are cheap, so they come twice as close and their cells outvote errors.
        scale /= 2**0.5 if height * width * scale**2 < 4 * SMALL else 2


def propose(
    locator: Network, pixels: Pixels, most: int, is_plain: Callable[[Proposal], bool] | None = None
) -> list[Proposal]:
    """The `most` likeliest outlines, weightiest first. Each averages the cells that agree on it.

    The finest level costs more than all the rest, and serves only the smallest digits. So it is
    left out if the others show a row of larger ones that `is_plain` to read.
    """
    level = pixels = evened(pixels)
    height, width = pixels.shape[:2]
    found = [np.empty((0, 9), np.float32)]
    every = list(scales(height, width))
    for scale in every[1:] + every[:1]:
        if scale == every[0]:
            level, proposals = pixels, _merge(np.concatenate(found), most)
            rows = [p for p in proposals[:1] if p.box.width > 0.85 * p.box.height]
            if is_plain and any(p.box.height * scale > LARGE and is_plain(p) for p in rows):
                return proposals
        level = resize(level, round(width * scale), round(height * scale))
        found.append(_cells(locator, level, width, height))
    return _merge(np.concatenate(found), most)


def _cells(locator: Network, level: Pixels, width: int, height: int) -> Floats:
    """The score and corners of each cell above the floor, for a photo of that width and height."""
    below, beside = (BORDER + -(side + 2 * BORDER) % COARSEST for side in level.shape[:2])
    framed = cv2.copyMakeBorder(
        level, BORDER, below, BORDER, beside, cv2.BORDER_CONSTANT, value=GREY
    )
    cells = locator(framed[None].astype(np.float32))[0]
    rows, columns = np.nonzero(cells[..., 0] > math.log(FLOOR / (1 - FLOOR)))
    chosen = cells[rows, columns]
    if len(rows):
        centres = np.array([columns, rows] * 4).T * STRIDE + (STRIDE / 2 - BORDER)
        corners = centres + chosen[:, 1:] * REACH
        chosen[:, 1:] = corners * ((width / level.shape[1], height / level.shape[0]) * 4)
        chosen[:, 0] = 1 / (1 + np.exp(-chosen[:, 0]))
    return chosen


def _merge(cells: Floats, most: int) -> list[Proposal]:
    """Cells agree if no corner differs by more than a third of the outline's shorter side."""
    shorter = np.minimum(cells[:, 3] - cells[:, 1], cells[:, 8] - cells[:, 2])
    order = np.argsort(-cells[:, 0] * (shorter > 1), kind="stable")[: 16 * most]
    scores, points, shorter = cells[order, 0], cells[order, 1:], shorter[order]
    proposals, free = list[Proposal](), scores * (shorter > 1)  # a used cell counts as 0
    while len(proposals) < most and free.any():
        best = free.argmax()
        votes = free * (abs(points - points[best]).max(axis=1) < shorter[best] / 3)
        weights = votes * votes
        corners = (weights @ points / weights.sum()).reshape(4, 2)
        proposals.append(
            Proposal(corners, bounds(corners), float(scores[best]), float(votes.sum()))
        )
        free -= votes
    return sorted(proposals, key=lambda proposal: -proposal.weight)
