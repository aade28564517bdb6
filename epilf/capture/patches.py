"""Cuts small patches from grey views, and measures how alike they are."""

import cv2
import numpy as np

from epilf.lightfield import Array

RADIUS = 4  # pixels

_OFFSETS = np.indices((2 * RADIUS + 1,) * 2, np.float32).reshape(2, -1)[::-1] - RADIUS
# A constant and two ramps. Smooth shading matches anywhere, so it is no evidence.
_SHADING = np.linalg.qr(np.vstack([np.ones_like(_OFFSETS[0]), _OFFSETS]).T)[0]
_MOST_ROWS = 2**15 - 2  # that OpenCV samples at a time


def patches_at(grey: Array, points: Array) -> Array:
    """Returns the patches around `(..., 2)` points, given as (x, y), as `(..., pixels)` float32."""
    flat, grey = np.nan_to_num(points.reshape(-1, 2, 1)).astype(np.float32), grey.astype("f4")
    parts = [
        cv2.remap(grey, part[:, 0] + _OFFSETS[0], part[:, 1] + _OFFSETS[1], cv2.INTER_LINEAR)
        for part in np.array_split(flat, 1 + len(flat) // _MOST_ROWS)
    ]
    return np.concatenate(parts).reshape(*points.shape[:-1], -1)


def without_shading(patches: Array) -> Array:
    """Returns `(..., pixels)` patches less the plane that fits each best."""
    return patches - (patches @ _SHADING) @ _SHADING.T


def correlation(first: Array, second: Array, noise: float) -> Array:
    """Returns the normalised cross-correlation of patches that are `without_shading`.

    Patches with less contrast than `noise`, in grey levels, count as alike.
    """
    floor = noise**2 * first.shape[-1]
    energies = (np.vecdot(first, first) + floor) * (np.vecdot(second, second) + floor)
    return (np.vecdot(first, second) + floor) / np.sqrt(energies)


def in_frame(points: Array, size: tuple[int, ...]) -> Array:
    """Returns which `(..., 2)` points have their whole patch within an image of that size."""
    return ((points >= RADIUS) & (points <= np.array(size[::-1]) - 1 - RADIUS)).all(-1)


def best_of_each_cell(strength: Array, cells: int) -> Array:
    """Returns the strongest pixel, as (x, y), in each cell of a grid with `cells` to a side."""
    inner = strength[RADIUS + 1 : -RADIUS - 1, RADIUS + 1 : -RADIUS - 1]
    rows, cols = (min(cells, side // RADIUS) for side in inner.shape)
    height, width = len(inner) // rows, inner.shape[1] // cols
    blocks = inner[: rows * height, : cols * width].reshape(rows, height, cols, width)
    y, x = np.divmod(blocks.swapaxes(1, 2).reshape(rows, cols, -1).argmax(2), width)
    corners = np.indices((rows, cols)) * np.reshape((height, width), (2, 1, 1)) + RADIUS + 1
    return np.column_stack([(x + corners[1]).ravel(), (y + corners[0]).ravel()])
