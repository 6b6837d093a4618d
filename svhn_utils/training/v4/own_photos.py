"""A user's labelled photos as materials: where each number is, and what is around it."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from svhn_utils.corners import Corners, bounds, corners_of, sides, straighten
from svhn_utils.data.fonts import installed_fonts
from svhn_utils.data.labels_csv import Labelled
from svhn_utils.data.scene_text import Word
from svhn_utils.data.svhn import Photo
from svhn_utils.data.tiles import Tile
from svhn_utils.house_number import first_digits
from svhn_utils.images import Box, Pixels, load_reduced, resize
from svhn_utils.parallel import in_parallel
from svhn_utils.reading import strips
from svhn_utils.reading.engine import Networks, touches
from svhn_utils.reading.locate import WORKING_SIDE, propose
from svhn_utils.training.v4.materials import LARGEST_DIGIT, WALL_SIDE, Materials

HELD_OUT = 0.25
LEAST_LIKELY = 1e-4  # a label less likely than this in every outline cannot be placed
ROOM = 0.6  # around a tile's number, as a share of its box
Own = Labelled | Photo


def split_by_number(photos: Sequence[Own], seed: int) -> tuple[list[Own], list[Own]]:
    """Photos to learn from, and held-out ones. One building is never on both sides."""
    groups, training, held_out = defaultdict(list), list[Own](), list[Own]()
    for photo in photos:
        groups[not photo.number, first_digits(photo.number) or photo.name].append(photo)
    for key in sorted(groups, key=lambda key: (key[0], zlib.crc32(f"{key[1]} {seed}".encode()))):
        wanted = len(held_out) + len(groups[key]) / 2 < HELD_OUT * (len(training) + len(held_out))
        (held_out if wanted else training).extend(groups[key])
    return training, held_out


def gather(photos: Sequence[Own], networks: Networks) -> tuple[Materials, list[str]]:
    """The materials, and the names of the photos whose number could not be placed."""

    def parts(photo: Own) -> tuple[Pixels, tuple[Pixels, Word] | None] | None:
        pixels, factor = load_reduced(photo.path, WORKING_SIDE, photo.box)
        if not photo.number:
            return _wall(pixels, None), None
        box = photo.box.scaled(1 / factor) if photo.box else None
        word = _place(photo.number, pixels, box, networks)
        return (_wall(pixels, word), _around(pixels, word)) if word else None

    found = list(in_parallel(parts, photos))
    usable = [each for each in found if each]
    scenes = [(scene[0], [scene[1]]) for _, scene in usable if scene]
    tiles = [_tile(pixels, word) for pixels, (word,) in scenes]
    fonts = list(installed_fonts().values())
    unplaced = [photo.name for photo, each in zip(photos, found, strict=True) if not each]
    return Materials(tiles, [wall for wall, _ in usable], fonts, scenes), unplaced


def _place(text: str, pixels: Pixels, box: Box | None, networks: Networks) -> Word | None:
    """The locator's outline in which the label is likeliest; failing that, the user's box."""
    reader = networks.second_reader or networks.reader

    def likelihood(word: Word) -> float:
        crop = straighten(pixels, word.corners)
        strip = strips.to_strip(strips.on_its_side(crop) if word.rows > 1 else crop)
        return strips.text_probability(reader(strip[None])[0], text)

    def words(outline: Corners) -> list[Word]:
        width, height = sides(outline)
        tall = height > strips.TALL * width and len(text) > 1
        return [Word(text, outline, rows) for rows in ((len(text), 1) if tall else (1,))]

    proposals = [p for p in propose(networks.locator, pixels, 12) if not box or touches(p.box, box)]
    rated = [(p.score, likelihood(word), word) for p in proposals for word in words(p.corners)]
    rated = [each for each in rated if each[1] > LEAST_LIKELY]
    if rated:
        return max(rated, key=lambda each: each[0] ** 2 * each[1])[2]
    return max(words(corners_of(box)), key=likelihood) if box else None


def _around(pixels: Pixels, word: Word) -> tuple[Pixels, Word]:
    """As much of the photo as a canvas can show with the number, and no larger than it needs."""
    zoom = min(LARGEST_DIGIT / word.digit_height, 1)
    window = np.add(bounds(word.corners), 12 * word.digit_height * np.array([-1, -1, 1, 1]))
    left, top, right, bottom = Box(*window).clamped(*pixels.shape[1::-1])
    size = (max(round(side * zoom), 1) for side in (right - left, bottom - top))
    part = resize(pixels[top:bottom, left:right], *size).copy()
    return part, word._replace(corners=(word.corners - (left, top)) * zoom)


def _tile(pixels: Pixels, word: Word) -> Tile:
    """Seen from the front. The characters' boxes are estimates, which serve to splice them."""
    front = straighten(pixels, word.corners, ROOM)
    left, top, right, bottom = Box(0, 0, *front.shape[1::-1]).padded(-ROOM / (1 + 2 * ROOM))
    stacked, boxes = word.rows > 1, np.tile([left, top, right, bottom], (len(word.text), 1))
    steps = np.cumsum([0] + [0.7 if c in "1 -/" and not stacked else 1 for c in word.text])
    ends = np.interp(steps, (0, steps[-1]), (top, bottom) if stacked else (left, right))
    boxes[:, int(stacked) :: 2] = np.column_stack([ends[:-1], ends[1:]])
    return Tile(front, word.text, boxes)


def _wall(pixels: Pixels, word: Word | None) -> Pixels:
    """The photo with its number painted over."""
    zoom = min(WALL_SIDE / max(pixels.shape), 1)
    wall = resize(pixels, *(max(round(side * zoom), 1) for side in pixels.shape[1::-1])).copy()
    if word:
        box = bounds(word.corners * zoom).padded(0.2)
        left, top, right, bottom = box.clamped(*wall.shape[1::-1])
        wall[top:bottom, left:right] = cv2.mean(wall[top:bottom, left:right])[:3]
    return wall
