"""Draws views that no camera took, by image-based rendering from the nearest real ones."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from epilf.geometry.canvas import with_soft_outlines
from epilf.geometry.surfaces import Surfaces
from epilf.geometry.visibility import HOLE, fill_from_background, splat, visible
from epilf.geometry.warp import lands_inside, parallax, pixel_grid, warp
from epilf.lightfield import (
    Array,
    Grid,
    LightField,
    Place,
    View,
    centre_of,
    nearest,
    step_between,
    to_uint8,
)
from epilf.process import core_count
from epilf.render.aperture import interpolation_weights, shifted

_KEPT_MAPS = 12
_TOLERANCE = 1.0  # pixels of parallax within which two depths count as one surface
_UNCOVERED = 3.0  # pixels of parallax from the nearest view, past which holes are filled
_HIDDEN_WEIGHT = 1e-3
_RIM = np.ones((5, 5), np.uint8)


class NewViews:
    """Draws a light field from any place, by warping its views with their disparity."""

    def __init__(self, lightfield: LightField, surfaces: Surfaces) -> None:
        self._lightfield, self._surfaces = lightfield, surfaces
        self._depth_range = float(np.ptp(surfaces.keys[0].disparity))
        self._map_of = functools.lru_cache(_KEPT_MAPS)(surfaces.disparity)

    def at(self, place: Place, focus: float = 0) -> Array:
        """Returns the uint8 view from any place in the cameras' plane.

        What is at disparity `focus` stands still as the place changes.
        """
        lightfield, disparity = self._lightfield, self._surfaces.disparity(place)
        total, weights = np.zeros((*lightfield.size, 3), np.float32), np.zeros_like(disparity)
        unseen = np.ones(disparity.shape, bool)
        sources = interpolation_weights(lightfield, place)
        for view, share in sources.items():
            camera = lightfield.place(view)
            step = step_between(place, camera)
            seen = visible(disparity, self._map_of(camera), step, _TOLERANCE, margin=0.5)
            weight = np.where(seen, np.float32(share), np.float32(share * _HIDDEN_WEIGHT))
            warped = warp(lightfield.evened(view), parallax(disparity, step), "cubic")
            cv2.accumulateProduct(warped, cv2.merge([weight] * 3), total)
            weights += weight
            unseen &= ~seen
        image: Array = total / weights[..., None]
        beyond = step_between(lightfield.place(nearest(sources, place)), place)
        if math.hypot(*beyond) * self._depth_range > _UNCOVERED and len(sources) < 3:
            # The far side of a hole has the outline's mixed pixels, which would be a second one.
            nearer = (disparity - cv2.erode(disparity, _RIM)) * math.hypot(*beyond) > _TOLERANCE
            unseen |= (cv2.dilate(unseen.view(np.uint8), _RIM) > 0) & ~nearer
            image = fill_from_background(image, unseen, disparity, beyond)
            # Each line of a hole is filled on its own, which streaks.
            image = cv2.copyTo(cv2.medianBlur(image, 3), unseen.view(np.uint8), image)
            image = with_soft_outlines(image, disparity, beyond)
        down, right = step_between(lightfield.reference, place)
        return to_uint8(shifted(image, focus * down, focus * right, cv2.INTER_CUBIC))

    def dollied(self, advance: float, focus: float) -> Array:
        """Returns a uint8 view from nearer the scene, zoomed so that `focus` keeps its size.

        The rays at the frame's ends cross the cameras' plane `advance` views from the reference.
        """
        lightfield, keys = self._lightfield, self._surfaces.keys
        offsets = (
            pixel_grid(*lightfield.size) - (np.array(lightfield.size[::-1], np.float32) - 1) / 2
        )
        rate = advance / (max(lightfield.size) / 2)
        steps = [
            np.array(step_between(lightfield.reference, key.place)[::-1], "f4") for key in keys
        ]

        def shrink(disparity: Array) -> Array:
            return (1 - rate * (disparity[..., None] - focus)).clip(0.5, 2)

        clouds = []
        for key, step in zip(keys, steps, strict=True):
            points, known = key.new_pixels.points + offsets[0, 0], key.new_pixels.disparity
            clouds.append(
                ((points + known[..., None] * step) / shrink(known) - offsets[0, 0], known)
            )
        disparity = splat(clouds, lightfield.size)
        disparity = fill_from_background(disparity, disparity == HOLE, disparity, (0, 0))
        image = None
        for key, step in [*zip(keys, steps, strict=True)][::-1]:
            flow = offsets * (shrink(disparity) - 1) - disparity[..., None] * step
            warped = warp(lightfield.evened(key.view), flow, "cubic")
            in_front = (warp(key.disparity, flow, "nearest") - disparity) * abs(advance)
            seen = (in_front <= _TOLERANCE) & lands_inside(flow, 0.5)
            image = warped if image is None else np.where(seen[..., None], warped, image)
        assert image is not None
        return to_uint8(with_soft_outlines(image, disparity, (0, advance / 2)))


def drawn_grid(lightfield: LightField, surfaces: Surfaces, grid: Grid, reach: Place) -> LightField:
    """Returns a grid of new views about the reference, out to `reach` rows and columns from it.

    Its `cameras` keep the original's view step, so that a disparity means the same in both.
    """
    centre, origin = centre_of(grid), lightfield.place(lightfield.reference)
    steps = np.divide(reach, np.maximum(centre, 1))
    offsets = {(r, c): steps * np.subtract((r, c), centre) for r, c in np.ndindex(grid)}
    new, views = NewViews(lightfield, surfaces), np.empty((*grid, *lightfield.size, 3), np.uint8)

    def draw(view: View) -> None:
        views[view] = new.at(tuple((origin + offsets[view]).tolist()))

    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(draw, offsets))
    cameras = {view: tuple((centre + offset).tolist()) for view, offset in offsets.items()}
    return LightField(views, np.ones(grid, bool), cameras=cameras)
