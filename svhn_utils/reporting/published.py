"""Other people's figures, to set ours beside. Those for house numbers are given the box."""

from typing import NamedTuple


class Published(NamedTuple):
    name: str
    accuracy: float
    train_images: int | None = None

    @property
    def label(self) -> str:
        return f"{self.name}, {self.train_images:,} pictures" if self.train_images else self.name


COURSE_BASELINE = Published("Course baseline", 0.8231, 33_402)
GOODFELLOW = Published("Goodfellow et al. 2013", 0.9603, 235_755)
SPATIAL_TRANSFORMER = Published("Jaderberg et al. 2015", 0.964, 235_755)
HOUSE_NUMBERS = (COURSE_BASELINE, GOODFELLOW, SPATIAL_TRANSFORMER)

DIGITS = (Published("Course baseline", 0.895),)
MNIST = (Published("Byerly et al. 2020", 0.9983, 60_000),)
GTSRB = (
    Published("Course baseline", 0.961),
    Published("IDSIA's committee", 0.9946, 39_209),
    Published("Arcos-García et al.", 0.9971, 39_209),
)
HANZI = (Published("Course baseline, other characters", 0.90),)
