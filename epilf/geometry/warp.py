"""Backward warps. A flow is `(height, width, 2)` float32 in (x, y) order, and

    warp(image, flow)[y, x] == image[y + flow[y, x, 1], x + flow[y, x, 0]]

with the border repeated outside the frame.
"""

import functools
import warnings
from importlib.util import find_spec
from typing import Literal

import cv2
import numpy as np

from epilf.lightfield import Array, Place

Warp = Literal["tfa", "linear", "cubic", "lanczos"]

_OPENCV_KERNELS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}


@functools.lru_cache(maxsize=4)
def pixel_grid(height: int, width: int) -> Array:
    """The (x, y) of every pixel, `(height, width, 2)`; shared, so read-only."""
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    grid.flags.writeable = False
    return grid


def parallax(disparity: Array, step: Place) -> Array:
    """The flow from a view with this disparity to the view `step` (rows, columns) away."""
    return cv2.merge([disparity * np.float32(-step[1]), disparity * np.float32(-step[0])])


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
    return _sample(image, pixel_grid(*flow.shape[:2]) + flow, kernel)


def warp_some(image: Array, flow: Array, wanted: Array, kernel: str) -> Array:
    """`warp(image, flow, kernel)[wanted]`, at the cost of those pixels alone."""
    if kernel == "tfa" or wanted.mean() > 0.5:
        return warp(image, flow, kernel)[wanted]
    points = pixel_grid(*wanted.shape)[wanted] + flow[wanted]
    width = wanted.shape[1]  # OpenCV takes no row of over 32,767 points
    block = np.resize(points, (len(points) // width + 1, width, 2))
    return _sample(image, block, kernel).reshape(-1, *image.shape[2:])[: len(points)]


def _sample(image: Array, points: Array, kernel: str) -> Array:
    return cv2.remap(image, points, None, _OPENCV_KERNELS[kernel], borderMode=cv2.BORDER_REPLICATE)


def _warp_with_addons(image: Array, flow: Array) -> Array:
    with warnings.catch_warnings(action="ignore"):  # its end-of-life notice
        from tensorflow_addons.image import dense_image_warp
    # Addons subtracts its flow, and orders it (y, x).
    warped = dense_image_warp(np.atleast_3d(image)[None], -flow[None, ..., ::-1])
    return np.reshape(warped, image.shape)


def lands_inside(flow: Array, margin: float = 0) -> Array:
    """Where `flow` points between the outermost pixel centres, or up to `margin` beyond them."""
    height, width = flow.shape[:2]
    points, low = pixel_grid(height, width) + flow, np.full(2, -margin, float)
    return cv2.inRange(points, low, np.array([width - 1, height - 1]) - low) > 0
