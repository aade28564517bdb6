"""Enlarges a coarse depth map so that its outlines fall on the photograph's."""

import cv2
import numpy as np

from epilf.geometry.resample import guided_filter, resize, scaled, to_grey
from epilf.lightfield import Array, to_float

_WORKING_SIDE = 1536  # pixels; more gives finer outlines, and takes longer
# Of the longer side: how far the outlines of a coarse map, and of one at full size, may be off.
_COARSE_REACH, _FINE_REACH = 0.009, 0.003
_JUMPS = (0.04, 0.1)  # of the range: a smaller change is a slope, and a larger one an outline
_COLOUR_NOISE = 20  # grey levels; two sides that differ by less do not say where the outline is
_COLOUR_WEIGHT = 0.75  # beside the map's own guess; more also follows the photograph's texture
_ROUNDS = 2


def enlarged_depth(nearness: Array, photograph: Array, matte: Array | None) -> Array:
    """Returns a map at the photograph's size, in which each pixel lies on one surface.

    Args:
        nearness: `(height, width)` from 0 to 1, at any size.
        photograph: `(height, width, 3)`, in a stored type.
        matte: at any size, 1 on the person in front. It overrules the colours along their outline.
    """
    full = len(photograph), photograph.shape[1]
    size = scaled(full, min(1, _WORKING_SIDE / max(full)))
    colour = to_float(resize(photograph, size))
    share = _COARSE_REACH if max(nearness.shape) < 0.9 * max(full) else _FINE_REACH
    reach = max(1, round(share * max(size)), round(1.5 * max(size) / max(nearness.shape)))
    depth = cv2.resize(cv2.medianBlur(nearness, 3), size[::-1])
    window = np.ones((2 * reach + 1,) * 2, np.uint8)
    far, near = cv2.erode(depth, window), cv2.dilate(depth, window)
    guess = (depth - far) / (near - far + 1e-6)
    is_near = guess > 0.5
    for _ in range(_ROUNDS):
        front = cv2.blur(guess, (reach + 1,) * 2) + _COLOUR_WEIGHT * _colour_vote(
            colour, is_near, reach
        )
        is_near = (
            guided_filter(to_grey(colour), front, max(1, reach // 2), _COLOUR_NOISE**2 / 4) > 0.5
        )
    if matte is not None:
        person = resize(matte, size) > 0.5
        outline = cv2.morphologyEx(person.view(np.uint8), cv2.MORPH_GRADIENT, window)
        is_near = np.where(outline, person, is_near)
    is_near = cv2.medianBlur(is_near.view(np.uint8), 5 if reach > 3 else 1)
    # A slope is kept as it is. A ramp across an outline would smear when the camera moves.
    is_outline = ((near - far - _JUMPS[0]) / (_JUMPS[1] - _JUMPS[0])).clip(0, 1)
    depth += (
        is_outline * _steepness(depth, far, near, reach) * (np.where(is_near, near, far) - depth)
    )
    return cv2.resize(depth, full[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _steepness(depth: Array, far: Array, near: Array, reach: int) -> Array:
    """Returns 1 where the change within reach is a step, and 0 where it goes on as a slope does."""
    wider = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((6 * reach + 1,) * 2, np.uint8))
    step = cv2.dilate((near - far) / (wider + 1e-6), np.ones((reach + 1,) * 2, np.uint8))
    return ((step - 0.45) / 0.15).clip(0, 1)  # an even slope has a third


def _colour_vote(colour: Array, is_near: Array, reach: int) -> Array:
    """Returns from -1 to 1 how much each pixel looks like the near side around it, not the far."""

    def mean_of(side: Array) -> Array:
        sure = cv2.blur(side.astype(np.float32), (reach + 1,) * 2) ** 4
        window = (3 * reach + 1,) * 2
        return (
            cv2.blur(colour * sure[..., None], window) / (cv2.blur(sure, window) + 1e-4)[..., None]
        )

    front, back = mean_of(is_near), mean_of(~is_near)
    contrast = front - back
    along = np.vecdot(2 * colour - front - back, contrast)
    return (along / (np.vecdot(contrast, contrast) + 3 * _COLOUR_NOISE**2)).clip(-1, 1)
