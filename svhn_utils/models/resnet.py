"""The residual networks of the companion studies and of `svhn train-classifier`."""

from typing import Any

import keras
from keras import layers

from svhn_utils.models.layers import conv, residual


def small_resnet(
    shape: Any, classes: int, width: int = 64, standardise: bool = True
) -> keras.Model:
    """It halves the picture at once: on a CPU, large feature maps cost the most."""
    pixels = keras.Input(shape)
    if standardise:  # each picture by its own mean and deviation, so light hardly matters
        x = layers.LayerNormalization((1, 2, 3), 25, center=False, scale=False)(pixels)
    else:
        x = layers.Rescaling(-1 / 128, offset=255 / 128)(pixels)  # white paper is 0, as padding is
    x = conv(conv(x, 32, 5, stride=2), width)
    x = residual(conv(x, 2 * width, stride=2))
    x = residual(conv(x, 3 * width, stride=2))
    x = layers.Dropout(0.1)(layers.GlobalAveragePooling2D()(x))
    return keras.Model(pixels, layers.Dense(classes, "softmax", dtype="float32")(x))


def resnet18(shape: Any, classes: int, side: int = 64) -> keras.Model:
    """ResNet-18 (He et al., 2016) less its last stage. The names are for `run.load_imagenet`."""

    def normed(x: Any, channels: int, kernel: int, stride: int, name: str, norm: str) -> Any:
        if stride > 1:  # "same" would pad one side only, and the weights expect both
            x = layers.ZeroPadding2D(kernel // 2)(x)
        padding = "valid" if stride > 1 else "same"
        x = layers.Conv2D(channels, kernel, stride, padding, use_bias=False, name=name)(x)
        return layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=norm)(x)

    pixels = keras.Input(shape)
    x = layers.LayerNormalization((1, 2, 3), 25, center=False, scale=False)(pixels)
    x = layers.Resizing(side, side)(layers.Concatenate()([x] * 3) if shape[-1] == 1 else x)
    x = layers.ReLU()(normed(x, 64, 7, 2, "conv1", "bn1"))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D()(x))
    for stage, channels in enumerate((64, 128, 256), 1):
        for block in (f"layer{stage}.0", f"layer{stage}.1"):
            stride = channels // x.shape[-1]
            y = layers.ReLU()(normed(x, channels, 3, stride, f"{block}.conv1", f"{block}.bn1"))
            y = normed(y, channels, 3, 1, f"{block}.conv2", f"{block}.bn2")
            if stride > 1:
                x = normed(x, channels, 1, stride, f"{block}.downsample.0", f"{block}.downsample.1")
            x = layers.ReLU()(x + y)
    x = layers.Dropout(0.1)(layers.GlobalAveragePooling2D()(x))
    return keras.Model(
        pixels, layers.Dense(classes, "softmax", dtype="float32")(x), name="resnet18"
    )
