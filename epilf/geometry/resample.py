"""Changes the size of images and of disparity maps."""

import cv2
import numpy as np

from epilf.lightfield import Array

Size = tuple[int, int]  # (height, width)

_OUTLINE_JUMP = 1.5  # of disparity within three pixels; less is a slope
_GUIDE_NOISE = 6  # grey levels; a fainter edge does not move an outline


def scaled(size: tuple[int, ...], factor: float) -> Size:
    """Returns a (height, width) times `factor`, rounded and at least 1."""
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def workable(stored: Array) -> Array:
    """Returns stored pixels in a type that OpenCV takes, on their own scale."""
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
    """Returns the luma of an RGB image, `(height, width)`."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_lab(image: Array) -> Array:
    """Returns a float32 RGB image in 0 to 255 as CIELAB, with lightness from 0 to 100."""
    return cv2.cvtColor(image.clip(0, 255) * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


def guided_filter(guide: Array, image: Array, radius: int, epsilon: float) -> Array:
    """Smooths `image` except where `guide` varies by over `sqrt(epsilon)` (He et al., 2010)."""

    def mean(values: Array) -> Array:
        return cv2.blur(values, (2 * radius + 1,) * 2)

    guide_mean, image_mean = mean(guide), mean(image)
    variance = mean(guide * guide) - guide_mean * guide_mean
    slope = (mean(guide * image) - guide_mean * image_mean) / (variance + epsilon)
    return mean(slope) * guide + mean(image_mean - slope * guide_mean)


def enlarged_maps(maps: Array, guide: Array, factor: int) -> Array:
    """Returns disparities of shrunk views, at the size and in the pixels of `guide`.

    Slopes are interpolated. At an outline, each pixel takes one of the two surfaces, as the grey
    picture `guide` suggests.

    Args:
        maps: `(count, height, width)`. The first says where the outlines are.
        guide: `(height, width)`, of which each `factor` pixels a side became one of the maps'.
        factor: by which the views were shrunk; what was left over at their ends was dropped.
    """
    if factor == 1:
        return maps

    def enlarged(image: Array, in_steps: bool = False) -> Array:
        method = cv2.INTER_NEAREST if in_steps else cv2.INTER_LINEAR
        whole = cv2.resize(image * factor, None, fx=factor, fy=factor, interpolation=method)
        below, beside = np.subtract(guide.shape, whole.shape).tolist()
        return cv2.copyMakeBorder(whole, 0, below, 0, beside, cv2.BORDER_REPLICATE)

    full, window, is_near = np.empty((len(maps), *guide.shape), np.float32), np.ones((3, 3)), None
    for result, small in zip(full, maps, strict=True):
        result[:] = enlarged(small)
        far, near = (enlarged(each(small, window), True) for each in (cv2.erode, cv2.dilate))
        if is_near is None:
            is_outline = near - far > _OUTLINE_JUMP * factor
            nearness = np.where(is_outline, (result - far) / (near - far + 1e-6), np.float32(0.5))
            is_near = guided_filter(guide, nearness, factor, _GUIDE_NOISE**2) > 0.5
        np.copyto(result, np.where(is_near, near, far), where=is_outline)
    return full
