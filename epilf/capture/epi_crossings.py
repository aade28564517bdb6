"""Tells near from far along a line of views, by which features hide which.

In an EPI each feature is a straight line. Where two cross, the nearer goes on and the farther ends.
"""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from epilf.geometry.resample import resize
from epilf.lightfield import Array, to_float

Line = Mapping[float, Array]  # views in a stored type, by their steps from the one at 0

_EPI_WIDTH, _EPI_COUNT = 512, 96
_WIDEST_SHIFT, _LEAST_SHIFT = 24, 1.8  # pixels that one feature moves past another
_LEVELS_A_PIXEL, _LEVELS = 1.5, (12, 32)
_NOISE = 0.3  # grey levels
_DISTINCT = 2.1  # how much better than at most disparities a feature matches at its own
_ONE_SIDED = 1.5  # how much better a hidden one matches on one side than on both


def crossing_votes(row: Line, low: float, high: float) -> Array:
    """Returns a vote for each EPI, which is positive where larger disparity is nearer.

    The views lie along a row, and their disparities between `low` and `high`.
    """
    height, width = row[0].shape[:2]
    span = max(high - low, 1e-3)
    scale = min(1, _EPI_WIDTH / width, _WIDEST_SHIFT / span)
    reach = max(1.2, min(max(map(abs, row)), _WIDEST_SHIFT / span / scale))
    sides = [[step for step in row if 0 < sign * step <= reach] for sign in (-1, 1)]
    if not all(sides):
        return np.zeros(0)
    size = min(height, _EPI_COUNT), max(2, round(width * scale))
    picked = np.linspace(0, height - 1, size[0]).astype(int)
    epis = {step: resize(to_float(row[step][picked]), size) for step in (0, *sides[0], *sides[1])}
    count = np.clip(math.ceil(1.3 * span * scale * reach * _LEVELS_A_PIXEL), *_LEVELS)
    levels = scale * np.linspace(low - 0.15 * span, high + 0.15 * span, count, dtype=np.float32)
    costs = np.array([[_matching_cost(epis, side, d) for d in levels.tolist()] for side in sides])
    return _votes(costs, levels, reach)


def _matching_cost(epis: Line, steps: list[float], disparity: float) -> Array:
    total, size = np.zeros_like(epis[0]), epis[0].shape[1::-1]
    for step in steps:
        shift = np.array([[1, 0, disparity * step], [0, 1, 0]], np.float32)
        moved = cv2.warpAffine(epis[step], shift, size, borderMode=cv2.BORDER_REPLICATE)
        total += cv2.absdiff(moved, epis[0])
    return cv2.blur(cv2.transform(total, np.full((1, 3), 1 / 3 / len(steps))), (3, 1)) + _NOISE


def _votes(costs: Array, levels: Array, reach: float) -> Array:
    """Returns each EPI's vote on the depth order, from `costs` `(side, level, EPI, x)`."""
    usual, both = costs.mean(1), (costs[0] + costs[1]) / 2
    whole, whole_disparity = _DISTINCT * both.min(0) < usual.min(0), levels[both.argmin(0)]
    best = np.minimum(*costs).argmin(0)
    left, right = np.take_along_axis(costs, best[None, None], 1)[:, 0]
    seen, hidden_side = np.minimum(left, right), np.sign(right - left)
    distinct = np.where(hidden_side > 0, *usual) > _DISTINCT * seen
    epi, x = np.nonzero(distinct & ~whole & (both.min(0) > _ONE_SIDED * seen))

    # Each feature that ends looks for whole ones that cross it on that side.
    offsets = np.r_[-_WIDEST_SHIFT:-1, 2 : _WIDEST_SHIFT + 1]
    others = epi[:, None], (x[:, None] + offsets).clip(0, whole.shape[1] - 1)
    gained = (whole_disparity[others] - levels[best[epi, x]][:, None]) * reach
    towards = gained * hidden_side[epi, x][:, None] / offsets
    crossing = whole[others] & (towards >= 1) & (np.abs(gained) > _LEAST_SHIFT)
    return np.bincount(epi, np.sign((np.sign(gained) * crossing).sum(1)), len(whole))
