"""Finding the pictures among the paths that a user gives."""

# Path's own tests raise where the system cannot answer; those of os.path say no.
# ruff: noqa: PTH110, PTH112, PTH113

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from natsort import natsort_keygen, ns

from svhn_utils.errors import InputError
from svhn_utils.files import printable
from svhn_utils.images import SUFFIXES

_natural = natsort_keygen(alg=ns.IGNORECASE)


def is_picture(path: Path) -> bool:
    """A pipe is none. A broken link may have been one, so reading it gets to report it."""
    return path.suffix.lower() in SUFFIXES and (os.path.isfile(path) or not os.path.exists(path))


def find_pictures(
    paths: Iterable[Path], wanted: Callable[[Path], bool] = is_picture
) -> Iterator[Path]:
    """Files as given, and the pictures below folders in natural order."""
    for path in paths:
        yield from _walk(path, wanted, set()) if os.path.isdir(path) else [path]


def list_pictures(paths: list[Path], wanted: Callable[[Path], bool] = is_picture) -> list[Path]:
    """A command's pictures. It says what the search passed over, and finding none is an error."""
    passed = []

    def keep(file: Path) -> bool:
        if not (kept := wanted(file)):
            passed.append(printable(str(file)))
        return kept

    files = list(find_pictures(paths, keep))
    if passed:
        count = "1 file:" if len(passed) == 1 else f"{len(passed):,} files, such as"
        print(f"svhn: passed over {count} {passed[0]}", file=sys.stderr)
    if not files:
        raise InputError(f"no pictures in {', '.join(map(str, paths))}")
    return files


def find_child(folder: Path, name: str) -> Path | None:
    """The entry of `folder` with that name in any letter case."""
    if (folder / name).exists():
        return folder / name
    return next((child for child in folder.iterdir() if child.name.lower() == name.lower()), None)


def subfolders(folder: Path) -> list[Path]:
    """In natural order, without hidden ones and the one that macOS adds to archives."""
    found = (f for f in folder.iterdir() if f.is_dir() and not f.name.startswith((".", "__MACOSX")))
    return sorted(sorted(found), key=lambda child: _natural(child.name))


def _walk(folder: Path, wanted: Callable[[Path], bool], above: set[Path]) -> Iterator[Path]:
    above = above | {folder.resolve()}  # or a link back up would lead round for ever
    try:
        names = [child.name for child in folder.iterdir() if child.name[0] != "."]
    except OSError:
        yield folder  # reading it fails too, and that gives it an error line of its own
        return
    for name in sorted(sorted(names), key=_natural):
        if not os.path.isdir(path := folder / name):
            if wanted(path):
                yield path
        elif path.resolve() not in above:
            yield from _walk(path, wanted, above)
