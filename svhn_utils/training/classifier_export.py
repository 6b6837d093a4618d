"""A classifier as `svhn classify` takes it: calibrated, and able to say "none of these"."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers
from scipy.optimize import minimize_scalar

from svhn_utils.data.classified import DataSet, Pictures, sample
from svhn_utils.files import write_json
from svhn_utils.outputs import output
from svhn_utils.reading import classifier
from svhn_utils.training.fit import phases_of
from svhn_utils.training.hardware import in_float32
from svhn_utils.training.onnx_export import to_onnx
from svhn_utils.training.predict import predict

DOUBTED = 0.01  # the share of the right validation answers that falls below each threshold
FEWEST = 50  # right validation answers; with fewer, nothing is doubted


def save_classifier(model: keras.Model, data: DataSet, folder: Path, backbone: Any = None) -> None:
    """With a `backbone`, the model and its pictures are those behind it."""
    config = {"format": classifier.FORMAT, "classes": data.classes}
    config["preparation"] = asdict(data.preparation)
    with in_float32(model):
        network = _with_likeness(model, sample(data.train, 50 * len(data.classes)))
        if isinstance(validation := phases_of(model)[-1].validation, Pictures):
            config |= _calibration(network, sample(validation, 2000))
    if backbone:
        network = keras.Model(backbone.input, network(backbone.output))
    with output(folder / classifier.NETWORK) as draft, output(folder / classifier.CONFIG) as about:
        to_onnx(network, draft)
        write_json(about, config)


def temperature(scores: Any, labels: Any) -> float:
    """That which makes the labels likeliest (Guo et al., 2017)."""
    # Platt's softened labels: no mistake among n pictures is no proof of certainty.
    doubt = 1 / (len(labels) + 2)
    wanted = np.where(np.eye(scores.shape[1])[labels], 1 - doubt, doubt / (scores.shape[1] - 1))

    def loss(value: float) -> float:
        return float(-(wanted * np.log(classifier.tempered(scores, value) + 1e-300)).sum())

    return round(float(minimize_scalar(loss, bounds=(0.1, 10), method="bounded").x), 3)


def _calibration(network: keras.Model, validation: Pictures) -> dict[str, Any]:
    scores, likeness = predict(network, validation.images)
    found = {"temperature": temperature(scores, validation.labels)}
    right = np.flatnonzero(scores.argmax(1) == validation.labels)
    if len(right) >= FEWEST:
        for name, values in (("least_score", scores), ("least_likeness", likeness)):
            own = values[right, validation.labels[right]]
            found[name] = float(np.quantile(own, DOUBTED, method="lower"))
        found["least_score"] = min(found["least_score"], 0.9)  # a sure answer is no cause for doubt
    return found


def _with_likeness(model: keras.Model, train: Pictures) -> keras.Model:
    """A second output: the cosine between the last layer's input and each class's mean of that."""
    features = layers.Flatten(dtype="float32")(model.layers[-1].input)
    seen = predict(keras.Model(model.inputs[0], features), train.images)
    middle = seen.mean(axis=0)
    means = (seen - middle).T @ train.one_hot(train.labels)
    means /= np.linalg.norm(means, axis=0) + 1e-9
    centred = layers.Normalization(mean=middle, variance=np.ones_like(middle), dtype="float32")
    cosines = layers.Dense(train.classes, use_bias=False, dtype="float32")
    likeness = cosines(layers.UnitNormalization(dtype="float32")(centred(features)))
    cosines.set_weights([means])
    return keras.Model(model.inputs[0], [model.outputs[0], likeness])
