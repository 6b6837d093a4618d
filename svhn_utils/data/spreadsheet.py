"""A CSV file as a spreadsheet or a script saves it."""

import csv
import re
from pathlib import Path

from bs4.dammit import UnicodeDammit

from svhn_utils.errors import InputError

MAX_BYTES = 100_000_000


def decoded(file: Path) -> UnicodeDammit:
    """UTF-8 if it is valid; else what a byte-order mark says, or charset-normalizer's guess."""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES // 10**6} MB")
    return UnicodeDammit(file.read_bytes(), user_encodings=["utf-8"])


def read_text(file: Path) -> str:
    return decoded(file).unicode_markup or ""


def read_rows(file: Path, *needed: str) -> list[tuple[int, dict[str, str]]]:
    """Each row with its line number. Column names lose their case, spaces and punctuation."""
    lines = read_text(file).splitlines()
    found = []
    try:
        start, separator, header = _find_header(lines, needed)
        rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        for row in rows:
            cells, line = [cell.strip() for cell in row], start + rows.line_num
            if not any(cells) or _names(row) == header:
                continue
            named = dict(zip(header, cells, strict=False))
            if {*needed} - {*named} or not named[needed[0]] or any(cells[len(header) :]):
                raise LookupError(f"line {line} does not have the columns of the header")
            found.append((line, named))
    except (csv.Error, LookupError) as error:
        raise InputError(f"{file}: {error}") from error
    if not found:
        raise InputError(f"{file}: has no rows below its header")
    return found


def _names(row: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in row]


def _find_header(lines: list[str], needed: tuple[str, ...]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            header = _names(next(csv.reader([line], delimiter=separator), []))
            if all(header.count(name) == 1 for name in needed):
                return index, separator, header
    columns = " and ".join(f"one column `{name}`" for name in needed)
    raise LookupError(f"has no header row with {columns}")
