"""Runs the default model on turned and enlarged views, and combines the maps."""

import cv2
import numpy as np

from epilf.disparity.estimator import Maps
from epilf.disparity.sweep.estimator import SweepEstimator
from epilf.disparity.sweep.view_stack import ViewStack
from epilf.geometry.resample import resize, resize_disparity, scaled
from epilf.lightfield import Array, LightField, View

# The enlargement and the quarter turns of each pass. Enlarged views give finer outlines and
# steadier slopes, and those at their own size see more context.
_PASSES = ((1, 0), (1.5, 2), (2, 1))
_MOST_ENLARGED_PIXELS = 4_200_000  # larger views have detail enough, and are only turned
_WEIGHT_WINDOW = (5, 5)  # over which a pass's confidence is averaged, to steady its weight
_OUTLINE_JUMP = 0.3  # pixels a step
# A pixel this near to one side of an outline goes to it: fewer bad pixels, more squared error.
_SNAP = 0.3


class FineEstimator(SweepEstimator):
    """Estimates a better map than the standard estimator does, in about nine times as long."""

    def __init__(self, standard: SweepEstimator) -> None:
        vars(self).update(vars(standard))  # so that nothing is traced again

    def estimate(self, lightfield: LightField, view: View) -> Maps:
        """Returns the passes' mean, weighted by their confidence, with its outlines sharpened."""
        stack, size, passes = ViewStack.around(lightfield, view), lightfield.size, []
        for scale, quarters in _PASSES:
            scale = scale if np.prod(scaled(size, scale)) <= _MOST_ENLARGED_PIXELS else 1
            maps = self.of_views(stack.resized(scaled(size, scale)).rotated(quarters))
            mean, likely, sure = np.rot90(np.array(maps), -quarters, (1, 2)).copy()
            passes.append(
                [resize(mean, size) / scale, resize_disparity(likely, size), resize(sure, size)]
            )
        expected, likely, confidence = np.swapaxes(passes, 0, 1)
        weights = np.square([cv2.blur(each, _WEIGHT_WINDOW) + 1e-3 for each in confidence])
        sharp = _sharpened(np.average(expected, 0, weights), np.median(expected, 0))
        return Maps(sharp, np.median(likely, 0), confidence.mean(0))


def _sharpened(disparity: Array, surfaces: Array) -> Array:
    """Moves each pixel that lies between two of the `surfaces` around it towards the closer."""
    far, near = (each(surfaces, np.ones((3, 3), np.uint8)) for each in (cv2.erode, cv2.dilate))
    is_between = (near - far > _OUTLINE_JUMP) & (far < disparity) & (disparity < near)
    share = ((disparity - far) / (near - far + 1e-6) - _SNAP) / (1 - 2 * _SNAP)
    return np.where(is_between, far + share.clip(0, 1) * (near - far), disparity)
