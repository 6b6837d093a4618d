"""Other people's figures, to set ours beside. All are on SVHN's test set, given the box."""

from typing import NamedTuple


class Published(NamedTuple):
    name: str
    accuracy: float
    train_images: int


COURSE_BASELINE = Published("Course baseline", 0.8231, 33_402)
GOODFELLOW = Published("Goodfellow et al. 2013", 0.9603, 235_755)
SPATIAL_TRANSFORMER = Published("Jaderberg et al. 2015", 0.964, 235_755)
HOUSE_NUMBERS = (COURSE_BASELINE, GOODFELLOW, SPATIAL_TRANSFORMER)
