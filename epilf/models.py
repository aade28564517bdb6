"""Gives the disparity networks as Keras models."""

from epilf.backend.startup import start_keras
from epilf.options import PathLike

start_keras()  # quietly, before the imports below would

import keras  # noqa: E402

from epilf.disparity.presets import find_checkpoint  # noqa: E402
from epilf.disparity.spec import build, register, register_file  # noqa: E402

__all__ = ["build", "load", "register"]


def load(name: PathLike = "default", block: PathLike | None = None) -> keras.Model:
    """Returns a trained Keras model, which `model=` takes back once you have changed it.

    `name` is a preset, a folder from `train`, a checkpoint, or EPINET-tf2's `.hdf5`. `block` is
    the Python file of the conv block that it was trained with, if that is your own.
    """
    if block is not None:
        register_file(block)
    return find_checkpoint(name).network(name)
