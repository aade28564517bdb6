"""Turns disparity maps into pictures."""

import cv2
import numpy as np

from epilf.lightfield import Array, to_uint8

Range = tuple[float, float]

_OUTLIER_PERCENT = 0.5
_LEAST_SPAN = 0.2  # or the noise on a flat scene would fill the scale


def shown_range(disparity: Array) -> Range:
    """Returns the lowest and the highest disparity to show, leaving out a few outliers."""
    low, high = np.percentile(disparity, (_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT)).tolist()
    spare = max(0, _LEAST_SPAN - (high - low)) / 2
    return low - spare, high + spare


def grey_levels(values: Array, ends: Range) -> Array:
    """Returns values as uint8, from black at the first of `ends` to white at the second."""
    return to_uint8(255 * (np.nan_to_num(values, nan=ends[0]) - ends[0]) / (ends[1] - ends[0]))


def coloured(disparity: Array, ends: Range | None = None) -> Array:
    """Returns a map as uint8 RGB, in which near is yellow and far is purple."""
    levels = grey_levels(disparity, ends or shown_range(disparity))
    return cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1].copy()
