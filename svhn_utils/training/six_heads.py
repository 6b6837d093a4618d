"""Feeding, judging and reading a network with a length head and five digit heads."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import NDArray

from svhn_utils.data import labels
from svhn_utils.data.bundle import Bundle
from svhn_utils.data.labels import HEADS
from svhn_utils.images import Pixels
from svhn_utils.training.augment import Augmentation
from svhn_utils.training.fit import Task, as_network

Heads = dict[str, NDArray[np.float32]]


@dataclass(frozen=True)
class Examples:
    """Chosen rows of one or more bundles. The pictures stay on disk until they are asked for."""

    bundles: Sequence[Bundle]
    rows: NDArray[np.int64]  # (bundle, row) pairs

    @classmethod
    def of(cls, bundles: Sequence[Bundle], chosen: Sequence[Any]) -> "Examples":
        """`chosen` has a mask for each bundle."""
        pairs = [(which, row) for which, mask in enumerate(chosen) for row in np.flatnonzero(mask)]
        return cls(bundles, np.array(pairs, np.int64).reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> "Examples":
        return Examples(self.bundles, self.rows[which])

    def images(self) -> Pixels:
        return np.stack([self.bundles[bundle].images[row] for bundle, row in self.rows])

    def labels(self) -> NDArray[np.uint8]:
        return np.stack([self.bundles[bundle].labels[row] for bundle, row in self.rows])

    def batches(self, size: int) -> Iterator["Examples"]:
        return (self[start : start + size] for start in range(0, len(self), size))


def six_head_task(
    training: Examples,
    validation: Examples,
    batch_size: int,
    augmentation: Augmentation | None,
    label_smoothing: float,
) -> Task:
    batch_size = min(batch_size, len(training))
    steps = len(training) // batch_size
    shape = training.bundles[0].images.shape[1:]
    losses = {
        head: keras.losses.CategoricalCrossentropy(
            label_smoothing=0.0 if head == "length" else label_smoothing
        )
        for head in HEADS
    }

    def batches(seed: int, done: float) -> tf.data.Dataset:
        shuffled = training[np.random.default_rng(seed).permutation(len(training))]
        examples = tf.data.Dataset.from_generator(
            lambda: ((batch.images(), batch.labels()) for batch in shuffled.batches(256)),
            output_signature=(
                tf.TensorSpec((None, *shape), tf.uint8),
                tf.TensorSpec((None, len(HEADS)), tf.uint8),
            ),
        ).unbatch()

        def prepare(position: tf.Tensor, example: tuple[tf.Tensor, tf.Tensor]) -> tuple[Any, Any]:
            pixels, label = example
            if augmentation:
                pixels = augmentation(pixels, tf.stack([tf.constant(seed, tf.int64), position]))
            return tf.cast(pixels, tf.float32), label

        return (
            examples.enumerate()
            .map(prepare, num_parallel_calls=joblib.cpu_count())
            .batch(batch_size, drop_remainder=True)
            .map(lambda pixels, label: (pixels, targets(label)))
            .apply(tf.data.experimental.assert_cardinality(steps))
            .prefetch(4)
        )

    def validate(model: keras.Model) -> dict[str, float]:
        heads, truth = predict_heads(model, validation), validation.labels()
        wanted = targets(truth)
        numbers, _ = labels.likeliest(heads)
        right = [
            number == labels.decode(label) for number, label in zip(numbers, truth, strict=True)
        ]
        return {
            "val_loss": math.fsum(float(losses[h](wanted[h], heads[h])) for h in HEADS),
            "val_accuracy": float(np.mean(right)),
            **{
                f"val_{head}": float(np.mean(heads[head].argmax(1) == truth[:, column]))
                for column, head in enumerate(HEADS)
            },
        }

    return Task(batches, steps, losses, validate)


def targets(label: Any) -> dict[str, tf.Tensor]:
    return {
        head: tf.one_hot(label[:, column], classes)
        for column, (head, classes) in enumerate(HEADS.items())
    }


def predict_heads(model: keras.Model, examples: Examples) -> Heads:
    parts = [as_network(model)(batch.images()) for batch in examples.batches(64)]
    return {head: np.concatenate([part[head] for part in parts]) for head in HEADS}


def predictions(model: keras.Model, test: Bundle) -> pd.DataFrame:
    """A row for each test picture, with what the report needs to judge each head."""
    heads = predict_heads(model, Examples.of([test], [np.ones(len(test.labels))]))
    numbers, confidence = labels.likeliest(heads)
    choices = np.column_stack([heads[head].argmax(1) for head in HEADS])
    last_place = heads[f"digit_{labels.PLACES}"]
    return pd.DataFrame(
        {
            "file": test.filenames,
            "prediction": numbers,
            "confidence": confidence,
            "truth": [labels.decode(label) for label in test.labels],
            "heads": [labels.spell(choice) for choice in choices],
            "last_place_empty": last_place[:, labels.EMPTY],
        }
    )
