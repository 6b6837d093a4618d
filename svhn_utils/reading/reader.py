"""`Reader`: the house number in a photo."""

import math
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, overload

import numpy as np

from svhn_utils.errors import InputError
from svhn_utils.images import Box, Source, load_reduced, rereadable
from svhn_utils.parallel import in_parallel
from svhn_utils.reading import engine
from svhn_utils.reading.engine import Candidate
from svhn_utils.reading.locate import WORKING_SIDE
from svhn_utils.reading.reading import Number, Reading
from svhn_utils.reading.stored import load_network, read_config

FORMAT = 1
SHIPPED = Path(__file__).parent / "weights"
DECODED_SIDE = WORKING_SIDE  # at least; up to twice that is kept, which the reader gains from


class Reader:
    """Reads house numbers. One reader may be shared between threads, or sent to processes.

    `model` is a folder that `svhn train v4` exported. With `cropped`, each picture is taken to be
    one number with a little margin. Below `min_confidence` a number is not reported.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        cropped: bool = False,
        min_confidence: float | None = None,
    ) -> None:
        folder = Path(model) if model else SHIPPED
        if (folder / "v4").is_dir():  # the --out of `svhn train v4`
            folder /= "v4"
        self._calibrations = read_config(folder / "v4.json", FORMAT, "calibration")["calibration"]
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence must be from 0 to 1, not {min_confidence}")
        self.min_confidence = min_confidence
        self._reader = load_network(folder / "reader.onnx")
        self._locator = None if cropped else load_network(folder / "locator.onnx")

    @overload
    def read(self, images: Source) -> Reading: ...  # type: ignore[overload-overlap]
    @overload
    def read(self, images: Iterable[Source]) -> list[Reading]: ...
    def read(self, images: Any) -> Reading | list[Reading]:
        """One picture gives a `Reading` or raises `InputError`; many give a list, as `stream`."""
        single = isinstance(images, str | bytes | bytearray | memoryview) or hasattr(images, "read")
        if (
            single
            or not np.iterable(images)
            or (isinstance(images, np.ndarray) and images.ndim != 4)
        ):
            return self._read(images)
        return list(self.stream(images))

    __call__ = read

    def stream(self, images: Iterable[Source]) -> Iterator[Reading]:
        """Read on all cores, in order. A picture that fails gives a reading with its `error`."""
        return in_parallel(self.attempt, images)

    def attempt(self, image: Source) -> Reading:
        try:
            return self._read(image)
        except InputError as error:
            return Reading(path=_path(image), error=str(error))

    def _read(self, image: Source) -> Reading:
        source = rereadable(image)
        pixels, factor = load_reduced(source, DECODED_SIDE)
        if self._locator:
            candidates = engine.read_photo(self._locator, self._reader, pixels)
            calibration = self._calibrations["close-up" if engine.is_close_up(pixels) else "photo"]
        else:
            calibration = self._calibrations["crop"]
            candidates = [found] if (found := engine.read_crop(self._reader, pixels)) else []
        least = (
            calibration["min_confidence"] if self.min_confidence is None else self.min_confidence
        )
        size = pixels.shape[1], pixels.shape[0]
        scored = [(engine.confidence(c.evidence, calibration), c) for c in candidates]
        kept: list[tuple[float, Candidate]] = []
        for confidence, candidate in sorted(scored, key=lambda pair: -pair[0]):
            alone = not any(engine.touches(candidate.box, other.box) for _, other in kept)
            if confidence >= least and alone:
                kept.append((confidence, candidate))
        kept.sort(key=lambda pair: -pair[0] * _prominence(pair[1], *size))
        numbers = [
            Number(text, round(confidence, 4), _whole_pixels(box, size, factor))
            for confidence, candidate in kept
            for text, box in _parts(candidate)
        ]
        if not numbers:
            return Reading(path=_path(image), source=source)
        return Reading(*numbers[0], numbers[1:], _path(image), source=source, candidate=kept[0][1])


@overload
def read(images: Source, **options: Any) -> Reading: ...
@overload
def read(images: Iterable[Source], **options: Any) -> list[Reading]: ...
def read(images: Any, **options: Any) -> Reading | list[Reading]:
    """Read a path, bytes, an open file, a PIL image or an RGB array, or many, as `Reader` does."""
    reader = Reader(**options) if options.get("model") else _shipped_reader(**options)
    readings: Reading | list[Reading] = reader.read(images)
    return readings


_shipped_reader = cache(Reader)


def _path(image: Source) -> str | None:
    return os.fspath(image) if isinstance(image, str | os.PathLike) else None


def _prominence(candidate: Candidate, width: int, height: int) -> float:
    """Of several numbers, the house's tends to be large, central, and no telephone number."""
    box, length = candidate.box, len(candidate.text)
    off_centre = math.hypot((box.left + box.right) / width - 1, (box.top + box.bottom) / height - 1)
    digit_size = math.sqrt(box.width * box.height / length)
    return float(digit_size**0.4 * (1 - 0.3 * off_centre) * (0.6 if length > 6 else 1))


def _parts(candidate: Candidate) -> Iterator[tuple[str, Box]]:
    """Part "12-14" into two numbers, each with its share of the box."""
    box, text, start = candidate.box, candidate.text.strip("-"), 0
    for part in text.split("-"):
        left, right = (box.left + box.width * n / len(text) for n in (start, start + len(part)))
        start += len(part) + 1
        if part:
            yield part, Box(left, box.top, right, box.bottom)


def _whole_pixels(box: Box, size: tuple[int, int], factor: float) -> list[int]:
    return list(
        box.scaled(factor).clamped(int(size[0] * factor + 1e-6), int(size[1] * factor + 1e-6))
    )
