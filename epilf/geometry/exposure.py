"""Views that are darker than the rest, as those near a Lytro decode's corners are."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from epilf.geometry.resample import to_grey
from epilf.lightfield import Array, View, to_float

_SAMPLE_SIDE, _CELLS = 96, 12
_CENTRAL_VIEWS = 9
_DARK = 0.5
_LEAST_CHANGE = 0.02


def thumbnail(stored: Array) -> Array:
    """So coarse that parallax hardly changes it."""
    rows, cols = (max(1, side // _SAMPLE_SIDE) for side in stored.shape[:2])
    grey = to_grey(to_float(stored[::rows, ::cols]))
    return cv2.resize(grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)


def dark_views(thumbnails: Mapping[View, Array], centre: View) -> set[View]:
    """Those under half as bright as the central views."""
    usual = _central(thumbnails, centre).mean()
    return {view for view, small in thumbnails.items() if small.mean() < _DARK * usual}


def gains(thumbnails: Mapping[View, Array], centre: View) -> dict[View, float]:
    """For each view that differs by one factor all over, as a change of content does not."""
    usual, found = _central(thumbnails, centre), {}
    for view, small in thumbnails.items():
        low, middle, high = np.quantile(np.log((usual + 1e-2) / (small + 1e-2)), (0.25, 0.5, 0.75))
        if abs(middle) > max(_LEAST_CHANGE, high - low):
            found[view] = math.exp(middle)
    return found


def _central(thumbnails: Mapping[View, Array], centre: View) -> Array:
    """The median of the brighter half of the central views."""
    near = sorted(thumbnails, key=lambda view: math.dist(view, centre))[:_CENTRAL_VIEWS]
    brightest = max(thumbnails[view].mean() for view in near)
    lit = [thumbnails[view] for view in near if thumbnails[view].mean() >= _DARK * brightest]
    return np.median(lit, axis=0)
