"""Estimates optical flow between two views, and where it can be trusted."""

import cv2
import numpy as np

from epilf.errors import SettingError
from epilf.geometry.resample import resize, scaled, to_grey
from epilf.geometry.warp import lands_inside, warp
from epilf.lightfield import Array, to_uint8

# The authors blur the mask with sigma 0.8, on 5x5 taps, and keep only what stays untouched.
_BLUR_FOOTPRINT = np.ones((5, 5), np.uint8)
_QUICK_SIDE, _LEAST_SIDE = 192, 24


def require_deepflow(method: str) -> None:
    """Raises `SettingError`, naming the method, if OpenCV lacks DeepFlow.

    Every build of OpenCV installs itself as `cv2`, so another may have replaced ours.
    """
    if not hasattr(getattr(cv2, "optflow", None), "createOptFlow_DeepFlow"):
        raise SettingError(
            f"--method={method} needs DeepFlow, which this build of OpenCV lacks; run "
            "pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        )


def deepflow(image: Array, other: Array) -> Array:
    """Returns DeepFlow's flow (Weinzaepfel et al., 2013) from `image` to `other`.

    `warp(other, flow)` then resembles `image`. Both are RGB in 0 to 255.
    """
    first, second = to_uint8(to_grey(image)), to_uint8(to_grey(other))
    flow = np.zeros((*first.shape, 2), np.float32)
    return cv2.optflow.createOptFlow_DeepFlow().calc(first, second, flow)


def quick_flow(image: Array, other: Array) -> Array:
    """Returns a coarse flow by dense inverse search, at a small size but in the images' pixels."""
    shape = image.shape[:2]
    small = scaled(shape, max(min(1, _QUICK_SIDE / max(shape)), _LEAST_SIDE / min(shape)))
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    matcher.setFinestScale(0)
    first, second = (to_uint8(resize(to_grey(each), small)) for each in (image, other))
    return matcher.calc(first, second, np.empty(0)) * np.float32(shape[1] / small[1])


def reliable(forward: Array, backward: Array) -> Array:
    """Returns the disocclusion mask c of Egan et al., for the view that `forward` starts from.

    `(height, width)` of bool. It is false outside the frame, at disocclusions, at motion edges,
    and within 2 px of those. The thresholds are from Sundaram, Brox and Keutzer (2010).
    """
    returned = warp(backward, forward)
    disoccluded = _square(forward + returned) >= 0.01 * (_square(forward) + _square(returned)) + 0.5
    slope = sum(_square(change) for change in np.gradient(forward, axis=(0, 1)))
    motion_edge = slope > 0.01 * _square(forward) + 0.002
    doubtful = disoccluded | motion_edge | ~lands_inside(forward)
    return cv2.dilate(doubtful.astype(np.uint8), _BLUR_FOOTPRINT) == 0


def _square(vectors: Array) -> Array:
    return np.square(vectors[..., 0]) + np.square(vectors[..., 1])
