"""Painting one view from coarse sizes to fine, so that its subject survives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from keras import ops

from epilf.backend.framework import Tensor, tensors
from epilf.geometry.resample import Size, resize, scaled
from epilf.geometry.tiling import feather
from epilf.lightfield import Array
from epilf.perceptual.gram import (
    SMALLEST_SIDE,
    TILE_HALO,
    blended,
    fit_style,
    style_grams,
    vgg_tiles,
)
from epilf.perceptual.matching import StyleModel
from epilf.progress import Advance
from epilf.style.fast.adam import State, compiled_step, learning_rate
from epilf.style.fast.guide import guide_for
from epilf.style.fast.loss import Targets
from epilf.style.fast.steering import Steering, sketches_to_keep
from epilf.style.job import Job, kept_by_style, require_finite
from epilf.style.settings import CONTENT_WEIGHT, STYLE_WEIGHT, USUAL_STRENGTH

_COARSEST_SIDE, _USUAL_COARSEST = 96, 128
_LEAST_SHARE = 0.2  # of the first size's steps
_FIRST_RATE, _REFINING_RATE = 12.0, 7.5  # grey levels a step
_COARSE_HOLD, _FINAL_HOLD = 4, 2  # on the subject: it is lost at the coarse sizes, if anywhere
_BOLDEST_HOLD = 0.04  # of those, at full strength
_STRUCTURE, _BOLDEST_STRUCTURE = 0.845, 0.5  # what the hold on edges is steered towards
_SETTLING_STEPS = 4
_STEPS_A_MATCHING = 11
_GRAIN_SHARE = 0.7
_START_NOISE = 2  # grey levels
# VGG's padding draws a frame, which would slide into the other views. It falls on this margin.
_MARGIN, _MULTIPLE = 6, 16


class Stage(NamedTuple):
    size: Size
    steps: int


class _Pass(NamedTuple):
    """What all the tiles of a stage share."""

    style: StyleModel
    steps: int
    rate: float
    hold: float
    is_first: bool


def stages_for(size: Size, first_steps: int) -> list[Stage]:
    """Each size is twice the last, and gets a little over half its steps."""
    sizes = [size]
    while max(half := scaled(sizes[0], 0.5)) >= _COARSEST_SIDE and min(half) >= SMALLEST_SIDE:
        sizes.insert(0, half)
    shares = [max(_LEAST_SHARE, (_USUAL_COARSEST / max(each)) ** 0.95) for each in sizes]
    shares[0] = 1 if len(sizes) > 1 else 2
    return [
        Stage(each, max(1, round(first_steps * s))) for each, s in zip(sizes, shares, strict=True)
    ]


class Painter:
    def __init__(self, job: Job, view: Array, disparity: Array, advance: Advance) -> None:
        """`advance` is told the pixels of each step."""
        self._job, self._view, self._disparity, self._advance = job, view, disparity, advance
        self._boldness = max(0, job.settings.strength - USUAL_STRENGTH) / (1 - USUAL_STRENGTH)
        self._firmness, self._sketches = ops.ones(()), sketches_to_keep(view)

    def paint(self, styles: Sequence[Array], shares: Sequence[float]) -> Array:
        job, settings, self._firmness = self._job, self._job.settings, ops.ones(())
        reference, styles = job.lightfield.reference, list(map(job.paintable, styles))
        whole_guide = guide_for(self._view, self._disparity, styles, shares)
        stages, paint = stages_for(job.lightfield.size, settings.first_iterations), None
        for stage in stages:
            guide = resize(whole_guide, stage.size)
            if paint is not None:  # with the detail that the coarser paint was too small to hold
                start = guide + resize(paint - resize(guide, paint.shape[:2]), stage.size)
            elif settings.init == "noise":
                start = resize(job.noise(reference), stage.size)
            else:
                start = guide + _START_NOISE * job.random(reference).standard_normal(
                    (*stage.size, 1), np.float32
                )
            fitted = [fit_style(style, stage.size, settings.style_scale) for style in styles]
            style = StyleModel.blend([_style_model(job.extract, each) for each in fitted], shares)
            hold = _FINAL_HOLD if stage is stages[-1] else _COARSE_HOLD
            hold *= _BOLDEST_HOLD**self._boldness * settings.content_weight / CONTENT_WEIGHT
            rate = _FIRST_RATE if paint is None else _REFINING_RATE
            paint = self._tiled(
                start.clip(0, 255), guide, _Pass(style, stage.steps, rate, hold, paint is None)
            )
        assert paint is not None
        require_finite(float(paint.sum()))
        return job.paintable(paint)

    def _tiled(self, image: Array, guide: Array, shared: _Pass) -> Array:
        """Each tile starts from the paint of those before and fades into it, so no seam forms."""
        size = len(image), image.shape[1]
        tiles, goals = vgg_tiles(size), [shared.style.grams]
        if len(tiles) > 1:
            # The whole is to match the style, so each tile keeps its difference from the whole.
            own = [style_grams(self._job.extract, image[tile.window]) for tile in tiles]
            wholes = blended(own, [1 / len(own)] * len(own))
            goals = [
                [
                    part + goal - whole
                    for part, goal, whole in zip(each, goals[0], wholes, strict=True)
                ]
                for each in own
            ]
        for tile, goal in zip(tiles, goals, strict=True):
            parts = image[tile.window], feather(tile, size, 2 * TILE_HALO), guide[tile.window]
            own_pass = shared._replace(style=shared.style._replace(grams=goal))
            image[tile.window] = self._optimised(
                *parts, own_pass, math.prod(size) / len(tiles), len(tiles) == 1
            )
        return image

    def _optimised(
        self, image: Array, mask: Array, guide: Array, shared: _Pass, work: float, is_whole: bool
    ) -> Array:
        extract, style, (height, width, _) = self._job.extract, shared.style, image.shape
        margins = [_margins(height), _margins(width)]
        start, fade, goal = (_framed(part, margins) for part in (image, mask, guide))
        size = start.shape[1], start.shape[2]
        take_step = compiled_step(extract, size)
        state, current = State.first(size, self._firmness), start
        wanted = _STRUCTURE + self._boldness * (_BOLDEST_STRUCTURE - _STRUCTURE)
        steering = Steering.of(self._sketches, (height, width), margins, wanted)
        unsteered = steering._replace(gain=ops.zeros(()))
        weights = tensors(
            np.array([self._job.settings.style_weight / STYLE_WEIGHT, shared.hold], np.float32)
        )
        for step in range(shared.steps):
            if step % _STEPS_A_MATCHING == 0:  # half-way to the guide, so that strokes follow forms
                seen = ops.clip(ops.transpose(current + goal, (1, 2, 0)) / 2, 0, 255)
                nearest = style.nearest(extract(seen).style)
                targets = Targets(style.grams, style.targets(nearest), goal, *weights)
                if step == 0 and not shared.is_first:
                    grain = tensors(style.pasted_grain(nearest).transpose(2, 0, 1))
                    start = start + _GRAIN_SHARE * fade * grain
            steers = is_whole and (step >= _SETTLING_STEPS or not shared.is_first)
            rate = tensors(learning_rate(shared.rate, step, shared.steps))
            state, current = take_step(
                state, start, fade, targets, steering if steers else unsteered, rate
            )
            self._advance(work)
        require_finite(float(state.total_loss))
        self._firmness = state.firmness
        inner = ops.convert_to_numpy(current)[:, _MARGIN:, _MARGIN:][:, :height, :width]
        return cv2.merge(list(inner.clip(0, 255)))


def _margins(side: int) -> Size:
    """Before and after. They make the side a multiple of 16."""
    return _MARGIN, _MARGIN + -(side + 2 * _MARGIN) % _MULTIPLE


def _framed(image: Array, margins: list[Size]) -> Tensor:
    """Channels first, and mirrored in the margins."""
    return tensors(np.pad(image.transpose(2, 0, 1), [(0, 0), *margins], "reflect"))


_style_model = kept_by_style(StyleModel.of)
