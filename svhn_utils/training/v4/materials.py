"""What V4's training pictures are made from, split before anything is made."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from svhn_utils.data import signs
from svhn_utils.data.fonts import bundled_fonts, installed_fonts
from svhn_utils.data.signs import Boxes
from svhn_utils.data.source import Source
from svhn_utils.data.svhn import Photo, is_validation
from svhn_utils.errors import InputError
from svhn_utils.files import fingerprint
from svhn_utils.folders import find_child, find_pictures
from svhn_utils.images import Box, Pixels, load_image, load_reduced, resize
from svhn_utils.parallel import in_parallel

LARGEST_DIGIT = 40  # pixels; neither network sees more, so photos are kept no larger


@dataclass(frozen=True)
class Tile:
    """A picture with the boxes of one number's digits. Empty text means "no number in the box"."""

    pixels: Pixels
    text: str
    boxes: Boxes

    @cached_property
    def box(self) -> Box:
        return Box(*self.boxes[:, :2].min(axis=0).tolist(), *self.boxes[:, 2:].max(axis=0).tolist())

    @cached_property
    def digit_height(self) -> float:
        return max(float((self.boxes[:, 3] - self.boxes[:, 1]).mean()), 1)

    def scaled(self, factor: float, widen: float = 1.0) -> "Tile":
        height, width = self.pixels.shape[:2]
        size = max(round(width * factor * widen), 1), max(round(height * factor), 1)
        boxes = self.boxes * ((size[0] / width, size[1] / height) * 2)
        return Tile(resize(self.pixels, *size), self.text, boxes)

    def tilted(self, rng: Generator) -> "Tile":
        turn, lean = rng.normal(0, 0.06 if rng.random() < 0.8 else 0.18), rng.normal(0, 0.1)
        linear = np.array([[1, lean - turn], [turn, 1]])
        left, top, right, bottom = self.box
        centre = np.array([left + right, top + bottom]) / 2
        shift = centre - linear @ centre
        matrix, size = np.column_stack([linear, shift]), self.pixels.shape[1::-1]
        pixels = cv2.warpAffine(self.pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        # Digits do not fill the corners of their boxes, so those move but hardly grow.
        moved = signs.map_boxes(self.boxes, linear) + np.tile(shift, 2)
        growth = (moved[:, 2:] - moved[:, :2] - self.boxes[:, 2:] + self.boxes[:, :2]) / 4
        return Tile(np.asarray(pixels, np.uint8), self.text, moved + np.hstack([growth, -growth]))


@dataclass(frozen=True, eq=False)
class Materials:
    photos: list[Tile]
    backgrounds: list[Pixels]
    fonts: list[list[Path]]  # by family, so that a large one is drawn no more often
    mistakes: tuple[Tile, ...] = ()  # number-free boxes that the locator fell for
    steep: float = 0  # the share of rendered numbers that are seen from far off to one side

    def digest(self) -> str:
        pictures = [*self.backgrounds, *(tile.pixels for tile in self.photos)]
        labels = [(tile.text, tile.boxes.tolist()) for tile in self.photos]
        fonts = [[(file.name, file.stat().st_size) for file in family] for family in self.fonts]
        return fingerprint([zlib.crc32(picture.tobytes()) for picture in pictures], labels, fonts)

    def font(self, rng: Generator) -> Path:
        return Path(pick(pick(self.fonts, rng), rng))

    def wall(self, height: int, width: int, rng: Generator) -> Pixels:
        """A number-free picture: part of a background at any scale, or a drawn wall."""
        if not self.backgrounds or rng.random() < 0.2:
            return _cluttered(signs.plain_wall(height, width, rng), rng)
        photo = pick(self.backgrounds, rng)
        fits = min(photo.shape[0] / height, photo.shape[1] / width)
        zoom = min(np.exp(rng.uniform(-1.0, 1.1)), fits)
        rows, columns = max(int(height * zoom), 1), max(int(width * zoom), 1)
        top, left = (
            rng.integers(side + 1) for side in np.subtract(photo.shape[:2], (rows, columns))
        )
        part = photo[top : top + rows, left : left + columns]
        return resize(part[:, ::-1] if rng.random() < 0.5 else part, width, height)


def pick(choices: Any, rng: Generator) -> Any:
    return choices[rng.integers(len(choices))]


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
    """In natural order: five eighths to train on, one to validate on, and two to test on."""
    folder = find_child(source.folder, "backgrounds")
    files = list(find_pictures([folder])) if folder else []
    first, second = len(files) * 5 // 8, len(files) * 6 // 8
    return {"train": files[:first], "validation": files[first:second], "test": files[second:]}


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
    """For training and for validation. They share no photo, background or font family."""
    backgrounds, fonts = split_backgrounds(source), split_fonts(source)
    training, validation = (
        gather(photos, backgrounds[split], fonts[split])
        for split, photos in zip(("train", "validation"), split_photos(source), strict=True)
    )
    return training, validation


def gather(photos: list[Photo], backgrounds: Iterable[Path] = (), fonts: Any = ()) -> Materials:
    def tile(photo: Photo) -> Tile:
        whole = Tile(load_image(photo.path, photo.box), photo.number, np.array(photo.boxes))
        return whole.scaled(min(LARGEST_DIGIT / whole.digit_height, 1))

    walls = [load_reduced(file, 640)[0] for file in backgrounds]
    return Materials(list(in_parallel(tile, photos)), walls, fonts)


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
