"""Blocks that the networks share, and faster forms of three of Keras' layers."""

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


class SplitDepthwise(layers.DepthwiseConv2D):
    """oneDNN is the faster at a depthwise convolution, but far slower at its kernel's gradient.

    TensorFlow keeps that one operation for itself if the padding is written out.
    """

    def call(self, inputs: Any) -> Any:
        plain = self.data_format == "channels_last" and self.dilation_rate == (1, 1)
        if not plain or self.use_bias or None in inputs.shape[1:] or tf.executing_eagerly():
            return super().call(inputs)
        strides, padding, edges = [1, *self.strides, 1], self.padding.upper(), [[0, 0]] * 4
        for axis, side in enumerate(self.kernel_size if padding == "SAME" else (), 1):
            total = max(side - (inputs.shape[axis] % strides[axis] or strides[axis]), 0)
            edges[axis] = [total // 2, total - total // 2]

        @tf.custom_gradient
        def convolve(x: Any, kernel: Any) -> Any:
            return tf.nn.depthwise_conv2d(x, kernel, strides, padding), lambda dy: (
                tf.nn.depthwise_conv2d_backprop_input(tf.shape(x), kernel, dy, strides, padding),
                tf.nn.depthwise_conv2d_backprop_filter(x, kernel.shape, dy, strides, edges),
            )

        return self.activation(convolve(inputs, tf.convert_to_tensor(self.kernel)))


class DirectUpSampling(layers.UpSampling2D):
    """One operation, in ONNX too. Keras builds it from thirty."""

    def call(self, inputs: Any) -> Any:
        if self.interpolation != "nearest" or self.data_format != "channels_last":
            return super().call(inputs)
        return tf.raw_ops.ResizeNearestNeighbor(
            images=inputs, size=tf.shape(inputs)[1:3] * self.size
        )


@contextmanager
def fused(model: keras.Model) -> Iterator[None]:
    """Meanwhile the model has the faster layers. Notebooks and saved files hold Keras' own."""
    faster = {
        layers.BatchNormalization: FusedBatchNorm,
        layers.DepthwiseConv2D: SplitDepthwise,
        layers.UpSampling2D: DirectUpSampling,
    }
    learning = (layer for layer in all_layers(model) if layer.trainable)  # frozen, they are slower
    kinds = [(layer, type(layer)) for layer in learning if type(layer) in faster]
    try:
        for layer, kind in kinds:
            layer.__class__ = faster[kind]
        yield
    finally:
        for layer, kind in kinds:
            layer.__class__ = kind
