"""Blocks that the networks share, and a faster batch norm."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf
from keras import layers


def conv(x: Any, channels: int, kernel: Any = 3, stride: Any = 1, padding: str = "same") -> Any:
    x = layers.Conv2D(channels, kernel, stride, padding, use_bias=False)(x)
    # Keras' momentum of 0.99 lags too far behind in runs of a few hundred steps.
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(x))


def residual(x: Any, kernel: Any = 3) -> Any:
    return x + conv(conv(x, x.shape[-1], kernel), x.shape[-1], kernel)


def all_layers(model: keras.Layer) -> list[keras.Layer]:
    """The model, and every layer at any depth in it."""
    return list(model._flatten_layers())


@keras.saving.register_keras_serializable("svhn_utils")  # models saved by 0.3 hold it
class FusedBatchNorm(layers.BatchNormalization):
    """Batch norm for feature maps as one TensorFlow operation. Keras builds it from a dozen."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        plain = self.center and self.scale and not (self.renorm or self.synchronized)
        if not plain or mask is not None or len(inputs.shape) != 4 or self.axis not in (-1, 3):
            return super().call(inputs, training, mask)
        learning = bool(training and self.trainable)
        known = (None, None) if learning else (self.moving_mean, self.moving_variance)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma, self.beta, *known, epsilon=self.epsilon, is_training=learning
        )
        if learning:
            for moving, seen in ((self.moving_mean, mean), (self.moving_variance, variance)):
                moving.assign(self.momentum * moving + (1 - self.momentum) * seen)
        return outputs


@contextmanager
def fused(model: keras.Model) -> Iterator[None]:
    """Meanwhile the model's batch norms are fused. Notebooks and saved files hold Keras' own."""
    norms = [layer for layer in all_layers(model) if type(layer) is layers.BatchNormalization]
    try:
        for layer in norms:
            layer.__class__ = FusedBatchNorm
        yield
    finally:
        for layer in norms:
            layer.__class__ = layers.BatchNormalization
