"""Writing into folders that users also keep their own files in."""

import filecmp
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from svhn_utils.files import atomic, file_digest

LEDGER = ".svhn-written"  # the digest of each file that the product wrote in a folder


@contextmanager
def output(target: Path) -> Iterator[Path]:
    """As `atomic`, but a file that the product did not write, or a user edited, is moved aside."""
    ledger = target.parent / LEDGER
    with atomic(target) as draft:
        yield draft
        digest = file_digest(draft)
        with ledger.open("a+") as written:
            written.seek(0)
            known = set(written.read().split())
            if digest not in known:
                written.write(f"{digest}\n")
        if target.exists() and (target.is_dir() or file_digest(target) not in known | {digest}):
            _move_aside([target], f"{target} is not as this program wrote it")


def write_output(target: Path, text: str) -> None:
    with output(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def discard(target: Path) -> None:
    """Remove an output, unless a user wrote or edited it."""
    ledger = target.parent / LEDGER
    if ledger.exists() and file_digest(target) in ledger.read_text().split():
        target.unlink()


def install(model: Path, folder: Path) -> None:
    """Copy a model's files into `folder`. Another model that is there is moved aside, whole."""
    files = sorted(model.iterdir())
    present = [folder / file.name for file in files if (folder / file.name).exists()]
    if not all(filecmp.cmp(file, model / file.name, shallow=False) for file in present):
        _move_aside(present, f"{folder} held another model")
    for file in files:
        with atomic(folder / file.name) as draft:
            draft.write_bytes(file.read_bytes())


def unused(stem: str, *folders: Path) -> str:
    names = (f"{stem}-{n}" for n in count(1))
    return next(name for name in names if not any((folder / name).exists() for folder in folders))


def _move_aside(files: list[Path], reason: str) -> None:
    (earlier := files[0].with_name(unused("earlier", files[0].parent))).mkdir()
    for file in files:
        file.rename(earlier / file.name)
    print(f"{reason}; it is kept in {earlier}", file=sys.stderr)
