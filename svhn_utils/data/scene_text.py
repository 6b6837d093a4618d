"""Real text that is not SVHN's: the data folder's `words` and `scenes`."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svhn_utils.corners import Corners, bounds, corners_of, sides
from svhn_utils.data.spreadsheet import read_rows
from svhn_utils.errors import InputError
from svhn_utils.folders import find_child


class Word(NamedTuple):
    text: str  # empty if it is illegible, curved, turned, or more than plain letters or digits
    corners: Corners
    rows: int = 1  # more in a stack

    @property
    def digit_height(self) -> float:
        return max(sides(self.corners)[1] / self.rows, 1)


def read_words(data: Path) -> dict[Path, str]:
    """`words/labels.csv`: pictures of one word each."""
    rows = _rows(data, "words", "labels.csv", "filename", "text")
    return {path: text for _, path, row in rows if (text := _plain(row["text"]))}


def read_scenes(data: Path) -> dict[Path, list[Word]]:
    """`scenes/text.csv`: each photo's words, outlined along the top and back along the foot."""
    scenes = defaultdict(list)
    for where, path, row in _rows(data, "scenes", "text.csv", "filename", "text", "outline"):
        if not re.fullmatch(r"(-?\d{1,6} +-?\d{1,6}( +|$))+", row["outline"]):
            raise InputError(f"{where}: the outline is not pairs of x and y")
        outline = np.array(row["outline"].split(), np.float32).reshape(-1, 2)
        corners = _corners(outline)
        text = "" if corners is None else _plain(row["text"])
        scenes[path].append(Word(text, corners_of(bounds(outline)) if corners is None else corners))
    return scenes


def _rows(
    data: Path, name: str, sheet: str, *needed: str
) -> list[tuple[str, Path, dict[str, str]]]:
    if not (folder := find_child(data, name)):
        return []
    if not (file := find_child(folder, sheet)):
        raise InputError(f"{folder}: holds no {sheet}")
    rows = read_rows(file, *needed)
    return [(f"{file}: line {line}", folder / row["filename"], row) for line, row in rows]


def _plain(text: str) -> str:
    """The labels drop punctuation, which long numbers and mixed words mostly have."""
    return text.upper() if re.fullmatch("[A-Za-z]{1,20}|[0-9]{1,4}", text) else ""


def _corners(outline: np.ndarray) -> Corners | None:
    if len(outline) not in (4, 6):
        return None
    corners = outline[[0, len(outline) // 2 - 1, len(outline) // 2, -1]]
    (across, down), (_, tall) = corners[1] - corners[0], corners[3] - corners[0]
    if across <= abs(down) or tall < 0.6 * sides(corners)[1] or tall < 4:
        return None
    x, y = outline[1] - corners[0]
    return corners if abs(y - x * down / across) < 0.2 * tall else None
