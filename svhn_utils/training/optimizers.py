"""The two optimisers that Keras lacks."""

from typing import Any

import keras
import tensorflow as tf

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class FusedAdamW(keras.optimizers.AdamW):
    """AdamW's step as one operation. Keras' thirty take long to trace for a deep network."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle, m=self._momentums[index].handle, v=self._velocities[index].handle,
            beta1_power=self.beta_1**step, beta2_power=self.beta_2**step, lr=learning_rate,
            beta1=self.beta_1, beta2=self.beta_2, epsilon=self.epsilon, grad=gradient,
        )  # fmt: skip


class ConvolutionMuon(keras.optimizers.AdamW):
    """Muon (Jordan et al., 2024) for convolutions, which Keras' own Muon leaves to AdamW.

    It steps equally far along every direction of a kernel's momentum.
    """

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
