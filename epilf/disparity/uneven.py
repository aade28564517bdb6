"""Estimates disparity from cameras that are not evenly spaced, with any estimator."""

import dataclasses

import cv2
import numpy as np

from epilf.disparity.estimator import Estimator, Maps
from epilf.disparity.sweep import rays
from epilf.geometry.surfaces import Surfaces
from epilf.geometry.warp import parallax, warp
from epilf.lightfield import LightField, View, step_between

_ROUNDS = 3


def estimate(estimator: Estimator, lightfield: LightField, view: View) -> Maps:
    """Returns a view's maps, whether or not the cameras are evenly spaced.

    Each view is moved, through the map so far, to where an even grid would have its camera.
    """
    if not lightfield.cameras:
        return estimator.estimate(lightfield, view)
    steps = [(0, 0), *rays.usable(step_between(view, other) for other in lightfield.positions)]
    used = [(view[0] + down, view[1] + right) for down, right in steps]
    real = np.array([step_between(lightfield.place(view), lightfield.place(each)) for each in used])
    spacing = float((real * steps).sum() / np.square(steps).sum())  # that moves them least
    present = np.zeros_like(lightfield.present)
    present[tuple(np.transpose(used))] = True
    even = dataclasses.replace(lightfield, present=present, cameras={})
    for _ in range(_ROUNDS):
        found = estimator.estimate(even, view).most_likely / np.float32(spacing)
        # An outline's pixels hold some of the nearer surface, and must move with it.
        disparity = cv2.dilate(found, np.ones((3, 3), np.uint8))
        surfaces, views = Surfaces.from_maps({(0, 0): disparity}, (0, 0)), np.zeros_like(even.views)
        for each, step, actual in zip(used, spacing * np.array(steps), real, strict=True):
            flow = parallax(surfaces.disparity(tuple(step)), tuple(actual - step))
            views[each] = warp(lightfield.views[each], flow, "lanczos")
        even = dataclasses.replace(even, views=views)
    expected, most_likely, confidence = estimator.estimate(even, view)
    return Maps(expected / np.float32(spacing), most_likely / np.float32(spacing), confidence)
