"""A Keras model as an ONNX file."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import keras
import tensorflow as tf
import tf2onnx
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from svhn_utils.models.layers import fused
from svhn_utils.training.hardware import in_float32


def to_onnx(model: keras.Model, file: Path) -> None:
    signature = tf.TensorSpec(model.input_shape, name="input")
    with quietly(), in_float32(model), fused(model):
        call = tf.function(lambda x: model(x, training=False)).get_concrete_function(signature)
        # Frozen here: Keras' own export makes a Normalization layer's statistics further inputs.
        frozen = convert_variables_to_constants_v2(call)
        tf2onnx.convert.from_graph_def(
            frozen.graph.as_graph_def(), input_names=[frozen.inputs[0].name],
            output_names=[each.name for each in frozen.outputs], output_path=str(file),
        )  # fmt: skip


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """The ONNX tools narrate their work, and that would end up in the report."""
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
