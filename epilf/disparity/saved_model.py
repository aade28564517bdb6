"""Writes an estimator as a SavedModel that needs only TensorFlow."""

from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import tensorflow as tf

from epilf.backend.framework import Tensor
from epilf.disparity.estimator import Estimator
from epilf.errors import OutputError, SettingError
from epilf.lightfield import Grid


def write_saved_model(estimator: Estimator, grid: Grid, folder: Path) -> None:
    """Writes a SavedModel that maps each light field of a batch in turn."""
    if grid == (1, 1):
        raise SettingError("--views is 1x1, but disparity takes at least two views")
    serve = estimator.serving(grid)

    def serve_batch(views: Tensor) -> Tensor:
        one_map = tf.TensorSpec((None, None))
        return tf.map_fn(serve, views, fn_output_signature=one_map, parallel_iterations=1)

    save_serving(serve_batch, estimator.weights, grid, folder)


def views_signature(grid: Grid) -> tf.TensorSpec:
    """Returns an exported model's input: uint8 `(batch, rows, cols, height, width, 3)`."""
    return tf.TensorSpec((None, *grid, None, None, 3), tf.uint8, "views")


def save_serving(
    serve: Callable[[Tensor], Tensor], weights: Sequence[keras.Variable], grid: Grid, folder: Path
) -> None:
    """Saves a function from `views` to `disparity`, which reads `weights`, as a SavedModel."""

    @tf.function(input_signature=[views_signature(grid)], autograph=False)
    def serving_default(views: Tensor) -> dict[str, Tensor]:
        return {"disparity": serve(views)}

    module = tf.Module()
    module.weights = [weight.value for weight in weights]
    try:
        tf.saved_model.save(module, str(folder), serving_default)
    except tf.errors.OpError as error:
        cause = error.message.rpartition("; ")[2].split(" [")[0]
        raise OutputError(f"{folder}: cannot be written: {' '.join(cause.split())}") from error
