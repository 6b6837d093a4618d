"""The small residual network of three studies and of `svhn train-classifier`."""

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
