"""The disparity of any view, from a few DeepFlow pairs.

Each pair is right where its second view is not occluded, and all blur depth edges. So the pairs
only propose values, and each pixel takes the one at which the views around it agree best.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np

from epilf.geometry.flow import deepflow
from epilf.geometry.refinement import refined
from epilf.geometry.resample import resize, scaled
from epilf.geometry.warp import parallax, warp
from epilf.lightfield import Array, LightField, View, nearest, step_between, to_uint8
from epilf.runtime import core_count

_AXES = ((0, 1), (1, 0), (0, -1), (-1, 0))
_DIAGONALS = ((1, 1), (1, -1), (-1, -1), (-1, 1))
_PAIR_SHIFT = 6  # pixels between the views of a pair: enough to measure, and little is hidden
_MAX_PAIR_STEPS = 4
_PROBE_SIDE = 192
_EDGE_RADII = (
    (32, 16, 8, 4, 2, 1),
    (4, 2, 1),
    (4, 2, 1),
    (2, 1),
)  # how far a depth edge may move in each pass, in pixels
_UNOCCLUDED_SHARE = 0.3  # of the views around, trusted to see any one pixel
# A proposal wins if its mismatch is under this share of the present one, less the sensor's noise.
_WINNING_SHARE, _NOISE_GREY_LEVELS = 0.8, 0.15


def estimate_disparity(lightfield: LightField, view: View) -> Array:
    """`(height, width)` float32. A lone view has zero disparity."""
    others = [other for other in lightfield.positions if other != view]
    if not others:
        return np.zeros(lightfield.size, np.float32)
    image, adjacent = lightfield.image(view), nearest(others, view)
    reach = _reach(image, lightfield.image(adjacent), step_between(view, adjacent))
    partners = _along(_AXES, others, view, reach) or [adjacent]
    around = [other for other in others if max(map(abs, step_between(view, other))) <= reach]
    # Every second view, like one colour of a chessboard, does as well as all of them.
    many = [other for other in around if reach < 3 or sum(step_between(view, other)) % 2 == 0]
    few = partners + _along(_DIAGONALS, others, view, reach)
    images = {step_between(view, other): lightfield.image(other) for other in few + many}
    witnesses = dict(list(images.items())[: len(few)])

    with ThreadPoolExecutor(core_count()) as pool:

        def best_of(disparity: Array, proposals: list[Array]) -> Array:
            candidates = [disparity, *proposals]
            costs = list(pool.map(partial(_mismatch, image, witnesses), candidates))
            costs[0] = _WINNING_SHARE * costs[0] - _NOISE_GREY_LEVELS
            return cv2.medianBlur(np.choose(np.argmin(costs, axis=0), candidates), 3)

        steps = [step_between(view, other) for other in partners]
        pairs = list(pool.map(lambda step: _from_pair(image, images[step], step), steps))
        disparity = best_of(np.median(pairs, axis=0), pairs)
        for radii in _EDGE_RADII:
            for radius in radii:
                box = np.ones((2 * radius + 1,) * 2, np.uint8)
                disparity = best_of(
                    disparity, [cv2.erode(disparity, box), cv2.dilate(disparity, box)]
                )
            disparity = refined(image, images, _snapped_to_edges(disparity, image), pool)
        return refined(image, images, disparity, pool)


def _reach(image: Array, adjacent: Array, step: View) -> int:
    """How many view steps apart a pair should be, from a quick look at the parallax."""
    shrink = min(1, _PROBE_SIDE / max(image.shape))
    size = scaled(image.shape, shrink)
    probe = _from_pair(resize(image, size), resize(adjacent, size), step)
    largest = np.percentile(np.abs(probe), 99) / shrink
    return int(np.clip(round(_PAIR_SHIFT / (largest + 1e-3)), 1, _MAX_PAIR_STEPS))


def _along(rays: Sequence[View], others: list[View], view: View, reach: int) -> list[View]:
    """On each ray from `view`, the farthest view that is within `reach` steps."""
    found = []
    for down, right in rays:
        on_ray = [(view[0] + k * down, view[1] + k * right) for k in range(reach, 0, -1)]
        found += [other for other in on_ray if other in others][:1]
    return found


def _from_pair(image: Array, other: Array, step: View) -> Array:
    flow = deepflow(image, other)
    return -(flow[..., 0] * step[1] + flow[..., 1] * step[0]) / (step[0] ** 2 + step[1] ** 2)


def _mismatch(image: Array, witnesses: dict[View, Array], disparity: Array) -> Array:
    """How many grey levels the best-matching witnesses are off; the rest may be occluded."""
    errors = [
        cv2.transform(cv2.absdiff(image, warp(other, parallax(disparity, step))), np.ones((1, 3)))
        for step, other in witnesses.items()
    ]
    best = np.sort(np.dstack(errors))[..., : math.ceil(len(errors) * _UNOCCLUDED_SHARE)]
    return cv2.GaussianBlur(best.mean(axis=2) / 3, (0, 0), 0.5)


def _snapped_to_edges(disparity: Array, image: Array) -> Array:
    """Settles plain areas, where every proposal matches, by the colours around them."""
    cv2.setRNGSeed(0)  # the filter clusters the colours from random starts
    return cv2.ximgproc.weightedMedianFilter(to_uint8(image), disparity, 10, sigma=4)
