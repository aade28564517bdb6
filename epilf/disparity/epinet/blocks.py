"""Defines the three kinds of 2x2 convolution in EPINET's variants, and EPINET's block."""

from collections.abc import Callable, Mapping

import keras
import numpy as np
from keras import layers, ops

from epilf.backend.framework import Tensor
from epilf.lightfield import Array

Conv = Callable[[int, str], layers.Layer]  # of filters and a name; takes 1 pixel off each axis
Block = Callable[[Tensor, int, str], Tensor]  # of features, filters and a name; takes 2 off


def standard(filters: int, name: str) -> layers.Layer:
    """Returns an unpadded 2x2 conv, which takes one pixel off the height and the width."""
    return layers.Conv2D(filters, 2, name=name)


def separable(filters: int, name: str) -> layers.Layer:
    """Returns Hassan et al.'s depthwise separable conv: `4 n + n filters` weights for n inputs."""
    return layers.SeparableConv2D(filters, 2, name=name)


def ghost(filters: int, name: str) -> layers.Layer:
    """Returns Hassan et al.'s ghost conv: `2 n filters + 2 filters` weights for n inputs."""
    return GhostConv2D(filters, name=name)


@keras.saving.register_keras_serializable("epilf")
class GhostConv2D(layers.Layer):
    """Makes half its channels by a conv, and the rest by a depthwise conv of that half."""

    def __init__(self, filters: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.primary = layers.Conv2D(filters // 2, 2, use_bias=False, name="primary")
        self.cheap = layers.DepthwiseConv2D(2, padding="same", use_bias=False, name="cheap")

    def build(self, input_shape: tuple[int, ...]) -> None:
        """Makes the kernels of both convs."""
        self.primary.build(input_shape)
        self.cheap.build(self.primary.compute_output_shape(input_shape))

    def call(self, inputs: Tensor) -> Tensor:
        """Maps `(batch, height, width, n)` to `(batch, height - 1, width - 1, filters)`."""
        half = self.primary(inputs)
        return ops.concatenate([half, self.cheap(half)], -1)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        """Returns the shape that `call` gives."""
        return (*self.primary.compute_output_shape(input_shape)[:-1], self.filters)

    def get_config(self) -> dict[str, object]:
        """Returns the arguments that build this layer again."""
        return super().get_config() | {"filters": self.filters}


def block_of(first: Conv, second: Conv) -> Block:
    """Returns EPINET's block with these convs: conv, ReLU, conv, batch norm, ReLU."""

    def block(features: Tensor, filters: int, name: str) -> Tensor:
        features = layers.ReLU(name=f"{name}_relu1")(first(filters, f"{name}_conv1")(features))
        features = second(filters, f"{name}_conv2")(features)
        features = layers.BatchNormalization(name=f"{name}_norm")(features)
        return layers.ReLU(name=f"{name}_relu2")(features)

    return block


def with_standard_kernels(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Adds, for each separable conv, the kernel of the standard conv that equals it."""
    merged = dict(arrays)
    for name, depthwise in arrays.items():
        if name.endswith("/depthwise_kernel"):
            layer = name.removesuffix("/depthwise_kernel")
            pointwise = arrays[f"{layer}/pointwise_kernel"]
            merged[f"{layer}/kernel"] = depthwise.astype(np.float32) * pointwise
    return merged
