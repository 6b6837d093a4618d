"""V1, V2 and V3. Each takes pixels of 0 to 255 and ends in the same six softmax heads."""

from typing import Any

import keras
from keras import layers

from svhn_utils.data.labels import HEADS
from svhn_utils.models.efficientnet import efficientnet_b0
from svhn_utils.models.layers import batch_norm


def v1(size: int) -> keras.Model:
    """A plain CNN."""
    pixels = keras.Input((size, size, 3), name="pixels")
    x = layers.Rescaling(1 / 127.5, offset=-1, name="scale")(pixels)
    for block, channels in enumerate((32, 64, 128, 128), 1):
        x = layers.Conv2D(channels, 3, padding="same", use_bias=False, name=f"conv_{block}")(x)
        x = layers.ReLU(name=f"relu_{block}")(batch_norm(f"norm_{block}")(x))
        x = layers.MaxPooling2D(name=f"pool_{block}")(x)
    x = layers.Dense(256, activation="relu", name="dense")(layers.Flatten(name="flatten")(x))
    return _with_heads(pixels, layers.Dropout(0.3, name="dropout")(x), "v1")


def v2(size: int) -> keras.Model:
    """The heads sit straight on EfficientNetB0's pooled features."""
    pixels, features = _pooled_backbone(size)
    return _with_heads(pixels, layers.Dropout(0.2, name="dropout")(features), "v2")


def v3(size: int) -> keras.Model:
    """The heads share a trunk on top of EfficientNetB0."""
    pixels, features = _pooled_backbone(size)
    x = layers.Dense(512, use_bias=False, name="trunk")(features)
    x = layers.BatchNormalization(momentum=0.9, name="trunk_norm")(x)
    x = layers.ReLU(name="trunk_relu")(x)
    return _with_heads(pixels, layers.Dropout(0.3, name="dropout")(x), "v3")


def _pooled_backbone(size: int) -> tuple[Any, Any]:
    pixels = keras.Input((size, size, 3), name="pixels")
    return pixels, layers.GlobalAveragePooling2D(name="pool")(efficientnet_b0(size)(pixels))


def _with_heads(pixels: Any, features: Any, name: str) -> keras.Model:
    # Outputs, labels and losses all go by name: Keras sorts dicts, so an order would not survive.
    heads = {
        head: layers.Dense(classes, activation="softmax", name=head)(features)
        for head, classes in HEADS.items()
    }
    return keras.Model(pixels, heads, name=name)
