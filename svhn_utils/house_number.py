"""What counts as a house number: 221, 221B, B12, 7/2, 12-14 or 12 1/2, in capitals."""

import re

_LETTER = "[A-HJ-NP-Z]"  # addresses avoid I and O, which pass for digits
_PART = rf"[0-9]+(?:[-/]?{_LETTER})?"
# A letter before nothing but zeros is a word, such as ZOO.
PATTERN = re.compile(rf"(?<!\S)(?:{_LETTER}-?(?!0+\b))?{_PART}(?: [0-9]/[0-9]|[-/]{_PART})?(?!\S)")


def find(line: str) -> str:
    """The first house number among the words of a line, or nothing."""
    found = PATTERN.search(line)
    return found.group() if found else ""


def first_digits(text: str) -> str:
    return next(iter(re.findall("[0-9]+", text)), "")


def normalised(written: str) -> str:
    """As the reader spells it: "No.12 a" is "NO 12A", and "12½" is "12 1/2"."""
    text = re.sub(r"\s*([-/])\s*", r"\1", re.sub("[‐-―]", "-", written.upper()))
    text = " ".join(re.sub("[.#©$]", " ", text.replace("½", " 1/2")).split())
    return re.sub(r"(?<=[0-9]) (?=[A-Z]$)|(?<=^[A-Z]) (?=[0-9])", "", text)
