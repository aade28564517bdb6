"""Holds a scene's geometry as the disparity of a few key views."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from epilf.geometry.visibility import HOLE, fill_from_background, splat
from epilf.geometry.warp import Pixels, is_inside, lands_inside, parallax, sample
from epilf.lightfield import Array, LightField, Place, View, step_between

MAX_KEY_VIEWS = 12
_UNSEEN_SHARE = 0.003  # a view with more of it unseen than this becomes a key view
_PROBES_PER_AXIS = 5
# Holes narrower than this are the background going on; wider ones may hold anything.
_WIDE_HOLE = np.ones((15, 15), np.uint8)
_WIDE_HOLE_SHARE = 0.005
_TOLERANCE = 1.0  # pixels of parallax within which two depths count as one surface
_MIXED_PIXELS = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_PARTED = 3.0  # pixels of parallax at which an object has left them behind
_RIM = 1 / 100  # of the longer side: about the width of a stroke


@dataclass(frozen=True)
class KeyView:
    """Holds one view's disparity, and which of its pixels no earlier key view sees."""

    view: View
    place: Place  # of its camera
    disparity: Array
    new: Array  # bool: the pixels that no earlier key view sees

    def visible(self, pixels: Pixels) -> Array:
        """Returns which pixels of another view are in clear sight from here.

        The background right beside an object carries the object's mixed pixels, and a little
        further its painted outline. Once the object has moved away, either would be a second
        outline, so it counts as unseen.
        """
        step = step_between(pixels.place, self.place)
        if not any(step):
            return self.glimpses(pixels)
        points, reach = pixels.seen_from(self.place), max(map(abs, step))
        seen = self._is_unoccluded(pixels, points)
        seen &= (
            sample(self._nearest_around, points, "nearest") - pixels.disparity <= _PARTED / reach
        )
        if (rim := _RIM * max(self.disparity.shape)) > len(_MIXED_PIXELS) // 2:
            for axis, towards_object in enumerate(step[::-1]):
                points[..., axis] += towards_object * rim / reach
            beside = sample(self.disparity, points, "nearest")
            seen &= beside - pixels.disparity <= (2 * rim + _TOLERANCE) / reach
        return seen

    def glimpses(self, pixels: Pixels) -> Array:
        """Returns which pixels of another view are in sight at all, those rims included."""
        return self._is_unoccluded(pixels, pixels.seen_from(self.place))

    @cached_property
    def new_pixels(self) -> Pixels:
        """Returns the pixels that no earlier key view sees."""
        pixels = Pixels.of(self.place, self.disparity)
        return pixels if self.new.all() else pixels.take(np.flatnonzero(self.new))

    def _is_unoccluded(self, pixels: Pixels, points: Array) -> Array:
        reach = max(map(abs, step_between(pixels.place, self.place)))
        in_front = (sample(self.disparity, points, "nearest") - pixels.disparity) * reach
        return (in_front <= _TOLERANCE) & is_inside(points, self.disparity.shape, 0.5)

    @cached_property
    def _nearest_around(self) -> Array:
        return cv2.dilate(self.disparity, _MIXED_PIXELS)


@dataclass
class Surfaces:
    """Holds a scene's key views. Each surface point belongs to the earliest that sees it."""

    cameras: Mapping[View, Place] = field(default_factory=dict)  # where they are uneven
    keys: list[KeyView] = field(default_factory=list)

    @classmethod
    def from_maps(
        cls,
        maps: Mapping[View, Array],
        reference: View,
        cameras: Mapping[View, Place] | None = None,
    ) -> Surfaces:
        """Returns the surfaces that these maps show, with `reference` as the first key view."""
        surfaces = cls(cameras or {})
        for view in sorted(maps, key=lambda view: view != reference):
            surfaces.add(view, maps[view])
        return surfaces

    @classmethod
    def covering(
        cls,
        lightfield: LightField,
        estimate: Callable[[LightField, View], Array],
        first: View | None = None,
    ) -> Surfaces:
        """Returns key views that together see nearly all that the light field shows.

        It starts with `first` or the reference, and adds whichever view has most left unseen.
        """
        surfaces, first = cls(lightfield.cameras), first or lightfield.reference
        surfaces.add(first, estimate(lightfield, first))
        # New key views only ever lower these shares, so stale ones serve as upper bounds.
        shares = dict.fromkeys(_probes(lightfield), 1.0) | {first: 0.0}
        while len(surfaces.keys) < MAX_KEY_VIEWS and max(shares.values()) > _UNSEEN_SHARE:
            view = max(shares, key=shares.__getitem__)
            place = lightfield.place(view)
            disparity = surfaces.disparity(place)
            unseen = surfaces.unseen(place, disparity)
            shares[view] = unseen.mean()
            if shares[view] > _UNSEEN_SHARE and shares[view] == max(shares.values()):
                is_wide = cv2.erode(unseen.astype(np.uint8), _WIDE_HOLE).mean() > _WIDE_HOLE_SHARE
                # In a pair, no other view sees into the holes, so nothing can be matched there.
                if is_wide and len(lightfield.positions) > 2:
                    own = estimate(lightfield, view)
                    disparity = surfaces._with_discoveries(place, disparity, unseen, own)
                surfaces.add(view, disparity)
                shares[view] = 0
        return surfaces

    def add(self, view: View, disparity: Array) -> None:
        """Adds a view, with its `(height, width)` disparity, as the next key view."""
        place = self.cameras.get(view, view)
        new = self.unseen(place, disparity) if self.keys else np.ones(disparity.shape, bool)
        self.keys.append(KeyView(view, place, disparity, new))

    def disparity(self, place: Place) -> Array:
        """Returns the map of the view at any place. What no key view sees counts as background."""
        for key in self.keys:
            if key.place == place:
                return key.disparity
        clouds = ((key.new_pixels.seen_from(place), key.new_pixels.disparity) for key in self.keys)
        disparity = splat(clouds, self.keys[0].new.shape, step_between(self.keys[0].place, place))
        holes = disparity == HOLE
        if holes.all():
            return np.full_like(disparity, self.keys[0].disparity.min())
        return self.fill(disparity, holes, place, disparity)

    def fill(self, values: Array, holes: Array, place: Place, disparity: Array) -> Array:
        """Returns an image of the view at `place`, with `holes` filled from the background."""
        return fill_from_background(
            values, holes, disparity, step_between(self.keys[0].place, place)
        )

    def unseen(self, place: Place, disparity: Array) -> Array:
        """Returns which pixels of a view, with this map, no key view sees clearly."""
        pixels, unseen = Pixels.of(place, disparity), np.ones(disparity.shape, bool)
        for key in self.keys:
            indices = np.flatnonzero(unseen)
            unseen.flat[indices] = ~key.visible(
                pixels if unseen.all() else pixels.take(indices)
            ).ravel()
        return unseen

    def _with_discoveries(self, place: Place, projected: Array, unseen: Array, own: Array) -> Array:
        """Takes a view's own estimate where no key view could have seen what it finds."""
        out_of_frame = np.ones(own.shape, bool)
        for key in self.keys:
            out_of_frame &= ~lands_inside(parallax(own, step_between(place, key.place)))
        reach = max(map(abs, step_between(place, self.keys[0].place)))
        entering = out_of_frame & ((own - projected) * reach > 2 * _TOLERANCE)
        return np.where((unseen & self.unseen(place, own)) | entering, own, projected)


def _probes(lightfield: LightField) -> list[View]:
    """Returns evenly spread views, the corners among them, to look for holes in."""
    count = _PROBES_PER_AXIS if min(lightfield.grid) > 1 else 2 * _PROBES_PER_AXIS - 1
    return lightfield.spread(count)
