"""Changing the size of images and of disparity maps."""

import cv2
import numpy as np

from epilf.lightfield import Array

Size = tuple[int, int]  # (height, width)


def scaled(size: tuple[int, ...], factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def workable(stored: Array) -> Array:
    """Stored pixels in a type that OpenCV takes, on their own scale."""
    return stored.astype(np.float32, copy=False) if stored.dtype.kind == "f" else stored


def resize(image: Array, size: Size) -> Array:
    """Averages over areas when shrinking, so that nothing aliases."""
    if image.shape[:2] == size:
        return image
    method = cv2.INTER_AREA if size[0] <= image.shape[0] else cv2.INTER_CUBIC
    return cv2.resize(image, size[::-1], interpolation=method)


def resize_disparity(disparity: Array, size: Size) -> Array:
    """Takes the nearest value: a mean across an edge would be a surface that is not there."""
    picked = cv2.resize(disparity, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return picked * np.float32(max(size) / max(disparity.shape))


def to_grey(image: Array) -> Array:
    """`(height, width)` luma of an RGB image."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_lab(image: Array) -> Array:
    """Returns a float32 RGB image in 0 to 255 as CIELAB, with lightness from 0 to 100."""
    return cv2.cvtColor(image.clip(0, 255) * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


def guided_filter(guide: Array, image: Array, radius: int, epsilon: float) -> Array:
    """He et al.'s: smooths `image`, except where `guide` varies by more than `sqrt(epsilon)`."""

    def mean(values: Array) -> Array:
        return cv2.blur(values, (2 * radius + 1,) * 2)

    guide_mean, image_mean = mean(guide), mean(image)
    variance = mean(guide * guide) - guide_mean * guide_mean
    slope = (mean(guide * image) - guide_mean * image_mean) / (variance + epsilon)
    return mean(slope) * guide + mean(image_mean - slope * guide_mean)
