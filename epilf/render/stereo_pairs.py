"""Draws pictures for two eyes: a pair side by side, and a red-cyan anaglyph."""

import numpy as np

from epilf.geometry.resample import to_grey
from epilf.io.colour_maps import shown_range
from epilf.lightfield import Array
from epilf.render.new_views import NewViews
from epilf.render.shot import Shot

_COMFORT = 1 / 30  # of the width, from the nearest point's parallax to the farthest's
_IN_FRONT = 0.25  # of the depth stands before the screen; more is cut by the picture's edges
_MOST_GAIN = 4


def side_by_side(shot: Shot) -> Array:
    """Returns the left eye's view and, to its right, the right eye's, as uint8 RGB."""
    return np.hstack(_eyes(shot))


def anaglyph(shot: Shot) -> Array:
    """Returns a half-colour anaglyph as uint8 RGB, for glasses with red over the left eye.

    Red is the left view's brightness, so that red things do not show to one eye alone.
    """
    left, right = _eyes(shot)
    return np.dstack([to_grey(left), right[..., 1:]])


def _eyes(shot: Shot) -> list[Array]:
    views, window = shot.lightfield, shot.window()
    low, high = shown_range(shot.maps.most_likely[window])
    half = _COMFORT * views.size[1] / (high - low) / 2
    if shot.options.depth_gain is not None:
        half = shot.options.depth_gain * (0.5 if views.grid == (1, 2) else max(shot.reach))
    elif views.grid == (1, 2):
        half = 0.5  # the views that were taken
    else:
        half = min(half, _MOST_GAIN * max(shot.reach))
    new, focus = NewViews(views, shot.surfaces), shot.plane(lambda: high - _IN_FRONT * (high - low))
    row, middle = views.reference[0], (views.grid[1] - 1) / 2
    return [new.at((row, middle + way * half), focus)[window] for way in (-1, 1)]
