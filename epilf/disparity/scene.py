"""Gives the maps that painting and rendering use: a photograph's own, or the default model's."""

import numpy as np

from epilf.backend.startup import start_keras
from epilf.disparity.estimator import Maps
from epilf.disparity.uneven import estimate
from epilf.lightfield import Array, LightField, View


def scene_maps(lightfield: LightField, view: View) -> Maps:
    """Returns a view's maps. Those of a single picture with no depth are flat."""
    own = lightfield.disparity.get(view) if lightfield.layout.name == "rgbd" else None
    if own is None and len(lightfield.positions) < 2:
        own = np.zeros(lightfield.size, np.float32)
    if own is not None:
        return Maps(own, own, None)
    start_keras()
    from epilf.disparity.estimators import load_estimator

    return estimate(load_estimator(), lightfield, view)


def surface_disparity(lightfield: LightField, view: View) -> Array:
    """Returns a `(height, width)` map to warp with: no pixel lies between two surfaces."""
    return scene_maps(lightfield, view).most_likely


def has_true_outlines(lightfield: LightField) -> bool:
    """Returns whether the jumps in a light field's map can be trusted enough to draw them.

    A stereo pair's map also has false ones, on stripes and in plain areas.
    """
    return len(lightfield.positions) != 2
