"""Measures how well views agree, as LFEC and LFAC in dB (Egan, Alain and Smolic, 2021).

Both are `10 log10(255^2 / mean variance)` over views warped, bilinearly, onto one of them.
The `standard` definition takes each variance over the samples that see the pixel. The `published`
one follows the authors' MATLAB: it ignores occlusion, drops pixels that leave any view, and for
LFAC uses interior views only and divides by 81 where there are 9 samples, adding 9.54 dB.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from epilf.geometry.visibility import visible
from epilf.geometry.warp import lands_inside, parallax, warp
from epilf.lightfield import Array, LightField, View, step_between
from epilf.process import core_count

PERFECT_DB = 100.0  # given for views that agree exactly; JSON has no infinity

DisparityOf = Callable[[View], Array]
# For a view, another and the flow between them: the pixels whose correspondence can be trusted.
Matches = Callable[[View, View, Array], Array]


def lfec(
    lightfield: LightField,
    disparity_of: DisparityOf,
    published: bool,
    matches: Matches | None = None,
) -> float | None:
    """Returns the light field epipolar consistency (Egan et al., after David et al.), in dB.

    It comes from the variance of all views, warped to the centre.

    None if no pixel can be compared.
    """
    variance = _variance(
        lightfield, lightfield.reference, lightfield.positions, disparity_of, published, matches
    )
    return _decibels(variance[~np.isnan(variance)])


def lfac(
    lightfield: LightField,
    disparity_of: DisparityOf,
    published: bool,
    matches: Matches | None = None,
) -> float | None:
    """Returns the light field angular consistency (Egan et al.), in dB.

    It comes from the variance over the 3x3 views around each view, averaged.
    """
    positions = lightfield.positions
    blocks = {
        view: [other for other in positions if math.dist(view, other) < 2] for view in positions
    }

    def variance(view: View) -> Array:
        return _variance(lightfield, view, blocks[view], disparity_of, published, matches)

    with ThreadPoolExecutor(core_count()) as pool:
        if not published:
            compared = (v[~np.isnan(v)] for v in pool.map(variance, positions))
            return _decibels(np.array([values.mean() for values in compared if values.size]))
        interior = [view for view in positions if len(blocks[view]) == 9]
        if not interior:
            return None
        mean = np.asarray(sum(pool.map(variance, interior))) / len(interior) / 9
        return _decibels(mean[~np.isnan(mean)])


def _variance(
    lightfield: LightField,
    target: View,
    views: Iterable[View],
    disparity_of: DisparityOf,
    published: bool,
    matches: Matches | None,
) -> Array:
    """Returns the views' variance at `target`, `(height, width)`, and NaN where it is left out."""
    own, disparity = lightfield.image(target), disparity_of(target)
    others = [view for view in views if view != target]
    # Differences from the target keep float32 sums exact enough.
    total, squares = np.zeros_like(own), np.zeros_like(own)
    count = np.ones(disparity.shape, np.float32)
    for view in others:
        step = step_between(lightfield.place(target), lightfield.place(view))
        flow = parallax(disparity, step)
        seen = lands_inside(flow) if published else visible(disparity, disparity_of(view), step)
        if matches and not published:
            seen &= matches(target, view, flow)
        difference = warp(lightfield.image(view), flow) - own
        difference[~seen] = 0
        total += difference
        squares += np.square(difference)
        count += seen
    third = np.full(3, 1 / 3, np.float32)
    variance = squares @ third / count - np.square(total) @ third / count**2
    enough = count > max(len(others) if published else 0, 1)
    return np.where(enough, variance, np.nan)


def _decibels(variances: Array) -> float | None:
    if not variances.size:
        return None
    relative = float(variances.mean(dtype=np.float64)) / 255**2
    return -10 * math.log10(max(relative, 10 ** (-PERFECT_DB / 10)))
