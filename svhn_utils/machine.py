"""The hardware and versions that every figure names."""

import os
import platform
import sys
from functools import cache
from importlib.metadata import version
from typing import Any

import cpuinfo
import joblib


@cache
def processor() -> dict[str, Any]:
    return dict(cpuinfo.get_cpu_info())


def prefer_onednn() -> None:
    """It nearly halves a training step, but TensorFlow turns it on only for recent processors."""
    if "tensorflow" not in sys.modules and "avx2" in processor().get("flags", ()):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@cache
def machine() -> dict[str, Any]:
    brand = processor().get("brand_raw") or platform.machine()
    flags = processor().get("flags", ())
    # Cloud processors of one name differ twofold in speed, with the width of their vectors.
    brand += " (AVX-512)" if "avx512f" in flags else " (AVX2)" if "avx2" in flags else ""
    cores = joblib.cpu_count()
    libraries = {name: version(name) for name in ("tensorflow", "keras", "numpy", "svhn_utils")}
    return {
        "hardware": f"{brand}, {cores} core{'s' * (cores > 1)}",
        "versions": {"python": platform.python_version()} | libraries,
    }
