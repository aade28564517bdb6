"""Draws curved, cut-out layers as any view sees them, with their exact disparity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from epilf.geometry.resample import Size
from epilf.geometry.warp import pixel_grid
from epilf.lightfield import Array

OVERSAMPLING = 2  # canvas pixels to a view's pixel
MAX_SQUEEZE = 0.8  # a layer's slope times the longest step; at 1 it would fold over itself

_EXACT_PIXELS = 0.01
_MAX_REFINEMENTS = 8
_COVERED = 0.5  # the benchmark takes the median depth within a pixel
_CROSSING = 0.01  # of disparity, over which one layer fades through another


@dataclass(frozen=True)
class Layer:
    """Holds a surface, laid out as the centre view would see it with nothing in the way."""

    origin: Array  # (x, y) of the canvas's first pixel, in the centre view
    rgba: Array  # linear light
    disparity: Array
    gloss: Array | None = None  # light that is added to all three colours
    gloss_depth: float = 0  # how far its disparity is from the surface's
    gloss_growth: tuple[float, ...] = (0, 0)  # its change for a step (x, y), as a wide lobe's is

    @cached_property
    def ends(self) -> tuple[float, float]:
        """Returns the lowest and the highest disparity."""
        return float(self.disparity.min()), float(self.disparity.max())

    def window(self, step: Array, size: Size) -> tuple[slice, slice]:
        """Returns the rows and columns of the view at `step` (x, y) that this layer can cover."""
        shifts = np.outer(self.ends, -step)
        extent = np.array(self.disparity.shape[::-1]) / OVERSAMPLING
        left, top = np.floor(self.origin + shifts.min(axis=0)).clip(0, size[::-1])
        right, bottom = np.ceil(self.origin + extent + shifts.max(axis=0)).clip(0, size[::-1])
        return slice(int(top), int(bottom)), slice(int(left), int(right))

    def seen(self, pixels: Array, step: Array) -> tuple[Array, Array]:
        """Returns the RGBA and the disparity at these (x, y) of the view at `step`."""
        x, y = ((pixels[..., axis] - float(self.origin[axis])) * OVERSAMPLING for axis in (0, 1))
        right, down = (OVERSAMPLING * step).tolist()

        def sample(canvas: Array, disparity: Array, border: int = cv2.BORDER_REPLICATE) -> Array:
            points = cv2.scaleAdd(disparity, right, x), cv2.scaleAdd(disparity, down, y)
            return cv2.remap(canvas, *points, cv2.INTER_LINEAR, borderMode=border)

        # A pixel shows the point whose own disparity leads to it: the secant method finds that.
        disparity = np.full(x.shape, sum(self.ends) / 2, np.float32)
        move = miss = sample(self.disparity, disparity) - disparity
        for _ in range(_MAX_REFINEMENTS):
            disparity, before = disparity + move, miss
            miss = sample(self.disparity, disparity) - disparity
            if cv2.norm(miss, cv2.NORM_INF) * math.hypot(*step) < _EXACT_PIXELS:
                break
            slope = (before - miss) * move / (np.square(move) + 1e-12)
            move = miss / slope.clip(1 - MAX_SQUEEZE, 1 + MAX_SQUEEZE)
        rgba = sample(self.rgba, disparity, cv2.BORDER_CONSTANT)
        if self.gloss is not None:
            shine = sample(self.gloss, disparity + np.float32(self.gloss_depth))
            shine *= math.exp(np.tanh(step @ self.gloss_growth))
            rgba += cv2.merge([shine, shine, shine, np.zeros_like(shine)])
        return rgba, disparity


def draw(layers: Sequence[Layer], step: Array, size: Size, offset: Array) -> tuple[Array, Array]:
    """Returns the linear RGB and the disparity of the view at `step`, moved by `offset` (x, y).

    Layers come from far to near, but may cross. The first must cover the whole view.
    """
    pixels = pixel_grid(*size) + offset.astype(np.float32)
    image, nearest = layers[0].seen(pixels, step)
    for layer in layers[1:]:
        window = layer.window(step, size)
        if not nearest[window].size:
            continue
        rgba, disparity = layer.seen(pixels[window], step)
        in_front = ((disparity - nearest[window]) / _CROSSING + 0.5).clip(0, 1)
        cover = rgba[..., 3] * in_front
        image[window] = cv2.blendLinear(rgba, image[window], cover, 1 - cover)
        np.copyto(nearest[window], disparity, where=cover > _COVERED)
    return cv2.cvtColor(image, cv2.COLOR_RGBA2RGB), nearest
