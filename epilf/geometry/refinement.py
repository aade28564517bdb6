"""Sub-pixel refinement of a disparity map against many views at once."""

from collections.abc import Mapping
from concurrent.futures import Executor

import cv2
import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import cg

from epilf.geometry.visibility import project, visible
from epilf.geometry.warp import parallax, warp
from epilf.lightfield import Array, View

# Gloss and vignetting change the shading from view to view; only finer detail is matched.
_DETAIL_SIGMA = 2.0
_NOISE_VARIANCE = 0.05
_MAX_CONFIDENCE = 20.0  # so that a strong edge does not outvote the surface behind it
_SMOOTHNESS = 30.0
_COLOUR_EDGE = 10.0  # grey levels between pixels at which smoothing falls to a third
_DEPTH_EDGE = 0.05  # the like for disparity
_OUTLIER = 0.5  # measurements this far from the map begin to count less
_SOLVER_STEPS = 25
_SUM_COLOURS = np.ones(3, np.float32)


def refined(
    image: Array, witnesses: Mapping[View, Array], disparity: Array, pool: Executor
) -> Array:
    """One Gauss-Newton step. `witnesses` holds other views, by their step from `image`."""
    measured, confidence = _measure(image, witnesses, disparity, pool)
    for _ in range(2):
        robust = confidence / np.hypot(1, (disparity - measured) / _OUTLIER)
        disparity = _smooth(image, disparity, measured, robust)
    return disparity


def _measure(
    image: Array, witnesses: Mapping[View, Array], disparity: Array, pool: Executor
) -> tuple[Array, Array]:
    """Each pixel's own least-squares disparity, and the confidence in it.

    With the map off by e, a view at step s differs from the mean of all by e (gradient . s).
    """

    def compare(step: View) -> tuple[Array, Array]:
        occluders = cv2.dilate(project(disparity, step), np.ones((3, 3), np.uint8))
        seen = visible(disparity, occluders, step, tolerance=0.3).astype(np.float32)
        mask = cv2.merge([seen] * 3)
        error = (warp(witnesses[step], parallax(disparity, step), "cubic") - image) * mask
        return seen, (error - _shading(error) / (_shading(mask) + 1e-3)) * mask

    moments = np.zeros((6, *disparity.shape), np.float32)
    errors = np.zeros((4, *image.shape), np.float32)
    moments[0] = 1  # the view itself
    for (down, right), (seen, error) in zip(witnesses, pool.map(compare, witnesses), strict=True):
        factors = (1, right, down, right * right, right * down, down * down)
        for total, factor in zip(moments, factors, strict=True):
            cv2.scaleAdd(seen, factor, total, total)
        for total, factor in zip(errors[:3], factors, strict=False):
            cv2.scaleAdd(error, factor, total, total)
        cv2.accumulateSquare(error, errors[3])
    count = moments[0]
    _, x, y, xx, xy, yy = (moments / count)[..., None]
    error, error_x, error_y, squared = errors / count[..., None]
    mean = image + error
    slope_y, slope_x = np.gradient(mean - _shading(mean), axis=(0, 1))
    leverage = (
        (xx - x * x) * slope_x**2 + 2 * (xy - x * y) * slope_x * slope_y + (yy - y * y) * slope_y**2
    ) @ _SUM_COLOURS
    pull = (slope_x * (error_x - x * error) + slope_y * (error_y - y * error)) @ _SUM_COLOURS
    correction = pull / (leverage + 1e-3)
    unexplained = np.maximum((squared - error**2) @ _SUM_COLOURS - pull * correction, 0)
    confidence = leverage.clip(0) * count / (len(witnesses) + 1) / (unexplained + _NOISE_VARIANCE)
    return disparity + correction, confidence / (1 + confidence / _MAX_CONFIDENCE)


def _shading(image: Array) -> Array:
    return cv2.GaussianBlur(image, (0, 0), _DETAIL_SIGMA)


def _smooth(image: Array, disparity: Array, measured: Array, confidence: Array) -> Array:
    """Weighted least squares: near the measurements, and smooth except at edges."""
    width, anchor = disparity.shape[1], 1e-3  # the anchor holds pixels with no evidence in place
    diagonal, bonds = (confidence + anchor).ravel(), []
    for axis, offset in ((0, width), (1, 1)):
        contrast = np.abs(np.diff(image, axis=axis)) @ _SUM_COLOURS / 3
        alike = np.exp(-contrast / _COLOUR_EDGE) + 0.01
        bond = _SMOOTHNESS * alike / np.hypot(1, np.diff(disparity, axis=axis) / _DEPTH_EDGE)
        bond = np.pad(bond, ((0, 1 - axis), (0, axis))).ravel()[:-offset]
        diagonal[:-offset] += bond
        diagonal[offset:] += bond
        bonds.append(-bond)
    system = diags_array([diagonal, *bonds, *bonds], offsets=[0, width, 1, -width, -1])
    wanted = (confidence * measured + anchor * disparity).ravel()
    jacobi = diags_array(1 / diagonal)
    solution, _ = cg(system, wanted, disparity.ravel(), M=jacobi, maxiter=_SOLVER_STEPS)
    return solution.reshape(disparity.shape).astype(np.float32)
