"""Finds correspondences for scoring a capture that has no true disparity.

A method scores too well on the very geometry that it painted with. `fast` paints with the default
model's map, and `paper` with DeepFlow, so the scores use a third source: dense inverse search
(Kroeger et al., 2016) on the original views, kept only where those views then match.
"""

import cv2
import numpy as np

from epilf.geometry.resample import to_grey
from epilf.geometry.warp import parallax, warp
from epilf.lightfield import Array, LightField, View, step_between, to_uint8

_MOST_PARTNERS = 12
_REACH = 4  # view steps; farther partners give finer disparities, and hide more
_LEAST_SIDE = 16  # that the search takes
_NOISE, _SLIP = 3.0, 0.25  # grey levels, and pixels: how far matching views may differ


def flow_disparity(lightfield: LightField, view: View) -> Array:
    """Returns a view's disparity, `(height, width)`, from its optical flow to several others."""
    others = [other for other in lightfield.positions if other != view]
    if not others or min(lightfield.size) < _LEAST_SIDE:
        return np.zeros(lightfield.size, np.float32)
    distances = np.abs(np.subtract(others, view)).max(1)
    disparity = np.zeros(lightfield.size, np.float32)
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    matcher.setFinestScale(0)
    own = to_uint8(to_grey(lightfield.evened(view)))
    # The nearest views give a first map, and the farther ones correct it.
    for distance in dict.fromkeys(
        [distances.min(), distances[np.abs(distances - _REACH).argmin()]]
    ):
        ring, corrections = np.flatnonzero(distances == distance), []
        for index in ring[:: -(-len(ring) // _MOST_PARTNERS)]:
            step = step_between(lightfield.place(view), lightfield.place(others[index]))
            drawn = warp(
                to_grey(lightfield.evened(others[index])), parallax(disparity, step), "cubic"
            )
            flow = matcher.calc(own, to_uint8(drawn), np.empty(0))
            corrections.append(flow @ -np.float32(np.divide(step[::-1], np.dot(step, step))))
        disparity = disparity + np.median(corrections, 0)
    return disparity


def matching_pixels(original: LightField, view: View, other: View, flow: Array) -> Array:
    """Returns where `flow` takes a view of the original to a patch that looks alike in `other`."""
    own = to_grey(original.evened(view))
    difference = warp(to_grey(original.evened(other)), flow) - own
    difference -= cv2.blur(difference, (15, 15))  # views differ in exposure and in shading
    slope = cv2.morphologyEx(own, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / 2
    return cv2.blur(np.abs(difference) - _SLIP * slope, (5, 5)) < _NOISE
