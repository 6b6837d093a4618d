"""Fitting confidence and its threshold, on validation pictures."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from svhn_utils.data.svhn import Photo
from svhn_utils.data.tiles import Tile
from svhn_utils.images import Pixels, crop_number, load_image, resize
from svhn_utils.parallel import in_parallel
from svhn_utils.reading import engine
from svhn_utils.reading.engine import Candidate, Networks
from svhn_utils.training.v4.locator_examples import Scenes, blended
from svhn_utils.training.v4.materials import Materials
from svhn_utils.training.v4.wear import worn

FALSE_ALARMS = 0.03  # the share of number-free pictures that may get a number
IN_STREETS = 0.045  # more, because some 1.5% of the validation streets hold a number after all
IN_CROPS = 0.1  # more, because whoever cut a crop saw a number in it

Example = tuple[Pixels, set[str]]  # a picture, and the numbers in it


def calibrate(
    networks: Networks, photos: list[Photo], materials: Materials, count: int
) -> dict[str, Any]:
    """One calibration each for crops, close-ups and larger photos, where more can go wrong."""
    rng = np.random.default_rng(0)
    real = [(load_image(photo.path), photo) for photo in photos]
    few = range(len(real) // 4 + 1)
    crops: list[Example] = [(crop_number(pixels, p.box), {p.number}) for pixels, p in real]
    crops += [(materials.wall(32, 48, rng), set()) for _ in few]
    whole = [(pixels, {photo.number}) for pixels, photo in real]
    heights = rng.integers(40, 160, 2 * len(few)).tolist()
    patches: list[Example] = [(materials.wall(h, 2 * h, rng), set()) for h in heights]
    # A large photo may be a close-up too.
    close = whole[: count // 2]
    enlarged = [(resize(p, 480, min(480 * len(p) // p.shape[1] + 1, 960)), n) for p, n in close]
    as_photo = partial(engine.read_photo, networks)
    return {
        "crop": _fit(partial(engine.read_crop, networks), crops, IN_CROPS),
        "close-up": _fit(as_photo, whole + patches + list(_doors(real, materials))),
        "photo": _fit(as_photo, [*_houses(materials, count, rng), *enlarged], IN_STREETS),
    }


def _doors(real: list[tuple[Pixels, Photo]], materials: Materials) -> Iterator[Example]:
    """Each photo on a wall. The locator is less sure of a number that does not fill its picture."""
    rng = np.random.default_rng(1)
    for pixels, photo in real:
        tile = Tile(pixels, photo.number, np.array(photo.boxes))
        tile = tile.scaled(min(rng.uniform(12, 28) / tile.digit_height, 1))
        (height, width, _), room = tile.pixels.shape, int(tile.digit_height * rng.uniform(0.7, 2.2))
        wall = materials.wall(height + 2 * room, width + 4 * room, rng).copy()
        middle = wall[room : room + height, 2 * room : 2 * room + width]
        middle[:] = blended(middle, tile.pixels, tile.box)
        yield wall, {photo.number}


def _houses(materials: Materials, count: int, rng: Generator) -> Iterator[Example]:
    """Held-out backgrounds: half of them bare, half with numbers and words put on them."""
    scenes = Scenes(materials, rng)
    for index in range(count):
        walls = materials.backgrounds or [materials.wall(240, 320, rng)]
        wall = walls[index // 2 % len(walls)][:, :: rng.choice((1, -1))]
        zoom = rng.uniform(0.8, 1.5)
        canvas = resize(wall, round(zoom * wall.shape[1]), round(zoom * wall.shape[0]))
        taken, numbers = np.zeros(canvas.shape[:2], bool), set[str]()
        for _ in range(3 * (index % 2)):
            placed = scenes.place(canvas, taken, np.exp(rng.uniform(np.log(10), np.log(45))))
            numbers |= {label.text for label in placed}
        if index % 2 == bool(numbers):  # one that got only a clock or a stamp is not bare
            yield worn(canvas, 10, rng) if index % 4 > 1 else canvas, numbers


def _fit(
    read: Callable[[Pixels], list[Candidate]],
    examples: list[Example],
    allowed: float = FALSE_ALARMS,
) -> dict[str, Any]:
    readings = in_parallel(read, [pixels for pixels, _ in examples])
    pairs = list(zip(readings, (numbers for _, numbers in examples), strict=True))
    evidence = [candidate.evidence for found, _ in pairs for candidate in found]
    right = [c.text in numbers for found, numbers in pairs for c in found]
    if len(set(right)) < 2:  # a barely trained model; there is nothing to tell apart
        return {"bias": engine.log_odds(float(any(right))), "weights": {}, "min_confidence": 0.5}
    regression = LogisticRegression(alpha=1, max_iter=1000).fit(
        [list(e.values()) for e in evidence], right
    )
    calibration = {
        "bias": round(float(regression.intercept_[0]), 4),
        "weights": dict(zip(evidence[0], regression.coef_[0].round(4).tolist(), strict=True)),
    }
    alarms = [
        max((engine.confidence(c, calibration) for c in found), default=0.0)
        for found, numbers in pairs
        if not numbers
    ]
    threshold = float(np.quantile(alarms, 1 - allowed))
    return calibration | {"min_confidence": max(round(threshold, 3), 0.05)}
