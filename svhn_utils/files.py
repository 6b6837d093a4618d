"""Where things are kept, and writing them so that an interruption damages nothing."""

import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from svhn_utils.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = (_PACKAGE.parent / "notebooks" / "01_explore_data.ipynb").exists()
PROJECT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "project"


def cache_folder() -> Path:
    """Downloads and parsed annotations, shared by every checkout of one user."""
    return Path(os.environ.get("SVHN_CACHE") or platformdirs.user_cache_dir("svhn_utils"))


def fingerprint(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:12]


def file_digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def source_digest(*patterns: str) -> str:
    """Changes when one of these files of the package does."""
    return file_digest(*(file for pattern in patterns for file in sorted(_PACKAGE.glob(pattern))))


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at; it replaces `target` only if the block ends."""
    staging = target.parent / f".partial-{uuid.uuid4().hex[:8]}"
    try:
        _sweep_drafts(target.parent)
        staging.mkdir(parents=True)
        yield (draft := staging / target.name)
        if draft.is_dir() and target.is_dir():
            target.rename(staging / ".replaced")
        draft.replace(target)
    except OSError as error:
        if error.errno and (error.filename is None or staging.name in str(error.filename)):
            error.filename = str(target)  # a full disk names no file, and the draft means nothing
        raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@cache  # once for a folder, or writing many files there would take quadratic time
def _sweep_drafts(folder: Path) -> None:
    """Remove what a killed run was writing. A recent draft may be a living one's."""
    for staging in list(folder.glob(".partial-????????")):
        with suppress(OSError):
            if staging.stat().st_mtime < time.time() - 3600:
                shutil.rmtree(staging)


def write_text(target: Path, text: str) -> None:
    with atomic(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(target: Path, value: Any) -> None:
    write_text(target, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(source: Path) -> Any:
    try:
        return json.loads(source.read_bytes())
    except ValueError as error:
        raise InputError(f"{source}: not valid JSON ({error})") from error


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not run: "=1+1.png" gets an apostrophe in front."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r'")) else text


def printable(text: str) -> str:
    """Text that a terminal shows as it is, on one line."""
    return text if text.isprintable() else repr(text)
