"""Finds the damaged views at a capture's rim, which a viewer should not offer."""

import cv2
import numpy as np

from epilf.geometry.resample import to_grey
from epilf.lightfield import LightField, View, to_uint8

_MOST_GAIN = 1.6  # a view that was dimmer than this is noisy once it is brightened
_SPECK_DEPTH = 60  # grey levels by which a speck is darker than the pixels around it
_SPARE_SPECKS = 0.0005  # of the pixels, beyond twice the centre's count


def damaged_views(lightfield: LightField) -> set[View]:
    """Returns the outer views that are far dimmer than the centre, or have far more dark specks."""

    def specks(view: View) -> float:
        grey = to_grey(to_uint8(lightfield.evened(view)))
        return float(np.mean(cv2.subtract(cv2.medianBlur(grey, 3), grey) > _SPECK_DEPTH))

    centre = lightfield.reference
    most = 2 * specks(centre) + _SPARE_SPECKS
    return {
        view
        for view in lightfield.positions
        if np.abs(np.subtract(view, centre)).max() > 1
        and (lightfield.gains.get(view, 1) > _MOST_GAIN or specks(view) > most)
    }
