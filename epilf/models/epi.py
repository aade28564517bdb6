"""EPINET's input: four stacks of grey views, each along one line through the centre."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from epilf.lightfield import Array
from epilf.models.image_ops import Tensor, luma, smoothed

# The (down, right) from each view of a stack to the next, in the public code's order.
STREAMS = {"90d": (-1, 0), "0d": (0, 1), "45d": (-1, 1), "M45d": (1, 1)}
SCALING_RADIUS = 8


def stack_steps(views: int) -> Array:
    """`(4, views, 2)`: the step from the centre to each view of each stack."""
    places = np.arange(views) - views // 2
    return np.array(list(STREAMS.values()))[:, None] * places[:, None]


@keras.saving.register_keras_serializable("epilf")
class EpiStacks(layers.Layer):
    """From `(batch, rows, cols, height, width, 3)` in 0 to 255 to four stacks in 0 to 1.

    Each is `(batch, height, width, views)`. A larger grid gives its central views.
    """

    def __init__(self, views: int = 9, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.views = views

    def call(self, grid: Tensor) -> list[Tensor]:
        places = stack_steps(self.views) + np.array(grid.shape[1:3]) // 2
        return [
            ops.stack([luma(grid[:, row, col]) for row, col in stack], -1) / 255
            for stack in places.tolist()
        ]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"views": self.views}


@keras.saving.register_keras_serializable("epilf")
class ContrastScaling(layers.Layer):
    """Takes the local brightness and contrast out of a stack. It has no weights.

    Without it, a network spends its first hours on learning to ignore them.
    """

    def call(self, stack: Tensor) -> Tensor:
        import os
        mode = os.environ.get("SCALING", "a")
        n = stack.shape[-1] // 2
        centre = stack[..., n, None]
        if mode == "a":
            detail = stack - smoothed(centre, 1, 3)
            return detail / ops.sqrt(smoothed(ops.mean(ops.square(detail), -1, keepdims=True), 1, 1) + 1e-5)
        if mode == "b":
            detail = stack - smoothed(centre, 1, 1)
            spread = ops.sqrt(smoothed(ops.square(detail[..., n, None]), 1, 1) + 1e-5)
            return ops.arcsinh(detail / spread)
        if mode == "c":
            mean = ops.mean(stack, -1, keepdims=True)
            detail = stack - mean + 0.5 * (mean - smoothed(mean, 1, 1))
            return detail / ops.sqrt(smoothed(ops.mean(ops.square(detail), -1, keepdims=True), 1) + 1e-5)
        if mode == "d":
            from epilf.models.image_ops import slopes
            d = STREAMS[self.name.split("_")[0]]
            s = slopes(centre)
            g = s[..., :1] * d[0] + s[..., 1:] * d[1]
            detail = ops.concatenate([stack[..., :n] - centre, 2 * g, stack[..., n + 1:] - centre], -1)
            spread = ops.sqrt(smoothed(ops.sum(ops.square(s), -1, keepdims=True), 1) + 1e-5)
            return ops.arcsinh(detail / spread / 2)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape
