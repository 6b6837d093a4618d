"""Finding the pictures among the paths that a user gives."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from natsort import natsort_keygen, ns

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif"}
SUFFIXES |= {".ppm", ".pgm"}
_natural = natsort_keygen(alg=ns.IGNORECASE)


def find_pictures(paths: Iterable[Path]) -> Iterator[Path]:
    """Files as given, and the pictures below folders in natural order."""
    for path in paths:
        if path.is_dir():
            yield from _walk(path, set())
        else:
            yield path


def find_child(folder: Path, name: str) -> Path | None:
    """The entry of `folder` with that name in any letter case."""
    if (folder / name).exists():
        return folder / name
    return next((child for child in folder.iterdir() if child.name.lower() == name.lower()), None)


def subfolders(folder: Path) -> list[Path]:
    """In natural order, without hidden ones and the one that macOS adds to archives."""
    found = (f for f in folder.iterdir() if f.is_dir() and not f.name.startswith((".", "__MACOSX")))
    return sorted(sorted(found), key=lambda child: _natural(child.name))


def _walk(folder: Path, above: set[Path]) -> Iterator[Path]:
    above = above | {folder.resolve()}  # or a link back up would lead round for ever
    try:
        with os.scandir(folder) as entries:
            names = {entry.name: entry.is_dir() for entry in entries if entry.name[0] != "."}
    except OSError:
        yield folder  # reading it fails too, and that gives it an error line of its own
        return
    for name in sorted(sorted(names), key=_natural):
        path = folder / name
        if not names[name]:
            if path.suffix.lower() in SUFFIXES:
                yield path
        elif path.resolve() not in above:
            yield from _walk(path, above)
