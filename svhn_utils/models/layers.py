"""Layers that the networks share."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("svhn_utils")
class FusedBatchNorm(keras.layers.BatchNormalization):
    """Batch norm for feature maps as one TensorFlow operation.

    Keras builds it from a dozen, and on a CPU those take as long as the convolutions.
    """

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        learning = bool(training and self.trainable)
        known = (None, None) if learning else (self.moving_mean, self.moving_variance)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma, self.beta, *known, epsilon=self.epsilon, is_training=learning
        )
        if learning:
            for moving, seen in ((self.moving_mean, mean), (self.moving_variance, variance)):
                moving.assign(self.momentum * moving + (1 - self.momentum) * seen)
        return outputs


def batch_norm(name: str | None = None) -> FusedBatchNorm:
    # Keras' momentum of 0.99 lags too far behind in runs of a few hundred steps.
    return FusedBatchNorm(momentum=0.9, epsilon=1e-5, name=name)


def conv(x: Any, channels: int, kernel: Any = 3, stride: Any = 1, padding: str = "same") -> Any:
    x = keras.layers.Conv2D(channels, kernel, stride, padding, use_bias=False)(x)
    return keras.layers.ReLU()(batch_norm()(x))


def residual(x: Any, kernel: Any = 3) -> Any:
    return x + conv(conv(x, x.shape[-1], kernel), x.shape[-1], kernel)
