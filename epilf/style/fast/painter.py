"""Paints one view from coarse sizes to fine, in a painting's own colours and marks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from keras import ops

from epilf.backend.framework import tensors
from epilf.geometry.resample import Size, resize, resize_disparity, scaled
from epilf.lightfield import Array
from epilf.perceptual.gram import SMALLEST_SIDE, fit_style
from epilf.perceptual.matching import StyleModel
from epilf.perceptual.structure import structure
from epilf.progress import Advance
from epilf.style.fast.adam import PyramidAdam
from epilf.style.fast.guide import guide_for
from epilf.style.fast.loss import GuideLoss, smoothness_gradient, style_gradient
from epilf.style.fast.marks import PatchBank, enlarged
from epilf.style.fast.medium import medium_of
from epilf.style.fast.palette import Palette
from epilf.style.job import Job, cached_by_style, require_finite
from epilf.style.settings import CONTENT_WEIGHT, STYLE_WEIGHT, USUAL_STRENGTH, Painting

# The longer side at the first sizes is the same for every view, so a preview shows the same forms.
_FIRST_SIDES = (128, 256)
_LEAST_GROWTH = 1.3  # from one size to the next
_MOST_SIDE, _MOST_PIXELS = 768, 400_000  # that VGG paints; larger views get the painting's detail
_STYLE_SCALE = 1.3  # the painting's longer side over the view's
# For the first size, the second, and any larger:
_STEP_SHARES, _RATES, _BLOCKS = (1, 0.5, 0.17), (13, 9, 6), (4, 4, 3)
_PREVIEW_STEP_SHARES = (1, 0.2, 0.1)  # the first size fixes the forms, and the rest only sharpen
_ONLY_STEP_SHARE = 1.5  # for a view so small that it has one size
_CONTENT_WEIGHTS = (5, 3, 2)  # the subject is lost at the coarse sizes, if anywhere
_BOLDEST_CONTENT = 0.06  # of those, at full strength
_STRUCTURE, _BOLDEST_STRUCTURE = 0.83, 0.5  # what the weight of edges is steered towards
_EDGE_WEIGHTS, _ADAPTATION_GAIN, _SETTLING_STEPS = (0.7, 10.0), 3.0, 4
_JUDGED_SIDE = 512
_STEPS_A_MATCHING, _STEPS_A_REBUILD = 11, 3
_PATCH_SIDE, _PATCH_COUNT, _PATCH_TONE = 6, 2000, 0.6
_PATCH_WEIGHTS = (1.7e-4, 3.5e-4)  # for oil, and for a print
_LAST_PATCH_SHARES = (0.1, 0.3)
_GRAIN = 22  # summed grey levels of three channels; a print has no marks so faint
_START_NOISE = 2  # grey levels
# VGG's padding draws a frame, which would slide into the other views. It falls on this margin.
_MARGIN, _MULTIPLE = 6, 16


class Stage(NamedTuple):
    """Describes one size at which a view is painted."""

    size: Size
    steps: int
    rank: int  # 0 for the first size, 1 for the second, and 2 for any larger


def stages_for(size: Size, settings: Painting) -> list[Stage]:
    """Returns the sizes at which VGG paints a view. The last is smaller than a large view."""
    last = scaled(size, min(1, _MOST_SIDE / max(size), math.sqrt(_MOST_PIXELS / math.prod(size))))
    early = [
        scaled(size, side / max(size)) for side in _FIRST_SIDES if side * _LEAST_GROWTH < max(last)
    ]
    sizes = [*(each for each in early if min(each) >= SMALLEST_SIDE), last]
    shares = (_ONLY_STEP_SHARE,) if len(sizes) == 1 else _STEP_SHARES
    if settings.preview and len(sizes) > 1:
        shares = _PREVIEW_STEP_SHARES
    return [
        Stage(each, max(1, round(settings.first_iterations * shares[rank])), rank)
        for rank, each in enumerate(sizes)
    ]


class Painter:
    """Paints a job's views in some styles. Making one studies the styles, and needs no geometry."""

    def __init__(self, job: Job, styles: Sequence[Array], shares: Sequence[float]) -> None:
        self._job, self._styles, self._shares = job, list(map(job.paintable, styles)), shares
        settings = job.settings
        self._boldness = max(0, settings.strength - USUAL_STRENGTH) / (1 - USUAL_STRENGTH)
        self._scale = _STYLE_SCALE * settings.style_scale
        self._stages = stages_for(job.lightfield.size, settings)
        self.palette, self._medium = Palette(self._styles, shares), medium_of(self._styles, shares)
        self._statistics = list(map(self._style_statistics, self._stages))
        self._edge_weight = 1.0

    def paint(self, view: Array, disparity: Array, advance: Advance) -> Array:
        """Returns an RGB view as paint. `advance` is told the pixels of each step."""
        job, size, working = self._job, (len(view), view.shape[1]), self._stages[-1].size
        view, random = resize(view, working), job.random(job.lightfield.reference)
        whole_guide = guide_for(
            view, resize_disparity(disparity, working), self.palette, self._medium
        )
        judged = resize(view, scaled(working, min(1, _JUDGED_SIDE / max(working))))
        paint, self._edge_weight = None, 1.0
        for stage in self._stages:
            guide = resize(whole_guide, stage.size)
            if paint is not None:  # with the detail that the coarser paint was too small to hold
                start = guide + resize(paint - resize(guide, paint.shape[:2]), stage.size)
            elif job.settings.init == "noise":
                start = resize(job.noise(job.lightfield.reference), stage.size)
            else:
                start = guide + _START_NOISE * random.standard_normal((*stage.size, 1), np.float32)
            paint = self.palette.nearest(
                self._optimised(start, guide, judged, stage, random, advance)
            )
        assert paint is not None
        if working != size:
            paint = enlarged(paint, size, self._styles, self._shares, self._scale).clip(0, 255)
        return job.paintable(paint)

    def _style_statistics(self, stage: Stage) -> tuple[StyleModel, PatchBank]:
        fitted = [fit_style(style, stage.size, self._scale).clip(0, 255) for style in self._styles]
        extract = self._job.extractor(_BLOCKS[stage.rank])
        model = StyleModel.blend([_style_model(extract, each) for each in fitted], self._shares)
        return model, PatchBank(fitted, self._shares, _PATCH_SIDE, _PATCH_COUNT, _PATCH_TONE)

    def _optimised(
        self,
        start: Array,
        guide: Array,
        view: Array,
        stage: Stage,
        random: np.random.Generator,
        advance: Advance,
    ) -> Array:
        settings, (style, bank) = self._job.settings, self._statistics[stage.rank]
        image, guide = _framed(start.clip(0, 255)), _framed(guide)
        inner = np.s_[_MARGIN : _MARGIN + stage.size[0], _MARGIN : _MARGIN + stage.size[1]]
        extract = self._job.extractor(_BLOCKS[stage.rank])
        evaluate, guide_loss = style_gradient(extract, image.shape[:2]), GuideLoss(guide)
        adam = PyramidAdam(_RATES[stage.rank], stage.steps)
        style_weight = settings.style_weight / STYLE_WEIGHT
        content_weight = _CONTENT_WEIGHTS[stage.rank] * settings.content_weight / CONTENT_WEIGHT
        content_weight *= _BOLDEST_CONTENT**self._boldness
        patch_weight = style_weight * float(
            np.interp(self._medium.flatness, (0, 1), _PATCH_WEIGHTS)
        )
        for step in range(stage.steps):
            if step % _STEPS_A_MATCHING == 0:  # half-way to the guide, so that strokes follow forms
                matches = style.matches(extract((image + guide) / 2).style)
            if step % _STEPS_A_REBUILD == 0:
                rebuilt = bank.rebuilt(image, 2, random)
            loss, slope = evaluate(tensors(image), style.grams, matches)
            require_finite(style_weight * float(loss))
            gradient = guide_loss.gradient(
                image, content_weight * self._edge_weight, content_weight
            )
            gradient += smoothness_gradient(image)
            cv2.scaleAdd(image - rebuilt, 2 / 3 * patch_weight, gradient, gradient)
            cv2.scaleAdd(
                ops.convert_to_numpy(slope), style_weight * image[..., 0].size, gradient, gradient
            )
            image = (image + adam.step(gradient)).clip(0, 255)
            if stage.rank or step >= _SETTLING_STEPS:
                self._adapt_edge_weight(view, image[inner])
            advance(math.prod(stage.size))
        require_finite(float(image.sum()))
        share = np.float32(np.interp(self._medium.flatness, (0, 1), _LAST_PATCH_SHARES))
        image += share * (bank.rebuilt(image, 2, random) - image)
        return cv2.bilateralFilter(image, 5, 1 + _GRAIN * self._medium.flatness, 2)[inner]

    def _adapt_edge_weight(self, view: Array, paint: Array) -> None:
        """Holds edges more firmly while the drawing is being lost, and less while it is safe."""
        wanted = _STRUCTURE + self._boldness * (_BOLDEST_STRUCTURE - _STRUCTURE)
        if (kept := structure(view, paint)) is not None and math.isfinite(kept):
            weight = self._edge_weight * math.exp(_ADAPTATION_GAIN * (wanted - kept))
            self._edge_weight = float(np.clip(weight, *_EDGE_WEIGHTS))


def _framed(image: Array) -> Array:
    """Mirrors an image into margins that make its sides multiples of 16."""
    margins = [(_MARGIN, _MARGIN + -(side + 2 * _MARGIN) % _MULTIPLE) for side in image.shape[:2]]
    return np.pad(image, [*margins, (0, 0)], "reflect")


_style_model = cached_by_style(StyleModel.of)
