"""Training any classifier with the one fit routine, and saving it for `svhn classify`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from svhn_utils.data.classified import DataSet, Pictures
from svhn_utils.errors import InputError
from svhn_utils.files import atomic, fingerprint, write_json
from svhn_utils.models.classifiers import Inputs, small_resnet
from svhn_utils.reading import classifier
from svhn_utils.training.fit import (
    STOP_EPOCHS,
    History,
    Task,
    as_network,
    describe,
    fit_fast,
    stream,
)
from svhn_utils.training.jitter import Jitter
from svhn_utils.training.onnx_export import to_onnx
from svhn_utils.training.optimizers import ConvolutionMuon
from svhn_utils.training.profiles import Phase

OPTIMIZERS: dict[str, Any] = {
    "adam": keras.optimizers.Adam,
    "sgd": partial(keras.optimizers.SGD, momentum=0.9, nesterov=True),
    "muon": ConvolutionMuon,
}
GENTLE = 0.15  # the last share of a steady schedule, when jitter is at half strength


@dataclass(frozen=True)
class Study:
    """A network and how to train it. The defaults are a textbook's: Adam at a constant rate."""

    name: str
    title: str
    network: Callable[[Inputs], keras.Model]
    epochs: int
    rate: float = 1e-3
    optimizer: str = "adam"
    cosine: bool = False
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    batch_size: int = 128
    jitter: Jitter = field(default_factory=Jitter)
    copies: int = 0  # with some, an epoch is the plain pictures and that many jittered copies
    checks: int = 1  # validations and checkpoints in an epoch
    steady: bool = False  # keep the last epoch, not the best
    validation: float = 0.1
    by_group: bool = True  # validate on whole photos, tracks or writers
    seed: int = 0  # added to the run's

    def but(self, name: str, title: str, **changes: Any) -> "Study":
        return replace(self, name=name, title=title, **changes)

    def settings(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if k not in ("name", "title", "network")}


def best(name: str, epochs: int, jitter: Jitter, **shape: Any) -> Study:
    """The small residual network, with the recipe that serves every data set."""
    return Study(
        name, "Small residual network", partial(small_resnet, **shape), epochs,
        rate=4e-3, optimizer="muon", cosine=True, weight_decay=0.1, label_smoothing=0.1,
        jitter=jitter, steady=True, validation=0.05,
    )  # fmt: skip


class Trainer:
    """One study on one data set. Its folder is named after all that decides the weights."""

    def __init__(self, study: Study, data: DataSet, models: Path, seed: int) -> None:
        self.study, self.data, self.seed = study, data, seed + study.seed
        self.fitted, self.validation = data.train.split(study.validation, study.by_group)
        if not len(self.validation):
            raise InputError(f"{data.name}: too few pictures, tracks or writers to validate on")
        sample = self.fitted.images[:: len(self.fitted) // 5000 + 1].astype(np.float32)
        variance = sample.var(axis=(0, 1, 2), dtype=np.float64)
        self.inputs = Inputs(len(data.classes), sample.mean(axis=0), variance)
        self.model = study.network(self.inputs)
        key = fingerprint(study.settings(), describe(self.model), data.train.digest(), seed)
        self.folder = models / f"classifier-{key}"

    def train(self) -> History:
        """Leaves the trained network in `model`."""
        study = self.study
        phase = Phase("training", study.epochs * study.checks, study.rate)

        def build() -> keras.Model:
            model = study.network(self.inputs)
            model.name = study.name
            return model

        self.model, history = fit_fast(build, self.task, phase, self.folder, self.seed)
        return [row | {"epoch": row["epoch"] / study.checks} for row in history]

    def save(self, folder: Path) -> None:
        config = {"format": classifier.FORMAT, "classes": self.data.classes}
        with atomic(folder / classifier.NETWORK) as draft:
            to_onnx(self.model, self.fitted.images[:1].astype(np.float32), draft)
            preparation = {"preparation": asdict(self.data.preparation)}
            write_json(folder / classifier.CONFIG, config | preparation)

    def task(self) -> Task:
        study, fitted, classes = self.study, self.fitted, np.eye(self.inputs.classes, dtype="f")
        total = len(fitted) * (1 + study.copies)
        size = min(study.batch_size, math.ceil(total / study.checks))
        steps = max(total // size // study.checks, 1)

        def generate(seed: int, done: float) -> Iterator[Any]:
            part = round(done * study.epochs * study.checks) % study.checks
            order = np.random.default_rng(seed - part).permutation(total)
            rng = np.random.default_rng(seed)
            strength = 0.5 if study.steady and done > 1 - GENTLE else 1
            for step in range(part * steps, (part + 1) * steps):
                copy, rows = np.divmod(
                    order.take(range(step * size, (step + 1) * size), mode="wrap"), len(fitted)
                )
                images = study.jitter(fitted.images[rows], rng, strength)
                if study.copies:
                    images[copy == 0] = fitted.images[rows[copy == 0]]
                yield images, classes[fitted.labels[rows]]

        shapes = (size, *fitted.images.shape[1:]), (size, len(classes))
        return Task(
            stream(generate, shapes, steps),
            steps,
            keras.losses.CategoricalCrossentropy(label_smoothing=study.label_smoothing),
            partial(_validate, pictures=self.validation),
            OPTIMIZERS[study.optimizer],
            weight_decay=study.weight_decay,
            cosine=study.cosine,
            patience=STOP_EPOCHS * study.checks,
            steady=study.steady,
        )


def probabilities(model: keras.Model, images: NDArray[Any]) -> NDArray[np.float32]:
    batches = np.array_split(images, len(images) // 256 + 1)
    scores = np.concatenate(list(map(as_network(model), batches)))
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))  # sigmoid outputs do not sum to 1


def _validate(model: keras.Model, pictures: Pictures) -> dict[str, float]:
    scores = probabilities(model, pictures.images)
    return {
        "val_loss": float(-np.log(scores[range(len(scores)), pictures.labels] + 1e-9).mean()),
        "val_accuracy": float(np.mean(scores.argmax(axis=1) == pictures.labels)),
    }
