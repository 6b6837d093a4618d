"""Muon (Jordan et al., 2024) for convolutions, which Keras' own Muon leaves to AdamW."""

from typing import Any

import keras
import tensorflow as tf

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class ConvolutionMuon(keras.optimizers.AdamW):
    """Steps equally far along every direction of a kernel's momentum; the rest is AdamW."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if len(variable.shape) != 4 or min(variable.shape[2:]) < 16:  # the first and last layers
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, 0.95 * momentum + gradient)
        matrix = tf.reshape(gradient + 0.95 * momentum, (-1, variable.shape[-1]))
        # The iteration is rough by design, so it can run in the network's own precision.
        matrix = tf.cast(
            matrix / (tf.norm(matrix) + 1e-7), keras.config.dtype_policy().compute_dtype
        )
        a, b, c = NEWTON_SCHULZ
        for _ in range(4):
            gram = tf.matmul(matrix, matrix, transpose_a=True)
            matrix = a * matrix + matrix @ (b * gram + c * gram @ gram)
        size = 0.2 * max(matrix.shape) ** 0.5  # of an AdamW step, so that one rate serves both
        self.assign_sub(
            variable,
            learning_rate * size * tf.cast(tf.reshape(matrix, variable.shape), variable.dtype),
        )
