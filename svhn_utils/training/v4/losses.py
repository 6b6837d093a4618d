"""The losses of V4's networks, which notebook 06 explains."""

from typing import Any

import tensorflow as tf
from keras import ops

from svhn_utils.training.v4.locator_examples import IGNORED, POSITIVE


def locator_loss(wanted: Any, cells: Any) -> Any:
    role, corners, weight = wanted[..., 0], wanted[..., 1:9], wanted[..., 9:]
    positive = ops.cast(role == POSITIVE, "float32")
    counted = ops.cast(role != IGNORED, "float32")
    # In digit heights, so that a long number's ends count as much as a short one's.
    misses = weight * ops.abs(corners - cells[..., 1:])
    quality = positive * ops.stop_gradient(ops.exp(-1.2 * ops.max(misses, axis=-1)))
    surprise = ops.binary_crossentropy(quality, cells[..., 0], from_logits=True)
    finding = counted * surprise * (quality - ops.sigmoid(cells[..., 0])) ** 2
    framing = positive * ops.mean(misses, axis=-1)
    return ops.sum(2 * finding + 3 * framing) / (ops.sum(positive) + 1)


def ctc_loss(labels: Any, columns: Any) -> Any:
    # The kernel refuses an empty label, so those get a stand-in and their loss is replaced.
    stand_ins = tf.concat([tf.maximum(labels[:, :1], 1), labels[:, 1:]], axis=1)
    sparse = tf.sparse.from_dense(tf.cast(stand_ins, tf.int32))
    lengths = tf.fill(tf.shape(columns)[:1], tf.shape(columns)[1])
    logits = tf.math.log(columns + 1e-12)
    spelt = tf.nn.ctc_loss(sparse, logits, None, lengths, logits_time_major=False, blank_index=0)
    return tf.where(labels[:, 0] > 0, spelt, -tf.reduce_sum(logits[..., 0], axis=1))
