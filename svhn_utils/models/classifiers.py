"""The companion studies' networks. Each takes pixels of 0 to 255 and ends in one softmax."""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import layers

from svhn_utils.models.layers import conv, residual


class Inputs(NamedTuple):
    """What a network may know of its data. The statistics are of the fitted pictures alone."""

    classes: int
    mean_picture: np.ndarray
    variance: np.ndarray  # of each channel

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self.mean_picture.mean(axis=(0, 1)))


def small_resnet(inputs: Inputs, width: int = 64, standardised: bool = True) -> keras.Model:
    """`best`. It halves the picture at once: on a CPU, large feature maps cost the most."""
    pixels = keras.Input(inputs.mean_picture.shape)
    if standardised:  # each picture by its own mean and deviation, so light hardly matters
        x = layers.LayerNormalization((1, 2, 3), 25, center=False, scale=False)(pixels)
    else:
        x = layers.Rescaling(-1 / 128, offset=255 / 128)(pixels)  # white paper is 0, as padding is
    x = conv(conv(x, 32, 5, stride=2), width)
    x = residual(conv(x, 2 * width, stride=2))
    x = residual(conv(x, 3 * width, stride=2))
    return _softmax(inputs, pixels, layers.Dropout(0.1)(layers.GlobalAveragePooling2D()(x)))


def three_blocks(inputs: Inputs, regularised: bool = False) -> keras.Model:
    """The cropped-digit baseline. `regularised` adds standardising, batch norm and dropout."""
    pixels = keras.Input(inputs.mean_picture.shape)
    if regularised:
        x = _standardised(pixels, inputs.mean, np.sqrt(inputs.variance).clip(1))
    else:
        x = layers.Rescaling(1 / 255)(pixels)
    for channels in (32, 64, 128):
        if regularised:
            x = layers.SpatialDropout2D(0.05)(layers.MaxPooling2D()(conv(x, channels)))
        else:
            x = layers.MaxPooling2D()(layers.Conv2D(channels, 3, 1, "same", activation="relu")(x))
    x = layers.Flatten()(x)
    return _softmax(inputs, pixels, _dense(x, 256) if regularised else layers.Dense(256, "relu")(x))


def lenet5(
    inputs: Inputs, activation: str = "tanh", pooling: str = "average", output: str = "softmax"
) -> keras.Model:
    """LeCun et al., 1998, with full connections between the maps and a plain output layer."""
    pool = {"average": layers.AveragePooling2D, "max": layers.MaxPooling2D}[pooling]
    pixels = keras.Input(inputs.mean_picture.shape)
    x = layers.ZeroPadding2D(2)(layers.Rescaling(1 / 255)(pixels))
    for channels in (6, 16):
        x = pool(2)(layers.Conv2D(channels, 5, activation=activation)(x))
    x = layers.Dense(84, activation)(layers.Dense(120, activation)(layers.Flatten()(x)))
    return keras.Model(pixels, layers.Dense(inputs.classes, output, dtype="float32")(x))


def lenet_variant(inputs: Inputs) -> keras.Model:
    pixels = keras.Input(inputs.mean_picture.shape)
    x = layers.Rescaling(1 / 255)(pixels)
    for channels, kernel, padding in ((32, 5, "valid"), (64, 3, "same")):
        x = conv(layers.Conv2D(channels, kernel, 1, padding, activation="relu")(x), channels)
        x = layers.Dropout(0.1)(layers.MaxPooling2D()(x))
    x = layers.Flatten()(x)
    for units in (256, 128, 84):
        x = _dense(x, units)
    return _softmax(inputs, pixels, layers.Dropout(0.2)(x))


def multiscale(inputs: Inputs, one_by_one: bool = False) -> keras.Model:
    """After Sermanet and LeCun, 2011: every stage, pooled to one size, feeds the classifier."""
    pixels = keras.Input(inputs.mean_picture.shape)
    x = layers.Rescaling(1 / 127.5, offset=-1)(pixels)
    if one_by_one:  # a learnt colour space
        x = layers.Conv2D(3, 1)(layers.Conv2D(8, 1, activation="relu")(x))
    stages = []
    for channels, kernel, further in ((16, 5, 4), (48, 3, 2), (96, 3, 1)):
        x = layers.MaxPooling2D()(layers.Conv2D(channels, kernel, 1, "same", activation="relu")(x))
        stages.append(layers.Flatten()(layers.MaxPooling2D(further)(x) if further > 1 else x))
    x = layers.Dense(256, "relu")(layers.Dropout(0.2)(layers.Concatenate()(stages)))
    return _softmax(inputs, pixels, layers.Dropout(0.2)(x))


def hanzi_baseline(inputs: Inputs) -> keras.Model:
    """32C3-MP2-64C3-MP2-128C3-MP2-512N, on the picture less the mean picture."""
    pixels = keras.Input(inputs.mean_picture.shape)
    x = _standardised(pixels, inputs.mean_picture, np.array(128.0))
    for channels in (32, 64, 128):
        x = layers.MaxPooling2D()(layers.Conv2D(channels, 3, 1, "same", activation="relu")(x))
    x = layers.Dense(512, "relu")(layers.Flatten()(x))
    return _softmax(inputs, pixels, layers.Dropout(0.5)(x))


def _standardised(pixels: Any, mean: np.ndarray, deviation: np.ndarray) -> Any:
    # Keras' own Normalization exports its statistics as further inputs of the ONNX model.
    return layers.Rescaling((1 / deviation).tolist(), (-mean / deviation).tolist())(pixels)


def _dense(x: Any, units: int) -> Any:
    x = layers.Dense(units, use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))


def _softmax(inputs: Inputs, pixels: Any, features: Any) -> keras.Model:
    return keras.Model(pixels, layers.Dense(inputs.classes, "softmax", dtype="float32")(features))
