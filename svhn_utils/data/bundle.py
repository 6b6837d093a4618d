"""A split as arrays on disk: `images.npy`, `labels.npy` and `filenames.json`."""

import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from svhn_utils.data import labels
from svhn_utils.data.svhn import Photo, Photos
from svhn_utils.errors import InputError
from svhn_utils.files import atomic, fingerprint, read_json, source_digest, write_json
from svhn_utils.images import PADDING, Pixels, crop_number, load_image, resize
from svhn_utils.parallel import in_parallel

FORMAT = 1
CHUNK = 256
CONTENTS = {"images.npy", "labels.npy", "filenames.json", "bundle.json"}


@dataclass(frozen=True)
class Bundle:
    images: Pixels  # mapped, so only the rows in use are in memory
    labels: NDArray[np.uint8]
    filenames: list[str]
    left_out: list[str]  # photos with more digits than a label holds
    digest: str  # changes when a pixel, label or name does


def network_input(photo: Photo, size: int, padding: float | None) -> Pixels:
    """The number's box plus `padding` a side (the whole photo for None), as a square."""
    pixels = load_image(photo.path, photo.box)
    if padding is not None:
        pixels = crop_number(pixels, photo.box, padding)
    return resize(pixels, size, size)


def open_bundle(folder: Path) -> Bundle:
    about = read_json(folder / "bundle.json")
    if about["format"] > FORMAT:
        raise InputError(f"{folder}: written by a later version; upgrade svhn_utils to open it")
    return Bundle(
        images=np.load(folder / "images.npy", mmap_mode="r"),
        labels=np.load(folder / "labels.npy"),
        filenames=read_json(folder / "filenames.json"),
        left_out=about["left_out"],
        digest=about["digest"],
    )


def statuses(photos: Photos) -> list[os.stat_result]:
    try:
        return [os.stat(f"{photos.folder}/{name}") for name in photos.names.tolist()]  # noqa: PTH116
    except FileNotFoundError as error:
        raise InputError(f"{error.filename}: no such file") from error


def cached_bundle(photos: Photos, cache: Path, size: int, padding: float | None) -> Bundle:
    """The bundle for these photos and settings, made again if they or the cropping code change."""
    changes = [(status.st_size, status.st_mtime_ns) for status in statuses(photos)]
    code = source_digest("images.py", "data/bundle.py", "data/svhn.py", "data/labels.py")
    key = fingerprint(photos.digest(), changes, size, padding, code)
    folder = cache / f"{photos.folder.name}-{key}"
    return open_bundle(folder) if folder.exists() else write_bundle(photos, folder, size, padding)


def write_bundle(
    photos: Photos, out: Path, size: int, padding: float | None = PADDING, thumbnails: bool = False
) -> Bundle:
    """Crop every photo into `out`, which appears whole or not at all."""
    _refuse_to_replace_other_files(out)
    fits = np.diff(photos.starts) <= labels.PLACES
    kept = np.flatnonzero(fits)
    with atomic(out) as draft:
        draft.mkdir()
        shape = (len(kept), size, size, 3)
        start = np.lib.format.open_memmap(draft / "images.npy", "w+", np.uint8, shape).offset

        def write(row: int) -> tuple[list[list[int]], int]:
            chunk = [photos[index] for index in kept[row : row + CHUNK]]
            return _write_rows(chunk, draft, start + row * size**2 * 3, size, padding, thumbnails)

        encoded, checksums = np.zeros((len(kept), len(labels.HEADS)), np.uint8), []
        with tqdm(desc=f"Cropping {photos.folder.name}", total=len(kept), delay=2) as progress:
            for n, (rows, checksum) in enumerate(in_parallel(write, range(0, len(kept), CHUNK))):
                encoded[n * CHUNK : (n + 1) * CHUNK] = rows
                checksums.append(checksum)
                progress.update(len(rows))
        names = photos.names[fits].tolist()
        np.save(draft / "labels.npy", encoded)
        write_json(draft / "filenames.json", names)
        about = {"format": FORMAT, "size": size, "padding": padding}
        about_rows = {
            "left_out": photos.names[~fits].tolist(),
            "digest": fingerprint(checksums, zlib.crc32(encoded.tobytes()), names),
        }
        write_json(draft / "bundle.json", about | about_rows)
    return open_bundle(out)


def _write_rows(
    photos: list[Photo], out: Path, offset: int, size: int, padding: float | None, thumbnails: bool
) -> tuple[list[list[int]], int]:
    checksum = 0
    # Plain writes, because pages written through a memory map count as the process's memory.
    with (out / "images.npy").open("r+b") as images:
        images.seek(offset)
        for photo in photos:
            pixels = network_input(photo, size, padding)
            images.write(pixels.data)
            checksum = zlib.crc32(pixels.data, checksum)
            if thumbnails:
                thumbnail = _thumbnail(out, photo.name)
                thumbnail.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(thumbnail, compress_level=1)
    return [labels.encode(photo.number) for photo in photos], checksum


def _thumbnail(out: Path, name: str) -> Path:
    return out / "thumbnails" / f"{name.removesuffix('.png')}.png"


def _refuse_to_replace_other_files(out: Path) -> None:
    crops, written = {}, set[Path]()
    with suppress(OSError, InputError, LookupError, TypeError, ValueError):  # then it is no bundle
        earlier = open_bundle(out)
        crops = {_thumbnail(out, name): row for row, name in enumerate(earlier.filenames)}
        written = {out / name for name in CONTENTS}
    for file in (file for file in out.rglob("*") if not file.is_dir() or file.is_symlink()):
        as_saved = file in crops and np.array_equal(load_image(file), earlier.images[crops[file]])
        if not (as_saved or file in written or file.name == ".DS_Store"):
            raise InputError(
                f"{out}: holds {file.relative_to(out)}, which is not part of a bundle and would "
                "be lost; move it, or choose another output folder"
            )
