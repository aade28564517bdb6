"""Converts disparity to depth in metres."""

import numpy as np

from epilf.lightfield import Array, Calibration


def depth_metres(disparity: Array, camera: Calibration) -> Array:
    """Returns depth in metres, by the 4D Light Field Benchmark's formula.

    What lies beyond infinity, as an estimate can, is infinite.
    """
    pixels_per_dioptre = camera.baseline_mm * camera.focal_length_mm * max(disparity.shape)
    pixels_per_dioptre /= 1000 * camera.sensor_size_mm
    dioptres = disparity / pixels_per_dioptre + 1 / camera.focus_distance_m
    with np.errstate(divide="ignore"):
        return 1 / dioptres.clip(0)
