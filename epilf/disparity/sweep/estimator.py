"""Runs the default model on any view of any light field."""

import functools
from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from epilf.backend.dynamic import TensorSpec, traced
from epilf.backend.framework import Tensor, compiled, tensors
from epilf.backend.image_ops import luma
from epilf.backend.shortcuts import gather
from epilf.backend.startup import graphs_as_traced
from epilf.disparity.estimator import Maps
from epilf.disparity.sweep import rays
from epilf.disparity.sweep.blanks import blank, with_blanks_filled
from epilf.disparity.sweep.cross_check import cross_checked, with_context
from epilf.disparity.sweep.network import SIZE_MULTIPLE, SweepNet, Tensors
from epilf.disparity.sweep.plan import (
    INT_SPEC,
    SCENE_SPEC,
    USUAL_SHIFT,
    Plan,
    Rig,
    Scene,
    inputs,
    planner,
)
from epilf.disparity.sweep.view_stack import ViewStack, rotated_steps
from epilf.errors import InputError
from epilf.geometry.features import find_features, match_features
from epilf.geometry.resample import enlarged_maps, scaled
from epilf.geometry.tiling import tiles
from epilf.lightfield import Array, Grid, LightField, View, centre_of, step_between
from epilf.progress import notes

_HALO = 64  # pixels. An output can depend on 160, but next to nothing comes from that far
_TILE_PIXEL_LEVELS = 18_000_000
_LEVELS_OF_OTHER_PASSES = 10  # what they take in memory, as so many levels
_HALF_CONFIDENT = 0.07  # the expected error at a confidence of 0.5: BadPix's threshold
_CONTEXT_SIDE = 224  # pixels of a copy of a pair, most of which the network sees from each place
_FEATURE_SIDE, _FEWEST_MATCHES = 200, 6
_OFF_AXIS, _SHIFT_MARGIN = 0.01, 0.08  # of the longer side
_DIFFERENT_GREY_LEVELS = 8  # more than noise


class SweepEstimator:
    """Estimates disparity with the default model."""

    def __init__(
        self,
        network: SweepNet,
        precision: str = "float32",
        for_pairs: Callable[[], SweepNet] | None = None,
    ) -> None:
        """Wraps a network that is set to `precision`. `for_pairs` loads one for stereo pairs."""
        self.name, self.precision = network.name, precision
        self._network = chosen = functools.cache(
            lambda is_pair: for_pairs() if is_pair and for_pairs else network
        )
        self._planner = functools.cache(lambda is_pair: planner(chosen(is_pair), Rig.spec(is_pair)))
        self._mapper = functools.cache(lambda is_pair: _mapper(chosen(is_pair), Rig.spec(is_pair)))

    @property
    def weights(self) -> list[keras.Variable]:
        """Returns the variables that it reads."""
        networks = dict.fromkeys(map(self._network, (False, True)))
        return [weight for network in networks for weight in network.weights]

    def require_suitable(self, lightfield: LightField, view: View, name: str) -> None:
        """Raises `InputError`, naming the input as `name`, if it has only one view."""
        if len(lightfield.positions) < 2:
            raise InputError(f"{name}: disparity takes at least two views")

    def estimate(self, lightfield: LightField, view: View) -> Maps:
        """Returns the maps of one view."""
        return self.of_views(ViewStack.around(lightfield, view))

    def of_views(self, stack: ViewStack) -> Maps:
        """Returns the maps of the first view of a stack. A pair is turned as it was trained on."""
        for quarters in (1, 2, 3) if len(stack.steps) == 1 else ():
            if rays.is_pair(rotated_steps(stack.steps, quarters)):
                maps = self._of(stack.rotated(quarters))
                return Maps(*np.rot90(np.array(maps), -quarters, (1, 2)).copy())
        return self._of(stack)

    @graphs_as_traced()
    def _of(self, stack: ViewStack) -> Maps:
        if (prepared := self._prepared(stack)) is None:
            return Maps(*np.zeros((3, *stack.greys.shape[1:]), np.float32))
        whole, _, plan = prepared
        maps, factor, grey = self._shrunk_maps(stack, *prepared), int(plan.factor), whole.greys[0]
        if rays.is_pair(stack.steps) and max(maps.shape) > 1.5 * _CONTEXT_SIDE:
            size = stack.greys.shape[1:]
            small = stack.resized(scaled(size, _CONTEXT_SIDE / max(size)))
            if prepared := self._prepared(small):
                maps = with_context(maps, self._shrunk_maps(small, *prepared))
        full = tensors(enlarged_maps(maps, stack.greys[0], factor))
        blanks = blank(grey)
        expected, most_likely = ops.convert_to_numpy(with_blanks_filled(full[:2], grey, blanks))
        confidence = ops.where(blanks, 0.0, _HALF_CONFIDENT / (_HALF_CONFIDENT + full[2]))
        return Maps(expected, most_likely, ops.convert_to_numpy(confidence))

    def _shrunk_maps(self, stack: ViewStack, whole: Scene, rig: Rig, plan: Plan) -> Array:
        """Returns the three maps at the size that the plan shrinks the views to."""
        factor, is_pair = int(plan.factor), rays.is_pair(stack.steps)
        scene = whole.shrunk(factor) if factor > 1 else whole
        maps = self._swept(scene, rig, plan, is_pair)
        if not is_pair:
            return maps
        # What shrinking drops must be at the same end of both views.
        swapped = stack.from_the_other_view((factor * maps.shape[1], factor * maps.shape[2]))
        other = tensors(Scene(swapped.colour, swapped.greys))
        theirs = self._swept(other.shrunk(factor) if factor > 1 else other, rig, plan, is_pair)
        colour = ops.convert_to_numpy(scene.colour)
        return cross_checked(maps, theirs[:, ::-1, ::-1].copy(), colour, stack.steps[0])

    def _swept(self, scene: Scene, rig: Rig, plan: Plan, is_pair: bool) -> Array:
        """Runs the network tile by tile, and returns its three maps, `(3, height, width)`."""
        size, run = scene.colour.shape[:2], self._mapper(is_pair)
        height, width = (side + -side % SIZE_MULTIPLE for side in size)
        most = _TILE_PIXEL_LEVELS // (len(plan.levels) + _LEVELS_OF_OTHER_PASSES)
        maps = np.empty((3, height, width), np.float32)
        for tile in tiles((height, width), most, _HALO, SIZE_MULTIPLE):
            rows, cols = tile.window
            window = [rows.start, cols.start, rows.stop - rows.start, cols.stop - cols.start]
            part = ops.convert_to_numpy(run(scene, rig, plan.row, plan.levels, window))
            maps[:, *tile.owned] = part[:, *tile.inner]
        return maps[:, : size[0], : size[1]]

    @graphs_as_traced()
    def disparity_range(self, lightfield: LightField, view: View) -> tuple[float, float]:
        """Returns a view's lowest and highest disparity, from a quick sweep of small copies."""
        prepared = self._prepared(ViewStack.around(lightfield, view))
        low, high = ops.convert_to_numpy(prepared[2].ends).tolist() if prepared else (0, 0)
        return low, high

    def serving(self, grid: Grid) -> Callable[[Tensor], Tensor]:
        """Returns a function from one uint8 light field of that grid to its centre's map."""
        centre = centre_of(grid)
        steps = rays.usable(step_between(centre, (row, col)) for row, col in np.ndindex(grid))

        is_pair = rays.is_pair(steps)
        plan_for, map_of = self._planner(is_pair), self._mapper(is_pair)

        def serve(views: Tensor) -> Tensor:
            places = np.ravel_multi_index(np.add([(0, 0), *steps], centre).T, grid)
            stack = gather(ops.reshape(views, (-1, *ops.shape(views)[2:])), places)
            scene, rig = Scene(ops.cast(stack[0], "float32"), luma(stack)), Rig.of(steps)
            plan, grey = (
                plan_for(scene, rig, ops.array([-USUAL_SHIFT, USUAL_SHIFT])),
                scene.greys[0],
            )
            small = scene.shrunk(plan.factor)
            window = [0, 0, *(side + -side % SIZE_MULTIPLE for side in ops.shape(small.colour)[:2])]
            maps = map_of(small, rig, plan.row, plan.levels, window)
            filled = with_blanks_filled(_unshrunk(maps, plan.factor, scene)[:1], grey, blank(grey))
            return ops.where(plan.has_depth, filled[0], 0.0)

        return serve

    def _prepared(self, stack: ViewStack) -> tuple[Scene, Rig, Plan] | None:
        """Returns the views as tensors and the plan to sweep them, or None if they lack depth."""
        colour, greys, steps, _ = stack
        if not steps:
            return None
        scene, rig = tensors(Scene(colour, greys)), Rig.of(steps)
        closest = min(steps, key=rays.distance)
        shifts = _shifts_to_search(greys[0], greys[1 + steps.index(closest)], closest)
        plan = self._planner(rays.is_pair(steps))(scene, rig, tensors(shifts))
        if not plan.has_depth and np.ptp(greys, axis=0).mean() > _DIFFERENT_GREY_LEVELS:
            notes.warning("nothing in one view is found in the next, so their map is left flat")
        return (scene, rig, plan) if plan.has_depth else None


def _mapper(network: SweepNet, rig_spec: Rig) -> Callable[..., Tensor]:
    """Returns a function for the expected and the likeliest disparity, and the deviation."""

    def stacked(given: Tensors) -> Tensor:
        outputs = network(given)
        return ops.concatenate([outputs[n] for n in ("disparity", "most_likely", "deviation")])

    def run(scene: Scene, rig: Rig, row: Tensor, levels: Tensor, window: list[Tensor]) -> Tensor:
        return outputs(inputs(scene, rig, row, levels, window))

    outputs = compiled(stacked, network.weights)
    return traced(run, SCENE_SPEC, rig_spec, INT_SPEC, TensorSpec((None,)), [INT_SPEC] * 4)


def _shifts_to_search(reference: Array, neighbour: Array, step: View) -> Array:
    """Returns the lowest and the highest shift to sweep, as shares of the views' longer side.

    They are the usual ones, unless several features of the grey `reference` lie further away in
    the view `step` from it.
    """
    here, there = match_features(*(find_features(g, _FEATURE_SIDE) for g in (reference, neighbour)))
    moves, way = (here - there) / max(reference.shape), np.array(step[::-1]) / rays.distance(step)
    along = moves @ way / (way @ way)
    shifts = np.sort(along[np.linalg.norm(moves - along[:, None] * way, axis=1) < _OFF_AXIS])
    low, high = -USUAL_SHIFT, USUAL_SHIFT
    if np.sum(shifts < low) >= _FEWEST_MATCHES:
        low = shifts[1] - _SHIFT_MARGIN
    if np.sum(shifts > high) >= _FEWEST_MATCHES:
        high = shifts[-2] + _SHIFT_MARGIN
    return np.array([low, high], np.float32)


def _unshrunk(maps: Tensor, factor: Tensor, scene: Scene) -> Tensor:
    """Undoes the shrinking and the padding of `(maps, height, width)`, all in pixels a step."""
    for axis, side in enumerate(ops.shape(scene.colour)[:2], 1):
        places = ops.minimum(ops.arange(side, dtype="int32") // factor, side // factor - 1)
        maps = ops.take(maps, places, axis)
    return maps * ops.cast(factor, "float32")
