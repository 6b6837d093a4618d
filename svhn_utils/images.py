"""Decoding and cropping pictures. Training and reading both go through here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from svhn_utils.errors import InputError

Pixels = NDArray[np.uint8]

cv2.setNumThreads(1)  # photos are worked on side by side; threads within one only contend


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def padded(self, share: float) -> "Box":
        """Grow each side by `share` of the width or height."""
        across, down = share * self.width, share * self.height
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def clamped(self, width: int, height: int) -> tuple[int, int, int, int]:
        """Whole pixels inside a picture of that size, and at least one of them."""
        left = min(max(round(self.left), 0), width - 1)
        top = min(max(round(self.top), 0), height - 1)
        right = min(max(round(self.right), left + 1), width)
        bottom = min(max(round(self.bottom), top + 1), height)
        return left, top, right, bottom


def union(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


@contextmanager
def open_picture(file: Path) -> Iterator[Image.Image]:
    """Open a picture; whatever goes wrong with it becomes an error that names the file."""
    try:
        with Image.open(file) as image:
            yield image
    except FileNotFoundError as error:
        raise InputError(f"{file}: no such file") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file}: not a readable picture ({error})") from error


def load_image(file: Path) -> Pixels:
    """A picture file as upright 8-bit RGB."""
    with open_picture(file) as image:
        if image.format == "PNG" and image.mode == "RGB" and not image.info:
            return _decode_plain_png(file)
        ImageOps.exif_transpose(image, in_place=True)
        return to_rgb(image)


def _decode_plain_png(file: Path) -> Pixels:
    # All of SVHN is such files, and decoding is nine tenths of preprocessing. OpenCV is faster
    # at it than Pillow and lets other threads run meanwhile.
    pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)
    if pixels is None:
        raise ValueError("cut short or damaged")
    return np.asarray(pixels, np.uint8)


def to_rgb(image: Image.Image) -> Pixels:
    """Any colour mode as 8-bit RGB, with transparency laid on white."""
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips instead of scaling
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def crop(pixels: Pixels, box: Box) -> Pixels:
    left, top, right, bottom = box.clamped(pixels.shape[1], pixels.shape[0])
    return pixels[top:bottom, left:right]


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    shrinking = pixels.shape[1] > width and pixels.shape[0] > height
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)
