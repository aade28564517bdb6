"""Warps images backward. A flow is `(height, width, 2)` float32 in (x, y) order, and

    warp(image, flow)[y, x] == image[y + flow[y, x, 1], x + flow[y, x, 0]]

with the border repeated outside the frame.
"""

import functools
import warnings
from importlib.util import find_spec
from typing import Literal, NamedTuple

import cv2
import numpy as np

from epilf.lightfield import Array, Place, step_between

Warp = Literal["tfa", "linear", "cubic", "lanczos"]

_OPENCV_KERNELS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "tfa": cv2.INTER_LINEAR,  # for single points, which Addons' warp does not take
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}
_ROW_LENGTH = 1024


@functools.lru_cache(maxsize=4)
def pixel_grid(height: int, width: int) -> Array:
    """Returns the (x, y) of every pixel, `(height, width, 2)`. It is shared, and so read-only."""
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    grid.flags.writeable = False
    return grid


def parallax(disparity: Array, step: Place) -> Array:
    """Returns the flow from a view with this disparity to the view `step` (down, right) away."""
    along = [disparity * np.float32(-step[1]), disparity * np.float32(-step[0])]
    return cv2.merge(along) if disparity.ndim == 2 else np.stack(along, -1)


def available_warp[Kernel: str](kernel: Kernel) -> Kernel | Literal["linear"]:
    """Returns the warp that runs for `kernel`: OpenCV's bilinear one where Addons' cannot."""
    if kernel != "tfa":
        return kernel
    import keras

    can_run = keras.backend.backend() == "tensorflow" and find_spec("tensorflow_addons")
    return kernel if can_run else "linear"


def warp(image: Array, flow: Array, kernel: str = "linear") -> Array:
    """Samples a float32 `image` where `flow` points. `kernel` is a `Warp`, or `nearest`."""
    if (kernel := available_warp(kernel)) == "tfa":
        return _warp_with_addons(image, flow)
    return sample(image, pixel_grid(*flow.shape[:2]) + flow, kernel)


def sample(image: Array, points: Array, kernel: str) -> Array:
    """Returns an image's values at (x, y) `points`: `(height, width, 2)`, or `(count, 2)`."""
    if points.ndim == 2:  # OpenCV takes no row of over 32,767 points
        block = np.resize(points, (len(points) // _ROW_LENGTH + 1, _ROW_LENGTH, 2))
        return sample(image, block, kernel).reshape(-1, *image.shape[2:])[: len(points)]
    return cv2.remap(image, points, None, _OPENCV_KERNELS[kernel], borderMode=cv2.BORDER_REPLICATE)


def _warp_with_addons(image: Array, flow: Array) -> Array:
    with warnings.catch_warnings(action="ignore"):  # its end-of-life notice
        from tensorflow_addons.image import dense_image_warp
    # Addons subtracts its flow, and orders it (y, x).
    warped = dense_image_warp(np.atleast_3d(image)[None], -flow[None, ..., ::-1])
    return np.reshape(warped, image.shape)


def lands_inside(flow: Array, margin: float = 0) -> Array:
    """Returns where `flow` points inside the frame, or up to `margin` pixels beyond it."""
    return is_inside(pixel_grid(*flow.shape[:2]) + flow, flow.shape, margin)


def is_inside(points: Array, shape: tuple[int, ...], margin: float = 0) -> Array:
    """Returns which (x, y) points lie in an image of this shape, or up to `margin` outside it."""
    x, y = points[..., 0], points[..., 1]
    return (
        (x >= -margin)
        & (y >= -margin)
        & (x <= shape[1] - 1 + margin)
        & (y <= shape[0] - 1 + margin)
    )


class Pixels(NamedTuple):
    """Holds some or all of one view's pixels with their disparity."""

    place: Place  # of the view's camera
    points: Array  # (x, y): `(height, width, 2)` for a whole view, and else `(count, 2)`
    disparity: Array

    @classmethod
    def of(cls, place: Place, disparity: Array) -> Pixels:
        """Returns all the pixels of the view with this map."""
        return cls(place, pixel_grid(*disparity.shape), disparity)

    def take(self, indices: Array) -> Pixels:
        """Returns the pixels at these indices, which count row by row."""
        points = self.points.reshape(-1, 2).take(indices, 0)
        return Pixels(self.place, points, self.disparity.take(indices))

    def seen_from(self, place: Place) -> Array:
        """Returns the (x, y) at which the camera at `place` would see each pixel."""
        return self.points + parallax(self.disparity, step_between(self.place, place))
