"""The one way to score a trained model, and the file in which it is saved."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from svhn_utils.data import labels
from svhn_utils.data.classified import DataSet
from svhn_utils.data.crops import Crops
from svhn_utils.outputs import output
from svhn_utils.results import Result
from svhn_utils.training.fit import phases_of
from svhn_utils.training.hardware import in_float32
from svhn_utils.training.predict import predict
from svhn_utils.training.recipe import digests

Change = Callable[[np.ndarray], np.ndarray] | None


def recipe_of(model: keras.Model) -> dict[str, str]:
    phases = phases_of(model)
    recipe = {f"{part} ({p.name})": digest for p in phases for part, digest in p.recipe.items()}
    return recipe | {"starting weights": phases[0].facts["start"]}


def identify(model: keras.Model, data: DataSet, change: Change) -> tuple[dict[str, str], str]:
    """The recipe and the key of a model's result."""
    test = {"data settings": data.settings, "test pictures": change, "scoring": _predictions}
    recipe = recipe_of(model) | digests(test)[0]
    histories = [phase.history for phase in phases_of(model)]
    return recipe, digests({"all": (recipe, model, histories, data.test, change)})[1]


def training_of(model: keras.Model) -> tuple[dict[str, Any], pd.DataFrame]:
    """The facts and the history of all of a model's phases."""
    phases = phases_of(model)
    history = pd.DataFrame(row for phase in phases for row in phase.history)
    history.insert(0, "epoch", history.index + 1)
    kept = history.epoch[history.pop("weights") == phases[-1].after]
    each = ("learning", "optimizer", "callbacks", "steps", "batch_size")
    facts = {name: value for name, value in phases[0].facts.items() if name not in each}
    facts["phases"] = [
        {"name": p.name} | {name: p.facts.get(name) for name in each} for p in phases
    ]
    facts["kept_epoch"] = int(kept.iloc[-1]) if len(kept) else len(history)
    return facts | {"parameters": model.count_params()}, history


def score(name: str, model: keras.Model, data: DataSet, change: Change, headline: bool) -> Result:
    facts, history = training_of(model)
    with in_float32(model):
        outputs = predict(model, change(data.test.images) if change else data.test.images)
    facts |= {"data": data.name, "rendered": data.rendered, "source": data.describe()}
    if isinstance(data, Crops):
        facts["padding"] = data.padding
    if headline and data.classes:  # all that its chapter draws, so that the record needs no data
        counts = np.bincount(data.train.labels, minlength=len(data.classes)).tolist()
        facts["classes"] = dict(zip(data.classes, counts, strict=True))
        facts["least_sure"] = _least_sure(data, outputs)
    return Result(name, facts, history, pd.DataFrame(_predictions(outputs, data)))


def save(model: keras.Model, file: Path) -> None:
    outputs = model.outputs[0] if len(model.outputs) == 1 else model.output
    with in_float32(model), output(file) as draft:  # a new model leaves the optimiser behind
        keras.Model(model.inputs[0], outputs, name=model.name).save(draft)


def _predictions(outputs: Any, data: DataSet) -> dict[str, Any]:
    if data.classes:
        classes = np.array(data.classes)
        return {
            "file": data.test.names,
            "prediction": classes[outputs.argmax(axis=1)],
            "confidence": outputs.max(axis=1) / outputs.sum(axis=1),  # sigmoids do not sum to 1
            "truth": classes[data.test.labels],
        }
    numbers, confidence = labels.likeliest(outputs)
    choices = np.column_stack([outputs[head].argmax(1) for head in labels.HEADS])
    return {
        "file": data.test.names,
        "prediction": numbers,
        "confidence": confidence,
        "truth": [labels.decode(label) for label in data.test.labels],
        "heads": [labels.spell(choice) for choice in choices],
        "last_place_empty": outputs[f"digit_{labels.PLACES}"][:, labels.EMPTY],
    }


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
