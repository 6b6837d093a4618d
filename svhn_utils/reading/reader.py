"""`Reader`: the house number in a photo."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, overload

import numpy as np

from svhn_utils import house_number
from svhn_utils.errors import InputError
from svhn_utils.images import Box, Source, load_reduced, rereadable
from svhn_utils.parallel import in_parallel
from svhn_utils.reading import engine, v4_folder
from svhn_utils.reading.engine import Candidate
from svhn_utils.reading.locate import WORKING_SIDE
from svhn_utils.reading.reading import Number, Reading
from svhn_utils.reading.six_heads import SixHeads

DECODED_SIDE = WORKING_SIDE  # at least; up to twice that is kept, which the reader gains from


class Reader:
    """Reads house numbers. One reader may be shared between threads, or sent to processes.

    `model` is a folder that `svhn train v4` or `svhn fine-tune` wrote; or a V3's `.keras` file,
    which reads the number that the shipped weights find. With `cropped`, each picture is taken to
    be one number with a little margin. Below `min_confidence` none is reported.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        cropped: bool = False,
        min_confidence: float | None = None,
    ) -> None:
        self.six_heads = SixHeads(Path(model)) if model and Path(model).is_file() else None
        folder = v4_folder.find(None if self.six_heads else model)
        self._networks, self._calibrations = v4_folder.load(folder)
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence must be from 0 to 1, not {min_confidence}")
        self.cropped, self.min_confidence = cropped, min_confidence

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
        if self.cropped:
            candidates, kind = engine.read_crop(self._networks, pixels), "crop"
        else:
            candidates = engine.read_photo(self._networks, pixels)
            kind = "close-up" if engine.is_close_up(pixels) else "photo"
        calibration = self._calibrations[kind]
        least = (
            calibration["min_confidence"] if self.min_confidence is None else self.min_confidence
        )
        size = pixels.shape[1], pixels.shape[0]
        scored = [(engine.confidence(c, calibration), c) for c in candidates]
        kept: list[tuple[float, Candidate]] = []
        for confidence, candidate in sorted(scored, key=lambda pair: -pair[0]):
            alone = not any(engine.touches(candidate.box, other.box) for _, other in kept)
            if confidence >= least and alone:
                kept.append((confidence, candidate))
        if not self.cropped:
            kept = [pair for pair in kept if not engine.is_turned(self._networks, pixels, pair[1])]
        kept.sort(key=lambda pair: -pair[0] * _prominence(pair[1], *size))
        numbers = [
            Number(digits, round(confidence, 4), _whole_pixels(box, size, factor), candidate.text)
            for confidence, candidate in kept
            for digits, box in _parts(candidate)
        ]
        if self.six_heads and (kept or self.cropped):
            box = None if self.cropped else kept[0][1].box
            number, chance = self.six_heads(pixels, box)
            where = _whole_pixels(box or Box(0, 0, *size), size, factor)
            sure = chance >= (self.min_confidence or 0)
            kept, numbers = [], [Number(number, round(chance, 4), where, number)] * sure
        if not numbers:
            return Reading(path=_path(image), source=source)
        first = numbers[0]._asdict()
        return Reading(
            **first,
            others=numbers[1:],
            path=_path(image),
            source=source,
            candidate=kept[0][1] if kept else None,
        )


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
    """Its first digits with its box; and the 14 of "12-14", with its share of the box."""
    box, text = candidate.box, candidate.text
    yield house_number.first_digits(text), box
    if second := re.search(r"\d\D*-(\d+)", text):
        yield second[1], box._replace(left=box.left + box.width * second.start(1) / len(text))


def _whole_pixels(box: Box, size: tuple[int, int], factor: float) -> list[int]:
    return list(
        box.scaled(factor).clamped(int(size[0] * factor + 1e-6), int(size[1] * factor + 1e-6))
    )
