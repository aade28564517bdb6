"""Fits the default model's sweep to a scene: its range, and how far out the views may lie.

All of it is tensor operations, so that an exported model plans as the package does.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from epilf.backend.dynamic import TensorSpec, cond, to_int, traced
from epilf.backend.framework import Tensor, compiled, tensors
from epilf.backend.image_ops import span
from epilf.backend.shortcuts import gather
from epilf.disparity.sweep import rays
from epilf.disparity.sweep.blanks import blank
from epilf.disparity.sweep.cost_volume import OUTSIDE, SLACK
from epilf.disparity.sweep.network import (
    LEVEL_GAP,
    OVERSHOOT,
    PIXELS_PER_UNIT,
    SIZE_MULTIPLE,
    SweepNet,
    Tensors,
)
from epilf.lightfield import View

_LEVEL_PIXELS = LEVEL_GAP * PIXELS_PER_UNIT  # what the outermost view moves from level to level
_PROBE_SIDES = (96, 256)
# Of the longer side, either way, between neighbouring views. A wider search finds false matches.
USUAL_SHIFT = 0.22
_FEWEST_LEVELS, _USUAL_LEVELS, _MOST_LEVELS = 8, 20, 48
# Few views need context from far away, which the network sees only in a picture of this size.
_FEW_VIEWS, _FEW_VIEWS_PIXELS = 4, 900_000
_SURE = 0.8
_STRAY_SHARE = 0.001  # of the pixels, at each end of the range
_ALIKE_GREY_LEVELS = 0.01
_MARGIN_MULTIPLE = 4  # so that few shapes are compiled


class Rig(NamedTuple):
    """Holds the views that the network would take, with a row for each reach, from the shortest."""

    reaches: Tensor
    # (reaches, 34), or for a pair (1, 4): places in a stack that starts with the reference
    picks: Tensor
    geometry: Tensor  # (reaches, 32, 3)

    @classmethod
    def of(cls, steps: Sequence[View]) -> Rig:
        """Returns the rig of views at these (down, right) steps from the reference."""
        place = {step: index for index, step in enumerate([(0, 0), *steps])}
        reaches = sorted(set(map(rays.distance, steps)))
        slots = [rays.fill_slots(steps, reach) for reach in reaches]
        picks = [[place[down, right] for down, right in rays.with_reference(s)] for s in slots]
        picks = [[0, 1, 0, 1]] if rays.is_pair(steps) else picks
        geometry = np.stack([rays.geometry(each) for each in slots])
        return tensors(cls(np.array(reaches, np.float32), np.array(picks, np.int32), geometry))

    @classmethod
    def spec(cls, is_pair: bool) -> Rig:
        """Returns the shapes and types of a rig's tensors, to trace a function with."""
        picks = TensorSpec((None, 4 if is_pair else 2 * rays.GROUP + 2), "int32")
        return cls(TensorSpec((None,)), picks, TensorSpec((None, 2 * rays.GROUP, 3), "int32"))


class Scene(NamedTuple):
    """Holds the reference view in colour, and all views in grey, as tensors."""

    colour: Tensor  # (height, width, 3), of the reference, in 0 to 255
    greys: Tensor  # (views, height, width)

    def shrunk(self, factor: Tensor) -> Scene:
        """Returns the scene with each `factor` pixels a side averaged into one."""

        def shrink() -> Scene:
            colour = _pooled(ops.transpose(self.colour, (2, 0, 1)), factor)
            return Scene(ops.stack(ops.unstack(colour, 3), -1), _pooled(self.greys, factor))

        return cond(factor > 1, shrink, lambda: self)


SCENE_SPEC = Scene(TensorSpec((None, None, 3)), TensorSpec((None, None, None)))
INT_SPEC = TensorSpec((), "int32")


class Plan(NamedTuple):
    """Says how a scene is swept: with which views, at what size, and at which disparities."""

    row: Tensor  # of the rig
    factor: Tensor  # by which the views are shrunk
    levels: Tensor  # disparities of the shrunk views
    ends: Tensor  # the lowest and the highest disparity found
    has_depth: Tensor  # false where the views are all alike, or match nowhere


def planner(network: SweepNet, rig_spec: Rig) -> Callable[[Scene, Rig, Tensor], Plan]:
    """Returns a function that plans the sweep of a scene.

    It is given the lowest and highest shift between neighbouring views to look for, as shares of
    their longer side. It narrows that range on small copies, each time with a longer reach.
    """

    def look(given: Tensors, grey: Tensor) -> tuple[Tensor, Tensor]:
        found = network(given, coarse_only=True)
        height, width = (-(-side // 2) for side in ops.shape(grey))
        pair, confidence = (
            found[name][0, :height, :width] for name in ("coarse_pair", "coarse_confidence")
        )
        return _ends(pair, (confidence[..., :2] > _SURE) & ~blank(grey)[::2, ::2, None])

    def narrow(scene: Scene, rig: Rig, range_so_far: Tensor, factor: Tensor) -> list[Tensor]:
        small, scale = scene.shrunk(factor), _float(factor)
        row, levels = _levels(rig, range_so_far / scale)
        ends, any_sure = looked(inputs(small, rig, row, levels), small.greys[0])
        slack = (levels[1] - levels[0]) * ops.array([-0.5, 0.5])
        return [scale * (ends + slack), scale * ends, any_sure]

    def plan(scene: Scene, rig: Rig, shifts: Tensor) -> Plan:
        size = ops.shape(scene.colour)[:2]
        longer, shorter = to_int(ops.maximum(*size)), to_int(ops.minimum(*size))
        padded = shifts * _float(longer) / rig.reaches[0]
        for side in _PROBE_SIDES:
            factor = to_int(ops.minimum(-(-longer // side), shorter))
            padded, ends, any_sure = narrowed(scene, rig, padded, factor)
        needed = (padded[1] - padded[0]) * rig.reaches[0] / _LEVEL_PIXELS / _MOST_LEVELS
        is_sparse = ops.shape(scene.greys)[0] <= _FEW_VIEWS
        for_context = ops.sqrt(_float(longer) * _float(shorter) / _FEW_VIEWS_PIXELS)
        needed = ops.maximum(needed, ops.where(is_sparse, for_context, 0.0))
        factor = to_int(ops.clip(ops.ceil(needed), 1, _float(shorter)))
        row, levels = _levels(rig, padded / _float(factor))
        differ = ops.max(ops.max(scene.greys, 0) - ops.min(scene.greys, 0)) > _ALIKE_GREY_LEVELS
        return Plan(row, factor, levels, ends, any_sure & differ)

    looked = compiled(look, network.weights)
    narrowed = traced(narrow, SCENE_SPEC, rig_spec, TensorSpec((2,)), INT_SPEC)
    return traced(plan, SCENE_SPEC, rig_spec, TensorSpec((2,)))


def inputs(
    scene: Scene, rig: Rig, row: Tensor, levels: Tensor, window: Sequence[Tensor] = ()
) -> Tensors:
    """Returns the network's inputs for `window`, (top, left, height, width), or the whole frame."""
    size = ops.shape(scene.colour)[:2]
    window = window or (0, 0, *(side + -side % SIZE_MULTIPLE for side in size))
    shift = ops.max(ops.abs(levels)) * rig.reaches[row] + OVERSHOOT * PIXELS_PER_UNIT + SLACK
    margin = to_int(ops.ceil(shift / _MARGIN_MULTIPLE)) * _MARGIN_MULTIPLE
    colour, cuts, lacking = scene.colour, [], []
    for axis, side in enumerate(size):
        corner, extent = window[axis], window[2 + axis]
        colour = span(colour, axis, corner, extent)
        start, stop = corner - margin, corner + extent + margin
        before, after = (to_int(ops.maximum(each, 0)) for each in (-start, stop - side))
        cuts.append(slice(start + before, stop))
        lacking.append((before, after))
    views = gather(scene.greys[:, cuts[0], cuts[1]], rig.picks[row])
    return {
        "colour": colour[None],
        "views": ops.pad(views, [(0, 0), *lacking], constant_values=OUTSIDE)[None],
        "geometry": rig.geometry[row][None],
        "levels": levels[None],
    }


def _levels(rig: Rig, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the rig's row with the longest reach that keeps the levels few, and those levels."""
    counts = ops.ceil((ends[1] - ends[0]) * rig.reaches / _LEVEL_PIXELS) + 1
    row = to_int(ops.maximum(ops.sum(ops.cast(counts <= _USUAL_LEVELS, "int32")) - 1, 0))
    count, gap = ops.maximum(counts[row], _FEWEST_LEVELS), _LEVEL_PIXELS / rig.reaches[row]
    places = _float(ops.arange(to_int(count), dtype="int32"))
    return row, ops.mean(ends) + gap * (places - (count - 1) / 2)


def _ends(pair: Tensor, sure: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the range of the sure pixels but for a few strays, and whether there are enough."""
    strays = 2 + ops.cast(_STRAY_SHARE * _float(ops.size(pair) // 2), "int32")
    count = ops.sum(ops.cast(sure, "int32"))
    enough = count > 2 * strays
    rising = ops.sort(ops.ravel(ops.where(sure, pair, np.inf)))
    places = ops.where(enough, ops.stack([strays - 1, count - strays]), 0)
    return ops.where(enough, gather(rising, places), 0.0), enough


def _pooled(stack: Tensor, factor: Tensor) -> Tensor:
    count, height, width = ops.shape(stack)
    height, width = height // factor, width // factor
    rows = ops.reshape(stack[:, : height * factor], (count * height, factor, -1))
    cells = ops.reshape(ops.sum(rows, 1)[:, : width * factor], (-1, factor))
    means = ops.matmul(cells, ops.ones((factor, 1))) / _float(factor) ** 2
    return ops.reshape(means, (count, height, width))


def _float(value: Tensor) -> Tensor:
    return ops.cast(value, "float32")
