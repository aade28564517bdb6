"""Describes what a phone or a stereo camera stores: a photograph with depth, or two views."""

from typing import NamedTuple

import numpy as np

from epilf.lightfield import Array

_LEAST_DISTANCE = 1e-3  # of the farthest, so that a zero does not become infinitely near


class DepthImage(NamedTuple):
    """Holds a photograph's depth as it was stored, at any resolution."""

    values: Array  # (height, width) float32
    near: str = "white"  # which end is near: white, black, or auto where nothing says
    matte: Array | None = None  # (height, width) from 0 to 1, where 1 is the person in front
    name: str = ""  # of its own file, if it has one


class Photograph(NamedTuple):
    """Holds the upright sRGB views in a file, from left to right, and the depth of a single one."""

    views: list[Array]
    depth: DepthImage | None = None


def inverse_depth(levels: Array, near: float, far: float) -> Array:
    """Returns one over the distance, for `levels` that run from `near` at 0 to `far` at 1."""
    return 1 / np.maximum(near + levels * (far - near), _LEAST_DISTANCE * far)
