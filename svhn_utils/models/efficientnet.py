"""EfficientNetB0 (Tan and Le, 2019), with its layers named as in timm's checkpoint.

It is spelled out here because `FusedBatchNorm` makes it train much faster on a CPU than the
library versions do, and because they pad differently from the network that the weights came from.
"""

from typing import Any

import keras
from keras import layers

from svhn_utils.models.layers import batch_norm

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)
STAGES = (  # blocks, kernel, stride, expansion, channels
    (1, 3, 1, 1, 16),
    (2, 3, 2, 6, 24),
    (2, 5, 2, 6, 40),
    (3, 3, 2, 6, 80),
    (3, 5, 1, 6, 112),
    (4, 5, 2, 6, 192),
    (1, 3, 1, 6, 320),
)


def efficientnet_b0(size: int) -> keras.Model:
    """From pixels of 0 to 255 to 1,280 feature maps. This is the one place that normalises."""
    pixels = keras.Input((size, size, 3))
    variance = [deviation**2 for deviation in IMAGENET_DEVIATION]
    x = layers.Normalization(mean=IMAGENET_MEAN, variance=variance)(pixels)
    x = layers.Conv2D(32, 3, 2, use_bias=False, name="conv_stem")(layers.ZeroPadding2D(1)(x))
    x = _norm_and_activate(x, "bn1")
    for stage, (blocks, kernel, stride, expansion, channels) in enumerate(STAGES):
        for block in range(blocks):
            name = f"blocks.{stage}.{block}"
            y = _block(x, name, kernel, 1 if block else stride, expansion, channels)
            x = x + y if block else y
    x = layers.Conv2D(1280, 1, use_bias=False, name="conv_head")(x)
    return keras.Model(pixels, _norm_and_activate(x, "bn2"), name="backbone")


def _block(x: Any, name: str, kernel: int, stride: int, expansion: int, channels: int) -> Any:
    """Widen, filter each channel, reweigh the channels, and narrow again."""
    narrow, wide = x.shape[-1], x.shape[-1] * expansion
    norms = (f"{name}.bn{n}" for n in (1, 2, 3))
    if expansion > 1:
        x = layers.Conv2D(wide, 1, use_bias=False, name=f"{name}.conv_pw")(x)
        x = _norm_and_activate(x, next(norms))
    if stride > 1:  # "same" would pad unevenly here
        x = layers.ZeroPadding2D(kernel // 2)(x)
    padding = "valid" if stride > 1 else "same"
    x = layers.DepthwiseConv2D(kernel, stride, padding, use_bias=False, name=f"{name}.conv_dw")(x)
    x = _norm_and_activate(x, next(norms))
    gate = layers.GlobalAveragePooling2D(keepdims=True)(x)
    gate = layers.Conv2D(narrow // 4, 1, activation="silu", name=f"{name}.se.conv_reduce")(gate)
    gate = layers.Conv2D(wide, 1, activation="sigmoid", name=f"{name}.se.conv_expand")(gate)
    projection = f"{name}.conv_pwl" if expansion > 1 else f"{name}.conv_pw"
    x = layers.Conv2D(channels, 1, use_bias=False, name=projection)(x * gate)
    return batch_norm(next(norms))(x)


def _norm_and_activate(x: Any, name: str) -> Any:
    return layers.Activation("silu")(batch_norm(name)(x))
