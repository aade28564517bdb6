"""Defines the options of a training run."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from epilf.backend.precision import Precision
from epilf.disparity.options import DEFAULT, ModelGrid, OwnBlock
from epilf.options import File, Options, Showing, Writing

SYNTHETIC = "synthetic"
# The validation errors in each row of a run's history. The first chooses the best checkpoint.
TYPICAL, MEANS = "typical_mae", ("mae", "mse_x100", "badpix_0.07")

_MOST = 2**32 - 1


class RecipeOptions(Options):
    """Holds the options of a training schedule. Those that are not given come from the recipe."""

    recipe: Literal["fast", "long", "paper"] = Field(
        default="fast", description="fast suits a CPU and long a GPU; paper is an EPINET's"
    )
    steps: int | None = Field(
        default=None, ge=1, le=_MOST, description="in all; raise it to go on with a finished run"
    )
    batch_size: int | None = Field(default=None, ge=1, description="patches a step")
    crop: int | None = Field(default=None, ge=1, description="pixels a side of each patch")
    learning_rate: float | None = Field(default=None, gt=0, description="the schedule's highest")
    validate_every: int | None = Field(
        default=None, ge=1, description="steps between validations and checkpoints"
    )
    seed: int = Field(
        default=0, ge=0, le=_MOST, description="of the scenes, patches and first weights"
    )


class Hardware(Options):
    """Holds the options for how training uses the machine."""

    precision: Precision = Field(
        default="auto", description="of the features; auto is the quicker, in the fast recipe"
    )
    workers: int | None = Field(
        default=None,
        ge=0,
        le=256,
        description="processes that draw scenes (default: the cores that training leaves free)",
    )


class Size(Options):
    """Holds the options for a network's views and width."""

    views: ModelGrid | None = Field(
        default=None, description="3x3, 5x5, 7x7 or 9x9 (default 9x9); 1x2 for stereo pairs"
    )
    filters: int | None = Field(
        default=None, description="in each of an EPINET's streams (default 70)"
    )


class Training(Size, RecipeOptions, Hardware, OwnBlock, Writing, Showing):
    """Holds the options of `train`."""

    model: str | None = Field(
        default=None,
        kw_only=False,
        description="default, epinet, epinet_d|dc|cd|g, or your own (default: that of --block)",
    )
    output: File = Field(
        default="run", kw_only=False, description="a new folder, or one to resume in"
    )
    data: File = Field(
        default=SYNTHETIC, kw_only=False, description="synthetic, or a folder of scenes"
    )
    init: File | None = Field(default=None, description="a preset or a checkpoint to fine-tune")
    freeze_sweep: bool | None = Field(
        default=None,
        description="keep the default model's first pass as --init has it (default: yes)",
    )

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with the reason."""
        is_default = self.model == DEFAULT or not (self.model or self.block)
        if not is_default:
            return {"freeze_sweep": "for an EPINET"}
        unfrozen = {} if self.init else {"freeze_sweep": "without --init"}
        return {"filters": "for the default model"} | unfrozen
