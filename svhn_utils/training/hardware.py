"""What training runs on, and the precision that suits it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import keras
import tensorflow as tf

from svhn_utils.run import machine, processor


@cache
def strategy() -> tf.distribute.Strategy:
    """Several GPUs, or several logical CPUs, share each batch. One GPU is used without asking."""
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy(devices)
    return tf.distribute.get_strategy()


@contextmanager
def fastest_precision() -> Iterator[None]:
    """bfloat16 where the processor has it; elsewhere it is many times slower than float32."""
    native = {"avx512_bf16", "amx_bf16"} & set(processor().get("flags", ()))
    before = keras.config.dtype_policy()
    if native and not tf.config.list_physical_devices("GPU"):
        keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def training_machine() -> dict[str, Any]:
    gpus = [
        tf.config.experimental.get_device_details(gpu).get("device_name", "GPU")
        for gpu in tf.config.list_physical_devices("GPU")
    ]
    return machine() | {"hardware": ", ".join([machine()["hardware"], *gpus])}
