"""`labels.csv`, as a spreadsheet or a script saves it: `filename,number` and, if known, a box."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from svhn_utils.errors import InputError
from svhn_utils.images import Box

MAX_BYTES = 100_000_000


class Labelled(NamedTuple):
    name: str
    path: Path
    number: str  # empty for a photo that has none
    box: Box | None


def read_labels(file: Path) -> list[Labelled]:
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES // 10**6} MB")
    lines = str(charset_normalizer.from_path(file).best() or "").splitlines()
    try:
        start, separator, header = _find_header(lines)
        rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        labelled = []
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells) and _names(row) != header:
                labelled.append(_parse(file, start + rows.line_num, header, cells))
    except (csv.Error, LookupError) as error:
        raise InputError(f"{file}: {error}") from error
    if not labelled:
        raise InputError(f"{file}: has no rows below its header")
    return labelled


def _names(row: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in row]


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            header = _names(next(csv.reader([line], delimiter=separator), []))
            if header.count("filename") == header.count("number") == 1:
                return index, separator, header
    raise LookupError("has no header row with one column `filename` and one column `number`")


def _parse(file: Path, line: int, header: list[str], cells: list[str]) -> Labelled:
    row = dict(zip(header, cells, strict=False))
    name, written = row.get("filename", "").replace("\\", "/"), row.get("number")
    if not name or written is None or any(cells[len(header) :]):
        raise InputError(f"{file}: line {line} does not have the columns of the header")
    # Spreadsheets keep leading zeros with '017 or ="017", and may add .0 to a whole number.
    number = re.fullmatch(r"""['="]*([0-9]*)(?:[.,]00?)?"?""", written)
    if not number:
        raise InputError(f"{file}: line {line}: the number {written!r} is not plain digits")
    edges = [row.get(edge, "").replace(",", ".") for edge in Box._fields]
    if any(edges) and not all(re.fullmatch(r"-?\d{1,6}(\.\d+)?", edge) for edge in edges):
        raise InputError(f"{file}: line {line}: left, top, right and bottom are not a box")
    return Labelled(
        name, file.parent / name, number[1], Box(*map(float, edges)) if any(edges) else None
    )
