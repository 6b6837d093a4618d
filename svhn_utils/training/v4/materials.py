"""What V4's training pictures are made from, split before anything is made."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.corners import sides, straighten
from svhn_utils.data import signs
from svhn_utils.data.fonts import bundled_fonts, installed_fonts
from svhn_utils.data.scene_text import Word, read_scenes, read_words
from svhn_utils.data.source import Source
from svhn_utils.data.svhn import Photo, is_validation
from svhn_utils.data.tiles import Tile
from svhn_utils.errors import InputError
from svhn_utils.files import fingerprint
from svhn_utils.folders import find_child, find_pictures
from svhn_utils.images import Box, Pixels, load_image, load_reduced, resize
from svhn_utils.parallel import in_parallel
from svhn_utils.reading.locate import propose
from svhn_utils.reading.stored import Network

LARGEST_DIGIT = 40  # pixels; no network sees more, so photos are kept no larger
WALL_SIDE = 640


@dataclass(frozen=True, eq=False)
class Materials:
    photos: list[Tile]
    backgrounds: list[Pixels]
    fonts: list[list[Path]]  # by family, so that a large one is drawn no more often
    scenes: Sequence[tuple[Pixels, list[Word]]] = ()
    words: Sequence[Tile] = ()  # real ones, on their own or cut from the scenes
    numbers: Sequence[Tile] = ()  # likewise
    lookalikes: Sequence[Tile] = ()  # parts of the backgrounds that a locator took for numbers

    def digest(self) -> str:
        tiles = [*self.photos, *self.words, *self.numbers, *self.lookalikes]
        pictures = [*self.backgrounds, *(t.pixels for t in tiles), *(s[0] for s in self.scenes)]
        labels = [(tile.text, tile.boxes.tolist()) for tile in tiles]
        labels += [(word.text, word.corners.tolist()) for _, words in self.scenes for word in words]
        fonts = [[(file.name, file.stat().st_size) for file in family] for family in self.fonts]
        return fingerprint([zlib.crc32(picture.tobytes()) for picture in pictures], labels, fonts)

    @cached_property
    def legible(self) -> Materials:
        """Without the smallest photos, whose digits do not survive being spliced."""
        photos = [tile for tile in self.photos if tile.digit_height >= 19]
        return replace(self, photos=photos or self.photos)

    def font(self, rng: Generator) -> Path:
        return Path(pick(pick(self.fonts, rng), rng))

    def wall(self, height: int, width: int, rng: Generator) -> Pixels:
        """A number-free picture: part of a background at any scale, or a drawn wall."""
        if not self.backgrounds or rng.random() < 0.3:
            wall = signs.plain_wall(height, width, rng)
            return _cluttered(wall, rng) if rng.random() < 0.5 else wall
        photo = pick(self.backgrounds, rng)
        fits = min(photo.shape[0] / height, photo.shape[1] / width)
        zoom = min(np.exp(rng.uniform(-1.5, 1.1)), fits)
        rows, columns = max(int(height * zoom), 1), max(int(width * zoom), 1)
        top, left = (
            rng.integers(side + 1) for side in np.subtract(photo.shape[:2], (rows, columns))
        )
        part = photo[top : top + rows, left : left + columns]
        return resize(part[:, ::-1] if rng.random() < 0.5 else part, width, height)


def pick(choices: Any, rng: Generator) -> Any:
    return choices[rng.integers(len(choices))]


def reused(make: Callable[[], Tile], uses: int, rng: Generator) -> Iterator[Tile]:
    """Each made tile several times, far apart. Making one costs more than learning from it."""
    pool: list[Tile] = []
    while True:
        if len(pool) < 150 * uses:
            pool += [make()] * uses
        index = rng.integers(len(pool))
        pool[index], pool[-1] = pool[-1], pool[index]
        yield pool.pop()


def split_photos(source: Source) -> tuple[list[Photo], list[Photo]]:
    """Training photos, `extra` included, and validation photos."""
    training: list[Photo] = list(source.splits.get("extra", ()))
    validation: list[Photo] = []
    for photo in source.splits["train"]:
        (validation if is_validation(photo.name) else training).append(photo)
    if not training or not validation:
        raise InputError(f"{source.splits['train'].folder}: too few photos to validate on")
    return training, validation


def split_backgrounds(source: Source) -> dict[str, list[Path]]:
    """`backgrounds` in natural order: five eighths to train on, one to validate on, two to test on.

    `streets` adds to the first two.
    """
    folders = (find_child(source.folder, name) for name in ("backgrounds", "streets"))
    files, streets = (list(find_pictures([folder])) if folder else [] for folder in folders)
    first, second = len(files) * 5 // 8, len(files) * 6 // 8
    return {
        "train": files[:first] + [file for file in streets if not is_validation(file.name)],
        "validation": files[first:second] + [file for file in streets if is_validation(file.name)],
        "test": files[second:],
    }


def split_fonts(source: Source) -> dict[str, list[list[Path]]]:
    if source.rendered:  # its test numbers are in fonts that must stay unseen
        return {
            split: [[font] for font in bundled_fonts(False)] for split in ("train", "validation")
        }
    families = installed_fonts()
    held_out = sorted(families, key=lambda family: zlib.crc32(family.encode()))[::10]
    return {
        "train": [files for family, files in families.items() if family not in held_out],
        "validation": [families[family] for family in held_out],
    }


def load(source: Source) -> tuple[Materials, Materials]:
    """For training and for validation. They share no photo, background, word or font family."""
    backgrounds, fonts = split_backgrounds(source), split_fonts(source)
    training, validation = (
        gather(photos, backgrounds[split], fonts[split])
        for split, photos in zip(("train", "validation"), split_photos(source), strict=True)
    )
    return _with_text(training, source, False), _with_text(validation, source, True)


def gather(photos: list[Photo], backgrounds: Iterable[Path] = (), fonts: Any = ()) -> Materials:
    def tile(photo: Photo) -> Tile:
        whole = Tile(load_image(photo.path, photo.box), photo.number, np.array(photo.boxes))
        return whole.scaled(min(LARGEST_DIGIT / whole.digit_height, 1))

    walls = [load_reduced(file, WALL_SIDE)[0] for file in backgrounds]
    return Materials(list(in_parallel(tile, photos)), walls, fonts)


def _with_text(materials: Materials, source: Source, held_out: bool) -> Materials:
    def of_this_split(labels: dict[Path, Any]) -> list[tuple[Pixels, Any]]:
        files = [file for file in labels if is_validation(file.name) == held_out]
        return [(load_image(file), labels[file]) for file in files]

    scenes = of_this_split(read_scenes(source.folder))
    tiles = [_tile(*word, 0.04) for word in of_this_split(read_words(source.folder))]
    tiles += [
        _tile(straighten(pixels, word.corners, 0.4), word.text, 0.4)
        for pixels, words in scenes
        for word in words
        if word.text and sides(word.corners)[1] > 10
    ]
    words = [tile for tile in tiles if tile.text.isalpha() and tile.text not in ("I", "O")]
    numbers = [tile for tile in tiles if tile.text.isdigit()]
    return replace(materials, scenes=scenes, words=words, numbers=numbers)


def with_lookalikes(materials: Materials, locator: Network) -> Materials:
    """Windows, lamps and railings are what a reader must learn to read as nothing."""

    def found_in(photo: Pixels) -> list[Tile]:
        # What the locator is sure of may well be a number that the background holds after all.
        doubtful = (each for each in propose(locator, photo, 10) if each.score < 0.62)
        return [_tile(straighten(photo, each.corners, 0.4), "", 0.4) for each in doubtful]

    found = in_parallel(found_in, materials.backgrounds)
    return replace(materials, lookalikes=[tile for tiles in found for tile in tiles])


def _tile(pixels: Pixels, text: str, padding: float) -> Tile:
    box = Box(0, 0, *pixels.shape[1::-1]).padded(-padding / (1 + 2 * padding))
    return Tile(pixels, text, np.array([box])).scaled(min(LARGEST_DIGIT / box.height, 1))


def _cluttered(wall: Pixels, rng: Generator) -> Pixels:
    """Add frames, rings and railings: the shapes that pass for 0 and 1."""
    for _ in range(rng.integers(6)):
        x, y = (int(rng.integers(side)) for side in wall.shape[1::-1])
        width, height, thickness = rng.integers((3, 3, 1), (40, 40, 4)).tolist()
        colour, kind = (rng.uniform(0, 255) + rng.normal(0, 20, 3)).tolist(), rng.integers(4)
        if kind == 0:
            cv2.circle(wall, (x, y), width, colour, pick((thickness, -1), rng), cv2.LINE_AA)
        elif kind == 1:
            cv2.rectangle(wall, (x, y), (x + width, y + height), colour, pick((thickness, -1), rng))
        else:
            slant, gap = int(rng.normal(0, 8)) * (kind == 3), int(rng.integers(4, 14))
            for left in range(x, x + gap * int(rng.integers(4, 14)), gap):
                cv2.line(
                    wall,
                    (left, y),
                    (left + int(slant), y + 2 * height),
                    colour,
                    thickness,
                    cv2.LINE_AA,
                )
    return wall
