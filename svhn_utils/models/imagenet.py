"""Pretrained weights for Keras' EfficientNetB0 and for `resnet18`, from the model hub."""

import re
from pathlib import Path

import huggingface_hub
import keras
import numpy as np
from safetensors.numpy import load_file

from svhn_utils.errors import InputError

# Google's Noisy Student weights (Xie et al., 2020). They pad as Keras' network does.
EFFICIENTNET = "timm/tf_efficientnet_b0.ns_jft_in1k", "625afb926af7ee851c12bdfef4520d7b2ba679d5"
# Wightman et al., 2021
RESNET = (
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
)
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
LAYERS = {
    "stem_conv": "conv_stem", "stem_bn": "bn1", "top_conv": "conv_head", "top_bn": "bn2",
    "expand_conv": "conv_pw", "expand_bn": "bn1", "dwconv": "conv_dw", "bn": "bn2",
    "se_reduce": "se.conv_reduce", "se_expand": "se.conv_expand",
    "project_conv": "conv_pwl", "project_bn": "bn3",
}  # fmt: skip
FIRST_BLOCK = LAYERS | {"bn": "bn1", "project_conv": "conv_pw", "project_bn": "bn2"}
WEIGHTS = {"kernel": "weight", "bias": "bias", "gamma": "weight", "beta": "bias"}
WEIGHTS |= {"moving_mean": "running_mean", "moving_variance": "running_var"}


class UnavailableError(InputError):
    """The weights are not in the cache, and the download failed."""


def weights_file(network: str = "EfficientNetB0") -> Path:
    repository, revision = RESNET if network == "resnet18" else EFFICIENTNET
    try:
        file = huggingface_hub.hf_hub_download(repository, "model.safetensors", revision=revision)
    except Exception as error:  # a dropped connection is raised by whichever client was in use
        raise UnavailableError(
            f"The ImageNet weights (huggingface.co/{repository}) could not be downloaded "
            f"({type(error).__name__}). Run again when connected, or point HF_HOME at a cache "
            "that holds them."
        ) from error
    return Path(file)


def load_weights(backbone: keras.Model, file: Path) -> None:
    tensors, resnet = load_file(file), backbone.name == "resnet18"
    try:
        for layer in backbone.layers[: -1 if resnet else None]:  # its last layer is the study's own
            if isinstance(layer, keras.layers.Normalization):
                layer.set_weights([MEAN, DEVIATION**2, np.array(0)])
                layer.finalize_state()
                continue
            for weight in layer.weights:
                name = layer.name if resnet else timm_name(layer.name)
                value = tensors[f"{name}.{WEIGHTS[weight.name]}"]
                if value.ndim == 4:  # PyTorch keeps kernels as (out, in, height, width)
                    value = value.transpose((2, 3, 0, 1) if "dw" in layer.name else (2, 3, 1, 0))
                weight.assign(value)
    except (KeyError, ValueError) as error:
        raise InputError(
            "run.load_imagenet is for EfficientNetB0 without its top and for resnet18, not for "
            f"{backbone.name}. "
            'Remove that line, and build your backbone with weights="imagenet".'
        ) from error


def timm_name(name: str) -> str:
    if not (found := re.fullmatch(r"block(\d)(\w)_(\w+)", name)):
        return LAYERS[name]
    stage, block = int(found[1]) - 1, ord(found[2]) - ord("a")
    return f"blocks.{stage}.{block}.{(LAYERS if stage else FIRST_BLOCK)[found[3]]}"
