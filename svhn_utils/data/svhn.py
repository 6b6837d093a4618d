"""SVHN format 1: folders of photos with a box around each digit."""

import contextlib
import hashlib
import zipfile
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from svhn_utils.data.box_formats import FIELDS, KINDS, find_annotations, photo_folder
from svhn_utils.data.digit_struct import read_records
from svhn_utils.errors import InputError
from svhn_utils.files import atomic, cache_folder, fingerprint
from svhn_utils.folders import find_child
from svhn_utils.images import Box, union

SPLITS = ("train", "test", "extra")
OFFICIAL_SIZES = {"train": 33_402, "test": 13_068, "extra": 202_353}


@dataclass(frozen=True)
class Photo:
    name: str
    path: Path
    number: str
    boxes: tuple[Box, ...]  # one for each digit of `number`, in the same order

    @property
    def box(self) -> Box:
        return union(self.boxes)


@dataclass(frozen=True)
class Photos:
    """One split, in the annotation file's order. Held as columns, so that `extra` stays small."""

    folder: Path
    names: NDArray[np.str_]
    starts: NDArray[np.int64]  # photo i owns digits[starts[i] : starts[i + 1]]
    digits: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Photo:
        rows = self.digits[self.starts[index] : self.starts[index + 1]].tolist()
        boxes = [Box(left, top, left + width, top + height) for _, left, top, width, height in rows]
        order = reading_order(boxes)
        # SVHN lists a stack's labels as they are read, but sorts its boxes alone by left edge.
        as_listed = is_stack(boxes) and all(a.left <= b.left for a, b in pairwise(boxes))
        labelled = rows if as_listed else [rows[i] for i in order]
        number = "".join(str(int(row[0]) % 10) for row in labelled)
        name = str(self.names[index])
        return Photo(name, self.folder / name, number, tuple(boxes[i] for i in order))

    def __iter__(self) -> Iterator[Photo]:
        return map(self.__getitem__, range(len(self)))

    def digest(self) -> str:
        """Changes when a name, label or box does."""
        return hashlib.sha256(self.names.tobytes() + self.digits.tobytes()).hexdigest()[:12]


def is_stack(boxes: list[Box]) -> bool:
    across = [(box.left + box.right) / 2 for box in boxes]
    down = [(box.top + box.bottom) / 2 for box in boxes]
    # How far the number runs each way, in digit sizes. A steep slant still reads left to right.
    run = (max(across) - min(across)) / max(sum(box.width for box in boxes), 1)
    drop = (max(down) - min(down)) / max(sum(box.height for box in boxes), 1)
    return drop > max(3 * run, 0.25)


def reading_order(boxes: list[Box]) -> list[int]:
    """By left edge, then top; but stacked digits read downward."""
    stacked = is_stack(boxes)
    keys = [(box.top, box.left) if stacked else (box.left, box.top) for box in boxes]
    return sorted(range(len(boxes)), key=lambda i: (keys[i], boxes[i]))


def find_splits(data: Path) -> dict[str, Path]:
    """The split folders of a data folder, or of an SVHN folder by itself."""
    if not data.is_dir():
        raise InputError(f"{data}: no such folder")
    root = find_child(data, "svhn") or data
    for place in (root, photo_folder(root)):  # YOLO has images/train
        if splits := {split: folder for split in SPLITS if (folder := find_child(place, split))}:
            return splits
    raise InputError(f"{data}: holds no SVHN data; expected svhn/train and svhn/test in it")


def load_photos(folder: Path) -> Photos:
    """A split's annotations. Those in one file are parsed once, and then come from the cache."""
    if (found := find_annotations(folder)) is None:
        raise InputError(f"{folder}: holds no {KINDS}")
    columns = _parsed(found) if found.is_dir() else _cached(found)
    beside = (folder / columns["names"][0]).exists()
    return Photos(folder if beside else photo_folder(folder), **columns)


def _cached(file: Path) -> dict[str, Any]:
    with file.open("rb") as stream:
        content = hashlib.file_digest(stream, "sha256").hexdigest()
    cached = cache_folder() / "annotations" / f"{fingerprint(content)}.npz"
    with contextlib.suppress(OSError, EOFError, zipfile.BadZipFile), np.load(cached) as stored:
        return dict(stored)
    columns = _parsed(file)
    with contextlib.suppress(OSError), atomic(cached) as draft:  # a read-only cache only costs time
        np.savez(draft, **columns)
    return columns


def _parsed(file: Path) -> dict[str, Any]:
    names, starts, digits, seen = [], [0], array("f"), dict[str, int]()
    records = read_records(file)
    for name, rows in tqdm(records, f"Reading {file.name}", unit=" photos", delay=2, leave=False):
        if seen.setdefault(name, mark := hash(frozenset(map(tuple, rows)))) != mark:
            raise InputError(f"{file}: {name} has two records, and they differ")
        names.append(name)
        starts.append(starts[-1] + len(rows))
        digits.extend(value for row in rows for value in row)
    table = np.frombuffer(digits, np.float32).reshape(-1, len(FIELDS))
    return {"names": np.array(names), "starts": np.array(starts), "digits": table}


def is_validation(name: str) -> bool:
    """One training photo in ten, chosen by name so that no seed or added photo moves it."""
    return zlib.crc32(name.encode()) % 10 == 0
