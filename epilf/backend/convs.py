"""Chooses convolutions and pooling for inference: ours in TensorFlow on a CPU, else Keras's.

Images come one at a time, `(1, height, width, channels)`.
"""

from collections.abc import Callable

import keras
from keras import ops

from epilf.backend.devices import has_gpu
from epilf.backend.framework import FRAMEWORK, Tensor
from epilf.lightfield import Array

if FRAMEWORK == "tensorflow":
    from epilf.backend import cpu_ops, winograd

Step = Callable[[Tensor], Tensor]


def _takes_ours() -> bool:
    return FRAMEWORK == "tensorflow" and not has_gpu()


def frozen_conv(kernel: Array, precision: str) -> tuple[Step, list[keras.Variable]]:
    """Returns a same-padded 3x3 conv with a fixed kernel, and the variables to compile it with."""
    cast = ops.cast(kernel, precision)
    if _takes_ours():
        return cpu_ops.FrozenConv(cast), []
    # As a constant it would be copied into each compiled step.
    held = keras.Variable(cast, dtype=precision, trainable=False)
    return lambda image: ops.conv(image, held.value, padding="same"), [held]


def valid_conv(kernel: Tensor) -> Step:
    """Returns an unpadded conv with that `(height, width, inputs, outputs)` kernel."""
    if _takes_ours() and kernel.shape[-1] == 1:
        return lambda image: cpu_ops.conv_to_few_channels(image, kernel)
    if _takes_ours() and winograd.pays_off(kernel):
        return winograd.WinogradConv(kernel, 6)
    return lambda image: ops.conv(image, kernel)


def max_pool(image: Tensor) -> Tensor:
    """Returns the largest of each 2x2 pixels of `(1, height, width, channels)`."""
    return cpu_ops.max_pool(image) if _takes_ours() else ops.max_pool(image, 2, 2)
