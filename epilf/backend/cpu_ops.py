"""Implements convolution and pooling, with gradients, that are quick in TensorFlow on a CPU.

They give the values of TensorFlow's own operations, up to rounding. VGG's weights are frozen, and
its images come one at a time, `(1, height, width, channels)`, with a static shape.
"""

import functools

import numpy as np
import tensorflow as tf
from keras import ops

from epilf.backend import winograd
from epilf.backend.framework import with_gradient

# With fewer pixels, reading Winograd's larger weights costs more than is saved.
_LEAST_PIXELS_FOR_TILE = {6: 100 * 100, 4: 14 * 14}
_FEW_OUTPUTS = 4


class _Correlation:
    """Runs a same-padded 3x3 convolution, by the quicker algorithm for each size of image."""

    def __init__(self, kernel: tf.Tensor) -> None:
        self._kernel = kernel
        self._by_tile = functools.cache(functools.partial(winograd.WinogradConv, kernel))

    def __call__(self, image: tf.Tensor) -> tf.Tensor:
        _, height, width, _ = image.shape
        tiles = [tile for tile, least in _LEAST_PIXELS_FOR_TILE.items() if height * width >= least]
        if self._kernel.shape[-1] <= _FEW_OUTPUTS:
            return conv_to_few_channels(image, self._kernel, 1)
        if not (tiles and winograd.pays_off(self._kernel)):
            return tf.nn.conv2d(image, self._kernel, 1, "SAME")
        with tf.init_scope():
            conv = self._by_tile(tiles[0])
        return conv(tf.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)]))


def conv_to_few_channels(image: tf.Tensor, kernel: tf.Tensor, padding: int = 0) -> tf.Tensor:
    """Mixes the channels for each tap first, so that they are read once. Takes any shape."""
    (_, height, width, channels), side = ops.shape(image), kernel.shape[0]
    taps = tf.reshape(tf.transpose(kernel, (0, 1, 3, 2)), (-1, channels))
    planes = tf.matmul(taps, tf.reshape(image, (-1, channels)), transpose_b=True)
    planes = tf.pad(tf.reshape(planes, (-1, height, width)), [(0, 0), *[(padding, padding)] * 2])
    size = kernel.shape[-1], *(length + 2 * padding - side + 1 for length in (height, width))
    parts = zip(np.ndindex(side, side), tf.split(planes, side**2), strict=True)
    total = tf.add_n([tf.slice(part, (0, *at), size) for at, part in parts])
    return tf.transpose(total, (1, 2, 0))[None]


class FrozenConv:
    """Runs a 3x3 convolution whose input gradient is a convolution with the kernel turned."""

    def __init__(self, kernel: tf.Tensor) -> None:
        self._forward = _Correlation(kernel)
        self._backward = _Correlation(tf.transpose(tf.reverse(kernel, (0, 1)), (0, 1, 3, 2)))

    def __call__(self, image: tf.Tensor) -> tf.Tensor:
        """Returns the same-padded conv of `(1, height, width, channels)`."""
        return with_gradient(self._forward, lambda _, upstream: self._backward(upstream))(image)


def max_pool(image: tf.Tensor) -> tf.Tensor:
    """Returns the largest of each 2x2 pixels.

    Rows go in pairs as a batch, because for one image the gradient would use one core.
    """
    _, height, width, channels = ops.shape(image)
    pairs = tf.reshape(image[:, : height // 2 * 2], (height // 2, 2, width, channels))
    return tf.reshape(
        tf.nn.max_pool2d(pairs, 2, 2, "VALID"), (1, height // 2, width // 2, channels)
    )
