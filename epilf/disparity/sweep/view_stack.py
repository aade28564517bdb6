"""Gathers the views that the default model matches with one reference view."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from epilf.disparity.sweep import rays
from epilf.geometry.resample import Size, resize, to_grey
from epilf.lightfield import Array, LightField, View, step_between

_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def rotated_steps(steps: list[View], quarters: int) -> list[View]:
    """Returns the steps between views whose pictures are turned as `np.rot90` turns."""
    for _ in range(quarters):
        steps = [(-right, down) for down, right in steps]
    return steps


class ViewStack(NamedTuple):
    """Holds a reference view in colour, and in grey with the views on its rays, in 0 to 255."""

    colour: Array  # (height, width, 3)
    greys: Array  # (1 + len(steps), height, width); the reference comes first
    steps: list[View]  # (down, right) from the reference to each other view
    other_colour: Array | None = None  # of the other view, if there is just one

    @classmethod
    def around(cls, lightfield: LightField, view: View) -> ViewStack:
        """Returns the stack whose reference is `view`."""
        steps = [step_between(view, other) for other in lightfield.positions]
        steps = rays.usable(steps) if len(steps) > 1 else []
        greys = np.empty((len(steps) + 1, *lightfield.size), np.float32)
        places = [(view[0] + down, view[1] + right) for down, right in [(0, 0), *steps]]
        for grey, place in zip(greys, places, strict=True):
            grey[:] = to_grey(lightfield.evened(place))
        other = lightfield.evened(places[1]) if len(steps) == 1 else None
        return cls(lightfield.evened(view), greys, steps, other)

    def from_the_other_view(self, size: Size) -> ViewStack:
        """Returns a pair, cut to (height, width), with its views swapped and upside down.

        The step from the reference to the other view so stays the same.
        """
        assert self.other_colour is not None
        height, width = size
        swapped = ViewStack(self.other_colour, self.greys[::-1], self.steps)
        return swapped._changed(lambda image: cv2.rotate(image[:height, :width], cv2.ROTATE_180))

    def rotated(self, quarters: int) -> ViewStack:
        """Returns the stack with its pictures and its cameras turned as `np.rot90` turns."""
        if not quarters:
            return self
        turned = self._changed(lambda image: cv2.rotate(image, _ROTATIONS[quarters]))
        return turned._replace(steps=rotated_steps(self.steps, quarters))

    def resized(self, size: Size) -> ViewStack:
        """Returns the stack with pictures of that (height, width)."""
        return self._changed(lambda image: resize(image, size))

    def _changed(self, change: Callable[[Array], Array]) -> ViewStack:
        other = None if self.other_colour is None else change(self.other_colour)
        greys = np.stack([change(grey) for grey in self.greys])
        return ViewStack(change(self.colour), greys, self.steps, other)
