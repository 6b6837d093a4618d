"""From Keras to the folder that `Reader` takes: ONNX, in int8 where that costs no accuracy."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from onnxruntime import quantization

from svhn_utils.data.svhn import Photo
from svhn_utils.errors import InputError
from svhn_utils.files import write_json
from svhn_utils.reading.engine import Networks
from svhn_utils.reading.stored import Network, load_network
from svhn_utils.reading.strips import Floats
from svhn_utils.reading.v4_folder import FORMAT
from svhn_utils.training.hardware import in_float32
from svhn_utils.training.onnx_export import quietly, to_onnx
from svhn_utils.training.predict import as_network
from svhn_utils.training.scoring import training_of
from svhn_utils.training.v4 import locator_examples, reader_examples
from svhn_utils.training.v4.calibrate import calibrate
from svhn_utils.training.v4.materials import Materials

MOST_LOST = 0.002  # of validation accuracy, against Keras
MOST_CELLS_LOST = 0.01  # the locator is judged by single cells, and a number has several


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, name: str, inputs: Iterable[Floats]) -> None:
        self.feeds = ({name: batch} for batch in inputs)

    def get_next(self) -> Any:
        return next(self.feeds, None)


def export_v4(
    models: list[keras.Model], validation: Materials, photos: list[Photo], scenes: int, folder: Path
) -> dict[str, Any]:
    """Write the networks by their names, and their calibration; return what is known of each."""
    known = {}
    for model in models:
        examples = locator_examples if model.name == "locator" else reader_examples
        judge = partial(examples.judge, materials=validation)
        facts, history = training_of(model)
        samples = typical_inputs(model.name, validation, 1 + scenes // 20)
        known[model.name] = export(model, folder / f"{model.name}.onnx", samples, judge) | {
            "parameters": facts["parameters"],
            "history": history.to_dict("records"),
        }
    networks = Networks(**{name: load_network(folder / f"{name}.onnx") for name in known})
    calibration = calibrate(networks, photos, validation, scenes)
    config = {"format": FORMAT, "networks": list(known), "calibration": calibration}
    write_json(folder / "v4.json", config)
    return known


def typical_inputs(network: str, materials: Materials, count: int) -> list[Floats]:
    """Batches from which quantisation learns each layer's range."""
    rng = np.random.default_rng(1)
    if network == "locator":
        batches = locator_examples.batches(materials, rng, 4)
    else:
        made = reader_examples.examples(materials, reader_examples.Mix(), rng)
        batches = reader_examples.batches(made, 16)
    return [inputs.astype(np.float32) for inputs, _ in islice(batches, count)]


def export(
    model: keras.Model,
    file: Path,
    samples: list[Floats],
    judge: Callable[[Network], dict[str, float]],
) -> dict[str, Any]:
    """Write the fastest form of `model` that keeps its accuracy, and say how each form scored."""
    most = MOST_CELLS_LOST if model.name == "locator" else MOST_LOST
    with in_float32(model):
        scores = {"keras": judge(as_network(model))["val_accuracy"]}
    with tempfile.TemporaryDirectory() as scratch:
        forms = {name: Path(scratch) / f"{name}.onnx" for name in ("int8", "float32")}
        to_onnx(model, forms["float32"])
        quantise(forms["float32"], samples, forms["int8"])
        for name, form in forms.items():
            scores[name] = judge(load_network(form))["val_accuracy"]
            if scores["keras"] - scores[name] <= most:
                file.write_bytes(form.read_bytes())
                return {"form": name, "validation": scores}
    found = ", ".join(f"{name} {score:.2%}" for name, score in scores.items())
    raise InputError(
        f"{model.name}: ONNX loses more than {100 * most:g} points on validation ({found})"
    )


@quietly()
def quantise(plain: Path, samples: list[Floats], int8: Path) -> None:
    quantization.quant_pre_process(plain, plain, skip_symbolic_shape=True)
    graph = onnx.load(plain).graph
    head = [node.name for node in graph.node if node.op_type == "Conv"][-1]
    quantization.quantize_static(
        plain,
        int8,
        _Samples(graph.input[0].name, samples),
        op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
        nodes_to_exclude=[head],  # its outputs need more than 256 levels
        per_channel=True,
        reduce_range=True,  # full 8-bit weights overflow on processors without VNNI
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True},
    )
