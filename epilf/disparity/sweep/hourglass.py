"""Defines the default model's layers: a small U-Net that can also mix disparity levels."""

import math
import random
from collections.abc import Callable, Sequence

import numpy as np
from keras import layers, ops

from epilf.backend.framework import Tensor
from epilf.backend.image_ops import interleaved
from epilf.backend.shortcuts import after, biased
from epilf.lightfield import Array

Initializer = Callable[[tuple[int, ...], str | None], Array]


def normal(gain: float) -> Initializer:
    """Returns LeCun's normal initialiser, times `gain`.

    NumPy draws the values, since JAX would compile a generator for each shape.
    """

    def draw(shape: tuple[int, ...], dtype: str | None = None) -> Array:
        generator = np.random.default_rng(random.getrandbits(64))  # as `set_random_seed` fixes it
        return generator.standard_normal(shape, np.float32) * (gain / math.prod(shape[:-1]) ** 0.5)

    return draw


def _near_identity(shape: tuple[int, ...], dtype: str | None = None) -> Array:
    """Starts a conv as a residual one, at no cost when it runs."""
    kernel = normal(0.4)(shape, dtype)
    kernel[shape[0] // 2, shape[1] // 2] += np.eye(shape[2], shape[3])
    return kernel


def conv(filters: int, name: str) -> layers.Layer:
    """Returns a same-padded 3x3 conv with a ReLU, which starts near the identity."""
    return layers.Conv2D(
        filters, 3, padding="same", activation="relu", kernel_initializer=_near_identity, name=name
    )


def pointwise(filters: int, name: str, gain: float = 1, bias: bool = True) -> layers.Layer:
    """Returns a 1x1 conv whose first weights are scaled by `gain`."""
    return layers.Conv2D(filters, 1, use_bias=bias, kernel_initializer=normal(gain), name=name)


def halving(filters: int, name: str, activation: str | None = None) -> layers.Layer:
    """Returns a 2x2 conv with a stride of 2."""
    return layers.Conv2D(
        filters, 2, 2, activation=activation, kernel_initializer=normal(1), name=name
    )


class Blend(layers.Layer):
    """Runs a pointwise conv of several inputs, without the cost of joining them first."""

    def __init__(self, filters: int, count: int, gain: float = 0.5, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self._parts = [pointwise(filters, f"input_{i}", gain, not i) for i in range(count)]

    def build(self, shapes: Sequence[tuple[int, ...]]) -> None:
        """Makes a kernel for each input."""
        for part, shape in zip(self._parts, shapes, strict=True):
            part.build(shape)

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        """Returns the sum of each input's conv. An input of one channel stands for its copies."""
        count = sum(tensor.shape[-1] == 1 for tensor in inputs)  # they come first
        if count:
            kernels = [ops.sum(part.kernel, (0, 1, 2)) for part in self._parts[:count]]
            kernel = ops.cast(ops.stack(kernels)[None, None], self.compute_dtype)
            total = ops.conv(ops.concatenate(inputs[:count], -1), kernel)
            total = biased(total, ops.cast(self._parts[0].bias, self.compute_dtype))
        else:
            total, count = self._parts[0](inputs[0]), 1
        for part, tensor in zip(self._parts[count:], inputs[count:], strict=True):
            with after(total):
                total += part(tensor)
        return total


class LevelMixer(layers.Layer):
    """Tells each level of the levels beside it, and of the best among all."""

    def __init__(self, filters: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self._beside = layers.Conv2D(
            filters, (3, 1), padding="same", kernel_initializer=_near_identity, name="beside"
        )
        self._best = pointwise(filters, "best", 0.2, bias=False)

    def build(self, shape: tuple[int | None, ...]) -> None:
        """Makes the kernels."""
        self._beside.build(shape)
        self._best.build(shape)

    def call(self, volume: Tensor) -> Tensor:
        """Mixes the levels of `volume`, `(batch, levels, pixels, channels)`."""
        return ops.relu(self._beside(volume) + self._best(ops.max(volume, 1, keepdims=True)))


class Hourglass(layers.Layer):
    """Runs a U-Net, whose `widths` are the channels at the input's size and at each half of it."""

    def __init__(self, widths: Sequence[int], mixes_levels: bool, **kwargs: object) -> None:
        super().__init__(**kwargs)
        outer, inner, *deeper = widths
        self._down = halving(inner, "down", "relu")
        self._before, self._after = conv(inner, "before"), conv(inner, "after")
        self._mixer = LevelMixer(inner, name="mixer") if mixes_levels else None
        self._deeper = Hourglass(widths[1:], mixes_levels, name="deeper") if deeper else None
        self._up = [pointwise(2 * outer, f"up_{row}", 0.5) for row in range(2)]

    def build(self, shape: tuple[int | None, ...]) -> None:
        """Makes the kernels at this size and at all smaller ones."""
        inner = (None, None, None, self._down.filters)
        self._down.build(shape)
        for layer in (self._before, self._after, self._mixer, self._deeper, *self._up):
            if layer is not None:
                layer.build(inner)

    def call(self, features: Tensor, levels: Tensor = None) -> Tensor:
        """Returns features of the same shape as `features`, `(batch, height, width, channels)`.

        Where it mixes levels, those of one scene follow each other along the first axis.
        """
        inner = self._before(self._down(features))
        if self._mixer is not None:
            _, height, width, channels = shape = ops.shape(inner)
            volume = ops.reshape(inner, (-1, ops.shape(levels)[1], height * width, channels))
            inner = ops.reshape(self._mixer(volume), shape)
        if self._deeper is not None:
            inner = self._deeper(inner, levels)
        inner = self._after(inner)
        return ops.relu(features + interleaved(*(up(inner) for up in self._up)))
