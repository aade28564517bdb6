"""Defines the options that choose a disparity model, without importing Keras."""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Annotated, Literal, Protocol, runtime_checkable

from pydantic import BeforeValidator, Field

from epilf.backend.precision import Precision
from epilf.backend.startup import start_keras
from epilf.errors import SettingError
from epilf.lightfield import Array
from epilf.options import File, GridOption, Options, PathLike, instance_of

DEFAULT = "default"
PAIR = (1, 2)  # the grid of a stereo pair


@runtime_checkable
class KerasModel(Hashable, Protocol):
    """Stands for a Keras model in annotations, so that Keras need not be imported."""

    def count_params(self) -> int:
        """Returns the number of the model's weights."""

    def get_weights(self) -> list[Array]:
        """Returns the model's weights as arrays."""


ModelLike = PathLike | KerasModel
Model = Annotated[
    ModelLike, instance_of("a name, a path or a Keras model", str, os.PathLike, KerasModel)
]
# One number stands for a square.
ModelGrid = Annotated[GridOption, BeforeValidator(lambda v: (v, v) if str(v).isdecimal() else v)]


class OwnBlock(Options):
    """Holds the option that names a user's own conv block."""

    block: File | None = Field(
        default=None, description="a Python file of yours, which is run, that defines a conv block"
    )

    def register_block(self) -> str | None:
        """Gives the name of the block's network: that of its file."""
        if self.block is None:
            return None
        start_keras()
        from epilf.disparity.spec import register_file

        return register_file(self.block)

    def require_block_used(self, networks: Iterable[str]) -> None:
        """Raises `SettingError` if a block is given and none of these networks has it."""
        if (name := self.register_block()) and name not in networks:
            raise SettingError(f"--block does nothing: no --model was trained with {self.block}")


class OneModel(OwnBlock):
    """Holds the options that choose one disparity model."""

    model: Model = Field(
        default=DEFAULT, description="a disparity preset, training folder or checkpoint"
    )

    def model_files(self) -> list[object]:
        """Returns the files that the model is read from, which no output may replace."""
        is_folder = isinstance(self.model, str | os.PathLike) and os.path.isdir(self.model)
        inside = Path(str(self.model)).glob("*.safetensors") if is_folder else ()
        return [self.model, self.block, *inside]


class ModelPrecision(Options):
    """Holds the option for a disparity network's precision."""

    precision: Precision = Field(default="auto", description="of the network; auto is the quicker")


class MapQuality(Options):
    """Holds the option for how long the default model spends on a map."""

    quality: Literal["standard", "fine"] = Field(
        default="standard", description="fine takes ten times as long, for a better map"
    )


def stack_length(grid: tuple[int, int]) -> int:
    """Returns the views in each of EPINET's stacks for a square grid, or raises `SettingError`."""
    if grid[0] != grid[1]:
        raise SettingError(f"--views is {grid[0]}x{grid[1]}, but this model needs a square grid")
    return grid[0]
