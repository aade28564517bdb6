"""Defines the default disparity model, which works in three passes.

1. At half size, a plane-sweep cost volume finds the nearest and farthest surface by each pixel.
   Where those are one surface, the likeliest other depth is its second hypothesis.
2. At full size, the views are warped to both, and each pixel chooses one.
3. The views are warped to that choice, which is corrected, spread along each surface, or overruled.

Inside, disparity is counted in `unit`s: one of them moves the outermost view by 4 pixels.
"""

import keras
import numpy as np
from keras import layers, ops, tree

from epilf.backend.devices import has_gpu
from epilf.backend.dynamic import map_fn
from epilf.backend.framework import Tensor
from epilf.backend.image_ops import bordered, doubled, smoothed
from epilf.backend.shortcuts import after, argmax
from epilf.disparity.sweep.cost_volume import SLACK, CostVolume, appearance
from epilf.disparity.sweep.hourglass import (
    Blend,
    Hourglass,
    LevelMixer,
    conv,
    halving,
    normal,
    pointwise,
)
from epilf.disparity.sweep.rays import GROUP, IDEAL_SLOTS, RAYS, fill_slots, geometry

Tensors = dict[str, Tensor]

PIXELS_PER_UNIT = 4
LEVEL_GAP = 0.5  # units
SIZE_MULTIPLE = 16
OVERSHOOT = 1.0  # units beyond the end levels that the views are sampled at
# For each revision, the channels of the sweep's hourglass and of those at full size. The first
# has no second hypothesis, unbounded corrections, and one conv at full size in a pass, not two.
_NARROW = (16, 32, 48, 48), (32, 48, 64, 64)
_WIDTHS = {1: _NARROW, 2: _NARROW, 3: ((16, 32, 64, 80), (32, 48, 80, 96))}
REVISIONS = tuple(_WIDTHS)

_PROPAGATION_GAPS = (8, 4, 2, 1)
_ONE_SURFACE = 0.6  # levels
_SURE = 0.12  # a smaller chance of being on the other surface leaves the disparity as it is


class SweepNet(keras.Model):
    """Takes a dict of tensors, each with a leading batch axis:

    colour: `(height, width, 3)`, the reference in 0 to 255; sides are multiples of 16.
    views: `(34, height + 2 m, width + 2 m)`, grey, in the order of `rays.with_reference`.
        A pair may give 4: itself twice.
    geometry: `(32, 3)`, from `rays.geometry`.
    levels: `(count,)`, rising disparities, `LEVEL_GAP` units apart.
    """

    def __init__(self, revision: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self._revised = revision > 1
        sweep_widths, widths = _WIDTHS[revision]
        self._layout = layers.Dense(32, kernel_initializer=normal(1), name="layout")
        self._sweep_guide = halving(32, "sweep_guide")
        self._sweep_in = Blend(32, 2, 0.4, name="sweep_in")
        self._sweep_narrow = pointwise(16, "sweep_narrow")
        self._sweep_mixer = LevelMixer(16, name="sweep_mixer")
        self._sweep_body = Hourglass(sweep_widths, True, name="sweep_body")
        self._sweep_last, self._sweep_out = conv(16, "sweep_last"), pointwise(3, "sweep_out", 0.3)
        self._choose_in = Blend(32, 5, name="choose_in")
        self._choose_first = conv(32, "choose_first") if self._revised else layers.Identity()
        self._choose_body = Hourglass(widths, False, name="choose_body")
        self._choose_last = conv(24, "choose_last")
        self._choose_out = pointwise(3, "choose_out", 0.1)
        self._polish_in = Blend(32, 6, name="polish_in")
        self._polish_first = conv(32, "polish_first") if self._revised else layers.Identity()
        self._polish_body = Hourglass(widths, False, name="polish_body")
        self._polish_last = conv(16, "polish_last")
        self._polish_out = pointwise(3 + 2 * len(_PROPAGATION_GAPS), "polish_out", 0.1)
        self.build(None)

    @staticmethod
    def example(side: int, levels: int) -> Tensors:
        """Returns blank inputs for views of that many pixels a side, and that many levels."""
        wide = side + 2 * (2 * levels + 4 + SLACK)
        return {
            "colour": np.zeros((1, side, side, 3), np.float32),
            "views": np.zeros((1, 2 * GROUP + 2, wide, wide), np.float32),
            "geometry": geometry(fill_slots(RAYS, 1))[None],
            "levels": np.arange(levels, dtype=np.float32)[None] * 2,
        }

    def build(self, shapes: object) -> None:
        """Builds each layer from its input channels, since a first call would take JAX seconds."""
        inputs: dict[layers.Layer, int | list[int]] = {
            self._layout: IDEAL_SLOTS.size,
            self._sweep_guide: 10,
            self._sweep_in: [GROUP] * 2,
            self._choose_in: [*[GROUP] * 4, 23],
            self._choose_out: 24,
            self._polish_in: [*[GROUP] * 4, 21, 24],
            self._polish_out: 16,
            self._sweep_narrow: 32,
        }
        inputs |= dict.fromkeys(
            (self._sweep_mixer, self._sweep_body, self._sweep_last, self._sweep_out), 16
        )
        inputs |= dict.fromkeys((self._choose_first, self._choose_body, self._choose_last), 32)
        inputs |= dict.fromkeys((self._polish_first, self._polish_body, self._polish_last), 32)
        for layer in self.layers:
            layer.build(tree.map_structure(lambda count: (None, None, None, count), inputs[layer]))

    def freeze_sweep(self) -> None:
        """Keeps training from changing the first pass."""
        for layer in self.layers:
            layer.trainable = not layer.name.startswith(("sweep", "layout"))

    def call(self, inputs: Tensors, coarse_only: bool = False) -> Tensors:
        """Gives the expected `disparity`, the `most_likely`, its `deviation`, and more."""
        levels, slots = inputs["levels"], inputs["geometry"]
        unit = (levels[:, 1] - levels[:, 0])[:, None, None, None] / LEVEL_GAP
        size = ops.shape(inputs["colour"])[1:3]
        half = inputs["views"].shape[1] // 2
        plain = CostVolume(inputs["views"][:, :half], slots[:, : half - 1], size, detail=False)
        detail = CostVolume(inputs["views"][:, half:], slots[:, 1 - half :], size, detail=True)
        image_features = appearance(inputs["colour"])
        steps = ops.cast(slots[..., :2] * slots[..., 2:], "float32") * unit[:, 0] / PIXELS_PER_UNIT
        layout = self._layout(
            ops.reshape(ops.subtract(steps, IDEAL_SLOTS), (-1, 1, 1, IDEAL_SLOTS.size))
        )

        scores = self._sweep(plain, detail, levels, self._sweep_guide(image_features) + layout)
        found = ops.stop_gradient(scores)
        pair, confidence = _surfaces(found, levels)
        outputs = {"level_scores": scores, "coarse_pair": pair, "coarse_confidence": confidence}
        if coarse_only:
            return outputs

        if self._revised:
            pair, confidence = _with_second_hypothesis(found, pair, confidence, levels)
        low, high = (levels[:, end, None, None, None] for end in (0, -1))
        pair = doubled(pair)
        gap = ops.log(ops.abs(pair[..., 1:] - pair[..., :1]) / unit + 0.1)
        *far, far_summary = plain.evidence(pair[..., :1], unit)
        with after(*far):
            *near, near_summary = plain.evidence(pair[..., 1:], unit)
        context = ops.concatenate(
            [image_features, doubled(confidence), gap, far_summary, near_summary], -1
        )
        features = ops.relu(self._choose_in([*far, *near, context]) + layout)
        features = self._choose_last(self._choose_body(self._choose_first(features)))
        choice = self._choose_out(features)
        # Unbounded, both corrections learn to reach the likelier surface, and the other is lost.
        correction = ops.tanh(choice[..., :2]) if self._revised else choice[..., :2]
        outputs |= {"tried": pair, "corrections": choice[..., :2]}
        nearness, pair = 4 * choice[..., 2:], pair + 0.5 * unit * correction
        outputs |= {"pair": pair, "nearness": nearness}

        is_near = nearness > 0
        pair = ops.clip(ops.stop_gradient(pair), low - OVERSHOOT * unit, high + OVERSHOOT * unit)
        chosen = ops.where(is_near, pair[..., 1:], pair[..., :1])
        other = ops.where(is_near, pair[..., :1], pair[..., 1:])
        *as_they_are, plain_summary = plain.evidence(chosen, unit)
        with after(*as_they_are):
            *in_detail, detail_summary = detail.evidence(chosen, unit)
        bumps = [(chosen - smoothed(chosen, *gaps)) * 10 for gaps in ((1,), (1, 3))]
        shape = ops.tanh(ops.concatenate([*bumps, other - chosen], -1) / unit)
        context = ops.concatenate([image_features, shape, plain_summary, detail_summary], -1)
        features = ops.relu(self._polish_in([*as_they_are, *in_detail, context, features]) + layout)
        features = self._polish_last(self._polish_body(self._polish_first(features)))
        polish = self._polish_out(features)
        surface = (
            _spatial_propagation(chosen / unit + 0.2 * polish[..., :1], 4 * polish[..., 2:]) * unit
        )
        uncertainty = 4 * polish[..., 1:2] - ops.abs(ops.stop_gradient(nearness))
        other_share = ops.clip((ops.sigmoid(uncertainty) - _SURE) / (1 - 2 * _SURE), 0, 1)
        # The error to expect from being on the wrong surface, and from the last correction.
        chance = ops.sigmoid(uncertainty)
        variance = chance * (1 - chance) * ops.square(other - surface)
        deviation = ops.sqrt(variance + smoothed(ops.square(surface - chosen), 1))
        return outputs | {
            "chosen": chosen,
            "other": other,
            "surface": surface,
            "uncertainty": uncertainty,
            "disparity": (surface + other_share * (other - surface))[..., 0],
            "deviation": deviation[..., 0],
            "most_likely": ops.where(uncertainty > 0, other, surface)[..., 0],
        }

    def _sweep(
        self, plain: CostVolume, detail: CostVolume, levels: Tensor, guide: Tensor
    ) -> Tensor:
        """Returns log-probabilities `(batch, levels, height / 2, width / 2, 3)`: far, near, own."""
        (batch, height, width, channels), count = ops.shape(guide), ops.shape(levels)[1]
        guide = ops.reshape(guide, (batch, 1, -1, channels))
        sweeps = plain.sweeper(), detail.sweeper()

        def matches(some: Tensor) -> Tensor:
            costs = [sweep(some) for sweep in sweeps]
            shape = batch, ops.shape(some)[1], height * width, costs[0].shape[-1]
            features = self._sweep_in([ops.reshape(cost, shape) for cost in costs])
            return self._sweep_narrow(ops.relu(features + guide))

        # Level by level takes less memory. With fixed shapes XLA fuses this instead,
        # or the crops are small; and a GPU wants few, large operations.
        if isinstance(count, int) or has_gpu():
            features = matches(levels)
        else:
            dtype = self._sweep_narrow.compute_dtype
            each = map_fn(lambda level: matches(levels[:, level, None])[:, 0], count, dtype)
            features = ops.swapaxes(each, 0, 1)
        features = self._sweep_mixer(features)
        features = ops.reshape(features, (-1, height, width, features.shape[-1]))
        scores = 4 * self._sweep_out(self._sweep_last(self._sweep_body(features, levels)))
        scores = ops.reshape(scores, (batch, count, height, width, 3))
        return scores - ops.logsumexp(scores, 1, keepdims=True)


def _around_best(scores: Tensor) -> Tensor:
    """Marks the best level, along the second axis, and its neighbours."""
    order = ops.arange(ops.shape(scores)[1], dtype="float32")  # int32 would leave a GPU
    order = ops.reshape(order, (1, -1, *[1] * (scores.ndim - 2)))
    return ops.abs(order - ops.cast(argmax(scores, 1), "float32")[:, None]) < 1.5


def _surfaces(scores: Tensor, levels: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the far and near disparity, each from around its best level, and their confidence."""
    chances = ops.exp(scores)
    around = ops.cast(_around_best(scores[..., :2]), "float32")
    weights = chances[..., :2] * around
    mass = ops.sum(weights, 1)
    pair = ops.sum(weights * levels[:, :, None, None, None], 1) / mass
    return pair, ops.concatenate([mass, ops.sum(chances[..., 2:] * around, 1)], -1)


def _with_second_hypothesis(
    scores: Tensor, pair: Tensor, confidence: Tensor, levels: Tensor
) -> tuple[Tensor, Tensor]:
    """Returns the pair with a second hypothesis wherever the sweep found only one surface.

    A gap or a blade too fine for the sweep shows at full size, if its depth is tried there.
    """
    gap = (levels[:, 1] - levels[:, 0])[:, None, None]
    middle = (pair[..., 0] + pair[..., 1]) / 2
    trials = levels[:, :, None, None]
    apart = (trials - middle[:, None]) / gap[:, None]
    # The level whose loss would cost the most squared error, and its neighbours.
    likely = ops.where(apart < 0, scores[..., 0], scores[..., 1])
    likely = ops.where(ops.abs(apart) > 1, likely, -60.0)
    costs = likely + ops.log(ops.square(apart) + 1e-6)
    weights = ops.where(_around_best(costs), ops.exp(ops.maximum(likely, -60.0)), 0.0)
    mass = ops.sum(weights, 1)
    second = ops.sum(weights * trials, 1) / mass

    alone = pair[..., 1] - pair[..., 0] < _ONE_SURFACE * gap
    replaced = ops.stack([alone & (second < middle), alone & (second >= middle)], -1)
    pair = ops.where(replaced, second[..., None], pair)
    replaced = ops.concatenate([replaced, replaced], -1)
    return pair, ops.where(replaced, mass[..., None], confidence)


def _spatial_propagation(disparity: Tensor, controls: Tensor) -> Tensor:
    """Averages each pixel with its neighbours by learnt affinities, from far ones to near."""
    trust, *rest = ops.split(controls, controls.shape[-1], -1)
    shape = ops.shape(disparity)
    for gap, raw_affinity, stopping in zip(_PROPAGATION_GAPS, rest[::2], rest[1::2], strict=True):
        wide, wide_trust = bordered(disparity, gap), bordered(trust, gap)
        affinity, edge_stopping = raw_affinity - 2 - trust, 10 * ops.softplus(stopping)
        total, weights = 0, 1
        for down, right in RAYS:
            corner = 0, gap * (1 + down), gap * (1 + right), 0
            # In TensorFlow the gradient of `slice` is far quicker than that of brackets.
            there, trust_there = (ops.slice(each, corner, shape) for each in (wide, wide_trust))
            rise = there - disparity
            log_weight = affinity + trust_there - edge_stopping * ops.abs(rise)
            weight = ops.exp(ops.minimum(log_weight, 20))
            total, weights = total + weight * rise, weights + weight
        disparity = disparity + total / weights
    return disparity
