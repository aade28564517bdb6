"""Writing an estimator as a SavedModel that needs only TensorFlow."""

from pathlib import Path

import tensorflow as tf

from epilf.backend.framework import Tensor
from epilf.disparity.estimator import Estimator
from epilf.errors import OutputError, SettingError
from epilf.lightfield import Grid


def write_saved_model(estimator: Estimator, grid: Grid, folder: Path) -> None:
    if grid == (1, 1):
        raise SettingError("--views is 1x1, but disparity takes at least two views")
    serve = estimator.serving(grid)
    signature = tf.TensorSpec((None, *grid, None, None, 3), tf.uint8, "views")

    @tf.function(input_signature=[signature], autograph=False)
    def serving_default(views: Tensor) -> dict[str, Tensor]:
        one_map = tf.TensorSpec((None, None))
        maps = tf.map_fn(serve, views, fn_output_signature=one_map, parallel_iterations=1)
        return {"disparity": maps}

    module = tf.Module()
    module.weights = [weight.value for weight in estimator.weights]
    try:
        tf.saved_model.save(module, str(folder), serving_default)
    except tf.errors.OpError as error:
        cause = error.message.rpartition("; ")[2].split(" [")[0]
        raise OutputError(f"{folder}: cannot be written: {' '.join(cause.split())}") from error
