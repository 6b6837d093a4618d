"""From any picture to a classifier's input. Training and `svhn classify` both go through here."""

from dataclasses import dataclass

import cv2
import numpy as np

from svhn_utils.images import Box, Pixels, Source, crop, load_reduced, resize


@dataclass(frozen=True)
class Preparation:
    size: int = 32
    grey: bool = False
    margin: int = 0  # with one, the picture is cut to its ink and keeps its shape, on white
    trim: float = 0  # of the side, cut from each edge first
    clahe: bool = False  # evens out the contrast of each part
    light_ink: bool = False  # a picture on light paper is inverted
    by_moments: bool = False  # inside a margin, ink is placed by its spread and not by its ends

    @property
    def shape(self) -> tuple[int, int, int]:
        side = self.size + 2 * self.margin
        return side, side, 1 if self.grey else 3

    def load(self, source: Source) -> Pixels:
        return self(load_reduced(source, 8 * self.size)[0])

    def __call__(self, pixels: Pixels) -> Pixels:
        """Takes grey or RGB, and gives side x side x channels."""
        pixels = crop(pixels, Box(0, 0, *pixels.shape[1::-1]).padded(-self.trim))
        if self.grey and pixels.ndim == 3:
            pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        if self.light_ink and np.median(pixels) > 127:
            pixels = pixels.max() - pixels
        pixels = self._on_white(pixels) if self.margin else resize(pixels, self.size, self.size)
        return np.atleast_3d(_equalised(pixels) if self.clahe else pixels)

    def _on_white(self, pixels: Pixels) -> Pixels:
        shade = np.atleast_3d(pixels).min(axis=2)
        ink = shade <= 0.25 * shade.min() + 0.75 * shade.max()
        left, top, width, height = cv2.boundingRect(ink.astype(np.uint8))
        inked = pixels[top : top + height, left : left + width]
        side = self.size + 2 * self.margin
        fit = (
            min(2 * side / max(width, height), 1)
            if self.by_moments
            else self.size / max(width, height)
        )
        width, height = (max(round(n * fit), 1) for n in (width, height))
        whitened = cv2.convertScaleAbs(inked, alpha=255 / max(int(shade.max()), 1))
        scaled = resize(np.asarray(whitened), width, height)
        if self.by_moments:
            return _spread_evenly(scaled, self.size, side)
        page = np.full((side, side, *pixels.shape[2:]), 255, np.uint8)
        top, left = (side - height) // 2, (side - width) // 2
        page[top : top + height, left : left + width] = scaled
        return page


def _spread_evenly(pixels: Pixels, size: int, side: int) -> Pixels:
    """The ink's centre of mass in the middle, and 4.2 of its deviations to `size` pixels."""
    ink = cv2.moments(255.001 - np.atleast_3d(pixels).min(axis=2))  # a blank page has some too
    centre, variance = np.array([[ink["m10"], ink["m01"]], [ink["mu20"], ink["mu02"]]]) / ink["m00"]
    deviation = np.sqrt(variance.clip(0.1))
    # A quarter of the shape is kept, or a flat character would become a blot.
    step = 4.2 * deviation**0.75 * deviation.prod() ** 0.125 / size
    matrix = np.column_stack([np.diag(step), centre - step * (side - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    page = cv2.warpAffine(pixels, matrix, (side, side), flags=flags, borderValue=(255,) * 3)
    return np.asarray(page, np.uint8)


def _equalised(pixels: Pixels) -> Pixels:
    clahe = cv2.createCLAHE(clipLimit=4, tileGridSize=(2, 2))
    # Stretched first: CLAHE limits its gain, and many signs are photographed in the dark.
    stretched = cv2.normalize(pixels, pixels.copy(), 0, 255, cv2.NORM_MINMAX)
    if pixels.ndim == 2:
        return np.asarray(clahe.apply(stretched), np.uint8)
    luma, *chroma = cv2.split(cv2.cvtColor(stretched, cv2.COLOR_RGB2YCrCb))
    merged = cv2.merge([clahe.apply(luma), *chroma])
    return np.asarray(cv2.cvtColor(merged, cv2.COLOR_YCrCb2RGB), np.uint8)
