"""`svhn train-classifier`: the studies' best recipe on a user's own class folders."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from svhn_utils.data.classified import DataSet
from svhn_utils.training.classifier import Trainer, best, probabilities
from svhn_utils.training.jitter import Jitter

# No flips or recolouring: in some pictures left and right, or the colour, are the class.
JITTER = Jitter(rotation=10, shift=0.08, scale=0.12, distortion=0.1, brightness=0.15, contrast=0.2)
SHORTEST_EPOCH = 2000  # pictures; a small folder is gone through several times


def train_classifier(data: DataSet, out: Path, epochs: int, seed: int) -> np.ndarray:
    """Save a classifier in `out`, and return whether it gets each test picture right."""
    study = best("classifier", epochs, JITTER, standardised=False)
    study = replace(study, batch_size=64, copies=math.ceil(SHORTEST_EPOCH / len(data.train)) - 1)
    trainer = Trainer(study, data, out / "work", seed)
    trainer.train()
    trainer.save(out)
    return np.asarray(probabilities(trainer.model, data.test.images).argmax(1) == data.test.labels)
