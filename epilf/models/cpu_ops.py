"""VGG's convolution and pooling, with gradients that are quick on a CPU.

They give the values of TensorFlow's own operations, up to rounding. The weights are frozen, and
images come one at a time, `(1, height, width, channels)`, with a static shape.
"""

import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from epilf.lightfield import Array

# Winograd's F(4x4, 3x3), from Lavin and Gray (2016): 36 products for 16 outputs, not 144.
_TILE = 4
_PATCH = _TILE + 2
_INPUT_TRANSFORM = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL_TRANSFORM = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_OUTPUT_TRANSFORM = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)
# Below these, the transforms and the fourfold weights cost more than the products saved.
_WINOGRAD_MIN_CHANNELS = 128
_WINOGRAD_MIN_PIXELS = 40 * 40

Gradient = Callable[[tf.Tensor], tf.Tensor]


def _on_both_axes(transform: Array, patches: tf.Tensor) -> tf.Tensor:
    """Applies a 1-D transform down and across patches whose positions run along axis 0."""
    matrix = np.kron(transform, transform).astype(np.float32)
    return tf.matmul(matrix, tf.reshape(patches, (matrix.shape[1], -1)))


class _Correlation:
    """A same-padded 3x3 convolution, by the quicker algorithm for each size of image."""

    def __init__(self, kernel: tf.Tensor) -> None:
        self.kernel = kernel

    @functools.cached_property
    def _transformed_kernel(self) -> tf.Tensor:
        with tf.init_scope():
            transformed = _on_both_axes(_KERNEL_TRANSFORM, self.kernel)
            return tf.reshape(transformed, (_PATCH**2, *self.kernel.shape[2:]))

    def __call__(self, image: tf.Tensor) -> tf.Tensor:
        _, height, width, channels = image.shape
        if (
            image.dtype != tf.float32  # the transforms need its precision
            or min(self.kernel.shape[2:]) < _WINOGRAD_MIN_CHANNELS
            or height * width < _WINOGRAD_MIN_PIXELS
        ):
            return tf.nn.conv2d(image, self.kernel, 1, "SAME")

        rows, cols = -(-height // _TILE), -(-width // _TILE)
        bottom, right = rows * _TILE - height + 1, cols * _TILE - width + 1
        padded = tf.pad(image, [(0, 0), (1, bottom), (1, right), (0, 0)])
        dy, dx, row, col = np.ogrid[:_PATCH, :_PATCH, :rows, :cols]
        sources = (row * _TILE + dy) * padded.shape[2] + col * _TILE + dx
        patches = tf.gather(tf.reshape(padded, (-1, channels)), sources.astype(np.int32))
        spectra = tf.reshape(_on_both_axes(_INPUT_TRANSFORM, patches), (_PATCH**2, -1, channels))
        tiles = _on_both_axes(_OUTPUT_TRANSFORM, spectra @ self._transformed_kernel)
        _, y, x = np.ogrid[:1, :height, :width]
        places = ((y % _TILE * _TILE + x % _TILE) * rows + y // _TILE) * cols + x // _TILE
        return tf.gather(tf.reshape(tiles, (-1, self.kernel.shape[3])), places.astype(np.int32))


class FrozenConv:
    """A 3x3 convolution whose input gradient is a forward convolution with the kernel turned."""

    def __init__(self, kernel: tf.Tensor) -> None:
        self._forward = _Correlation(kernel)
        self._backward = _Correlation(tf.transpose(tf.reverse(kernel, (0, 1)), (0, 1, 3, 2)))

    def __call__(self, image: tf.Tensor) -> tf.Tensor:
        @tf.custom_gradient
        def convolve(image: tf.Tensor) -> tuple[tf.Tensor, Gradient]:
            return self._forward(image), lambda upstream: self._backward(upstream)

        return convolve(image)


def max_pool(image: tf.Tensor) -> tf.Tensor:
    """2x2 max pooling. TensorFlow's own gradient runs on one core for a single image."""
    _, height, width, _ = image.shape
    if height % 2 or width % 2:
        image = image[:, : height - height % 2, : width - width % 2]
    return _pool_even(image)


@tf.custom_gradient
def _pool_even(image: tf.Tensor) -> tuple[tf.Tensor, Gradient]:
    pooled = tf.nn.max_pool2d(image, 2, 2, "VALID")
    _, rows, cols, channels = pooled.shape

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        # Where values tie, as in a flat area, each of them takes the gradient.
        cells = (rows, 1, cols, 1, channels)
        won = tf.reshape(image, (rows, 2, cols, 2, channels)) == tf.reshape(pooled, cells)
        routed = tf.where(won, tf.reshape(upstream, cells), tf.zeros((), upstream.dtype))
        return tf.reshape(routed, image.shape)

    return pooled, gradient
