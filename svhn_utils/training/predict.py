"""A model's answers on pictures: one softmax over classes, or the six heads of a house number."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from svhn_utils.data import labels
from svhn_utils.data.classified import Pictures
from svhn_utils.models.layers import fused


def as_network(model: keras.Model) -> Callable[[Any], Any]:
    """The model as a function of arrays. Keras' `predict_on_batch` answers once for each device."""
    return _traced(model, tuple(layer.compute_dtype for layer in model.layers))


@lru_cache(maxsize=3)  # tracing takes longer than validating
def _traced(model: keras.Model, precision: Any) -> Callable[[Any], Any]:
    with fused(model):
        call = tf.function(lambda x: model(x, training=False))
        run = call.get_concrete_function(tf.TensorSpec(model.input_shape))
    return lambda inputs: tf.nest.map_structure(np.asarray, run(tf.constant(np.float32(inputs))))


def predict(model: keras.Model, images: Any) -> Any:
    parts = map(as_network(model), np.array_split(images, len(images) // 128 + 1))
    return tf.nest.map_structure(lambda *arrays: np.concatenate(arrays), *parts)


def validate(model: keras.Model, pictures: Pictures) -> dict[str, float]:
    """Keras' validation figures, and `val_accuracy`, for which every head must be right."""
    outputs, wanted = predict(model, pictures.images), pictures.one_hot(pictures.labels)

    def measure() -> Any:
        model.compute_metrics(None, wanted, outputs)
        return model.compute_loss(y=wanted, y_pred=outputs, training=False)

    model.reset_metrics()
    strategy = model.distribute_strategy
    loss = strategy.experimental_local_results(strategy.run(measure))[0]
    scores = model.get_metrics_result() | {"loss": loss}
    if isinstance(outputs, dict):
        numbers, _ = labels.likeliest(outputs)
        right = np.equal(numbers, [labels.decode(label) for label in pictures.labels])
        scores["length"] = np.mean(outputs["length"].argmax(1) == pictures.labels[:, 0])
    else:
        right = outputs.argmax(1) == pictures.labels
    scores["accuracy"] = right.mean()
    return {f"val_{name}": float(value) for name, value in scores.items() if np.ndim(value) == 0}
