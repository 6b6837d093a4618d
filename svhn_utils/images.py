"""Decoding and cropping pictures. Training and reading both go through here."""

import io
import os
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, ImageStat, UnidentifiedImageError

from svhn_utils.errors import InputError

Pixels = NDArray[np.uint8]
Source = str | os.PathLike[str] | bytes | bytearray | IO[bytes] | Image.Image | NDArray[Any]

PADDING = 0.15  # of a number's box, added on each side before cropping
MAX_PIXELS = 250_000_000  # above a 200-megapixel phone's
MAX_STREAM_BYTES = 500_000_000
_AT_72_DPI = b"\xff\xe0\0\x10JFIF\0\1\1\1\0\x48\0\x48\0\0"

pillow_heif.register_heif_opener()
Image.init()
# Pillow's own picture types. That leaves out EPS, which it hands to Ghostscript.
_TYPES = {name for name, mime in Image.MIME.items() if mime.startswith("image/")}
FORMATS = sorted(_TYPES & Image.OPEN.keys())
SUFFIXES = {suffix for suffix, name in Image.EXTENSION.items() if name in _TYPES}


def configure_process() -> None:
    """Settings of the whole process: for the command and the report, never for a host program."""
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of bad metadata, or a size that we refuse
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

    def padded(self, share: float) -> Box:
        """Grow each side by `share` of the width or height."""
        across, down = share * self.width, share * self.height
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def scaled(self, factor: float) -> Box:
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
def _naming(source: object) -> Iterator[None]:
    """Whatever goes wrong with a picture becomes an error that names it."""
    is_path = isinstance(source, str | os.PathLike)
    name = source if is_path else getattr(source, "name", f"the given {type(source).__name__}")
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file") from error
    except Image.DecompressionBombError as error:
        limit = min(MAX_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or MAX_PIXELS))
        whose = " that PIL.Image.MAX_IMAGE_PIXELS sets" if limit < MAX_PIXELS else ""
        cause = f"larger than the limit of {limit / 1e6:.3g} megapixels{whose}"
        raise InputError(f"{name}: {cause}") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not a readable picture (damaged, or another format)") from error
    except Exception as error:  # decoders raise every kind
        raise InputError(f"{name}: not a readable picture ({error})") from error


def rereadable(source: Any) -> Path | bytes | Image.Image | NDArray[Any]:
    """An open file or a pipe gives its content only once, so that becomes bytes."""
    with _naming(source):
        if isinstance(source, Image.Image | np.ndarray):
            return source
        if isinstance(source, bytes | bytearray | memoryview):
            return bytes(source)
        if hasattr(source, "read"):
            with suppress(AttributeError, OSError):  # an upload that was just written is at its end
                source.seek(0)
            return _content(source)
        if not (path := Path(source)).is_fifo():
            if path.is_char_device():
                raise ValueError("a device")
            return path
        # Opened in the usual way, a pipe that nothing writes to would wait for ever.
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            os.set_blocking(pipe.fileno(), True)
            return _content(pipe)


def _content(stream: IO[bytes]) -> bytes:
    if len(content := stream.read(MAX_STREAM_BYTES + 1)) > MAX_STREAM_BYTES:
        raise ValueError(f"longer than the limit of {MAX_STREAM_BYTES // 10**6} MB")
    return content


@contextmanager
def open_picture(source: Path | bytes) -> Iterator[Image.Image]:
    """Open a picture; whatever goes wrong with it becomes an error that names the file."""
    with _naming(source), _open(source) as image:
        yield image


def _open(file: Path | bytes) -> ImageFile.ImageFile:
    image = Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise Image.DecompressionBombError
    return image


def upright_size(file: Path) -> tuple[int, int]:
    """Width and height, from the header alone."""
    with open_picture(file) as image:
        sideways = "exif" in image.info and _orientation(image) in (5, 6, 7, 8)
        return (image.height, image.width) if sideways else image.size


def load_image(file: Path, box: Box | None = None) -> Pixels:
    """A picture file as upright 8-bit RGB. A labelled `box` must lie on it."""
    return load_reduced(file, MAX_PIXELS, box)[0]


def load_reduced(source: Source, enough: int, box: Box | None = None) -> tuple[Pixels, float]:
    """Upright 8-bit RGB, shrunk by whatever whole factor leaves `enough` pixels on the long side.

    Also returns that factor. JPEG is decoded at the smaller size, which saves time and memory.
    """
    with _naming(source):
        picture = rereadable(source)
        if isinstance(picture, np.ndarray):
            picture = _from_array(picture)
        if isinstance(picture, Image.Image):
            pixels, factor = _reduced(picture, enough, max(picture.size))
        else:
            pixels, factor = _decode_or_repair(picture, enough)
    height, width = (round(side * factor) for side in pixels.shape[:2])
    # Some of SVHN's own boxes cross the edge, so it is the middle that counts.
    if box and not (0 <= (middle := box.padded(-0.5)).left <= width and 0 <= middle.top <= height):
        edges = ",".join(f"{edge:g}" for edge in box)
        raise InputError(f"{source!s}: the box {edges} lies outside its {width} x {height} pixels")
    return pixels, factor


def _decode_or_repair(file: Path | bytes, enough: int) -> tuple[Pixels, float]:
    try:
        return _decode(file, enough)
    except OSError, SyntaxError, ValueError:
        with io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as stream:
            start = stream.read(4)
            if start == b"\x89PNG":
                return _decode(_without_metadata(start + _content(stream)), enough)
            if not start.startswith(b"\xff\xd8"):
                raise
            # Told the resolution, Pillow does not look for it in EXIF, which may be damaged.
            jpeg = (start[:2] + _AT_72_DPI + start[2:] + _content(stream)).removesuffix(b"\xff")
        # If a JPEG lacks more than its end marker, what is put in the gap shows in the pixels.
        one, other = (_decode(jpeg + gap * 64 + b"\xff\xd9", enough) for gap in (b"\0", b"\xaa"))
        if not np.array_equal(one[0], other[0]):
            raise
        return one


def _without_metadata(png: bytes) -> bytes:
    """Pillow refuses a PNG for one damaged or very long note."""
    kept, start = [png[:8]], 8
    while (kind := png[start + 4 : start + 8]).isalpha():
        end = start + 12 + int.from_bytes(png[start : start + 4])
        sound = zlib.crc32(png[start + 4 : end - 4]).to_bytes(4) == png[end - 4 : end]
        if kind.isupper() or (sound and kind in (b"tRNS", b"eXIf")):
            kept.append(png[start:end])
        start = end
    return b"".join(kept)


def _decode(file: Path | bytes, enough: int) -> tuple[Pixels, float]:
    with _open(file) as image:
        side = max(image.size)
        # All of SVHN is plain PNG, and decoding is nine tenths of preprocessing. OpenCV is faster
        # at it than Pillow and lets other threads run meanwhile.
        plain = image.format == "PNG" and image.mode == "RGB" and not image.info and side < enough
        # Of 16-bit colour Pillow keeps the upper 8 bits, which may be empty.
        if plain or (image.format in ("PNG", "TIFF") and "RGB;16" in str(image.tile)):
            content = file if isinstance(file, bytes) else file.read_bytes()
            flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
            if pixels is None:
                raise ValueError("cut short or damaged")
            if pixels.dtype == np.uint8:
                return np.asarray(pixels, np.uint8), 1.0
            return _reduced(Image.fromarray(_eight_bits(pixels)), enough, side)
        if side >= 2 * enough and image.format != "HEIF":  # whose draft is a thumbnail
            image.draft(
                None, (image.width * enough // side or 1, image.height * enough // side or 1)
            )
        return _reduced(image, enough, side)


def _reduced(image: Image.Image, enough: int, side: int) -> tuple[Pixels, float]:
    if not min(image.size):
        raise InputError("the picture is empty")
    image.load()  # TIFF and HEIC turn themselves upright as they load
    if _orientation(image) != 1:
        with suppress(Exception):  # it turns the pixels, and may then fail to rewrite other tags
            ImageOps.exif_transpose(image := image.copy(), in_place=True)
    image = to_rgb(image)
    if (factor := max(image.size) // enough) > 1:
        image = image.reduce(factor)
    return np.asarray(image), side / max(image.size)


def _orientation(image: Image.Image) -> object:
    with suppress(Exception):  # bad metadata costs no picture
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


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


def to_rgb(image: Image.Image) -> Image.Image:
    """Any colour mode as 8-bit RGB. Transparency is laid on white, or under white ink on black."""
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips instead of scaling
        values = np.asarray(image)
        # Pillow also takes a TIFF's unsigned 32 bits for signed ones.
        unsigned = image.mode == "I" and image.format == "TIFF" and image.getexif().get(339) != 2
        image = Image.fromarray(_eight_bits(values.view(np.uint32) if unsigned else values))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        shown = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
        light_ink = shown.count[0] < min(shown.sum[0] / 200, 0.75 * image.width * image.height)
        ground = Image.new("RGBA", image.size, "black" if light_ink else "white")
        image = Image.alpha_composite(ground, image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _eight_bits(deep: NDArray[Any]) -> Pixels:
    """White is the power of two that holds the values, as files seldom say how many bits count."""
    values = np.nan_to_num(deep.astype(np.float32), copy=False, posinf=0, neginf=0)
    values -= values.min(initial=0)
    values *= 256 / 2 ** np.ceil(np.log2(values.max() or 1))
    return values.clip(0, 255, out=values).astype(np.uint8)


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
