"""The ImageNet weights of EfficientNetB0."""

from functools import cache
from pathlib import Path

import huggingface_hub
import keras
from safetensors.numpy import load_file

REPOSITORY = "timm/efficientnet_b0.ra_in1k"
TIMM_NAMES = {
    "kernel": "weight",
    "bias": "bias",
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


@cache
def weights_file() -> Path | None:
    """The weights, downloaded once; None if they cannot be had."""
    cached = huggingface_hub.try_to_load_from_cache(REPOSITORY, "model.safetensors")
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, "model.safetensors"))
    except OSError:
        return None


def load_weights(backbone: keras.Model, file: Path) -> None:
    tensors = load_file(file)
    for layer in backbone.layers:
        depthwise = isinstance(layer, keras.layers.DepthwiseConv2D)
        for weight in layer.weights:
            value = tensors[f"{layer.name}.{TIMM_NAMES[weight.name]}"]
            if value.ndim == 4:  # PyTorch keeps kernels as (out, in, height, width)
                value = value.transpose((2, 3, 0, 1) if depthwise else (2, 3, 1, 0))
            weight.assign(value)
