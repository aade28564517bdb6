"""Tells near from far in a pair of views.

Beside each outline lies a strip that only one view sees. It is part of the farther surface, so it
has an edge only where it meets the nearer one.
"""

import math

import cv2
import numpy as np

from epilf.geometry.resample import scaled, to_grey
from epilf.lightfield import Array, to_float, to_uint8

SPAN = 28  # pixels from the farthest to the nearest, to which the views are scaled

_MOST_ENLARGEMENT, _MOST_PIXELS, _MOST_WIDTH = 2, 100_000, 640
_NARROWEST_STRIP = 3  # pixels
_SNAP = 6  # pixels from a jump in disparity within which its outline is looked for
_BLOCK = 20  # pixels a side of the blocks that count as independent witnesses


def strip_votes(left: Array, right: Array, low: float, high: float) -> Array:
    """Returns votes from -1 to 1, which are positive where `left` is truly the left camera's.

    Args:
        left, right: aligned views, `(height, width, 3)` in a stored type.
        low, high: the range of a point's x in `left` less its x in `right`.
    """
    scale = min(_MOST_ENLARGEMENT, SPAN / max(high - low, 1), _MOST_WIDTH / left.shape[1])
    width = scaled(left.shape, scale)[1]
    size = max(1, min(len(left), _MOST_PIXELS // width)), width
    rows = np.linspace(0, len(left) - 1, size[0], dtype=int)  # a mean of rows would blur outlines
    kernel = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    left, right = (
        cv2.resize(to_float(v[rows]), size[::-1], interpolation=kernel) for v in (left, right)
    )
    ends = scale * low - _NARROWEST_STRIP, scale * high + _NARROWEST_STRIP
    mirrored = _votes(right[:, ::-1], left[:, ::-1], *ends)
    return np.concatenate([_votes(left, right, *ends), mirrored])


def _votes(left: Array, right: Array, low: float, high: float) -> Array:
    """Returns a vote on the depth order from each half-occlusion.

    Where two surfaces meet in `right`, a strip parts them in `left`, with an edge at one end.
    """
    disparity, last = _right_disparity(left, right, low, high), right.shape[1] - 1
    before, after = disparity[:, : -2 * _SNAP], disparity[:, 2 * _SNAP :]
    edges = _colour_steps(right)
    strongest = edges == cv2.dilate(edges, np.ones((1, 2 * _SNAP + 1), np.uint8))
    y, x = np.nonzero((after - before >= _NARROWEST_STRIP) & strongest[:, _SNAP:-_SNAP])
    ends = np.rint(x + _SNAP + np.array([before[y, x], after[y, x]])).astype(int)
    inside = (ends[0] >= 0) & (ends[1] <= last)
    steps = cv2.dilate(_colour_steps(left), np.ones((1, 3), np.uint8))
    far, near = steps[y[inside], ends[:, inside]]
    blocks = (y // _BLOCK * last + x // _BLOCK)[inside]
    votes = np.bincount(blocks, (near - far) / (near + far + 2)) / _BLOCK
    return votes[votes != 0].clip(-1, 1)


def _right_disparity(left: Array, right: Array, low: float, high: float) -> Array:
    """Returns the right view's disparity by semi-global matching (Hirschmüller, 2008), or NaN."""
    first, count = math.floor(low), 16 * math.ceil((high - low + 1) / 16)
    margin = abs(first) + count  # OpenCV leaves out the pixels that could lie outside
    pair = (to_uint8(to_grey(view))[:, ::-1] for view in (right, left))
    mirrored = [np.pad(view, [(0, 0), (margin, margin)], "edge") for view in pair]
    matcher = cv2.StereoSGBM.create(first, count, 3, 30, 120, 1, mode=cv2.STEREO_SGBM_MODE_HH4)
    found = cv2.medianBlur(matcher.compute(*mirrored), 3)[:, margin:-margin][:, ::-1] / 16
    return np.where(found >= first, found, np.nan)


def _colour_steps(view: Array) -> Array:
    return np.abs(cv2.Sobel(view, cv2.CV_32F, 1, 0, scale=1 / 4)).sum(2)
