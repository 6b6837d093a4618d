"""`labels.csv`, as a spreadsheet or a script saves it: `filename,number` and, if known, a box."""

import re
from pathlib import Path
from typing import NamedTuple

from svhn_utils.data.spreadsheet import read_rows
from svhn_utils.errors import InputError
from svhn_utils.images import Box


class Labelled(NamedTuple):
    name: str
    path: Path
    number: str  # empty for a photo that has none
    box: Box | None


def read_labels(file: Path) -> list[Labelled]:
    return [_parse(file, line, row) for line, row in read_rows(file, "filename", "number")]


def _parse(file: Path, line: int, row: dict[str, str]) -> Labelled:
    name, written = row["filename"].replace("\\", "/"), row["number"]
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
