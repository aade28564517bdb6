"""Runs the default model on turned and enlarged views, and combines the maps."""

import numpy as np

from epilf.disparity.estimator import Maps
from epilf.disparity.sweep.estimator import SweepEstimator
from epilf.disparity.sweep.view_stack import ViewStack
from epilf.geometry.resample import resize, scaled
from epilf.lightfield import LightField, View

# The enlargement and the quarter turns of each pass. Enlarged views give finer outlines and
# steadier slopes, and those at their own size see more context.
_PASSES = ((1, 0), (1, 2), (2, 1), (2, 3))
_MOST_ENLARGED_PIXELS = 4_200_000  # larger views have detail enough, and are only turned


class FineEstimator(SweepEstimator):
    """Estimates a better map than the standard estimator does, in about ten times as long."""

    def __init__(self, standard: SweepEstimator) -> None:
        vars(self).update(vars(standard))  # so that nothing is traced again

    def estimate(self, lightfield: LightField, view: View) -> Maps:
        """Returns the median of the maps of each pass."""
        stack, size, passes = ViewStack.around(lightfield, view), lightfield.size, []
        for scale, quarters in _PASSES:
            scale = scale if np.prod(scaled(size, scale)) <= _MOST_ENLARGED_PIXELS else 1
            maps = self.of_views(stack.enlarged(scaled(size, scale)).rotated(quarters))
            upright = [resize(np.rot90(each, -quarters).copy(), size) for each in np.array(maps)]
            passes.append([upright[0] / scale, upright[1] / scale, upright[2]])
        expected, likely, confidence = np.swapaxes(passes, 0, 1)
        # The mean of the middle two could lie between two surfaces.
        likely = np.quantile(likely, 0.5, axis=0, method="higher")
        return Maps(np.median(expected, 0), likely, np.median(confidence, 0))
