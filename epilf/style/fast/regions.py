"""Chooses the part of a scene that is painted."""

from collections.abc import Callable

import cv2
import numpy as np

from epilf.geometry.surfaces import KeyView
from epilf.io.colour_maps import grey_levels, shown_range
from epilf.lightfield import Array

# How much of each pixel of a key view is in it. None where that follows from earlier key views.
Region = Callable[[KeyView], Array | None]

_FADE = 0.06  # of the range of disparity, over which a floor passes from far to near


def near_region(disparity: Array) -> Callable[[KeyView], Array]:
    """Returns a function for how much of each pixel of a key view is near, from 0 to 1.

    Near is beyond the disparity that best parts this map in two, by Otsu's threshold.
    """
    low, high = ends = shown_range(disparity)
    levels = grey_levels(disparity, ends)
    _, near = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
    # Otsu's threshold lies at the far end of any gap between the two.
    sides = [disparity[near == side].mean() for side in np.unique(near)]
    threshold = float(np.mean(sides))

    def region(key: KeyView) -> Array:
        share = ((key.disparity - threshold) / (_FADE * (high - low)) + 0.5).clip(0, 1)
        return cv2.GaussianBlur(share, (3, 3), 0.6)

    return region
