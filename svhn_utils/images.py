"""Decoding and cropping pictures. Training and reading both go through here."""

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from svhn_utils.errors import InputError

Pixels = NDArray[np.uint8]
Source = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "PPM", "HEIF")
PADDING = 0.15  # of a number's box, added on each side before cropping
MAX_PIXELS = 250_000_000  # above a 200-megapixel phone's

pillow_heif.register_heif_opener(thumbnails=False)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # ours is an error
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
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

    def scaled(self, factor: float) -> "Box":
        return Box(*(edge * factor for edge in self))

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
def open_picture(source: Path | bytes) -> Iterator[Image.Image]:
    """Open a picture; whatever goes wrong with it becomes an error that names the file."""
    name = "picture bytes" if isinstance(source, bytes) else source
    too_large = f"{name}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        with Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file") from error
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not a readable picture (damaged, or another format)") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{name}: not a readable picture ({error})") from error


def load_image(file: Path) -> Pixels:
    """A picture file as upright 8-bit RGB."""
    return load_reduced(file, MAX_PIXELS)[0]


def load_reduced(source: Source, enough: int) -> tuple[Pixels, float]:
    """Upright 8-bit RGB, shrunk by whatever whole factor leaves `enough` pixels on the long side.

    Also returns that factor. JPEG is decoded at the smaller size, which saves time and memory.
    """
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        return _reduced(source, enough, max(source.size))
    file = source if isinstance(source, bytes) else Path(source)
    with open_picture(file) as image:
        side = max(image.size)
        if image.format == "PNG" and image.mode == "RGB" and not image.info and side < enough:
            return _decode_plain_png(file if isinstance(file, bytes) else file.read_bytes()), 1.0
        if side >= 2 * enough:
            image.draft(
                None, (image.width * enough // side or 1, image.height * enough // side or 1)
            )
        return _reduced(image, enough, side)


def _reduced(image: Image.Image, enough: int, side: int) -> tuple[Pixels, float]:
    if not min(image.size):
        raise InputError("the picture is empty")
    image.load()  # TIFF and HEIC turn themselves upright as they load
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    image = to_rgb(image)
    if (factor := max(image.size) // enough) > 1:
        image = image.reduce(factor)
    return np.asarray(image), side / max(image.size)


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.dtype.kind == "f" and array.size and 0 <= array.min() <= array.max() <= 1:
        array = np.rint(array * 255).astype(np.uint8)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype != np.uint8 or not (array.ndim == 2 or array.shape[2:] in ((3,), (4,))):
        raise InputError(
            f"an array of {array.dtype} with shape {array.shape} is not a picture; expected "
            "height x width x RGB(A), as uint8 or as floats from 0 to 1"
        )
    return Image.fromarray(array)


def _decode_plain_png(content: bytes) -> Pixels:
    # All of SVHN is such files, and decoding is nine tenths of preprocessing. OpenCV is faster
    # at it than Pillow and lets other threads run meanwhile.
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    if pixels is None:
        raise ValueError("cut short or damaged")
    return np.asarray(pixels, np.uint8)


def to_rgb(image: Image.Image) -> Image.Image:
    """Any colour mode as 8-bit RGB, with transparency laid on white."""
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips instead of scaling
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def crop(pixels: Pixels, box: Box) -> Pixels:
    left, top, right, bottom = box.clamped(pixels.shape[1], pixels.shape[0])
    return pixels[top:bottom, left:right]


def crop_number(pixels: Pixels, box: Box, padding: float = PADDING) -> Pixels:
    """A number's box and its padding: what every reader is trained on and given."""
    return crop(pixels, box.padded(padding))


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    shrinking = pixels.shape[1] > width and pixels.shape[0] > height
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)
