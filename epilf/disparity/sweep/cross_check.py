"""Mends the map of a stereo pair by a left-right consistency check (Fua, 1993).

With one other view, every occlusion and a strip at the frame's edge have nothing to match, and
the network can only guess there. Those pixels are where the maps of the two views disagree.
Plain and striped areas need more context than the network sees, which a small copy gives.
"""

import cv2
import numpy as np

from epilf.geometry.visibility import fill_from_background
from epilf.geometry.warp import lands_inside, parallax, warp
from epilf.lightfield import Array, View

_TOLERANCE = 1.5  # pixels. Less would also throw out steep surfaces, and more would keep errors
_UNKNOWN = 1e3  # the deviation of a pixel that was filled in
# A filled pixel takes the median of those around it, weighted by how alike their colours are.
_OFFSETS = np.arange(-12, 13, 4)  # pixels
_COLOUR_SIGMA = 20.0  # grey levels
_UNSURE = 1.0  # pixels of deviation, at the size that a map was made at
# Where this share of a window, which is this share of the longer side, is in doubt, it is an area
# and no outline. A smaller window would lose thin things, which a small copy does not show.
_DOUBTFUL_SHARE, _WINDOW = 0.6, 0.05


def with_context(maps: Array, coarse: Array) -> Array:
    """Returns maps whose large unsure areas are overruled by those of a small copy of the pair.

    Both are `(3, height, width)`, as `cross_checked` returns them, each in its own pixels.
    """
    (_, own, deviation), (height, width) = maps, maps.shape[1:]
    scale, square = width / coarse.shape[2], np.ones((3, 3), np.uint8)
    theirs, low, high, doubt = (
        cv2.resize(each, (width, height))
        for each in (
            coarse[1],
            cv2.erode(coarse[1], square) - 1,
            cv2.dilate(coarse[1], square) + 1,
            coarse[2].clip(0, 5 * _UNSURE),
        )
    )
    differs, side = (own < scale * low) | (own > scale * high), int(_WINDOW * max(own.shape)) | 1
    suspect = differs & (deviation > _UNSURE) & (doubt < _UNSURE)
    cores = cv2.blur(suspect.astype(np.float32), (side, side)) > _DOUBTFUL_SHARE
    around = cv2.dilate(cores.view(np.uint8), np.ones((3 * side, 3 * side), np.uint8))
    return np.where(differs & (around > 0), [scale * theirs, scale * theirs, scale * doubt], maps)


def cross_checked(maps: Array, other: Array, colour: Array, step: View) -> Array:
    """Returns a view's maps, averaged with the other view's where the two agree.

    Where they do not, the background is extended, as far as the picture's edges allow.

    Args:
        maps: `(3, height, width)`: the expected and the likeliest disparity, and the deviation.
        other: the same for the other view.
        colour: `(height, width, 3)`, the first view in 0 to 255.
        step: (down, right) from the first view to the other.
    """
    _, own, deviation = maps
    flow = parallax(own, step)
    theirs = warp(other[1], flow, "nearest")
    agrees = (np.abs(theirs - own) * max(map(abs, step)) < _TOLERANCE) & lands_inside(flow, 0.5)
    mean = np.where(agrees, (own + theirs) / 2, own)
    filled = fill_from_background(mean, ~agrees, mean, step)
    filled[~agrees] = _weighted_median(filled, colour, *np.nonzero(~agrees))
    disparity = cv2.medianBlur(filled, 3)
    return np.stack([disparity, disparity, np.where(agrees, deviation, _UNKNOWN)])


def _weighted_median(disparity: Array, colour: Array, rows: Array, cols: Array) -> Array:
    height, width = disparity.shape
    around = (rows[:, None, None] + _OFFSETS[:, None]).clip(0, height - 1) * width
    around = (around + (cols[:, None, None] + _OFFSETS).clip(0, width - 1)).reshape(
        len(rows), len(_OFFSETS) ** 2
    )
    around = np.take_along_axis(around, disparity.take(around).argsort(1), 1)
    unlike = colour.reshape(-1, 3).take(around, 0) - colour[rows, cols, None]
    weights = np.exp(np.vecdot(unlike, unlike) / (-2 * _COLOUR_SIGMA**2)).cumsum(1)
    middle = (weights < weights[:, -1:] / 2).sum(1)
    return disparity.take(around[np.arange(len(rows)), middle])
