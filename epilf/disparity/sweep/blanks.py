"""Fills in the disparity of areas of one exact colour, such as a burnt-out sky.

They match at every disparity, so they take theirs from the pixels around them.
"""

from keras import ops

from epilf.backend.dynamic import cond
from epilf.backend.framework import Tensor, compiled
from epilf.backend.image_ops import enlarged

_WINDOW = 7
_LEVELS = 6  # each a third the size of the last
_ENOUGH_KNOWN = 0.1  # of a cell, for it to need nothing from further off
_ALIKE_GREY_LEVELS = 0.01
_LEAST_BACKDROP = 0.15  # of the view
_SEAM = 20  # pixels at the frame, where a JPEG's blocks hold traces of what was cut off
_STRAY_SHARE = 0.05  # of the backdrop's outline


@compiled
def blank(grey: Tensor) -> Tensor:
    """Returns which pixels of a `(height, width)` grey view lie in an area of one exact level."""
    return _highest_nearby(grey) + _highest_nearby(-grey) < _ALIKE_GREY_LEVELS


def with_blanks_filled(maps: Tensor, grey: Tensor, blanks: Tensor) -> Tensor:
    """Returns `(count, height, width)` maps with the `blanks` filled from around them."""

    def filled() -> Tensor:
        backdrop = _backdrop(grey, blanks)
        inner = _interpolated(maps, ~(blanks | backdrop))
        return cond(ops.any(backdrop), lambda: _with_backdrop(inner, backdrop), lambda: inner)

    return cond(ops.any(blanks), filled, lambda: maps)


@compiled
def _backdrop(grey: Tensor, blanks: Tensor) -> Tensor:
    """Returns the blank area that runs straight to the frame, if it is large."""
    rows, cols = (ops.arange(side, dtype="float32") for side in ops.shape(grey))
    rows, cols = (ops.minimum(each, ops.flip(each)) >= _SEAM for each in (rows, cols))
    marks, runs = ops.cast(~blanks & rows[:, None] & cols, "float32"), []
    for axis in (0, 1):
        so_far = ops.cumsum(marks, axis)
        runs += [so_far == 0, so_far - marks == ops.sum(marks, axis, keepdims=True)]
    reached = blanks & (runs[0] | runs[1] | runs[2] | runs[3])
    # Its colour goes on right up to the outlines.
    whole = ops.abs(_highest_nearby(ops.where(reached, grey, -1.0)) - grey) < _ALIKE_GREY_LEVELS
    return whole & (ops.mean(ops.cast(reached, "float32")) > _LEAST_BACKDROP)


@compiled
def _with_backdrop(maps: Tensor, backdrop: Tensor) -> Tensor:
    """Puts the backdrop behind all before it, or in other views it would cover their outlines."""
    outline = (_highest_nearby(ops.cast(backdrop, "float32")) > 0) & ~backdrop
    depths = ops.where(outline, maps, ops.max(maps, (1, 2), keepdims=True))
    rank = ops.cast(_STRAY_SHARE * ops.sum(ops.cast(outline, "float32")), "int32")
    farthest = ops.take(ops.sort(ops.reshape(depths, (maps.shape[0], -1))), rank[None], axis=1)
    return ops.where(backdrop, farthest[..., None], maps)


@compiled
def _interpolated(maps: Tensor, known: Tensor) -> Tensor:
    """Averages what is known over ever larger cells, and takes each pixel from the smallest."""
    weights = ops.cast(known, "float32")[None]
    pyramid = [ops.concatenate([maps * weights, weights])]
    for _ in range(_LEVELS):
        pyramid.append(ops.average_pool(pyramid[-1][..., None], 5, 3, "same")[..., 0])
    totals = ops.sum(pyramid[-1], (1, 2), keepdims=True)
    values = ops.divide_no_nan(totals[:-1], totals[-1:])
    for level in reversed(pyramid):
        sums, shares = level[:-1], level[-1:]
        coarser = enlarged(values, *ops.shape(level)[1:])
        values = coarser + (sums - shares * coarser) / ops.maximum(shares, _ENOUGH_KNOWN)
    return values


def _highest_nearby(image: Tensor) -> Tensor:
    image = image[None, ..., None]
    for window in ((_WINDOW, 1), (1, _WINDOW)):
        image = ops.max_pool(image, window, 1, "same")
    return image[0, ..., 0]
