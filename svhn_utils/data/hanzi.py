"""Handwritten Chinese characters: class folders, or CASIA-HWDB's `.gnt` files."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from svhn_utils.data import class_folders
from svhn_utils.data.classified import AbsentError, DataSet, Pictures
from svhn_utils.errors import InputError
from svhn_utils.folders import find_child
from svhn_utils.images import Pixels
from svhn_utils.preparation import Preparation

NAME = "Chinese characters"
HEADER = struct.Struct("<I2sHH")  # the record's size, GB code, width, height
TEST_FOLDER = re.compile("(?<![a-z])te?st.*/", re.IGNORECASE)  # CASIA's own is HWDB1.1tst_gnt


def load(
    data: Path, preparation: Preparation, classes: int = 100, test_share: float | None = None
) -> DataSet:
    """The first `classes` classes. A `test_share` overrides the folder's own train and test."""
    if not (folder := find_child(data, "hanzi")):
        raise AbsentError(
            "CASIA-HWDB is under an agreement, so it is not downloaded for you. Get the offline "
            "HWDB1.1 files from nlpr.ia.ac.cn/databases/handwriting, and put the .gnt files, or a "
            "folder of pictures for each character, in the data folder's hanzi/."
        )
    files = sorted(folder.rglob("[!.]*.[gG][nN][tT]"))
    if not files:
        return replace(class_folders.load(folder, preparation, classes, test_share), name=NAME)

    # Punctuation and Latin letters come before B0A1, where the common characters start.
    codes = sorted({code for code, _ in read_gnt(files[0])}, key=lambda c: (c < "B0A1", c))
    labels = {code: label for label, code in enumerate(codes[:classes])}
    rows = [
        (f"{file.relative_to(folder).as_posix()}#{n}", preparation(pixels), labels[code], file.stem)
        for file in tqdm(files, "Loading", unit=" writers", delay=2, leave=False)
        for n, (code, pixels) in enumerate(read_gnt(file))
        if code in labels
    ]
    everyone = Pictures.of(*zip(*rows, strict=True))
    if len(labels) < 2 or len(set(everyone.groups)) < 3:
        raise InputError(f"{folder}: a split by writer needs three .gnt files, of two characters")
    tested = np.array([bool(TEST_FOLDER.search(name)) for name in everyone.names])
    if test_share is None and tested.any() and not tested.all():
        parts = everyone[~tested], everyone[tested]
    else:
        parts = everyone.split(test_share or class_folders.TEST_SHARE)
    return DataSet(NAME, tuple(labels), *parts, preparation, "split by writer")


def read_gnt(file: Path) -> Iterator[tuple[str, Pixels]]:
    """One writer's characters, each with its GB code in hexadecimal."""
    content, start = file.read_bytes(), 0
    while start < len(content) or not start:
        header = content[start : start + HEADER.size].ljust(HEADER.size, b"\0")
        size, code, width, height = HEADER.unpack(header)
        if not 0 < width * height == size - HEADER.size or start + size > len(content):
            raise InputError(f"{file}: cut short or damaged at byte {start:,}")
        pixels = np.frombuffer(content, np.uint8, width * height, start + HEADER.size)
        yield code.hex().upper(), pixels.reshape(height, width)
        start += size
