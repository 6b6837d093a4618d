"""A Keras model as an ONNX file."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np


def to_onnx(model: keras.Model, sample: np.ndarray, file: Path) -> None:
    model(sample)  # Keras exports only a model that has been called
    signature = [keras.InputSpec(shape=model.input_shape, dtype="float32", name="input")]
    with quietly():
        model.export(str(file), format="onnx", input_signature=signature, verbose=False)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """The ONNX tools narrate their work, and that would end up in the report."""
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
