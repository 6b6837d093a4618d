"""New numbers from old materials, and the wear that a camera adds."""

import re
import string

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.data import signs
from svhn_utils.data.signs import Boxes, Lettering
from svhn_utils.images import Box, Pixels, crop, resize
from svhn_utils.training.v4.materials import Materials, Tile, pick

LENGTH_SHARES = (0.09, 0.17, 0.22, 0.22, 0.17, 0.05, 0.03, 0.035, 0.015)
WORDS = (  # noqa: SIM905
    "street road lane avenue drive close house cottage villa welcome private no parking for sale "
    "post mail letters flat unit rue via the old mill hill rose oak stop exit open office bell "
    "soil bios zoo loss isle goose boss oslo"  # these look the most like digits
).split()


def random_word(rng: Generator) -> str:
    letters = "".join(pick(string.ascii_lowercase, rng) for _ in range(rng.integers(2, 8)))
    word = pick(WORDS, rng) if rng.random() < 0.5 else letters
    return str(pick((str.upper, str.upper, str.title, str.lower), rng)(word))


def random_number(rng: Generator, longest: int = 9) -> str:
    length = min(1 + rng.choice(len(LENGTH_SHARES), p=LENGTH_SHARES), longest)
    digits = rng.integers(10, size=length)
    if length > 1 and rng.random() < 0.15:  # runs are where CTC drops a digit
        start = rng.integers(length - 1)
        digits[start : start + rng.integers(2, 5)] = pick((0, 1, digits[start]), rng)
    return "".join(map(str, digits))


def random_lettering(materials: Materials, rng: Generator, digits: bool = True) -> Lettering:
    """A number as signs show it, often with letters or words beside it; or just a word."""
    font, kind = materials.font(rng), rng.random()
    if not digits:
        return signs.letter(random_word(rng), font, rng)
    if kind < 0.12:
        return signs.letter(random_number(rng, 6), font, rng, "stacked")
    if kind < 0.2:
        return signs.letter(random_number(rng, 5), font, rng, "steps")
    number = random_number(rng, 4 if kind < 0.42 else 9)
    if kind < 0.29:
        number += pick("AABBBCDEaabbc", rng)
    elif kind < 0.33:
        number += pick("--/", rng) + random_number(rng, 3)
    elif kind < 0.37:
        number = pick(("No.", "No ", "#", "Nr. "), rng) + number
    elif kind < 0.42:
        number = pick((f"{number} {random_word(rng)}", f"{random_word(rng)} {number}"), rng)
    return signs.letter(number, font, rng)


def numbers_in(lettering: Lettering, pattern: str = r"\d+") -> list[tuple[str, Boxes]]:
    runs = re.finditer(pattern, lettering.text)
    return [(run.group(), lettering.boxes[run.start() : run.end()]) for run in runs]


def rendered(materials: Materials, rng: Generator, digits: bool = True) -> Tile:
    lettering = random_lettering(materials, rng, digits).warped(signs.viewpoint(rng))
    if materials.steep and rng.random() < materials.steep:  # as on a kerb or a mailbox
        lean, slope = rng.uniform(-1, 1, 2) * (0.6, 0.3)
        lettering = lettering.warped(np.array([[1, lean], [slope, rng.uniform(0.7, 1)]]))
    height, width = lettering.ink.shape
    pixels = signs.paint(materials.wall(height, width, rng), lettering, rng)
    # A box may take in a letter or both of "12-14", and the reader must cope.
    patterns = (r"\d+", r"\d+([-/]\d+)?[A-Za-z]?", r".+")
    found = numbers_in(lettering, patterns[rng.choice(3, p=(0.5, 0.4, 0.1)) if digits else 2])
    text, boxes = pick(found, rng)
    return Tile(pixels, re.sub(r"[^\d-]", "", text.replace("/", "-")), boxes)


def spliced(
    materials: Materials, rng: Generator, length: int | None = None, mixing: float = 0.45
) -> Tile:
    """A new number from real digits: one photo's or, by chance `mixing`, several made alike."""
    host: Tile = min((pick(materials.photos, rng) for _ in range(2)), key=_slant)
    if _slant(host) > 1.35:
        return host
    host = host.scaled(28 / host.digit_height)
    mixed, length = (
        rng.random() < mixing,
        length or len(random_number(rng, pick((3, 3, 4, 8), rng))),
    )
    height, width = host.pixels.shape[:2]
    box = host.box
    rows = crop(host.pixels, Box(0, box.top - 9, width, box.bottom + 9))
    left, _, right, _ = box.clamped(width, height)
    above = box.top - max(box.top - 9, 0)
    look = cv2.meanStdDev(crop(host.pixels, box))
    pieces, text, boxes, x = [rows[:, max(left - 24, 0) : left]], "", [], min(left, 24)
    for _ in range(length):
        donor: Tile = pick(materials.photos, rng) if mixed else host
        place = int(rng.integers(len(donor.text)))
        piece = _digit(donor, place, above / 28, (len(rows) - above - 28) / 28)
        across = max(round(piece.shape[1] * len(rows) / len(piece)), 3)
        piece = resize(piece, across, len(rows))
        if donor is not host:
            piece = _matched(piece, *look, _polarity(donor) * _polarity(host))
        pieces.append(piece)
        text += donor.text[place]
        boxes.append((x, above, x + across, above + 28))
        x += across
    pixels = np.hstack([*pieces, rows[:, right : right + 24]])
    for seam in [boxes[0][0], *(box[2] for box in boxes)]:
        if (band := pixels[:, max(seam - 2, 0) : seam + 2]).size:
            band[:] = cv2.blur(band, (3, 1))
    return Tile(pixels, text, np.array(boxes, float))


def worn(pixels: Pixels, digit_height: float, rng: Generator, wear: float = 1) -> Pixels:
    """Other colours, light, focus, grain and compression."""
    draws = rng.random(8)
    draws[[2, 4, 5, 6, 7]] /= wear  # a change of colour loses nothing, so it is never spared
    mix = np.eye(3)[rng.permutation(3)] if draws[0] < 0.5 else np.eye(3)
    mix = mix + (1 / 3 - mix) * (1 if draws[1] < 0.1 else rng.uniform(-0.4, 0.5))
    gain = np.exp(rng.uniform(-0.9, 0.3)) if draws[2] < 0.6 else 1
    gain *= -1 if draws[3] < 0.3 else 1
    level = sum(cv2.mean(pixels)[:3]) / 3
    target = np.clip((level if gain > 0 else 255 - level) + rng.normal(0, 22), 30, 225)
    offset = target - gain * level + rng.normal(0, 5, 3)
    image = cv2.transform(pixels, np.column_stack([gain * mix, offset]))
    size = image.shape[1::-1]
    if draws[4] < 0.25:  # uneven light, or a shadow
        light = cv2.resize(rng.uniform(150, 255, (3, 3, 1)).repeat(3, 2).astype(np.uint8), size)
        image = cv2.multiply(image, light, scale=1 / 210)
    if draws[5] < 0.3:
        across, down = rng.uniform(0.1, 0.2 + digit_height / 24, 2)
        image = cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)
    if draws[6] < 0.3:
        grain = rng.standard_normal((*size[::-1], 1), np.float32) * rng.uniform(1, 7) * abs(gain)
        image = (image + grain).clip(0, 255).astype(np.uint8)
    if draws[7] < 0.3:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
    return np.asarray(image, np.uint8)


def _digit(tile: Tile, place: int, above: float, below: float) -> Pixels:
    """One digit with room above and below. Where two boxes overlap, they part in the middle."""
    left, top, right, bottom = tile.boxes[place]
    if _slant(tile) < 1.5:
        if place > 0:
            left = max(left, (left + tile.boxes[place - 1, 2]) / 2)
        if place + 1 < len(tile.boxes):
            right = min(right, (right + tile.boxes[place + 1, 0]) / 2)
    height = bottom - top
    return crop(tile.pixels, Box(left, top - above * height, right, bottom + below * height))


def _slant(tile: Tile) -> float:
    return tile.box.height / tile.digit_height


def _polarity(tile: Tile) -> int:
    """1 for light digits: ink is the smaller part of a box, so it pulls the mean off the median."""
    green = crop(tile.pixels, tile.box)[..., 1].astype(np.float32)
    green -= green.mean()
    return 1 if (green * green * green).sum() > 0 else -1


def _matched(piece: Pixels, mean: np.ndarray, deviation: np.ndarray, sign: int) -> Pixels:
    grey = piece[..., 1:2].astype(np.float32)
    grey = sign * (grey - grey.mean()) / (grey.std() + 1)
    return np.asarray((grey * 0.9 * deviation.ravel() + mean.ravel()).clip(0, 255), np.uint8)
