"""Draws any view of a scene from the paint on a few key views."""

import math

import cv2
import numpy as np

from epilf.geometry.surfaces import Surfaces
from epilf.geometry.warp import Pixels, parallax, sample, warp
from epilf.lightfield import Array, Place, step_between

_NEARBY = 2
_OUTLINE_SHEAR = 1.0  # pixels
_OUTLINE_SIGMA = 0.6
_SPECK = 30  # grey levels from the median around a pixel; less would also take strokes


class Canvas:
    """Holds an image for each key view of a scene, and draws other views from them."""

    def __init__(self, surfaces: Surfaces, kernel: str) -> None:
        self._surfaces = surfaces
        self._kernel = kernel
        self.paint: list[Array] = []  # one image for each key view painted so far

    def draw(self, place: Place) -> Array:
        """Takes each pixel from the earliest key view that sees it, with one resampling."""
        if place == self._surfaces.keys[0].place:
            return self.paint[0].copy()
        disparity = self._surfaces.disparity(place)
        first, pixels = self._surfaces.keys[0], Pixels.of(place, disparity)
        flow = parallax(disparity, step_between(place, first.place))
        image, bare = (
            warp(self.paint[0], flow, self._kernel),
            np.flatnonzero(~first.visible(pixels)),
        )
        painted = list(zip(self._surfaces.keys, self.paint, strict=False))
        # A narrow gap is all rim. It is left to the key views nearby, in which little has moved.
        nearby = sorted(painted, key=lambda pair: math.dist(pair[0].place, place))[:_NEARBY]
        sources = [(key, paint, key.visible) for key, paint in painted[1:]]
        if 1 < len(painted) == len(self._surfaces.keys):
            sources += [(key, paint, key.glimpses) for key, paint in nearby]
        is_patched = np.zeros(disparity.shape, np.uint8)
        is_patched.flat[bare] = 1
        for key, paint, sight in sources:
            if not bare.size:
                break
            is_seen = sight(pixels.take(bare))
            taken, bare = bare[is_seen], bare[~is_seen]
            points = pixels.take(taken).seen_from(key.place)
            image[np.divmod(taken, image.shape[1])] = sample(paint, points, self._kernel)
        holes = np.zeros(disparity.shape, bool)
        holes.flat[bare] = True
        image = without_specks(self._surfaces.fill(image, holes, place, disparity), is_patched)
        return with_soft_outlines(
            image, disparity, step_between(self._surfaces.keys[0].place, place)
        )

    def seen_from_first(self, place: Place) -> Array:
        """Returns which pixels of the view at `place` the first key view sees."""
        return self._surfaces.keys[0].visible(Pixels.of(place, self._surfaces.disparity(place)))


def without_specks(image: Array, is_patched: Array) -> Array:
    """Returns an image with no lone pixels in or beside the parts that came from another view.

    Along a jagged outline, such pixels look like stitches. `is_patched` is a uint8 mask.
    """
    median = cv2.medianBlur(image, 3)
    is_calm = cv2.inRange(cv2.absdiff(image, median), (0,) * 4, (_SPECK,) * 4)
    is_near_patch = cv2.dilate(is_patched, np.ones((3, 3), np.uint8))
    return cv2.copyTo(median, cv2.subtract(is_near_patch, is_calm), image)


def with_soft_outlines(image: Array, disparity: Array, step: Place) -> Array:
    """Returns a view that was drawn `step` from its source, with its outlines anti-aliased."""
    jump = cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    outline = jump * max(map(abs, step)) > _OUTLINE_SHEAR
    return cv2.copyTo(
        cv2.GaussianBlur(image, (3, 3), _OUTLINE_SIGMA), outline.view(np.uint8), image
    )
