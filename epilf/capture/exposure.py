"""Finds views that are darker than the rest, as those near a Lytro decode's corners are."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from epilf.geometry.resample import to_grey, workable
from epilf.lightfield import Array, View, to_float

_SAMPLE_SIDE, _CELLS = 96, 12
_CENTRAL_VIEWS = 9
_DARK = 0.5
_BLACK, _VISIBLE, _BLACK_SHARE = 0.12, 0.3, 0.04
_LEAST_CHANGE = 0.02


def thumbnail(stored: Array) -> Array:
    """Returns a view in grey, so coarse that parallax hardly changes it."""
    sample = cv2.resize(workable(stored), (_SAMPLE_SIDE,) * 2, interpolation=cv2.INTER_NEAREST)
    return cv2.resize(to_grey(to_float(sample)), (_CELLS,) * 2, interpolation=cv2.INTER_AREA)


def dark_views(thumbnails: Mapping[View, Array], centre: View) -> set[View]:
    """Returns the views that are under half as bright as the central ones, or black in part."""
    usual = _central(thumbnails, centre)
    return {view for view, small in thumbnails.items() if is_dark(small, usual)}


def is_dark(small: Array, usual: Array) -> bool:
    """Returns whether a thumbnail is much darker than the usual one, or black in part.

    A dark thing that moves uncovers as much as it blackens; a lens's rim does not.
    """
    blackened, lit = (
        ((a < _BLACK * b) & (b > _VISIBLE * usual.mean())).mean()
        for a, b in ((small, usual), (usual, small))
    )
    return bool(
        small.mean() < _DARK * usual.mean() or (blackened > _BLACK_SHARE and blackened > 4 * lit)
    )


def is_as_bright(levels: Array, usual: Array) -> bool:
    """Returns whether most of the points that a view shares with another are nearly as bright."""
    return bool(np.nanquantile((levels + 1) / (usual + 1), 0.2) > _DARK)


def gains(brightness: Mapping[View, Array], centre: View) -> dict[View, float]:
    """Returns a gain for each view that differs by one factor all over, as content does not.

    `brightness` has the same places of each view, and NaN for those that a view does not show.
    """
    logs = {view: np.log(levels.ravel() + 1e-2) for view, levels in brightness.items()}
    quartiles = {}
    for view, own in logs.items():
        changes = logs[centre] - own
        quartiles[view] = np.quantile(changes[np.isfinite(changes)], (0.25, 0.5, 0.75))
    near = sorted(logs, key=lambda view: math.dist(view, centre))[:_CENTRAL_VIEWS]
    middles = np.array([quartiles[view][1] for view in near])
    usual = np.median(middles[middles <= middles.min() - math.log(_DARK)])
    return {
        view: math.exp(middle - usual)
        for view, (low, middle, high) in quartiles.items()
        if abs(middle - usual) > max(_LEAST_CHANGE, high - low)
    }


def _central(thumbnails: Mapping[View, Array], centre: View) -> Array:
    """Returns the median thumbnail of the brighter central views."""
    near = sorted(thumbnails, key=lambda view: math.dist(view, centre))[:_CENTRAL_VIEWS]
    # One stray picture must not make all the others look dark.
    brightest = sorted(thumbnails[view].mean() for view in near)[-2 if len(near) > 3 else -1]
    lit = [thumbnails[view] for view in near if thumbnails[view].mean() >= _DARK * brightest]
    return np.median(lit, axis=0)
