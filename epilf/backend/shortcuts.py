"""Operations whose form in `keras.ops` costs TensorFlow extra passes over large tensors."""

import contextlib

from keras import ops

from epilf.backend.devices import has_gpu
from epilf.backend.framework import FRAMEWORK, Tensor

_IS_TENSORFLOW = FRAMEWORK == "tensorflow"

if _IS_TENSORFLOW:
    import tensorflow as tf


def gather(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, for indices that are not negative."""
    return tf.gather(values, indices) if _IS_TENSORFLOW else ops.take(values, indices, axis=0)


def as_index(values: Tensor) -> Tensor:
    """For large tensors of indices. TensorFlow does a GPU's int32 arithmetic on the host."""
    return ops.cast(values, "int64" if _IS_TENSORFLOW and has_gpu() else "int32")


def argmax(values: Tensor, axis: int) -> Tensor:
    return tf.argmax(values, axis, tf.int32) if _IS_TENSORFLOW else ops.argmax(values, axis)


def sum_of_squares(values: Tensor) -> Tensor:
    return 2 * tf.nn.l2_loss(values) if _IS_TENSORFLOW else ops.sum(ops.square(values))


def column_products(matrix: Tensor) -> Tensor:
    """The transposed matrix times the matrix."""
    if _IS_TENSORFLOW:
        return tf.matmul(matrix, matrix, transpose_a=True)
    return ops.matmul(ops.transpose(matrix), matrix)


def biased(features: Tensor, bias: Tensor) -> Tensor:
    return tf.nn.bias_add(features, bias) if _IS_TENSORFLOW else features + bias


def after(*tensors: Tensor) -> contextlib.AbstractContextManager[object]:
    """What is computed within waits for these. Run side by side, branches take more memory."""
    return tf.control_dependencies(tensors) if _IS_TENSORFLOW else contextlib.nullcontext()
