"""What reading a photo gives, and how it is shown."""

import io
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from PIL import Image, ImageOps

from svhn_utils.images import Box, Source, crop_number, load_reduced
from svhn_utils.reading.engine import Candidate
from svhn_utils.reading.strips import character_probabilities, text_probability

SHOWN_SIDES = (480, 1280)  # an annotated picture's long side is brought within these


class Number(NamedTuple):
    number: str
    confidence: float
    box: list[int]  # left, top, right, bottom, in pixels of the upright photo
    text: str  # the whole house number, such as 221B; `number` is its first digits


@dataclass(frozen=True)
class Reading:
    """The likeliest house number, or None; any further numbers are in `others`."""

    number: str | None = None
    confidence: float = 0.0
    box: list[int] | None = None
    others: list[Number] = field(default_factory=list)
    path: str | None = None
    error: str | None = None
    text: str | None = None
    source: Source | None = field(default=None, repr=False, compare=False)
    candidate: Candidate | None = field(default=None, repr=False, compare=False)

    @property
    def digit_confidences(self) -> list[float]:
        """The reader's own probability for each digit of `number`; these are not calibrated."""
        if not (self.candidate and self.number):
            return []
        line = self.candidate.line
        start = line.index(self.number, line.index(self.candidate.text))
        columns = max(self.candidate.looks, key=lambda look: text_probability(look, line))
        return character_probabilities(columns, line)[start:][: len(self.number)]

    @property
    def distinct(self) -> list[Number]:
        """This number and the others, but "12-14" only once."""
        if not (self.number and self.box and self.text):
            return []
        found = [Number(self.number, self.confidence, self.box, self.text), *self.others]
        return found[:1] + [b for a, b in pairwise(found) if (a.text, a[1]) != (b.text, b[1])]

    def to_dict(self) -> dict[str, Any]:
        if self.error:
            return {"path": self.path, "error": self.error}
        fields = {name: getattr(self, name) for name in ("path", *Number._fields)}
        return fields | {"others": [other._asdict() for other in self.others]}

    def annotated(self) -> Image.Image:
        """The picture, with a box and a label on each number."""
        from PIL import ImageDraw

        if self.source is None:
            raise ValueError(self.error)
        pixels, factor = load_reduced(self.source, SHOWN_SIDES[1])
        side = max(pixels.shape[:2])
        zoom = min(max(side, SHOWN_SIDES[0]), SHOWN_SIDES[1]) / side
        size = [max(round(length * zoom), 1) for length in pixels.shape[1::-1]]
        image = Image.fromarray(pixels).resize((size[0], size[1]))
        draw, type_size = ImageDraw.Draw(image), max(max(size) // 40, 18)

        def label(text: str, x: float, y: float, colour: str) -> None:
            x = max(min(x, image.width - draw.textlength(text, font_size=type_size) - 4), 4)
            left, top, right, bottom = draw.textbbox((x, y), text, font_size=type_size)
            draw.rectangle((left - 4, top - 4, right + 4, bottom + 4), colour)
            draw.text((x, y), text, "black", font_size=type_size)

        for rank, (_, confidence, box, text) in enumerate(self.distinct):
            left, top, right, bottom = (edge * zoom / factor for edge in box)
            colour = "#56B4E9" if rank else "#E69F00"
            draw.rectangle((left - 3, top - 3, right + 3, bottom + 3), outline=colour, width=3)
            label(f"{text}  {confidence:.0%}", left, max(top - type_size - 8, 0), colour)
        if not self.number:
            label("no number", 0, 0, "white")
        return image

    def enlarged(self) -> Image.Image:
        """The number and a little around it, 480 px on its longer side."""
        if self.source is None or not self.box:
            raise ValueError(self.error or "there is no number to enlarge")
        pixels, factor = load_reduced(self.source, 2 * SHOWN_SIDES[1])
        crop = Image.fromarray(crop_number(pixels, Box(*self.box).scaled(1 / factor)))
        return ImageOps.contain(crop, (SHOWN_SIDES[0],) * 2)

    def _repr_jpeg_(self) -> bytes | None:
        if self.error:
            return None
        self.annotated().save(buffer := io.BytesIO(), "JPEG", quality=90)
        return buffer.getvalue()
