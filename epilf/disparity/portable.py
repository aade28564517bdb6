"""Writes an EPINET for ONNX Runtime or LiteRT, with the same interface as the SavedModel."""

import contextlib
import io
import tempfile
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

from epilf.backend.framework import Tensor
from epilf.disparity.epinet.estimator import EpinetEstimator
from epilf.disparity.estimator import Estimator
from epilf.disparity.saved_model import save_serving, views_signature
from epilf.errors import SettingError
from epilf.io.atomic import write_bytes
from epilf.lightfield import Grid
from epilf.process import native_stderr_hidden

_ONNX_OPSET = 17


def write_onnx(estimator: Estimator, grid: Grid, path: Path) -> None:
    """Writes an ONNX model from `views` to `disparity`, for views of any size."""
    serve, signature = _serving(estimator, grid, path), [views_signature(grid)]
    try:
        import tf2onnx
    except ImportError:
        raise SettingError("to write ONNX, install epilf with its extra, [onnx]") from None
    function = tf.function(lambda views: {"disparity": serve(views)}, signature, autograph=False)
    with native_stderr_hidden():
        model, _ = tf2onnx.convert.from_function(function, signature, _ONNX_OPSET)
    write_bytes(path, model.SerializeToString())


def write_litert(estimator: Estimator, grid: Grid, path: Path) -> None:
    """Writes a LiteRT model whose `serving_default` takes views of any size."""
    serve = _serving(estimator, grid, path)
    with tempfile.TemporaryDirectory() as folder, native_stderr_hidden():
        save_serving(serve, estimator.weights, grid, Path(folder))
        with contextlib.redirect_stdout(io.StringIO()):
            model = tf.lite.TFLiteConverter.from_saved_model(folder).convert()
    write_bytes(path, model)


def _serving(estimator: Estimator, grid: Grid, path: Path) -> Callable[[Tensor], Tensor]:
    if not isinstance(estimator, EpinetEstimator):
        raise SettingError(
            f"{path.suffix} is for an EPINET, such as --model=epinet_d; "
            "the default model exports as a SavedModel, to a folder"
        )
    return estimator.plain_serving(grid)
