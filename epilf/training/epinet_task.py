"""What EPINET and its variants are shown in training, and their loss."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import keras
import numpy as np
from keras import ops
from numpy.random import Generator

from epilf.errors import InputError
from epilf.geometry.visibility import HOLE
from epilf.geometry.warp import pixel_grid
from epilf.lightfield import Array, LightField
from epilf.models.epi import stack_steps
from epilf.models.epinet import BORDER
from epilf.models.image_ops import Tensor
from epilf.training.augment import Augmentation, Patch
from epilf.training.losses import masked_mean, precise_error

_LEAST_TEXTURE = 0.01 * 255
_TRIES = 1000
_CLEAR_MATCH, _LEAST_CHANCE = 0.7, 0.15


@dataclass(frozen=True)
class EpinetTask:
    views: int
    crop: int
    as_in_paper: bool
    favours_clear: bool = False  # show fewer of the patches whose detail drowns in noise

    def example(self, random: Generator, draw: Callable[[], LightField]) -> dict[str, Array]:
        """The four `stacks`, `(4, crop, crop, views)`, and the `label` of their middle."""
        for _ in range(_TRIES):
            patch = self._patch(random, draw())
            if patch is None:
                continue
            label = patch.label()[BORDER:-BORDER, BORDER:-BORDER]
            if self.favours_clear and random.random() > max(_clearness(patch), _LEAST_CHANCE):
                continue
            if self._teaches(patch, label):
                greys = patch.greys(stack_steps(self.views).reshape(-1, 2)) / 255
                stacks = greys.reshape(4, self.views, self.crop, self.crop).transpose(0, 2, 3, 1)
                return {"stacks": stacks, "label": label}
        raise InputError(f"the scenes have no patch of {self.crop} pixels with texture and a label")

    def run(self, network: keras.Model, batch: Tensor, training: bool) -> tuple[Tensor, Tensor]:
        """The disparity and the loss."""
        # The few crops of a fast batch have statistics too noisy to normalise by.
        stacks = ops.unstack(batch["stacks"], axis=1)
        disparity = network(list(stacks), training=training and self.as_in_paper)[..., 0]
        known = batch["label"] > HOLE
        error = ops.abs(disparity - ops.where(known, batch["label"], 0))
        return disparity, masked_mean(error if self.as_in_paper else precise_error(error), known)

    def _patch(self, random: Generator, scene: LightField) -> Patch | None:
        spare = [(count - self.views) // 2 * (not scene.missing) for count in scene.grid]
        change = Augmentation.drawn(random, self.as_in_paper, (spare[0], spare[1]))
        room = np.array(scene.size) - (self.crop - 1) * change.scale
        if room.min() < 1:
            return None
        return Patch(scene, tuple(random.integers(room).tolist()), self.crop, change)

    def _teaches(self, patch: Patch, label: Array) -> bool:
        if not self.as_in_paper:
            return bool((label > HOLE).any())
        grey = patch.greys(np.zeros((1, 2), int))[0]
        texture = np.abs(grey - grey[self.crop // 2, self.crop // 2]).mean()
        return bool((label > HOLE).all() and texture >= _LEAST_TEXTURE)


def _clearness(patch: Patch) -> float:
    """How well fine detail matches in the next view, by the label; 1 is well enough to learn."""
    centre, beside = (
        grey - cv2.blur(grey, (5, 5)) for grey in patch.greys(np.array([(0, 0), (0, 1)]))
    )
    x, y = cv2.split(pixel_grid(*centre.shape))
    matched = cv2.remap(beside, x - patch.label().astype(np.float32), y, cv2.INTER_LINEAR)
    return float(np.mean(np.sign(centre) * np.sign(matched))) / _CLEAR_MATCH
