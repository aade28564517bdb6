"""Exports a disparity network."""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from epilf.backend.startup import require_tensorflow, start_keras
from epilf.disparity.options import DEFAULT, Model, ModelGrid, OneModel
from epilf.errors import SettingError
from epilf.io.outputs import Output
from epilf.options import File, Writing, job


class Export(OneModel, Writing):
    """Holds the options of `export`."""

    model: Model = Field(
        default=DEFAULT, kw_only=False, description=OneModel.model_fields["model"].description
    )
    output: File = Field(
        default="saved",
        kw_only=False,
        description="a folder for a SavedModel, FILE.onnx, FILE.tflite, or FILE.safetensors",
    )
    views: ModelGrid = Field(
        default=(9, 9), kw_only=False, description="RxC: the grid that it will take"
    )

    def is_weights_only(self) -> bool:
        """Returns whether the output is a safetensors file."""
        return Path(self.output).suffix.lower() == ".safetensors"

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with the reason."""
        return {"views": "for weights alone"} if self.is_weights_only() else {}


@job(Export)
def export(options: Export) -> Path:
    """Writes a disparity model for another program to run, and returns its path.

    A folder gets a SavedModel from `views`, uint8 `(batch, rows, cols, height, width, 3)`, to
    `disparity`, `(batch, height, width)`. An EPINET can also be an `.onnx` or a `.tflite` file
    with the same input and output. A `.safetensors` file gets the weights alone, in float16.
    """
    model, path = options.model, Path(options.output)
    suffix = path.suffix.lower()
    is_folder = suffix not in (".safetensors", ".onnx", ".tflite")
    output = Output(path, options, options.model_files(), is_folder)
    start_keras()
    if not options.is_weights_only():
        require_tensorflow("Exporting")
    from epilf.disparity.checkpoint import write_checkpoint
    from epilf.disparity.estimators import chosen_estimator
    from epilf.disparity.presets import find_checkpoint

    estimator = chosen_estimator(options, "float32")
    with output.draft() as draft:
        if not options.is_weights_only():
            from epilf.disparity.portable import write_litert, write_onnx
            from epilf.disparity.saved_model import write_saved_model

            write = {".onnx": write_onnx, ".tflite": write_litert}.get(suffix, write_saved_model)
            write(estimator, options.views, draft)
        elif isinstance(model, str | os.PathLike):
            write_checkpoint(draft, find_checkpoint(model).halved(model))
        else:
            raise SettingError(f"{path}: a Keras model of yours is saved by its own save_weights")
    return path
