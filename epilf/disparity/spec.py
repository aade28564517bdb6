"""Describes a disparity network well enough to build it again, as a checkpoint must."""

import functools
import runpy
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from epilf.backend.precision import Precision, choose_precision
from epilf.disparity.epinet.blocks import Block, Conv, standard
from epilf.disparity.epinet.network import (
    BORDER,
    PUBLISHED,
    STACK_LENGTHS,
    VARIANTS,
    Variant,
    build_epinet,
)
from epilf.disparity.epinet.streams import STREAMS
from epilf.disparity.options import DEFAULT
from epilf.disparity.sweep.network import REVISIONS, SweepNet
from epilf.errors import InputError, SettingError
from epilf.options import PathLike

_MOST_FILTERS = 1024

_USUAL_LEVELS = 12


@dataclass(frozen=True)
class Spec:
    """Names a network's architecture and its size."""

    name: str = DEFAULT
    # These three are EPINET's; the default model takes any views.
    views: int = 9
    filters: int = 70  # in each stream
    input_scaling: bool = False
    revision: int = REVISIONS[-1]  # of the default model

    def __post_init__(self) -> None:
        if self.name not in names():
            raise SettingError(
                f"the network {self.name!r} is none of {', '.join(names())}; "
                "if it is your own, pass its file as --block"
            )
        if self.views not in STACK_LENGTHS:
            raise SettingError(f"{self.name} takes 3x3, 5x5, 7x7 or 9x9 views, not {self.views}")
        if self.revision not in REVISIONS:
            raise SettingError(f"this epilf has no revision {self.revision} of {self.name}")
        halves = self.name == "epinet_g"  # a ghost conv makes its channels in two halves
        if not 0 < self.filters <= _MOST_FILTERS or (halves and self.filters % 2):
            wanted = f"{'even, and ' * halves}from 1 to {_MOST_FILTERS}"
            raise SettingError(f"--filters is {self.filters}, but for {self.name} must be {wanted}")

    @property
    def exact_layers(self) -> list[str]:
        """Returns the layers that need float32, for disparities or for small differences."""
        if self.name == DEFAULT:
            return ["sweep_out", "choose_out", "polish_out"]
        return ["head_conv2", *(f"{line}_scaling" for line in STREAMS)]

    def precision(self, requested: Precision) -> Precision:
        """Returns the precision to run in, for one that the user asked for.

        Unscaled, an EPINET's differences between views are as small as bfloat16's rounding.
        """
        is_delicate = self.name != DEFAULT and not self.input_scaling
        return "float32" if requested == "auto" and is_delicate else choose_precision(requested)

    def example(self, side: int) -> object:
        """Returns blank inputs for the network, for views of that many pixels a side."""
        if self.name == DEFAULT:
            return SweepNet.example(side, _USUAL_LEVELS)
        return [np.zeros((1, side, side, self.views), np.float32)] * len(STREAMS)

    def build(self, block: Block | None = None) -> keras.Model:
        """Returns the untrained network, with `block` in place of an EPINET's own."""
        if self.name == DEFAULT:
            return SweepNet(self.revision, name=DEFAULT)
        variant = VARIANTS[self.name]
        variant = Variant(block or variant.block, variant.head)
        return build_epinet(self.name, variant, self.views, self.filters, self.input_scaling)


def names() -> list[str]:
    """Returns the names of all networks, with those that users have registered."""
    return [DEFAULT, *VARIANTS]


def build(
    name: str = "epinet",
    views: int = 9,
    *,
    block: Block | None = None,
    filters: int = 70,
    input_scaling: bool = False,
) -> keras.Model:
    """Returns an untrained Keras model. `block` replaces each of an EPINET's 19 blocks."""
    return Spec(name, views, filters, input_scaling).build(block)


def register(name: str, block: Block, head: Conv = standard) -> None:
    """Names a variant of your own, so that this process can train, profile, run and export it."""
    VARIANTS[name] = Variant(block, head)


def register_file(file: PathLike) -> str:
    """Runs a file that defines `block`, and perhaps `head`, and registers them by its name."""
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{path}: no such file of a block")
    if path.stem in (DEFAULT, *PUBLISHED):
        raise InputError(f"{path}: has the name of one of epilf's networks; rename it")
    VARIANTS[path.stem] = _variant_in(path.absolute(), path.stat().st_mtime_ns)
    return path.stem


@functools.cache
def _variant_in(path: Path, modified: int) -> Variant:
    side = 4 * BORDER
    try:
        defined = runpy.run_path(str(path))
        variant = Variant(defined["block"], defined.get("head", standard))
        trial = build_epinet(path.stem, variant, 3, 8, False)
        shape = trial.compute_output_shape([(1, side, side, 3)] * len(STREAMS))
    except Exception as error:  # the user's own code may raise anything
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        raise InputError(
            f"{path}: defines no working block(features, filters, name): {cause}"
        ) from error
    if shape[1:3] != (side - 2 * BORDER,) * 2:
        raise InputError(f"{path}: a block must take 2 pixels off each axis, and a head 1")
    return variant
