"""Runs EPINET or a variant on the centre of a light field, at the views' full size."""

import itertools
import math
from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from epilf.backend.devices import has_gpu
from epilf.backend.dynamic import TensorSpec, map_fn, to_int, traced
from epilf.backend.framework import Tensor, compiled, tensors
from epilf.backend.image_ops import luma, span
from epilf.disparity.epinet.blocks import GhostConv2D
from epilf.disparity.epinet.folding import folded
from epilf.disparity.epinet.network import BORDER, DISPARITY_LIMIT
from epilf.disparity.epinet.streams import STREAMS, ContrastScaling, EpiStacks, stack_steps, star
from epilf.disparity.estimator import Maps
from epilf.errors import InputError
from epilf.geometry.resample import to_grey
from epilf.lightfield import Grid, LightField, View, centre_of

_STRIP_PIXELS, _GPU_STRIP_PIXELS, _FEWEST_STRIP_ROWS = 2**17, 2**19, 64


RangeFinder = Callable[[LightField, View], tuple[float, float]]


class EpinetEstimator:
    """Estimates disparity with any network from four stacks to a map that lacks an even border."""

    def __init__(
        self,
        network: keras.Model,
        find_range: RangeFinder,
        scales_input: bool = False,
        folded_in: str | None = None,
    ) -> None:
        """Wraps a network. One of the papers' five can be run quicker, `folded_in` a precision.

        Contrast scaling looks around each pixel, so with `scales_input` it is done here, before
        the views are cut into strips.
        """
        self._network, self._find_range = network, find_range
        self._scales_input, self._folded_in = scales_input, folded_in
        self.name, self.precision = network.name, folded_in or "float32"
        self._views, self._border = _stack_length_and_border(network)
        # A padded conv looks beyond the border; a ghost's, only below it.
        has_ghosts = any(isinstance(layer, GhostConv2D) for layer in network.layers)
        self._above = 0 if folded_in else 2 * BORDER
        self._below = 2 * BORDER if has_ghosts else self._above
        self._framed = compiled(self._frame)
        self._strip = compiled(self._through_network, network.weights)
        self._map = traced(self._run, [TensorSpec((1, None, None, self._views))] * len(STREAMS))

    @property
    def weights(self) -> list[keras.Variable]:
        """Returns the variables that it reads."""
        return self._network.weights

    def estimate(self, lightfield: LightField, view: View) -> Maps:
        """Returns the map of a view that has the row, column and diagonals around it."""
        places = (stack_steps(self._views) + view).tolist()
        stacks = [
            np.dstack([to_grey(lightfield.evened((row, col))) for row, col in stack])[None] / 255
            for stack in places
        ]
        disparity = ops.convert_to_numpy(self._map(tensors(stacks)))
        return Maps(disparity, disparity, None)

    def require_suitable(self, lightfield: LightField, view: View, name: str) -> None:
        """Raises `InputError` if views are lacking, or the disparity is beyond EPINET's range."""
        count, (rows, cols) = self._views, lightfield.grid
        if lacking := star(count, view) - set(lightfield.positions):
            raise InputError(
                f"{name}: {self.name} needs the row, column and diagonals of {count}x{count} "
                f"views around the one it maps, and this grid of {rows}x{cols} lacks "
                f"{len(lacking)} of those; use --model=default"
            )
        # Beyond its range an EPINET gives a map that looks sound and is wrong.
        low, high = self._find_range(lightfield, view)
        if (largest := max(-low, high)) > DISPARITY_LIMIT:
            size = int(max(lightfield.size) * 0.85 * DISPARITY_LIMIT / largest)
            raise InputError(
                f"{name}: its disparity runs from {low:.1f} to {high:.1f}, beyond EPINET's range "
                f"of {DISPARITY_LIMIT:g} either way; use --model=default, or --size={size}"
            )

    def serving(self, grid: Grid) -> Callable[[Tensor], Tensor]:
        """Returns a function from one uint8 light field of that grid to its centre's map."""
        self._require_grid(grid)
        return lambda views: self._map(EpiStacks(self._views)(views[None]))

    def plain_serving(self, grid: Grid) -> Callable[[Tensor], Tensor]:
        """Returns `serving`'s function for a batch and with no loop, as other runtimes need it."""
        self._require_grid(grid)
        places = np.ravel_multi_index((stack_steps(self._views) + centre_of(grid)).T, grid).T

        def serve(views: Tensor) -> Tensor:
            # LiteRT's operations take at most five axes.
            batch, _, _, height, width, _ = ops.shape(views)
            flat = ops.reshape(views, (batch, math.prod(grid), height, width, 3))
            greys = (luma(ops.cast(flat[:, place], "float32")) / 255 for place in places.flat)
            stacks = [
                ops.stack(stack, -1) for stack in itertools.batched(greys, self._views, strict=True)
            ]
            return self._network(self._frame(stacks))[..., 0]

        return serve

    def _require_grid(self, grid: Grid) -> None:
        if min(grid) < (count := self._views):
            raise InputError(f"this {self.name} needs --views of at least {count}x{count}")

    def _run(self, stacks: list[Tensor]) -> Tensor:
        (_, height, width, _), framed = ops.shape(stacks[0]), self._framed(stacks)
        most = _GPU_STRIP_PIXELS if has_gpu() else _STRIP_PIXELS
        count = -(-height // to_int(ops.maximum(most // width, _FEWEST_STRIP_ROWS)))
        rows, above = -(-height // count), self._above
        length = above + rows + self._below + 2 * self._border

        def strip(index: Tensor) -> Tensor:
            parts = [span(stack, 1, index * rows - above, length) for stack in framed]
            return self._strip(parts)[0, above : above + rows, :, 0]

        return ops.reshape(map_fn(strip, count), (-1, width))[:height]

    def _frame(self, stacks: list[Tensor]) -> list[Tensor]:
        """Pads the stacks by repeating the edge, since a mirror image would move backwards."""
        for axis in (1, 2):
            length = ops.shape(stacks[0])[axis] + 2 * self._border
            stacks = [span(stack, axis, -self._border, length) for stack in stacks]
        return list(map(ContrastScaling(), stacks)) if self._scales_input else stacks

    def _through_network(self, stacks: list[Tensor]) -> Tensor:
        network = folded(self._network, self._folded_in) if self._folded_in else self._network
        return network(stacks)


def _stack_length_and_border(network: keras.Model) -> tuple[int, int]:
    shapes = [tuple(stack.shape[1:]) for stack in getattr(network, "inputs", ())]
    if len(shapes) != len(STREAMS) or set(shapes) != {(None, None, shapes[0][-1])}:
        raise InputError(
            f"the Keras model {network.name} must take four stacks (batch, None, None, views), "
            "as those of epilf.models.build do"
        )
    side, views = 8 * BORDER, shapes[0][-1]
    output = network.compute_output_shape([(1, side, side, views)] * len(STREAMS))
    return views, (side - output[1]) // 2
