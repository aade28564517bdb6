"""Counts each network's parameters, work and time, as in Table I of Hassan et al."""

import dataclasses
import os
from typing import Annotated

from pydantic import Field

from epilf.backend.startup import require_tensorflow, start_keras
from epilf.disparity.options import ModelGrid, OwnBlock, stack_length
from epilf.errors import SettingError
from epilf.options import File, job, separated


class Profiling(OwnBlock):
    """Holds the options of `flops`."""

    model: Annotated[tuple[File, ...], separated()] = Field(
        default=(), kw_only=False, description="names or checkpoints (default: every model)"
    )
    views: ModelGrid | None = Field(
        default=None, description="3x3, 5x5, 7x7 or 9x9: the grid of named EPINETs (default 9x9)"
    )
    time: bool = Field(default=False, description="also time one pass of each")


@job(Profiling)
def flops(options: Profiling) -> dict[str, dict[str, float]]:
    """Parameters and GFLOPs at 512x512, and the compression ratio of Hassan et al.

    That is the standard EPINET's count of parameters over the model's own.
    """
    require_tensorflow("Counting FLOPs")
    return costs(options)


def costs(options: Profiling) -> dict[str, dict[str, float]]:
    """Returns each model's parameters and, where Keras runs on TensorFlow, its GFLOPs."""
    length, is_counted = stack_length(options.views or (9, 9)), start_keras() == "tensorflow"
    from epilf.disparity.epinet.network import VARIANTS
    from epilf.disparity.presets import find_checkpoint
    from epilf.disparity.spec import Spec, names

    options.register_block()
    specs = {
        os.fspath(model): Spec(str(model), length)
        if model in VARIANTS
        else find_checkpoint(model).spec
        for model in options.model or names()
    }
    options.require_block_used(spec.name for spec in specs.values())
    if options.views and not specs.keys() & VARIANTS.keys():
        raise SettingError("--views does nothing for the default model, or for a checkpoint")
    standard = {
        n: Spec("epinet", n).build().count_params() for n in {s.views for s in specs.values()}
    }
    rows = {}
    for model, spec in specs.items():
        network = dataclasses.replace(spec, input_scaling=False).build()
        count = network.count_params()
        rows[model] = {"parameters": count, "compression": standard[spec.views] / count}
        if is_counted:
            from epilf.disparity.flops import profiled

            rows[model] |= profiled(network, spec, options.time)
    return rows
