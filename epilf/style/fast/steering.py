"""Holding edges more firmly while the drawing is being lost, and less while it is safe.

It is part of each step, so that the paint need not leave a GPU to be judged.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from epilf.backend.framework import Tensor, tensors
from epilf.geometry.resample import Size, resize, scaled
from epilf.lightfield import Array
from epilf.perceptual.structure import likeness, sketches
from epilf.style.fast.loss import brightness

GAIN = 2.0

_FIRMNESS = (0.7, 3.0)
_JUDGED_SIDE = 512


class Steering(NamedTuple):
    sketches: list[Tensor]  # of the view
    # For each sketch, the matrices that take a framed paint's rows and columns to its size.
    shrinkers: list[list[Tensor]]
    wanted: Tensor  # the structure to keep
    gain: Tensor

    @classmethod
    def of(cls, goals: list[Array], size: Size, margins: list[Size], wanted: float) -> Steering:
        """For paint of that size, within those margins on each axis."""
        shrinkers = [
            [
                np.pad(resize(np.eye(side, dtype=np.float32), (small, side)), [(0, 0), margin])
                for side, small, margin in zip(size, goal.shape, margins, strict=True)
            ]
            for goal in goals
        ]
        return tensors(cls(goals, shrinkers, wanted, GAIN))


def sketches_to_keep(view: Array) -> list[Array]:
    return sketches(resize(view, scaled(view.shape, min(1, _JUDGED_SIDE / max(view.shape)))))


def steered(firmness: Tensor, image: Tensor, steering: Steering) -> Tensor:
    grey = brightness(ops.clip(image, 0, 255))
    now = [rows @ grey @ ops.transpose(cols) for rows, cols in steering.shrinkers]
    lacking = steering.wanted - likeness(steering.sketches, now)
    change = ops.where(ops.isfinite(lacking), steering.gain * lacking, 0.0)
    return ops.clip(firmness * ops.exp(change), *_FIRMNESS)
