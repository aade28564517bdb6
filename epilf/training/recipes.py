"""Turns a recipe and the user's options into the settings of a training run."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import keras

from epilf.disparity.epinet.network import BORDER
from epilf.disparity.options import DEFAULT
from epilf.disparity.spec import Spec
from epilf.disparity.sweep.network import SIZE_MULTIPLE
from epilf.errors import SettingError
from epilf.training.epinet_task import EpinetTask
from epilf.training.optimizer import ConvMuon
from epilf.training.sweep_task import PairTask, SweepTask
from epilf.training.turns import TURNS

Task = EpinetTask | SweepTask

_PAPER = {"steps": 10_000_000, "batch_size": 16, "crop": 25, "learning_rate": 1e-5}
_FAST_EPINET = {"steps": 10_000, "batch_size": 8, "crop": 44, "learning_rate": 3e-3}
_FAST_DEFAULT = {"steps": 20_000, "batch_size": 4, "crop": 80, "learning_rate": 4e-3}
# For a GPU.
_LONG_EPINET = {"steps": 4_000, "batch_size": 32, "crop": 56, "learning_rate": 3e-3}
_LONG_DEFAULT = {"steps": 30_000, "batch_size": 32, "crop": 96, "learning_rate": 2e-3}
_CROPS_A_SCENE = 4  # in the long recipe. Fewer would leave a GPU waiting for new scenes
_PIXELS_A_SCENE = 100_000  # in the others, where drawing scenes takes cores from training
_CROPS_A_WIDE_CROP, _WIDE_CROP_SCALE = 4, 5 / 3
# Steps. High rates slowly kill the channels of an EPINET's last blocks.
_LONGEST_AT_FULL_RATE = 1200
_FINE_TUNING_SHARE = 0.1  # of the rate
_WARM_UP_STEPS = 100
_MAX_PIXELS_A_BATCH = 2**26


@dataclass(frozen=True)
class Recipe:
    """Holds the full settings of a training run."""

    recipe: str
    steps: int
    batch_size: int
    crop: int  # pixels a side of each example
    learning_rate: float  # the highest
    validate_every: int  # steps; a checkpoint is saved each time
    seed: int = 0
    fine_tuning: bool = False
    freeze_sweep: bool = False
    pairs: bool = False  # whether the default model sees stereo pairs alone

    @classmethod
    def parse(
        cls, model: str, recipe: str | None = None, fine_tuning: bool = False, **given: float
    ) -> Recipe:
        """Returns a recipe's settings for a model, with those `given` in place of its own."""
        recipe = recipe or "fast"
        if (recipe, model) == ("paper", DEFAULT):
            raise SettingError("--recipe is 'paper', which is an EPINET's")
        defaults = {
            "paper": _PAPER | {"validate_every": 1000},
            "fast": _FAST_DEFAULT if model == DEFAULT else _FAST_EPINET,
            "long": (_LONG_DEFAULT if model == DEFAULT else _LONG_EPINET)
            | {"validate_every": 5000},
        }[recipe]
        values: dict[str, Any] = {"validate_every": 200} | defaults | given
        if recipe != "paper" and "learning_rate" not in given:
            length = 1 if model == DEFAULT else max(1, values["steps"] / _LONGEST_AT_FULL_RATE)
            share = (_FINE_TUNING_SHARE if fine_tuning else 1) / math.sqrt(length)
            values["learning_rate"] = float(f"{share * values['learning_rate']:.2g}")
        parsed = cls(recipe, fine_tuning=fine_tuning, **values)
        if parsed.crop % SIZE_MULTIPLE if model == DEFAULT else parsed.crop <= 2 * BORDER:
            wanted = f"a multiple of {SIZE_MULTIPLE}" if model == DEFAULT else f"over {2 * BORDER}"
            raise SettingError(f"--crop is {parsed.crop}, but for {model} must be {wanted}")
        if parsed.pixels_a_step > _MAX_PIXELS_A_BATCH:
            raise SettingError(f"--batch_size and --crop are past {_MAX_PIXELS_A_BATCH:,} pixels")
        return parsed

    @property
    def pixels_a_step(self) -> int:
        """Returns the number of pixels in the crops of one batch."""
        return self.batch_size * self.crop**2

    @property
    def turns(self) -> int:
        """Returns the number of times that each batch is shown, each time turned another way."""
        return TURNS if self.recipe == "long" and not self.pairs else 1

    @property
    def scenes_a_batch(self) -> float:
        """Returns the number of new procedural scenes that are drawn for each batch."""
        if self.recipe == "long":
            return self.batch_size / _CROPS_A_SCENE
        return min(1, self.pixels_a_step / _PIXELS_A_SCENE)

    @property
    def wide_batch_size(self) -> int:
        """Returns the number of crops of pairs and short rows in the default model's steps."""
        return self.batch_size // _CROPS_A_WIDE_CROP

    @property
    def wide_crop(self) -> int:
        """Returns the side of those crops, which is longer, to hold what wide occlusions hide."""
        return round(self.crop * _WIDE_CROP_SCALE / SIZE_MULTIPLE) * SIZE_MULTIPLE

    @property
    def binding(self) -> dict[str, object]:
        """Returns the settings that a resumed run must keep. It may go on for more steps."""
        free = ("steps", "validate_every", "fine_tuning")  # the last follows from --init
        return {name: value for name, value in dataclasses.asdict(self).items() if name not in free}

    def task(self, spec: Spec) -> Task:
        """Returns what cuts examples and computes the loss for that network."""
        if spec.name == DEFAULT:
            return (PairTask if self.pairs else SweepTask)(self.crop)
        fast = self.recipe != "paper"
        return EpinetTask(spec.views, self.crop, not fast, fast and self.fine_tuning)

    def optimizer(self) -> keras.optimizers.Optimizer:
        """Returns a new optimiser, with its schedule of learning rates."""
        schedules, rate = keras.optimizers.schedules, self.learning_rate
        if self.recipe == "paper":
            halves = schedules.PiecewiseConstantDecay([self.steps // 2 - 1], [rate, rate / 10])
            return keras.optimizers.RMSprop(halves)
        warm_up = min(_WARM_UP_STEPS, math.ceil(self.steps / 10))
        decay = max(1, self.steps - warm_up)
        schedule = schedules.CosineDecay(rate / 10, decay, 0.01, "rate", rate, warm_up)
        return ConvMuon(schedule, global_clipnorm=1.0, name="muon")
