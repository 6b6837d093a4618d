"""MNIST's IDX files, gzipped or not."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from svhn_utils.data import download
from svhn_utils.data.classified import DataSet, Pictures
from svhn_utils.errors import InputError
from svhn_utils.folders import find_child
from svhn_utils.images import Pixels
from svhn_utils.preparation import Preparation

MAX_BYTES = 2_000_000_000


def load(data: Path, preparation: Preparation) -> DataSet:
    folder = find_child(data, "mnist") or download.fetch_mnist()
    train, test = (_split(folder, name, preparation) for name in ("train", "t10k"))
    return DataSet("MNIST", tuple("0123456789"), train, test, preparation)


def read_idx(file: Path, dimensions: int) -> Pixels:
    with file.open("rb") as raw:
        # By content, because browsers unpack a download and leave its name.
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            magic, *shape = struct.unpack(f">{dimensions + 1}I", stream.read(4 * dimensions + 4))
            if magic != 0x800 + dimensions or not 0 < math.prod(shape) <= MAX_BYTES:
                raise ValueError(f"expected up to 2 GB of bytes in {dimensions} dimensions")
            return np.frombuffer(stream.read(math.prod(shape) + 1), np.uint8).reshape(shape)
        except (struct.error, ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{file}: cut short, or not an IDX file ({error})") from error


def _split(folder: Path, split: str, preparation: Preparation) -> Pictures:
    images = read_idx(_find(folder, f"{split}-images-idx3-ubyte"), 3)
    labels = read_idx(file := _find(folder, f"{split}-labels-idx1-ubyte"), 1)
    if images.shape != (len(labels), 28, 28) or labels.max() > 9:
        raise InputError(f"{file}: not one digit for each of the 28 x 28 {split} pictures")
    return Pictures.of(np.arange(len(labels)).astype(str), list(map(preparation, images)), labels)


def _find(folder: Path, name: str) -> Path:
    spelling = re.compile(name.replace("-", "[-.]") + r"(\.gz)?", re.IGNORECASE)
    for file in sorted(folder.rglob("*")):
        if spelling.fullmatch(file.name) and file.is_file():
            return file
    raise InputError(f"{folder}: holds no {name}, gzipped or not")
