"""Measures how well views match at trial disparities: the cost volume, and other evidence."""

from collections.abc import Callable

from keras import ops

from epilf.backend.framework import Tensor
from epilf.backend.image_ops import slopes, smoothed
from epilf.backend.shortcuts import as_index, gather
from epilf.disparity.sweep.rays import GROUP

OUTSIDE = -100.0  # the grey beyond the frame: it matches nothing, like an occluder
SLACK = 6  # pixels of margin that filters and interpolation need, beyond the largest shift

_NOISE_FLOOR = 0.4  # grey levels


def matching_cost(difference: Tensor) -> Tensor:
    """Returns the cost of a difference in grey levels: its logarithm, above the noise."""
    return ops.log(ops.abs(difference) + _NOISE_FLOOR)


class CostVolume:
    """Holds a reference view and 16 others, which can be sampled along their epipolar lines.

    The views lie end to end in one flat tensor, so that any sampling is a single gather.
    """

    def __init__(self, views: Tensor, geometry: Tensor, size: Tensor, detail: bool) -> None:
        """Takes grey `views`, `(batch, 17, height, width)`, with an even margin around `size`.

        For a pair it has 2 views, not 17, and the second stands for its 16 copies.
        """
        batch, count, height, width = ops.shape(views)
        flat, self._width = ops.reshape(views, (-1,)), width
        start = (height - size[0]) // 2 * width + (width - size[1]) // 2
        if detail:  # blind to gloss and to uneven exposure, but with a halo at edges
            reach = 2 * width
            across = flat[reach - 2 : -reach - 2] + flat[reach + 2 : -reach + 2]
            around = flat[: -2 * reach] + flat[2 * reach :] + across
            flat, start = flat[reach:-reach] - around / 4, start - reach
        self._flat = flat
        order = ops.reshape(ops.arange(batch * count, dtype="int32"), (batch, 1, 1, count))
        self._starts = as_index(start + height * width * order)
        rows, cols = (ops.arange(side, dtype="int32") for side in size)
        self._pixels = (as_index(rows * width)[:, None] + as_index(cols))[None, :, :, None]
        self._strides = as_index(geometry[..., 0] * width + geometry[..., 1])[:, None, None]
        self._counts = ops.cast(geometry[..., 2], "float32")[:, None, None]
        self._steps = ops.cast(geometry[..., :2] * geometry[..., 2:], "float32")

    def sweeper(self) -> Callable[[Tensor], Tensor]:
        """Returns a function from levels to half-size costs, `(batch, levels, rows, cols, 16)`."""
        pairs = self._flat[:-1] + self._flat[1:]
        cells = (pairs[: -self._width] + pairs[self._width :]) / 4
        pixels = self._pixels[:, ::2, ::2]
        reference = gather(cells, pixels + self._starts[..., :1])[:, None]

        def sweep(levels: Tensor) -> Tensor:
            shifts = as_index(ops.round(levels[:, :, None, None] * self._counts))
            starts = self._starts[..., 1:] - shifts * self._strides
            return matching_cost(gather(cells, pixels[:, None] + starts[:, :, None]) - reference)

        return sweep

    def evidence(self, disparity: Tensor, unit: Tensor) -> list[Tensor]:
        """Returns each view's matching cost and correction at these disparities, and a summary."""
        reference = gather(self._flat, self._pixels + self._starts[..., :1])
        shift = disparity * self._counts
        whole = ops.floor(shift)
        index = self._pixels + self._starts[..., 1:] - as_index(whole) * self._strides
        before, after = gather(self._flat, index), gather(self._flat, index - self._strides)
        difference = before + (shift - whole) * (after - before) - reference

        # The views that agree with the reference average its noise away.
        limit = 1 + 3 * smoothed(ops.abs(reference - smoothed(reference, 1)), 1)
        near = ops.maximum(ops.minimum(difference, limit), -limit)
        others = near.shape[-1]
        offset = ops.matmul(near, ops.full((others, 1), GROUP / others / (GROUP + 1)))
        slope = slopes(reference + offset)
        energy = smoothed(ops.sum(ops.square(slope), -1, keepdims=True), 1) + _NOISE_FLOOR**2
        # With the map off by e, a view at step s differs by e (slope . s).
        lever = self._steps / ops.sum(ops.square(self._steps), -1, keepdims=True)
        batch = ops.shape(slope)[0]
        pull = ops.matmul(
            ops.reshape(slope * (8 / unit) / energy, (batch, -1, 2)), ops.swapaxes(lever, 1, 2)
        )
        correction = ops.tanh((difference - offset) * ops.reshape(pull, ops.shape(difference)))
        summary = [slope / ops.sqrt(energy), ops.log(energy) / 4, 2 * offset / limit]
        return [matching_cost(difference), correction, ops.concatenate(summary, -1)]


def appearance(colour: Tensor) -> Tensor:
    """Returns 10 channels of the reference view's edges at two scales, whatever their contrast."""
    features = [ops.mean(colour, -1, keepdims=True) / 128 - 1]
    light = ops.mean(ops.square(colour), -1, keepdims=True) / 255  # where pixels mix linearly
    for image, gaps in ((colour, (1,)), (colour, (1, 3)), (light, (1, 1))):
        detail = image - smoothed(image, *gaps)
        spread = ops.sqrt(smoothed(ops.mean(ops.square(detail), -1, keepdims=True), *gaps) + 0.1)
        features += [detail / spread] if image is light else [detail / spread, ops.log(spread) / 2]
    return ops.concatenate(features, -1)
