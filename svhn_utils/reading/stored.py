"""Opening an exported model: its ONNX networks, and the settings stored beside them."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from svhn_utils.errors import InputError
from svhn_utils.files import read_json

Network = Callable[[NDArray[np.float32]], NDArray[np.float32]]


def load_network(file: Path) -> _Onnx:
    try:
        return _Onnx(file.absolute())
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(f"{file}: not a usable ONNX model ({error})") from error


class _Onnx:
    def __init__(self, file: Path) -> None:
        self.file, self.session = file, _session(file.read_bytes())
        self.input = self.session.get_inputs()[0].name
        self.names = [output.name for output in self.session.get_outputs()]

    def __call__(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.outputs(inputs)[0]

    def outputs(self, inputs: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        return list(self.session.run(self.names, {self.input: inputs}))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_network, (self.file,)


@lru_cache(3)  # a process pool sends the reader anew with each task
def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # pictures are read side by side instead
    options.enable_mem_pattern = False  # it would plan anew, and keep the plan, for each size
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def read_config(file: Path, version: int, *needed: str) -> dict[str, Any]:
    if not file.is_file():
        raise InputError(
            f"{file.parent}: holds no {file.name}; give the folder that training names"
        )
    config = read_json(file)
    known = isinstance(config, dict) and config.get("format") in range(1, version + 1)
    if not known or {*needed} - {*config}:
        raise InputError(f"{file}: damaged, or from a later version of svhn_utils")
    return dict(config)
