"""Reads depth that comes as a picture of its own, or as the right half of an RGB-D picture."""

import os
from pathlib import Path

import cv2
import numpy as np

from epilf.errors import InputError
from epilf.io.colour_maps import grey_levels, shown_range
from epilf.io.images import read_view
from epilf.io.limits import require_pixels
from epilf.io.pfm import read_pfm
from epilf.io.photographs import DepthImage, Photograph
from epilf.lightfield import Array, to_float, to_uint8
from epilf.options import PathLike
from epilf.process import native_stderr_hidden

_GREY_LEVELS = 1.5  # between the channels of a grey JPEG
_OUTLINE = 16  # grey levels; a steeper edge counts as no more detail than this
_SMOOTHER = 0.8  # a depth map has at most this share of its photograph's fine detail


def read_depth(given: PathLike | Array) -> DepthImage:
    """Returns a depth map from an array, a picture of 8 or 16 bits, a PFM or an NPY file."""
    name = os.fspath(given) if not isinstance(given, np.ndarray) else "the depth array"
    if isinstance(given, np.ndarray):
        values = given
    elif (path := Path(given)).suffix.lower() == ".pfm":
        values = read_pfm(path)
    elif path.suffix.lower() == ".npy":
        try:
            values = np.load(path, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"{name}: {getattr(error, 'strerror', None) or 'not an array of numbers'}"
            ) from error
        require_pixels(values.size, name)
    else:
        with native_stderr_hidden():
            values = read_view(path)
    values = np.squeeze(values)
    if values.ndim == 3 and values.shape[2] in (3, 4) and values.dtype.kind in "uf":
        if not _is_grey(to_float(values[..., :3])):
            raise InputError(
                f"{name}: is in colour, but a depth map must be grey; save it without a colour map"
            )
        values = values[..., 1]
    if values.ndim != 2 or values.dtype.kind not in "uif" or not values.size:
        raise InputError(f"{name}: shape {values.shape} of {values.dtype} is not a depth map")
    return DepthImage(values.astype(np.float32), "auto", name=name)


def split_rgbd(image: Array, path: Path) -> Photograph | None:
    """Returns the halves of an RGB-D picture: a photograph, and to its right its grey depth.

    Unless the name has `rgbd` in it, the photograph must be in colour, and the depth smoother.
    """
    if image.shape[1] % 2 or min(image.shape[:2]) < 8:
        return None
    colour, depth = np.hsplit(image[..., :3], 2)
    step = 1 + len(image) // 512
    left, right = (to_float(half[::step, 2::step]) for half in (colour, depth))
    if not _is_grey(right) or np.ptp(right) <= _GREY_LEVELS:
        return None
    details = [
        np.abs(cv2.Laplacian(half.mean(2), -1)).clip(0, _OUTLINE).mean() for half in (left, right)
    ]
    is_named = "rgbd" in path.stem.lower().replace("-", "")
    if not is_named and (_is_grey(left) or details[1] > _SMOOTHER * details[0]):
        return None
    return Photograph([colour], DepthImage(to_float(depth[..., 1]), "auto"))


def joined_rgbd(image: Array, disparity: Array) -> Array:
    """Returns an RGB image in 0 to 255 and, to its right, its depth, white for near, in uint8."""
    return np.hstack(
        [to_uint8(image), np.dstack([grey_levels(disparity, shown_range(disparity))] * 3)]
    )


def _is_grey(image: Array) -> bool:
    return bool(np.ptp(image, axis=2).mean() < _GREY_LEVELS)
