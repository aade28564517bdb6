"""Makes EPINET's input: four stacks of grey views, each along one line through the centre."""

import keras
import numpy as np
from keras import layers, ops

from epilf.backend.framework import Tensor
from epilf.backend.image_ops import luma, smoothed
from epilf.lightfield import Array, View

# The (down, right) from each view of a stack to the next, in the public code's order.
STREAMS = {"90d": (-1, 0), "0d": (0, 1), "45d": (-1, 1), "M45d": (1, 1)}
_NOISE_VARIANCE = 4e-6


def stack_steps(views: int) -> Array:
    """Returns the (down, right) from the centre to each view of each stack, `(4, views, 2)`."""
    places = np.arange(views) - views // 2
    return np.array(list(STREAMS.values()))[:, None] * places[:, None]


def star(views: int, centre: View) -> set[View]:
    """Returns the views that the four stacks around `centre` take."""
    return {(int(row), int(col)) for row, col in (stack_steps(views) + centre).reshape(-1, 2)}


@keras.saving.register_keras_serializable("epilf")
class EpiStacks(layers.Layer):
    """Turns `(batch, rows, cols, height, width, 3)` in 0 to 255 into four stacks in 0 to 1.

    Each is `(batch, height, width, views)`. A larger grid gives its central views.
    """

    def __init__(self, views: int = 9, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.views = views

    def call(self, grid: Tensor) -> list[Tensor]:
        """Returns the four stacks, in the order of `STREAMS`."""
        places = stack_steps(self.views) + np.array(grid.shape[1:3]) // 2
        return [
            ops.stack([luma(grid[:, row, col]) for row, col in stack], -1) / 255
            for stack in places.tolist()
        ]

    def get_config(self) -> dict[str, object]:
        """Returns the arguments that build this layer again."""
        return super().get_config() | {"views": self.views}


@keras.saving.register_keras_serializable("epilf")
class ContrastScaling(layers.Layer):
    """Takes the local brightness and contrast out of a stack. It has no weights.

    Without it, a network spends its first hours on learning to ignore them.
    """

    def call(self, stack: Tensor) -> Tensor:
        """Returns each view's detail over its local spread, `(batch, height, width, views)`."""
        # Each view by itself, so that a view that is another one shifted stays so.
        detail = stack - smoothed(stack, 1, 1)
        return detail / ops.sqrt(smoothed(ops.square(detail), 1, 1) + _NOISE_VARIANCE)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        """Returns the input's shape, which the output has too."""
        return input_shape
