"""Replaces operations whose form in `keras.ops` costs TensorFlow extra passes over memory."""

import contextlib

from keras import ops

from epilf.backend.devices import has_gpu
from epilf.backend.framework import FRAMEWORK, Tensor

_IS_TENSORFLOW = FRAMEWORK == "tensorflow"

if _IS_TENSORFLOW:
    import tensorflow as tf


def gather(values: Tensor, indices: Tensor) -> Tensor:
    """Returns `values[indices]`, for indices that are not negative."""
    return tf.gather(values, indices) if _IS_TENSORFLOW else ops.take(values, indices, axis=0)


def as_index(values: Tensor) -> Tensor:
    """Casts values to the integer type in which large tensors of indices are quickest.

    TensorFlow does a GPU's int32 arithmetic on the host.
    """
    return ops.cast(values, "int64" if _IS_TENSORFLOW and has_gpu() else "int32")


def argmax(values: Tensor, axis: int) -> Tensor:
    """Returns the int32 index of the largest value along an axis."""
    return tf.argmax(values, axis, tf.int32) if _IS_TENSORFLOW else ops.argmax(values, axis)


def sum_of_squares(values: Tensor) -> Tensor:
    """Returns the sum of the squares of all values."""
    return 2 * tf.nn.l2_loss(values) if _IS_TENSORFLOW else ops.sum(ops.square(values))


def column_products(matrix: Tensor) -> Tensor:
    """Returns the transposed matrix times the matrix."""
    if _IS_TENSORFLOW:
        return tf.matmul(matrix, matrix, transpose_a=True)
    return ops.matmul(ops.transpose(matrix), matrix)


def biased(features: Tensor, bias: Tensor) -> Tensor:
    """Returns the features with a bias added to each channel."""
    return tf.nn.bias_add(features, bias) if _IS_TENSORFLOW else features + bias


def after(*tensors: Tensor) -> contextlib.AbstractContextManager[object]:
    """Returns a context in which operations wait until these tensors are computed.

    Branches that run side by side take more memory.
    """
    return tf.control_dependencies(tensors) if _IS_TENSORFLOW else contextlib.nullcontext()
