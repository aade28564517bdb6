"""Turns a photograph's depth map into disparity, and draws other views from the two."""

import dataclasses
import math

import cv2
import numpy as np

from epilf.capture.depth_edges import enlarged_depth
from epilf.capture.selection import Selection
from epilf.errors import InputError, SettingError
from epilf.geometry.canvas import Canvas
from epilf.geometry.resample import resize, scaled, to_grey, workable
from epilf.geometry.surfaces import Surfaces
from epilf.io.depth_files import read_depth
from epilf.io.limits import require_grid
from epilf.io.pfm import read_pfm
from epilf.io.photographs import DepthImage
from epilf.io.source import Source, ViewCalibration
from epilf.lightfield import Array, Grid, Layout, centre_of, to_float, to_uint8

DEPTH_A_STEP = 0.006  # of the longer side: the parallax from the farthest to the nearest

_OUTLIER_SHARE = 0.002  # at each end of the depth
_ASPECT_TOLERANCE = 0.08  # depth tools round sizes to multiples of 14 or 32
_SKETCH = 96  # pixels a side at which a map is judged
_WHITE_PRIOR = 0.1  # most maps are white for near; more would overrule clear pictures
_METRIC_RANGE = 1.5  # a far end this many times the near one, in floats, is taken for a distance


def with_depth(source: Source, selection: Selection) -> Source:
    """Returns a source in which a photograph's depth has become the disparity of its one view.

    If `selection.views` asks for more views than that one, they are drawn from it.
    """
    depth = source.depth if selection.depth is None else read_depth(selection.depth)
    if depth and len(source.labels) > 1:
        raise SettingError(
            f"{source.name}: --depth is for a single photograph, and this has several views"
        )
    if selection.near != "auto" and not depth:
        raise SettingError(f"{source.name}: --near does nothing without a depth map; pass --depth")
    if depth:
        source = _fitted(source, depth, selection.near)
    if source.grid == (1, 1) and source.disparity and math.prod(selection.views or (1,)) > 1:
        assert selection.views
        return _drawn(source, selection.views)
    return source


def no_depth(name: str) -> InputError:
    """Returns the error for a job that needs depth, on one plain picture."""
    return InputError(
        f"{name}: is one view, and has no depth; give it a map with --depth=IMAGE or, "
        "if the picture holds several views, pass --grid"
    )


def white_is_near(values: Array) -> float:
    """Returns evidence, from about -1 to 1, that a map's larger values are its nearer ones.

    The ground is nearer at the bottom of a picture, a subject is nearer than the frame's top and
    sides, and near things are more often small and convex than the gaps between them are.
    """
    small = cv2.resize(values, (_SKETCH, _SKETCH), interpolation=cv2.INTER_AREA)
    small = (small - small.mean()) / (small.std() + 1e-9)
    down, across = np.mgrid[-1 : 1 : _SKETCH * 1j, -1 : 1 : _SKETCH * 1j]
    inward = -np.maximum(np.abs(across), -down)
    ground, subject = (np.mean(small * (way - way.mean())) / way.std() for way in (down, inward))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_SKETCH // 3 + 1,) * 2)
    peaks, pits = (
        cv2.morphologyEx(small, kind, disc).mean()
        for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    return float(ground + subject + (peaks - pits) / (peaks + pits + 0.1)) / 2


def _fitted(source: Source, depth: DepthImage, near: str) -> Source:
    photograph, notes = workable(source.read((0, 0))), source.notes
    name = depth.name or source.name
    depth = _turned(depth, photograph, name)
    values = _without_gaps(depth.values, name)
    if (near := depth.near if near == "auto" else near) == "auto":
        near = "white" if white_is_near(values) > -_WHITE_PRIOR else "black"
        other = "black" if near == "white" else "white"
        notes += (f"its depth is read with {near} for near; --near={other} turns that round",)
    if near == "black":
        is_distance = values.min() > 0 and values.max() > _METRIC_RANGE * values.min()
        values = 1 / values if is_distance and (values % 1).any() and values.max() > 1 else -values
    low, high = np.quantile(values[:: 1 + len(values) // 512], (_OUTLIER_SHARE, 1 - _OUTLIER_SHARE))
    if high > low:
        nearness = ((values - low) / (high - low)).clip(0, 1).astype(np.float32)
        disparity = enlarged_depth(nearness, photograph, depth.matte) - np.float32(0.5)
        disparity *= DEPTH_A_STEP * max(disparity.shape)
    else:
        disparity = np.zeros(photograph.shape[:2], np.float32)
        notes = (*source.notes, "its depth is the same everywhere, so it is flat")
    return dataclasses.replace(
        source, layout=Layout("rgbd"), disparity={(0, 0): disparity}, depth=None, notes=notes
    )


def _turned(depth: DepthImage, photograph: Array, name: str) -> DepthImage:
    """Returns the map turned upright, by its edges, if its tool ignored the EXIF rotation."""
    ratio, own = photograph.shape[1] / len(photograph), depth.values.shape[1] / len(depth.values)
    is_square = own == 1  # many networks take a square, whatever the photograph
    if is_square or abs(math.log(own / ratio)) < _ASPECT_TOLERANCE:
        return depth
    if abs(math.log(own * ratio)) > _ASPECT_TOLERANCE:
        if not depth.name:  # the phone's own map covers its photograph, in any shape
            return depth
        raise InputError(
            f"{name}: at {depth.values.shape[1]}x{len(depth.values)} it has another shape than "
            f"its photograph, of {photograph.shape[1]}x{len(photograph)}"
        )
    size = scaled(photograph.shape, _SKETCH / max(photograph.shape))

    def edges(image: Array) -> Array:
        return cv2.morphologyEx(resize(image, size), cv2.MORPH_GRADIENT, np.ones((3, 3))).ravel()

    outlines = edges(to_grey(to_float(resize(photograph, size))))
    turns = max((1, 3), key=lambda n: edges(np.nan_to_num(np.rot90(depth.values, n))) @ outlines)
    matte = None if depth.matte is None else np.rot90(depth.matte, turns).copy()
    return depth._replace(values=np.rot90(depth.values, turns).copy(), matte=matte)


def _without_gaps(values: Array, name: str) -> Array:
    """Gives each pixel that is not a number its nearest neighbour's value."""
    gaps = ~np.isfinite(values)
    if gaps.all():
        raise InputError(f"{name}: the depth map holds no numbers")
    if not gaps.any():
        return values
    from scipy.ndimage import distance_transform_edt  # slow to import

    return values[*distance_transform_edt(gaps, return_distances=False, return_indices=True)]


def _drawn(source: Source, grid: Grid) -> Source:
    require_grid(grid, source.name)
    held, centre = source.disparity[0, 0], centre_of(grid)
    disparity = held if isinstance(held, np.ndarray) else read_pfm(held)
    # An outline's mixed pixels must move with the front.
    front = cv2.dilate(disparity, np.ones((3, 3), np.uint8))
    canvas = Canvas(Surfaces.from_maps({centre: front}, centre), "cubic")
    canvas.paint.append(np.ascontiguousarray(to_float(source.read((0, 0)))))
    return dataclasses.replace(
        source,
        grid=grid,
        labels=dict.fromkeys(np.ndindex(grid), source.name),
        read=lambda view: to_uint8(canvas.draw(view)),
        layout=Layout("rgbd"),
        disparity={centre: disparity},
        view_calibration=ViewCalibration(),
        examined=True,
    )
