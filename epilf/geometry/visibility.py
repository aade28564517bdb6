"""Moves a disparity map to another view, and tells what one view sees of another."""

from collections.abc import Iterable

import cv2
import numpy as np

from epilf.geometry.warp import Pixels, lands_inside, parallax, warp
from epilf.lightfield import Array, Place

HOLE = np.float32(-1e9)  # the disparity where nothing is known: behind every surface


def project(disparity: Array, step: Place) -> Array:
    """Returns the map as the view `step` away sees it. The nearest surface wins; gaps are HOLE."""
    return splat([(Pixels.of((0, 0), disparity).seen_from(step), disparity)], disparity.shape, step)


def splat(
    clouds: Iterable[tuple[Array, Array]], size: tuple[int, ...], step: Place = (1, 1)
) -> Array:
    """Returns a map of `size` from (x, y) points and their disparities, through a z-buffer.

    Cracks are closed along the axes on which `step` moves.
    """
    height, width = size
    nearest = np.full((height + 2, width + 2), HOLE)
    for points, disparity in clouds:
        # Points that leave the frame land in a border, which is cut off.
        x, y = (
            (points[..., axis] + 1.5).clip(0, side + 1).astype(np.int32)
            for axis, side in enumerate((width, height))
        )
        np.maximum.at(nearest.ravel(), (y * (width + 2) + x).ravel(), disparity.ravel())
    return _close_cracks(nearest[1:-1, 1:-1], step)


def _close_cracks(disparity: Array, step: Place) -> Array:
    """Closes the gaps of one pixel that a stretched surface leaves in a moved map."""
    kernel = np.ones((2 if step[0] else 1, 2 if step[1] else 1), np.uint8)
    last = kernel.shape[1] - 1, kernel.shape[0] - 1
    return cv2.erode(cv2.dilate(disparity, kernel, anchor=(0, 0)), kernel, anchor=last)


def visible(
    disparity: Array, other: Array, step: Place, tolerance: float = 0.5, margin: float = 1e-3
) -> Array:
    """Returns which pixels of a view the view `step` away, whose map is `other`, also sees.

    A pixel is hidden if what lies there has moved over `tolerance` pixels further than it, or
    if it falls over `margin` pixels outside the frame.
    """
    flow = parallax(disparity, step)
    in_front = (warp(other, flow, "nearest") - disparity) * max(map(abs, step))
    return (in_front <= tolerance) & lands_inside(flow, margin)


def fill_from_background(values: Array, holes: Array, disparity: Array, step: Place) -> Array:
    """Fills the holes that opened along `step` from their farther side, never from the occluder.

    `values` is an image, mirrored into the holes so that its texture goes on, or the disparity
    itself, which is extended flat.
    """
    if not holes.any() or holes.all():
        return values
    start = np.column_stack(np.divmod(np.flatnonzero(holes), holes.shape[1]))
    direction = np.array(step) / max(*map(abs, step), 1e-6)
    sources, farthest = start.copy(), np.full(len(start), np.inf)
    # No known pixel is nearer than this, so wide holes are crossed in a few strides.
    stride = cv2.distanceTransform(holes.view(np.uint8), cv2.DIST_C, 3)
    for way in (direction, -direction) if any(step) else ():
        distance = _distance_to_known(stride, start, way)
        edge, on_edge = _walk(holes, start, way, distance)
        depth = np.where(on_edge, disparity[tuple(edge.T)], np.inf)
        if values.ndim == 3:
            mirror, on_mirror = _walk(holes, start, way, 2 * distance - 1)
            same_surface = np.abs(disparity[tuple(mirror.T)] - depth) * np.abs(step).max() < 1
            edge = np.where((on_mirror & same_surface)[:, None], mirror, edge)
        sources[depth < farthest] = edge[depth < farthest]
        farthest = np.minimum(farthest, depth)
    if (is_enclosed := np.isinf(farthest)).any():
        sources[is_enclosed] = _nearest_known(holes, start[is_enclosed])
    filled = values.copy()
    filled[tuple(start.T)] = values[tuple(sources.T)]
    return filled


def _walk(holes: Array, start: Array, way: Array, distance: Array) -> tuple[Array, Array]:
    """Returns the (y, x) reached, kept in the frame, and whether that is a known pixel."""
    points = np.rint(start + distance[:, None] * way).astype(np.intp)
    kept = points.clip(0, np.array(holes.shape) - 1)
    return kept, (kept == points).all(axis=1) & ~holes[tuple(kept.T)]


def _distance_to_known(stride: Array, start: Array, way: Array) -> Array:
    """Returns the steps along `way` to the first pixel that is known or outside the frame."""
    distance, walking = np.zeros(len(start)), np.arange(len(start))
    while walking.size:
        points = np.rint(start[walking] + distance[walking, None] * way).astype(np.intp)
        inside = ((points >= 0) & (points < stride.shape)).all(axis=1)
        walking, ahead = walking[inside], stride[tuple(points[inside].T)]
        distance[walking] += ahead
        walking = walking[ahead > 0]
    return distance


def _nearest_known(holes: Array, start: Array) -> Array:
    _, labels = cv2.distanceTransformWithLabels(
        holes.astype(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    known = np.flatnonzero(~holes)  # labels count the known pixels from 1, row by row
    return np.column_stack(np.divmod(known[labels[tuple(start.T)] - 1], holes.shape[1]))
