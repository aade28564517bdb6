"""Draws epipolar plane images (EPIs): one line of pixels from each view, side by side."""

import cv2
import numpy as np

from epilf.lightfield import Array, LightField, to_float, to_uint8

_THICKNESS = 8  # pixels for each view
_GAP = 4


def stacked_epi(lightfield: LightField, x: int) -> Array:
    """Returns column `x` of every view, row by row, so that a break between rows shows."""
    columns = [lightfield.views[view][:, x] for view in lightfield.positions]
    return to_uint8(to_float(np.stack(columns, 1)))


def view_with_epis(lightfield: LightField, y: int, x: int) -> Array:
    """Returns the reference view, with the EPIs through a point below it and to its right."""
    (height, width), (rows, cols) = lightfield.size, lightfield.grid
    below, beside = (
        min(count * _THICKNESS, max(count, side // 3))
        for count, side in ((cols, height), (rows, width))
    )
    picture = np.full((height + _GAP + below, width + _GAP + beside, 3), 255, np.uint8)
    picture[:height, :width] = to_uint8(lightfield.image(lightfield.reference))
    picture[y, :width:4], picture[:height:4, x] = (255, 0, 0), (255, 0, 0)
    across, down = lightfield.epis(y, x)
    picture[-below:, :width] = cv2.resize(across, (width, below))
    picture[:height, -beside:] = cv2.resize(down, (beside, height))
    return picture
