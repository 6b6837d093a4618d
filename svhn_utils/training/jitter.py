"""Augmentation for the classifiers, which go through small pictures too fast for `tf.image`."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from svhn_utils.images import Pixels

TALLEST = 32_000  # rows that OpenCV will remap at once


@dataclass(frozen=True)
class Jitter:
    """Each field is the largest change either way, or else a chance."""

    rotation: float = 0  # degrees
    shift: float = 0  # of the side
    scale: float = 0
    distortion: float = 0  # stretch and shear
    elastic: float = 0  # of the side; a smooth wobble, as handwriting has
    brightness: float = 0
    contrast: float = 0
    recolour: float = 0  # chance of shuffled channels, half of them inverted
    blur: float = 0  # chance
    erase: float = 0  # chance of a blanked patch
    plain: float = 0  # chance that a picture is left as it is
    ease: float = 0  # the last share of the training, in which all is at half strength

    def __call__(self, images: Pixels, rng: Generator, done: float = 0) -> NDArray[np.float32]:
        strength = 0.5 if done > 1 - self.ease else 1
        count, side, _, channels = images.shape
        changed = images.astype(np.float32)
        if self.rotation or self.shift or self.scale or self.distortion or self.elastic:
            _move(changed, self._places(count, side, rng, strength))

        def some(chance: float) -> NDArray[np.intp]:
            return np.flatnonzero(rng.random(count) < chance)

        spared = some(self.plain)
        for n in some(self.recolour):
            shuffled = changed[n][..., rng.permutation(channels)]
            changed[n] = 255 - shuffled if rng.random() < 0.5 else shuffled
        for n in some(self.blur * strength):
            across, down = rng.uniform(0.3, side / 20, 2)
            blurred = cv2.GaussianBlur(changed[n], (0, 0), across, sigmaY=down)
            changed[n] = blurred.reshape(side, side, channels)
        for n in some(self.erase * strength):
            (y, x), (height, width) = rng.integers(side, size=2), rng.integers(1, side // 4 + 1, 2)
            patch = changed[n, max(y - height, 0) : y + height, max(x - width, 0) : x + width]
            patch[:] = changed[n, y, x].copy()
        if self.brightness or self.contrast:
            light, gain = strength * rng.uniform(-1, 1, (2, count, 1, 1, 1)).astype(np.float32)
            mean = changed.mean(axis=(1, 2, 3), keepdims=True)
            changed *= 1 + self.contrast * gain
            changed += mean * (self.brightness * light - self.contrast * gain)
        changed[spared] = images[spared]
        return changed.clip(0, 255, out=changed)

    def _places(
        self, count: int, side: int, rng: Generator, strength: float
    ) -> NDArray[np.float32]:
        """For each picture, the x and y that each of its pixels is taken from."""
        turn, zoom, stretch, shear, *shift = strength * rng.uniform(-1, 1, (6, count))
        angle = np.radians(self.rotation * turn)
        cos, sin = np.cos(angle), np.sin(angle)
        stretch, shear = self.distortion * stretch, self.distortion * shear
        linear = np.array([[cos + stretch, shear - sin], [sin, cos - stretch]])
        linear = (linear * (1 + self.scale * zoom)).transpose(2, 0, 1)
        # Worked out on 5 x 5 knots; the pixels between them are interpolated.
        centre = (side - 1) / 2
        across = np.linspace(-centre, centre, 5)
        knots = np.einsum("nij,jyx->niyx", linear, np.meshgrid(across, across))
        knots += centre + self.shift * side * np.transpose(shift)[..., None, None]
        knots += self.elastic * side * strength * rng.uniform(-1, 1, knots.shape)
        spread = np.array([np.interp(np.arange(side), across + centre, row) for row in np.eye(5)])
        spread = spread.astype(np.float32)
        return np.asarray(spread.T @ (knots.astype(np.float32) @ spread))


def _move(images: NDArray[np.float32], places: NDArray[np.float32]) -> None:
    """Stacked as one tall picture, because each call of OpenCV must wait for Python's lock."""
    count, side, _, channels = images.shape
    most = TALLEST // side
    x, y = places.clip(0, side - 1, out=places).swapaxes(0, 1)
    y += (np.arange(count, dtype=np.float32) % most * side)[:, None, None]
    for start in range(0, count, most):
        part = slice(start, start + most)
        tall = images[part].reshape(-1, side, channels)
        moved = cv2.remap(
            tall, x[part].reshape(-1, side), y[part].reshape(-1, side), cv2.INTER_LINEAR
        )
        images[part] = moved.reshape(images[part].shape)
