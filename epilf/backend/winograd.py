"""Implements Winograd convolution (Lavin and Gray, 2016) as gathers and matrix products.

A tile of 4x4 outputs takes 36 products where a 3x3 conv takes 144, and 25 where a 2x2 takes 64.
"""

import numpy as np
import tensorflow as tf
from keras import ops

from epilf.lightfield import Array

_POINTS = (0, 1, -1, 2, -0.5, -2, 0.5)  # at which polynomials are multiplied; these round the least
_FEWEST_TAPS_AND_CHANNELS = 500  # with fewer, the transforms cost more than the products saved
_MANY_CHANNELS = 256


def pays_off(kernel: tf.Tensor) -> bool:
    """Returns whether Winograd's algorithm is quicker for a kernel. It needs float32."""
    width, _, *channels = kernel.shape
    worthwhile = width > 1 and width**2 * min(channels) >= _FEWEST_TAPS_AND_CHANNELS
    return bool(worthwhile and kernel.dtype == tf.float32)


class WinogradConv:
    """Runs an unpadded conv of one image by a 2x2 or 3x3 kernel."""

    def __init__(self, kernel: tf.Tensor, tile: int) -> None:
        """Transforms the kernel once.

        A `tile` of 6 outputs a side saves more products than one of 4, and has more weights.
        """
        self._width, _, self._inputs, self._outputs = kernel.shape
        self._tile, patch = tile, tile + self._width - 1
        spectrum = _on_both_axes(_evaluation(patch, self._width), kernel)
        self._kernel = tf.reshape(spectrum, (patch**2, self._inputs, self._outputs))
        self._kernel_parts = tf.unstack(self._kernel)

    def __call__(self, image: tf.Tensor) -> tf.Tensor:
        """Returns the conv of `(1, height, width, channels)`."""
        tile, patch, size = self._tile, self._tile + self._width - 1, ops.shape(image)[1:3]
        height, width = (side - self._width + 1 for side in size)
        rows, cols = -(-height // tile), -(-width // tile)
        # Tiles that overhang repeat the edge, which reaches only outputs that are dropped.
        y, x = (
            tf.minimum(tf.range(patch)[:, None] + tile * tf.range(count), side - 1)
            for count, side in zip((rows, cols), size, strict=True)
        )
        sources = y[:, None, :, None] * size[1] + x[:, None]
        # One name for all stages, so that an eager call frees each as it goes.
        tiles = tf.gather(tf.reshape(image, (-1, self._inputs)), sources)
        tiles = _on_both_axes(np.linalg.inv(_evaluation(patch, patch)).T, tiles)
        tiles = self._products(tf.reshape(tiles, (patch**2, -1, self._inputs)))
        tiles = _on_both_axes(_evaluation(patch, tile).T, tiles)
        y, x = tf.range(height)[None, :, None], tf.range(width)
        places = ((y % tile * tile + x % tile) * rows + y // tile) * cols + x // tile
        return tf.gather(tf.reshape(tiles, (-1, self._outputs)), places)

    def _products(self, spectra: tf.Tensor) -> tf.Tensor:
        tiles, channels = spectra.shape[1], (self._inputs, self._outputs)
        if tiles is None or tiles > max(channels) or min(channels) < _MANY_CHANNELS:
            return spectra @ self._kernel
        # For few tiles, a batched product spends half its time on rearranging the weights.
        return tf.stack(list(map(tf.matmul, tf.unstack(spectra), self._kernel_parts, strict=True)))


def _evaluation(points: int, terms: int) -> Array:
    """Returns the matrix from a polynomial's coefficients to its values, the last at infinity."""
    return np.vstack([np.vander(_POINTS[: points - 1], terms, True), np.eye(terms)[-1]])


def _on_both_axes(transform: Array, patches: tf.Tensor) -> tf.Tensor:
    """Applies a 1-D transform down and across patches whose positions come first."""
    matrix = np.kron(transform, transform).astype(np.float32)
    return tf.matmul(matrix, tf.reshape(patches, (matrix.shape[1], -1)))
