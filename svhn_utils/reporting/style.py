"""One colour-blind-safe look for every figure."""

import logging
import unicodedata
from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from svhn_utils.reporting import fonts

# The Okabe-Ito palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#666666"
WIDTH = 7.5  # inches; type stays readable on an A4 page


def apply() -> None:
    settings: dict[str, Any] = {"grid.color": "#e6e6e6", "legend.frameon": False}
    font_manager.fontManager.addfont(fonts.CJK)
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # it has no bold
    settings["font.family"] = ["DejaVu Sans", "Noto Sans CJK SC"]
    settings |= {"axes.spines.top": False, "axes.spines.right": False, "text.parse_math": False}
    palette = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]
    sns.set_theme("paper", "whitegrid", palette, font_scale=0.95, rc=settings)


def panels(
    rows: int = 1, columns: int = 1, height: float = 2.8, **options: Any
) -> tuple[Figure, Any]:
    return plt.subplots(rows, columns, figsize=(WIDTH, height), layout="constrained", **options)


def as_percent(axis: Axis) -> None:
    axis.set_major_formatter(PercentFormatter(1))


def type_size(text: str) -> int:
    """Chinese characters differ by a stroke, and need twice the size of letters."""
    return 15 if any(unicodedata.east_asian_width(character) == "W" for character in text) else 8
