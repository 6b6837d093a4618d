"""A trained V1, V2 or V3 as a reader. It is the one part of reading that needs TensorFlow."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from svhn_utils.data import labels
from svhn_utils.errors import InputError
from svhn_utils.files import read_json
from svhn_utils.images import PADDING, Box, Pixels, crop_number, resize


class SixHeads:
    def __init__(self, file: Path) -> None:
        self.file, self.changed = file.absolute(), file.stat().st_mtime_ns
        facts = read_json(kept) if (kept := file.with_suffix(".json")).exists() else {}
        whole = facts.get("title", "").endswith("whole photo")  # before results gave the padding
        self.padding = facts.get("padding", None if whole else PADDING)
        _load(self.file, self.changed)

    def __call__(self, pixels: Pixels, box: Box | None) -> tuple[str, float]:
        """The number and its probability, in the box if it learnt from crops."""
        if box and self.padding is not None:
            pixels = crop_number(pixels, box, self.padding)
        model = _load(self.file, self.changed)
        square = resize(pixels, *model.input_shape[2:0:-1])[None].astype(np.float32)
        (number,), (probability,) = labels.likeliest(model.predict_on_batch(square))
        return number, float(probability)


@cache
def _load(file: Path, changed: int) -> Any:
    import keras

    try:
        model = keras.saving.load_model(file, compile=False)
    except Exception as error:  # Keras' errors share no narrower base
        raise InputError(f"{file}: not a usable Keras model ({str(error)[:200]})") from error
    if not isinstance(model.output, dict) or model.output.keys() != labels.HEADS.keys():
        raise InputError(f"{file}: lacks the six heads; a classifier is for `svhn classify`")
    return model
