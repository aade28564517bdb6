"""Writes a view as a coloured point cloud."""

from pathlib import Path

import numpy as np

from epilf.disparity.estimator import Maps
from epilf.geometry.depth import depth_metres
from epilf.geometry.warp import pixel_grid
from epilf.io.atomic import write_bytes
from epilf.io.colour_maps import shown_range
from epilf.lightfield import LightField, to_uint8

_RELIEF = 0.4  # of the longer side: the depth of an uncalibrated scene
_LEAST_CONFIDENCE = 0.3  # pixels with less would float between two surfaces


def write_points(path: Path, lightfield: LightField, maps: Maps) -> None:
    """Writes a binary PLY with x right, y up and z towards the camera; in metres if calibrated."""
    disparity = maps.most_likely
    centred = (pixel_grid(*lightfield.size) - (np.array(lightfield.size[::-1]) - 1) / 2) * (1, -1)
    centred /= max(lightfield.size)
    if camera := lightfield.calibration:
        depth = depth_metres(disparity, camera)[..., None]
        with np.errstate(invalid="ignore"):
            places = np.dstack(
                [centred * depth * camera.sensor_size_mm / camera.focal_length_mm, -depth]
            )
    else:
        low, high = shown_range(disparity)
        places = np.dstack([centred, _RELIEF * (disparity - high) / (high - low)])
    kept = np.isfinite(places).all(2)
    if maps.confidence is not None:
        kept &= maps.confidence >= _LEAST_CONFIDENCE
    points = np.empty(kept.sum(), [("place", "<f4", 3), ("colour", "u1", 3)])
    points["place"] = places[kept]
    points["colour"] = to_uint8(lightfield.image(lightfield.reference))[kept]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += [f"property uchar {colour}" for colour in ("red", "green", "blue")]
    write_bytes(path, "\n".join([*header, "end_header\n"]).encode() + points.tobytes())
