"""Training data as seeded epochs of batches, made by NumPy while the network works."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import count, islice
from typing import Any

import keras
import numpy as np
from numpy.random import Generator

from svhn_utils.data.classified import Pictures


@dataclass(frozen=True)
class Batches:
    """Shuffled pictures with one-hot labels. Its `len` is the number of steps in an epoch.

    `augment` is a Keras layer, or a function of a batch, a NumPy generator and the share of the
    phase that is done. `made_up` makes one picture and its label, for `share` of each batch.
    An epoch is `passes` over the pictures, but at most `limit` steps; the next one carries on.
    """

    pictures: Pictures
    size: int
    _: KW_ONLY
    augment: Any = None
    made_up: Callable[[Generator], tuple[Any, Any]] | None = None
    share: float = 0
    passes: float = 1
    limit: int | None = None

    def __len__(self) -> int:
        steps = max(int(self.passes * len(self.pictures) / self.real), 1)
        return min(steps, self.limit or steps)

    @property
    def real(self) -> int:
        return max(round(self.size * (1 - self.share)), 1) if self.made_up else self.size

    def epoch(self, seed: int, epoch: int, done: float) -> Iterator[Any]:
        rng = np.random.default_rng([seed, epoch, 1])
        laps, start = divmod(epoch * len(self) * self.real, len(self.pictures))
        order = np.empty(0, int)
        for lap in count(laps):
            if len(order) >= start + len(self) * self.real:
                break
            order = np.append(
                order, np.random.default_rng([seed, lap]).permutation(len(self.pictures))
            )
        if isinstance(self.augment, keras.Layer):
            reseed(self.augment, rng)
        for rows in order[start:][: len(self) * self.real].reshape(len(self), -1):
            images, labels = self.pictures.images[rows], self.pictures.labels[rows]
            if self.made_up and self.size > self.real:
                made = [self.made_up(rng) for _ in range(self.size - self.real)]
                images = np.concatenate([images, [image for image, _ in made]])
                labels = np.concatenate([labels, [label for _, label in made]])
            if isinstance(self.augment, keras.Layer):
                images = self.augment(images.astype(np.float32), training=True)
            elif self.augment:
                images = self.augment(images, rng, done)
            yield np.asarray(images, np.float32), self.pictures.one_hot(labels)


@dataclass(frozen=True)
class Stream:
    """Endless batches of any shape, from a function of a NumPy generator and the share done."""

    generate: Callable[[Generator, float], Iterator[Any]]
    steps: int

    def __len__(self) -> int:
        return self.steps

    def epoch(self, seed: int, epoch: int, done: float) -> Iterator[Any]:
        return islice(self.generate(np.random.default_rng([seed, epoch]), done), self.steps)


def reseed(layer: keras.Layer, rng: Generator) -> None:
    """Seed the dropout and `Random*` layers in it, so that an epoch can be repeated exactly."""
    for variable in layer.variables:
        if variable.name.startswith("seed_generator_state"):
            variable.assign([int(rng.integers(2**31)), 0])
