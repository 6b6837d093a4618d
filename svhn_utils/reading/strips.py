"""What the reader network takes, and turning what it gives into text."""

import bisect
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from svhn_utils.images import Pixels, resize

HEIGHT = 32
WIDTHS = (32, 48, 64, 96, 128, 192)  # a few, so that training can batch them
DIGITS = 11  # the alphabet's first classes: the blank, and 0 to 9
STRETCH = 1.5  # digits are narrow; widened, each gets several output columns
ALPHABET = "_0123456789-/: ABCDEFGHIJKLMNOPQRSTUVWXYZ"  # first is CTC's blank
TALL = 1.3  # a crop this much higher than wide may be a stack of digits

_BETWEEN_WIDTHS = [(narrow * wide) ** 0.5 for narrow, wide in pairwise(WIDTHS)]

Floats = NDArray[np.float32]


def to_strip(pixels: Pixels, stretch: float = STRETCH) -> Floats:
    """A crop at the reader's height and about its own shape, with its contrast evened out."""
    wanted = stretch * HEIGHT * (pixels.shape[1] / pixels.shape[0]) ** 0.7  # long ones need less
    width = WIDTHS[bisect.bisect(_BETWEEN_WIDTHS, wanted)]
    strip = resize(pixels, width, HEIGHT)
    mean, deviation = cv2.meanStdDev(strip)
    gain = 1 / (sum(deviation.ravel().tolist()) / 3 + 3)  # the 3 keeps a blank wall blank
    matrix = np.zeros((3, 4), np.float32)
    matrix[0, 0] = matrix[1, 1] = matrix[2, 2] = gain
    matrix[:, 3:] = -gain * mean
    return np.asarray(cv2.transform(strip.astype(np.float32), matrix), np.float32)


def on_its_side(pixels: Pixels) -> Pixels:
    """A stack of digits turned so that it reads from left to right."""
    return np.asarray(cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE), np.uint8)


def best_text(columns: Floats) -> str:
    """The likeliest class of each column, with repeats merged and blanks dropped."""
    path = columns.argmax(axis=1).tolist()
    kept = [now for before, now in zip([0, *path], path, strict=False) if now and now != before]
    return "".join(ALPHABET[index] for index in kept)


def text_probability(columns: Floats, text: str) -> float:
    """The probability of `text`, summed over every way to spread it over the columns."""
    states = [0]
    for character in text:
        states += [ALPHABET.index(character), 0]
    # A blank between two different characters may be skipped.
    skips = [s > 1 and state != states[s - 2] for s, state in enumerate(states)]
    reach = [1.0] + [0.0] * len(states)  # the last entry stays 0, and serves as index -1
    backwards = list(enumerate(skips))[::-1]
    for column in columns[:, states].tolist():
        for s, skip in backwards:  # so that `reach` can change in place
            reach[s] = column[s] * (reach[s] + reach[s - 1] + (reach[s - 2] if skip else 0))
    return reach[-2] + (reach[-3] if text else 0)


def character_probabilities(columns: Floats, text: str) -> list[float]:
    """For each character, its probability against any other in its place, or none."""
    whole = text_probability(columns, text)
    rivals = ["", *ALPHABET[1:]]
    return [
        whole
        / max(sum(text_probability(columns, text[:n] + r + text[n + 1 :]) for r in rivals), 1e-30)
        for n in range(len(text))
    ]
