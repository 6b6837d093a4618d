"""Fonts to render numbers in, and their glyphs as small pictures."""

import contextlib
import re
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from fontTools.ttLib import TTFont
from matplotlib.font_manager import findSystemFonts
from PIL import Image, ImageDraw, ImageFont

from svhn_utils.images import Pixels

DIGIT_HEIGHT = 32  # pixels; every font is scaled to it
ORNAMENTAL = re.compile("initials|keyboard|_K|_I\\.|math|symbol|hairline|guides", re.IGNORECASE)


def bundled_fonts(held_out: bool) -> list[Path]:
    """Fonts that come with matplotlib. No family is on both sides of the split."""
    training = ["DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSansMono"]
    training += ["DejaVuSansMono-Bold", "DejaVuSerif", "DejaVuSerif-Bold", "cmr10", "cmss10"]
    names = ["STIXGeneral", "STIXGeneralBol"] if held_out else training
    return [Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf" for name in names]


@cache
def installed_fonts() -> dict[str, list[Path]]:
    """This machine's fonts that have plain digits and letters, and matplotlib's, by family."""
    families: dict[str, list[Path]] = {}
    files = [*bundled_fonts(False), *bundled_fonts(True), *map(Path, findSystemFonts())]
    for file in sorted({file.name: file for file in files}.values(), key=lambda file: file.name):
        # No font that happens to be installed may stop a run, whatever is wrong with it.
        with contextlib.suppress(Exception), TTFont(file, fontNumber=0) as font:
            names = font.getBestCmap() or {}
            # Symbol fonts put other shapes at these code points, and name them accordingly.
            plain = names.get(ord("4")) == "four" and names.get(ord("a")) == "a"
            if plain and not ORNAMENTAL.search(file.name) and glyph(file, "4")[0].any():
                family = font["name"].getBestFamilyName().split()[0]
                families.setdefault(family, []).append(file)
    return families


@cache
def _sized(font: Path) -> ImageFont.FreeTypeFont:
    _, top, _, bottom = ImageFont.truetype(font, 100).getbbox("8")
    return ImageFont.truetype(font, 100 * DIGIT_HEIGHT / max(bottom - top, 10))


@cache
def glyph(font: Path, character: str) -> tuple[Pixels, int]:
    """A character's ink, cropped to it, and how far its top is from the baseline."""
    face = _sized(font)
    canvas = Image.new("L", (4 * DIGIT_HEIGHT, 4 * DIGIT_HEIGHT))
    baseline = 5 * DIGIT_HEIGHT // 2
    ImageDraw.Draw(canvas).text((DIGIT_HEIGHT, baseline), character, 255, face, anchor="ls")
    inked = canvas.getbbox() or (0, baseline - 1, DIGIT_HEIGHT // 2, baseline)  # a space has none
    return np.asarray(canvas.crop(inked)), inked[1] - baseline
