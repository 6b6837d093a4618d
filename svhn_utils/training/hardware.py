"""What training runs on, and the precision that suits it."""

import ctypes
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import keras
import tensorflow as tf

from svhn_utils.machine import machine, processor
from svhn_utils.models.layers import all_layers


@cache
def start() -> None:
    """Say which device trains. Several GPUs, or several logical CPUs, share each batch."""
    gpus = tf.config.list_logical_devices("GPU")
    if len(devices := gpus or tf.config.list_logical_devices("CPU")) > 1:
        tf.distribute.experimental_set_strategy(tf.distribute.MirroredStrategy(devices))
    note = f"Training on {'the GPU' if gpus else 'the CPU'}: {training_machine()['hardware']}."
    if not gpus and shutil.which("nvidia-smi"):
        note += " TensorFlow cannot use the NVIDIA GPU; on Linux, `pip install '.[report,gpu]'`."
    print(note, file=sys.stderr)


def keep_freed_memory() -> None:
    """Have glibc keep what a step frees. Asking the system for it again takes a fifth of a step.

    TensorFlow sets the opposite when it starts to read from a generator.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for setting, size in (
            (trim_threshold, 1 << 30),
            (top_pad, 1 << 26),
            (mmap_threshold, 1 << 25),
        ):
            ctypes.CDLL(None).mallopt(setting, size)


def fastest_precision() -> str:
    """bfloat16 where the processor has it; elsewhere it is many times slower than float32."""
    native = {"avx512_bf16", "amx_bf16"} & set(processor().get("flags", ()))
    return "mixed_bfloat16" if native and not tf.config.list_physical_devices("GPU") else "float32"


@contextmanager
def in_float32(model: keras.Model) -> Iterator[None]:
    """A model is scored and saved in float32, however it was trained."""
    policies = [(layer, layer.dtype_policy) for layer in all_layers(model)]
    try:
        for layer, _ in policies:
            layer.dtype_policy = "float32"
        yield
    finally:
        for layer, policy in policies:
            layer.dtype_policy = policy


def training_machine() -> dict[str, Any]:
    gpus = [
        tf.config.experimental.get_device_details(gpu).get("device_name", "GPU")
        for gpu in tf.config.list_physical_devices("GPU")
    ]
    return machine() | {"hardware": ", ".join([machine()["hardware"], *gpus])}
