"""A companion study within a run: train it, score it on the test set, and keep the result."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import pandas as pd

from svhn_utils.data.classified import DataSet
from svhn_utils.files import read_json
from svhn_utils.results import Result
from svhn_utils.run import Run
from svhn_utils.training.classifier import Study, Trainer, probabilities

FEWEST_POINTS = 4  # on a training curve, however short the run
Change = Callable[[np.ndarray, Trainer], np.ndarray]


def train(run: Run, data: DataSet, study: Study, change: Change | None = None) -> Result:
    """`change` alters the test pictures alone, to show what a mismatch with training costs."""
    epochs = max(round(study.epochs * run.profile.study_share), 1)
    checks = max(study.checks, FEWEST_POINTS // epochs)
    study = replace(study, epochs=epochs, checks=checks)
    trainer = Trainer(study, data, run.work / "models", run.seed)
    test = data.test
    if change:
        test = replace(test, images=change(test.images, trainer))
    identity = {"model_folder": trainer.folder.name, "test_digest": test.digest()}
    identity["title"] = study.title
    headline, saved = not study.name.startswith("ablation"), run.classifier(study.name)
    if (earlier := run.kept(study.name, identity)) and (saved.exists() or not headline):
        return earlier

    history = pd.DataFrame(trainer.train())
    scores, classes = probabilities(trainer.model, test.images), np.array(data.classes)
    facts: dict[str, Any] = {
        **run.origin(data),
        "seed": trainer.seed,
        "train_images": len(trainer.fitted),
        "validation_images": len(trainer.validation),
        "parameters": trainer.model.count_params(),
        "start": "scratch",
        "steady": study.steady,
        "settings": study.settings(),
    }
    if headline:  # all that its chapter draws, so that the record needs neither data nor weights
        trainer.save(saved)
        counts = np.bincount(data.train.labels, minlength=len(classes)).tolist()
        facts["classes"] = dict(zip(data.classes, counts, strict=True))
        facts["layers"] = _layers(trainer.model)
        facts["least_sure"] = _least_sure(data, scores)
    predictions = {
        "file": test.names,
        "prediction": classes[scores.argmax(axis=1)],
        "confidence": scores.max(axis=1),
        "truth": classes[test.labels],
    }
    facts |= identity | read_json(trainer.folder / "machine.json")
    return run.keep(Result(study.name, facts, history, pd.DataFrame(predictions)))


def _layers(model: keras.Model) -> list[tuple[str, str, int]]:
    return [
        (kind, " × ".join(map(str, layer.output.shape[1:])), layer.count_params())
        for layer in model.layers
        if (kind := type(layer).__name__).endswith(("Conv2D", "Pooling2D", "Dense", "Concatenate"))
    ]


def _least_sure(data: DataSet, scores: np.ndarray) -> dict[str, Any]:
    """For each class, the test picture that it got the least probability on, with its top five."""
    found = {}
    for label in np.unique(data.test.labels):
        row = np.where(data.test.labels == label, scores[:, label], np.inf).argmin()
        top = {
            data.classes[n]: round(float(scores[row, n]), 4) for n in (-scores[row]).argsort()[:5]
        }
        found[data.classes[label]] = {"file": str(data.test.names[row]), "top": top}
    return found
