"""Gathers the views that the default model matches with one reference view."""

from typing import NamedTuple

import cv2
import numpy as np

from epilf.disparity.sweep import rays
from epilf.geometry.resample import Size, to_grey
from epilf.lightfield import Array, LightField, View, step_between


class ViewStack(NamedTuple):
    """Holds a reference view in colour, and in grey with the views on its rays, in 0 to 255."""

    colour: Array  # (height, width, 3)
    greys: Array  # (1 + len(steps), height, width); the reference comes first
    steps: list[View]  # (down, right) from the reference to each other view

    @classmethod
    def around(cls, lightfield: LightField, view: View) -> ViewStack:
        """Returns the stack whose reference is `view`."""
        steps = [step_between(view, other) for other in lightfield.positions]
        steps = rays.usable(steps) if len(steps) > 1 else []
        greys = np.empty((len(steps) + 1, *lightfield.size), np.float32)
        for grey, (down, right) in zip(greys, [(0, 0), *steps], strict=True):
            grey[:] = to_grey(lightfield.evened((view[0] + down, view[1] + right)))
        return cls(lightfield.evened(view), greys, steps)

    def rotated(self, quarters: int) -> ViewStack:
        """Returns the stack with its pictures and its cameras turned as `np.rot90` turns."""
        steps = self.steps
        for _ in range(quarters):
            steps = [(-right, down) for down, right in steps]
        colour, greys = np.rot90(self.colour, quarters), np.rot90(self.greys, quarters, (1, 2))
        return ViewStack(np.ascontiguousarray(colour), np.ascontiguousarray(greys), steps)

    def enlarged(self, size: Size) -> ViewStack:
        """Returns the stack with pictures of that (height, width)."""
        colour, *greys = (
            cv2.resize(image, size[::-1], interpolation=cv2.INTER_CUBIC)
            for image in (self.colour, *self.greys)
        )
        return ViewStack(colour, np.stack(greys), self.steps)
