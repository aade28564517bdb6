"""Makes other viewpoints and refocused pictures, by shifting and adding the views."""

import math

import cv2
import numpy as np

from epilf.lightfield import Array, LightField, Place, View, nearest, to_uint8


def shifted(image: Array, down: float, right: float, kernel: int = cv2.INTER_LINEAR) -> Array:
    """Returns the image moved by that many pixels, mirrored where it leaves the frame bare."""
    move = np.array([[1, 0, right], [0, 1, down]], np.float32)
    return cv2.warpAffine(
        image, move, image.shape[1::-1], flags=kernel, borderMode=cv2.BORDER_REFLECT
    )


def interpolation_weights(lightfield: LightField, place: Place) -> dict[View, float]:
    """Returns the bilinear weights of the real views around a place, or nearest to it."""
    row, col = np.clip(place, 0, np.subtract(lightfield.grid, 1)).tolist()
    weights = {
        view: (1 - abs(view[0] - row)) * (1 - abs(view[1] - col))
        for view in lightfield.positions
        if abs(view[0] - row) < 1 and abs(view[1] - col) < 1
    }
    return weights or {nearest(lightfield.positions, place): 1}


def shift_and_sum(lightfield: LightField, point: Place, focus: float, radius: float = 0) -> Array:
    """Refocuses: uint8, from `point`, sharp at disparity `focus`, with an aperture's `radius`."""
    weights = interpolation_weights(lightfield, point)
    eye = point
    if lightfield.cameras:  # `point` counts views, and the shifts count the cameras' steps
        eye = np.average(list(map(lightfield.place, weights)), 0, list(weights.values())).tolist()
    for view in lightfield.positions if radius else ():
        if (within := min(1, radius + 0.5 - math.dist(view, point))) > weights.get(view, 0):
            weights[view] = within
    total = np.zeros((*lightfield.size, 3), np.float32)
    for view, weight in weights.items():
        row, col = lightfield.place(view)
        image = shifted(lightfield.evened(view), focus * (row - eye[0]), focus * (col - eye[1]))
        cv2.scaleAdd(image, weight / sum(weights.values()), total, total)
    return to_uint8(total)


def full_radius(lightfield: LightField) -> float:
    """Returns the radius, in view steps, of the aperture that takes in the whole grid."""
    return max(lightfield.grid) / 2
