"""The exports' fonts: DejaVu Sans, and as much of Noto Sans CJK as they need."""

import unicodedata
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import matplotlib
from fontTools import subset
from fontTools.ttLib import TTFont

from svhn_utils.errors import InputError
from svhn_utils.outputs import output

BUNDLED = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
CJK = str(distribution("mplfonts").locate_file("mplfonts/fonts/NotoSansCJKsc-Regular.otf"))


def check(text: str, file: Path) -> None:
    """Refuse what would be printed as empty boxes."""
    for character in _beyond_dejavu(text):
        if ord(character) not in _characters(CJK):
            name = unicodedata.name(character, "unnamed")
            raise InputError(
                f"{file}: the report's fonts lack {character} ({name}); write it in Latin, Greek, "
                "Cyrillic, Arabic, Hebrew, Chinese, Japanese or Korean script"
            )


def write_extra_glyphs(text: str, file: Path) -> None:
    """What DejaVu lacks of `text` as a small font, for machines that have none for it."""
    with TTFont(CJK, recalcTimestamp=False) as font, output(file) as draft:
        subsetter = subset.Subsetter(subset.Options(layout_features=[]))
        subsetter.populate(text=_beyond_dejavu(text))
        subsetter.subset(font)
        font.save(draft)


def _beyond_dejavu(text: str) -> str:
    known = _characters(str(BUNDLED / "DejaVuSans.ttf"))
    return "".join(c for c in dict.fromkeys(text) if ord(c) not in known and not c.isspace())


@cache
def _characters(font: str) -> set[int]:
    with TTFont(font) as opened:
        return set(opened.getBestCmap())
