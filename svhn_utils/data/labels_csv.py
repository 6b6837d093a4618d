"""`labels.csv`, as a spreadsheet or a script saves it: `filename,number` and, if known, a box."""

import re
from pathlib import Path
from typing import NamedTuple

from svhn_utils import house_number
from svhn_utils.data.spreadsheet import decoded, read_rows
from svhn_utils.errors import InputError
from svhn_utils.images import Box


class Labelled(NamedTuple):
    name: str
    path: Path
    number: str  # whole, as in 221B; empty for a photo that has none
    box: Box | None


def read_labels(file: Path) -> list[Labelled]:
    """A row that is repeated counts once."""
    photos: dict[Path, Labelled] = {}
    encoding = decoded(file).original_encoding or ""
    for line, row in read_rows(file, "filename", "number"):
        photo, where = _parse(file, line, row), f"{file}: line {line}: {row['filename']}"
        earlier = photos.setdefault(photo.path, photo)
        if (earlier.number, earlier.box) != (photo.number, photo.box):
            raise InputError(f"{where} has an earlier row with another number or box")
        if photo.box and min(photo.box.width, photo.box.height) <= 0:
            raise InputError(
                f"{where}: right must exceed left, and bottom top; are they a width and a height?"
            )
        if not (encoding.startswith("utf") or photo.name.isascii() or photo.path.exists()):
            raise InputError(
                f"{where} is not on disk. The file is not UTF-8 and was read as {encoding}, which "
                "may be why; save it as CSV UTF-8"
            )
    return list(photos.values())


def _parse(file: Path, line: int, row: dict[str, str]) -> Labelled:
    name, written = row["filename"].replace("\\", "/"), row["number"]
    # Spreadsheets keep leading zeros with '017 or ="017", and may add .0 to a whole number.
    number = house_number.normalised(re.sub(r"""^['="]*|(?<=\d)[.,]00?"?$|"$""", "", written))
    if number and not house_number.PATTERN.fullmatch(number):
        raise InputError(
            f"{file}: line {line}: {written!r} is not a house number such as 17, 221B, 7/2 or "
            "12-14; if a spreadsheet made a date of it, format the column as text"
        )
    edges = [row.get(edge, "").replace(",", ".") for edge in Box._fields]
    if any(edges) and not all(re.fullmatch(r"-?\d{1,6}(\.\d+)?", edge) for edge in edges):
        raise InputError(f"{file}: line {line}: left, top, right and bottom are not a box")
    return Labelled(
        name, file.parent / name, number, Box(*map(float, edges)) if any(edges) else None
    )
