"""Converts pictures that carry an ICC colour profile to sRGB."""

import functools

import cv2
import imagecodecs
import numpy as np

from epilf.lightfield import Array

_SAME_COLOUR = 2  # grey levels within which a profile counts as sRGB, and pixels are left alone


def to_srgb(rgb: Array, profile: bytes | None) -> Array:
    """Returns `(height, width, 3)` pixels in sRGB, in their own type.

    They are unchanged if the profile is sRGB itself, is damaged, or is not of RGB.
    """
    return _transformed(rgb, profile) if profile and _changes_colours(profile) else rgb


@functools.lru_cache(4)
def _changes_colours(profile: bytes) -> bool:
    colours = np.indices((5, 5, 5), np.uint8).reshape(3, 1, -1).T * np.uint8(60)
    try:
        return bool(cv2.absdiff(_transformed(colours, profile), colours).max() > _SAME_COLOUR)
    except imagecodecs.CmsError, ValueError:
        return False


def _transformed(rgb: Array, profile: bytes) -> Array:
    # Pillow's binding of the same engine, Little CMS, takes RGB in 8 bits only.
    return imagecodecs.cms_transform(
        np.ascontiguousarray(rgb), profile, imagecodecs.cms_profile("srgb"), colorspace="rgb"
    )
