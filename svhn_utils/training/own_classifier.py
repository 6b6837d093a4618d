"""`svhn train-classifier`: the studies' best recipe on a user's own class folders."""

import math
from pathlib import Path

import keras
import numpy as np

from svhn_utils.data.classified import DataSet
from svhn_utils.files import atomic
from svhn_utils.models.resnet import small_resnet
from svhn_utils.outputs import LEDGER, install
from svhn_utils.training import hardware
from svhn_utils.training.batches import Batches
from svhn_utils.training.fit import fit
from svhn_utils.training.jitter import Jitter
from svhn_utils.training.muon import ConvolutionMuon
from svhn_utils.training.predict import predict
from svhn_utils.training.recipe import digests
from svhn_utils.training.scoring import save

SHORTEST_EPOCH = 2000  # pictures; a small folder is gone through several times


def train_classifier(data: DataSet, out: Path, epochs: int, seed: int) -> np.ndarray:
    """Save a classifier in `out`, and return whether it gets each test picture right."""
    hardware.start()
    keras.config.set_dtype_policy(hardware.fastest_precision())
    keras.utils.set_random_seed(seed)
    model = small_resnet(data.preparation.shape, len(data.classes), standardise=False)
    model.name = "classifier"

    fitted, validation = data.train.split(0.05)
    passes = math.ceil(SHORTEST_EPOCH / len(data.train))
    # No flips or recolouring: in some pictures left and right, or the colour, are the class.
    jitter = Jitter(
        rotation=10, shift=0.08, scale=0.12, distortion=0.1, brightness=0.15, contrast=0.2,
        plain=1 / passes if passes > 1 else 0, ease=0.15,
    )  # fmt: skip
    train = Batches(fitted, 64, augment=jitter, passes=passes)
    steps = epochs * len(train)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, 0.97 * steps, warmup_target=4e-3, warmup_steps=0.03 * steps
    )
    loss = keras.losses.CategoricalCrossentropy(label_smoothing=0.1)
    model.compile(ConvolutionMuon(rate, weight_decay=0.1, clipnorm=1.0), loss)
    fit(model, train, validation, epochs, "training", (), out / "work", seed)

    # Exported once, so that running again finds the same files in `out` and leaves them be.
    _, key = digests({"export": (model, data.classes, data.preparation)})
    if not (export := out / "work" / key).exists():
        with atomic(export) as draft:
            save(model, data, draft / "classifier.keras", draft)
            (draft / LEDGER).unlink()
    install(export, out)
    with hardware.in_float32(model):
        return np.asarray(predict(model, data.test.images).argmax(1) == data.test.labels)
