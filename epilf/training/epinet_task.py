"""Defines what EPINET and its variants are shown in training, and their loss."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import keras
import numpy as np
from keras import ops
from numpy.random import Generator

from epilf.backend.framework import Tensor
from epilf.disparity.epinet.network import BORDER
from epilf.disparity.epinet.streams import stack_steps
from epilf.errors import InputError
from epilf.geometry.visibility import HOLE
from epilf.geometry.warp import parallax, warp
from epilf.lightfield import Array, LightField
from epilf.training.augment import Augmentation, Patch
from epilf.training.losses import masked_mean, precise_error
from epilf.training.turns import Mirror, mirrored_images, mirrored_order

_LEAST_TEXTURE = 0.01 * 255
_TRIES = 1000
_CLEAR_MATCH, _LEAST_CHANCE = 0.7, 0.2
_OVERHANGING = 0.15  # of the patches
_GRADIENT_GAPS = (1, 4)  # pixels


@dataclass(frozen=True)
class EpinetTask:
    """Trains an EPINET on stacks of `views` views, cut to `crop` pixels a side."""

    views: int
    crop: int
    as_in_paper: bool
    # Penalise mottle, and show the frame's edge. A network that cannot yet match learns slower so.
    polishing: bool = False

    def example(self, random: Generator, draw: Callable[[], LightField]) -> dict[str, Array]:
        """Returns the four `stacks`, `(4, crop, crop, views)`, and the `label` of their middle."""
        for _ in range(_TRIES):
            patch = self._patch(random, draw())
            if patch is None:
                continue
            label = patch.label()
            if not self.as_in_paper and random.random() > _chance(patch, label):
                continue
            label = label[BORDER:-BORDER, BORDER:-BORDER]
            if self._teaches(patch, label):
                greys = patch.greys(stack_steps(self.views).reshape(-1, 2)) / 255
                stacks = greys.reshape(4, self.views, self.crop, self.crop).transpose(0, 2, 3, 1)
                return {"stacks": stacks, "label": label}
        raise InputError(f"the scenes have no patch of {self.crop} pixels with texture and a label")

    def run(self, network: keras.Model, batch: Tensor, training: bool) -> tuple[Tensor, Tensor]:
        """Returns the network's disparity for a batch, and its loss."""
        # The few crops of a fast batch have statistics too noisy to normalise by.
        stacks = ops.unstack(batch["stacks"], axis=1)
        disparity = network(list(stacks), training=training and self.as_in_paper)[..., 0]
        known = batch["label"] > HOLE
        error = disparity - ops.where(known, batch["label"], 0)
        if self.as_in_paper:
            return disparity, masked_mean(ops.abs(error), known)
        loss = masked_mean(precise_error(ops.abs(error)), known)
        return disparity, loss + _gradient_matching(error, known) if self.polishing else loss

    def mirrored(self, batch: Tensor, mirror: Mirror) -> Tensor:
        """Returns the batch as it would be for mirrored scenes."""
        order = np.array(mirrored_order(stack_steps(self.views).reshape(-1, 2), mirror))
        stacks = ops.moveaxis(batch["stacks"], -1, 2)
        views = ops.take(ops.reshape(stacks, (-1, len(order), self.crop, self.crop)), order, 1)
        stacks = ops.reshape(mirrored_images(views, mirror, 2), ops.shape(stacks))
        label = mirrored_images(batch["label"], mirror, 1)
        return {"stacks": ops.moveaxis(stacks, 2, -1), "label": label}

    def _patch(self, random: Generator, scene: LightField) -> Patch | None:
        spare = [(count - self.views) // 2 * (not scene.missing) for count in scene.grid]
        change = Augmentation.drawn(random, self.as_in_paper, (spare[0], spare[1]))
        room = np.array(scene.size) - (self.crop - 1) * change.scale
        if room.min() < 1:
            return None
        corner = random.integers(room)
        if self.polishing and random.random() < _OVERHANGING:
            axis = random.integers(2)
            corner[axis] = random.choice((-BORDER, room[axis] - 1 + BORDER))
        return Patch(scene, tuple(corner.tolist()), self.crop, change)

    def _teaches(self, patch: Patch, label: Array) -> bool:
        if not self.as_in_paper:
            return bool((label > HOLE).any())
        grey = patch.greys(np.zeros((1, 2), int))[0]
        texture = np.abs(grey - grey[self.crop // 2, self.crop // 2]).mean()
        return bool((label > HOLE).all() and texture >= _LEAST_TEXTURE)


def _gradient_matching(error: Tensor, known: Tensor) -> Tensor:
    """Returns the gradient matching loss: how much the error changes between nearby pixels."""
    total = 0
    for gap in _GRADIENT_GAPS:
        for one, other in (np.s_[:, gap:], np.s_[:, :-gap]), (np.s_[..., gap:], np.s_[..., :-gap]):
            change = precise_error(ops.abs(error[one] - error[other]))
            total += masked_mean(change, known[one] & known[other]) / 2
    return total


def _chance(patch: Patch, label: Array) -> float:
    """Returns a patch's chance of being shown, which is low where its detail drowns in noise."""
    centre, beside = (
        grey - cv2.blur(grey, (5, 5)) for grey in patch.greys(np.array([(0, 0), (0, 1)]))
    )
    matched = warp(beside, parallax(np.where(label > HOLE, label, 0), (0, 1)))
    return max(float(np.mean(np.sign(centre) * np.sign(matched))) / _CLEAR_MATCH, _LEAST_CHANCE)
