"""The optimiser that Keras lacks."""

from typing import Any

import keras
import tensorflow as tf

from svhn_utils.training.hardware import fastest_precision

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class ConvolutionMuon(keras.optimizers.AdamW):
    """Muon (Jordan et al., 2024) for convolutions, which Keras' own Muon leaves to AdamW.

    It steps equally far along every direction of a kernel's momentum.
    """

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
        self.precision = keras.DTypePolicy(fastest_precision()).compute_dtype

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if len(variable.shape) != 4 or min(variable.shape[2:]) < 16:  # the first and last layers
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, 0.95 * momentum + gradient)
        matrix = tf.reshape(gradient + 0.95 * momentum, (-1, variable.shape[-1]))
        # The iteration is rough by design, so it can run in the fastest precision.
        matrix = tf.cast(matrix / (tf.norm(matrix) + 1e-7), self.precision)
        wide = (
            matrix.shape[0] < matrix.shape[1]
        )  # either product serves, and the smaller is cheaper
        a, b, c = NEWTON_SCHULZ
        for _ in range(4):
            gram = tf.matmul(matrix, matrix, transpose_a=not wide, transpose_b=wide)
            correction = b * gram + c * gram @ gram
            matrix = a * matrix + (correction @ matrix if wide else matrix @ correction)
        size = 0.2 * max(matrix.shape) ** 0.5  # of an AdamW step, so that one rate serves both
        step = tf.cast(tf.reshape(matrix, variable.shape), variable.dtype)
        self.assign_sub(variable, learning_rate * size * step)
