"""Fitting confidence and its threshold, on validation pictures."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from svhn_utils.data import signs
from svhn_utils.data.svhn import Photo
from svhn_utils.images import Pixels, crop_number, load_image, resize
from svhn_utils.reading import engine
from svhn_utils.reading.engine import Candidate
from svhn_utils.reading.stored import Network
from svhn_utils.training.v4 import locator_examples, synthesis
from svhn_utils.training.v4.materials import Materials

FALSE_ALARMS = 0.04  # the share of number-free pictures that may get a number

Example = tuple[Pixels, set[str]]  # a picture, and the numbers in it


def calibrate(
    locator: Network, reader: Network, photos: list[Photo], materials: Materials, scenes: int
) -> dict[str, Any]:
    """One calibration each for crops, close-ups and larger photos, where more can go wrong."""
    rng = np.random.default_rng(0)
    real = [(load_image(photo.path), photo) for photo in photos]
    crops: list[Example] = [(crop_number(pixels, p.box), {p.number}) for pixels, p in real]
    few = range(len(real) // 4 + 1)
    blanks: list[Example] = [(signs.plain_wall(32, 48, rng), set()) for _ in few]
    whole = [(pixels, {photo.number}) for pixels, photo in real]
    patches: list[Example] = [(materials.wall(64, 128, rng), set()) for _ in few]
    # A large photo may be a close-up too.
    enlarged = [
        (resize(p, 480, 480 * len(p) // p.shape[1] or 1), n) for p, n in whole[: scenes // 2]
    ]

    def as_crop(pixels: Pixels) -> list[Candidate]:
        return [found] if (found := engine.read_crop(reader, pixels)) else []

    as_photo = partial(engine.read_photo, locator, reader)
    return {
        "crop": _fit(as_crop, crops + blanks),
        "close-up": _fit(as_photo, whole + patches + [_plaque(materials, rng) for _ in few]),
        "photo": _fit(as_photo, [*_houses(materials, scenes, rng), *enlarged]),
    }


def _houses(materials: Materials, count: int, rng: Generator) -> Iterator[Example]:
    """Held-out backgrounds: half of them bare, half with numbers and words put on them."""
    for index in range(count):
        walls = materials.backgrounds or [materials.wall(240, 320, rng)]
        wall = walls[index // 2 % len(walls)][:, :: rng.choice((1, -1))]
        zoom = rng.uniform(0.8, 1.6)
        canvas = resize(wall, round(zoom * wall.shape[1]), round(zoom * wall.shape[0]))
        taken, numbers = np.zeros(canvas.shape[:2], bool), set[str]()
        for _ in range(3 * (index % 2)):
            height = np.exp(rng.uniform(np.log(10), np.log(45)))
            placed = locator_examples.place_something(canvas, taken, materials, height, rng)
            numbers |= {tile.text for tile in placed}
        yield synthesis.worn(canvas, 10, rng) if index % 4 > 1 else canvas, numbers


def _plaque(materials: Materials, rng: Generator) -> Example:
    """A close-up of a small number on an upright oval, as many British houses have."""
    number = synthesis.random_number(rng, 1 if rng.random() < 0.3 else 2)
    lettering = signs.letter(number, materials.font(rng), rng)
    canvas = signs.plain_wall(160, 320, rng)
    height, width = lettering.ink.shape
    reach = max(width / 2 - signs.MARGIN, 14) * rng.uniform(1.05, 1.4)
    dark, light = rng.uniform(10, 70), rng.uniform(170, 250)
    ground, ink = (dark, light) if rng.random() < 0.75 else (light, dark)
    axes = int(reach), int(reach * rng.uniform(1.2, 1.6))
    cv2.ellipse(canvas, (160, 80), axes, 0, 0, 360, [ground] * 3, -1, cv2.LINE_AA)
    drop = int(rng.integers(axes[1] // 2))
    if drop > 6:  # room for an ornament
        cv2.circle(canvas, (160, 80 + drop - 27), int(rng.integers(4, 9)), [ink] * 3, -1)
    top, left = 80 - height // 2 + drop, 160 - width // 2
    face = canvas[top : top + height, left : left + width]
    face[:] = face + (ink - face) * (lettering.ink[..., None] / 255)
    zoom = rng.uniform(0.25, 0.55)
    small = resize(canvas, round(320 * zoom), round(160 * zoom))
    blurred = np.asarray(cv2.GaussianBlur(small, (0, 0), 2.2 * zoom), np.uint8)
    return synthesis.worn(blurred, 32 * zoom, rng), {number}


def _fit(read: Any, examples: list[Example]) -> dict[str, Any]:
    readings = Parallel(n_jobs=-1, prefer="threads")(
        delayed(read)(pixels) for pixels, _ in examples
    )
    pairs = list(zip(readings, (numbers for _, numbers in examples), strict=True))
    evidence = [candidate.evidence for found, _ in pairs for candidate in found]
    right = [
        set(c.text.strip("-").split("-")) <= numbers for found, numbers in pairs for c in found
    ]
    if len(set(right)) < 2:  # a barely trained model; there is nothing to tell apart
        return {"bias": engine.log_odds(float(any(right))), "weights": {}, "min_confidence": 0.5}
    regression = LogisticRegression(C=3, max_iter=1000).fit(
        [list(e.values()) for e in evidence], right
    )
    calibration = {
        "bias": round(float(regression.intercept_[0]), 4),
        "weights": dict(zip(evidence[0], regression.coef_[0].round(4).tolist(), strict=True)),
    }
    alarms = [
        max((engine.confidence(c.evidence, calibration) for c in found), default=0.0)
        for found, numbers in pairs
        if not numbers
    ]
    threshold = float(np.quantile(alarms, 1 - FALSE_ALARMS))
    return calibration | {"min_confidence": max(round(threshold, 3), 0.05)}
