"""V4: a locator that finds numbers and a reader that spells them. Both take any width."""

import keras
from keras import layers

from svhn_utils.models.layers import conv, residual
from svhn_utils.reading.strips import ALPHABET, HEIGHT


def reader() -> keras.Model:
    """From a strip to the probability of each character in every fourth column."""
    strip = keras.Input((HEIGHT, None, 3), name="strip")
    x = conv(conv(strip, 32, 5, stride=2), 64)
    x = residual(conv(x, 112, stride=2))
    x = residual(conv(x, 160, stride=(2, 1)))
    x = residual(conv(x, 224, (HEIGHT // 8, 1), padding="valid"), (1, 3))
    x = layers.Conv2D(len(ALPHABET), 1, dtype="float32", name="head")(layers.Dropout(0.1)(x))
    columns = layers.Softmax(dtype="float32")(
        layers.Reshape((-1, len(ALPHABET)), dtype="float32")(x)
    )
    return keras.Model(strip, columns, name="reader")


def locator() -> keras.Model:
    """For each 8 by 8 cell: the log odds that a number is centred there, and its four edges."""
    pixels = keras.Input((None, None, 3), name="pixels")
    x = conv(layers.Rescaling(1 / 64, offset=-2)(pixels), 16, 4, stride=2)
    x = conv(conv(x, 32, stride=2), 32)
    fine = residual(conv(x, 64, stride=2))
    # The coarse branch sees far enough to find both ends of a long number.
    coarse = residual(conv(fine, 96, stride=2), (3, 5))
    x = conv(fine + layers.UpSampling2D()(conv(coarse, 64, 1)), 64)
    start = keras.initializers.Constant([-4.0, 0.7, 0.5, 0.7, 0.5])  # rare, and of the usual size
    head = layers.Conv2D(
        5, 1, kernel_initializer="zeros", bias_initializer=start, dtype="float32", name="head"
    )
    return keras.Model(pixels, head(x), name="locator")
