"""Describes views that are known but not yet decoded, so that a job reads only what it needs."""

import dataclasses
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from epilf.errors import InputError
from epilf.io.images import checked_pixels
from epilf.io.limits import require_grid, require_pixels
from epilf.io.photographs import DepthImage
from epilf.lightfield import (
    FULL_RANGE,
    Array,
    Calibration,
    Grid,
    Layout,
    LightField,
    View,
    ViewOrder,
)

IN_MEMORY = "the light field"

_MOST_CHANNELS = 4
_LARGEST_USUAL_GRID = 32


class Sequence(NamedTuple):
    """Views with running numbers. They stand in one row until the pictures show their grid."""

    grid: Grid | None  # what their count suggests
    doubt: str  # what to tell the user if that is nothing, and the pictures do not help


class ViewCalibration(NamedTuple):
    """Holds what is known of a source's views and cameras. Views are placed as they are stored."""

    order: ViewOrder = ViewOrder()
    alignment: Mapping[View, Array] = {}  # as a LightField's
    cameras: Mapping[View, Array] = {}  # (down, right) at any scale, where they are uneven
    # The rest is found by checking the pictures.
    gains: Mapping[View, float] = {}  # that even out the brightness of the points that views share
    lit: Collection[View] = ()  # views that are dark only by what parallax has brought into them
    photo_consistency: float | None = None  # the share of textured patches that match
    residuals: Mapping[View, float] = {}  # for each view, the share that do not
    changes: tuple[str, ...] = ()  # in plain words


@dataclass(frozen=True)
class Source:
    """Gives access to the views of a file or folder in any layout, placed as they are stored."""

    name: str
    grid: Grid
    pixels: int  # in one view, by the header
    labels: Mapping[View, str]  # the views that exist, and what messages call them
    read: Callable[[View], Array]  # (height, width, 3)
    layout: Layout = field(default_factory=Layout)
    disparity: Mapping[View, Path | Array] = field(default_factory=dict)
    calibration: Calibration | None = None
    view_calibration: ViewCalibration = field(default_factory=ViewCalibration)
    examined: bool = False  # epilf made it, so its order and its missing views are known
    # Gives a view's weights, where the layout has them.
    weights: Callable[[View], Array] | None = None
    sequence: Sequence | None = None
    is_ordered: bool = False  # its layout or its names fix the order of its views
    is_guess: bool = False  # nothing states its layout, which its pictures must bear out
    depth: DepthImage | None = None  # of a single photograph, before it is fitted to it
    notes: tuple[str, ...] = ()  # on how it is read, for the user
    is_aligned: bool = False  # `read` has applied the alignment
    levels: tuple[float, float] = FULL_RANGE  # as a LightField's, where `read` has stretched them


def suggested_grid(count: int) -> Grid | None:
    """Returns a square for a square count of views, a row for a prime count, and else None."""
    side = math.isqrt(count)
    if side * side == count:
        return side, side
    return (1, count) if all(count % factor for factor in range(2, side + 1)) else None


def from_sequence(
    name: str,
    labels: list[str],
    read: Callable[[int], Array],
    pixels: int,
    layout: Layout,
    stated: Grid | None,
    likely: Grid | None = None,
) -> Source:
    """Returns a source of numbered views, whose grid is `stated`, `likely` or still to be found."""
    count = len(labels)
    require_grid(stated or (1, count), name)
    if stated and not math.prod(stated) - stated[1] < count <= math.prod(stated):
        raise InputError(f"{name}: holds {count} views, which --grid contradicts")
    grid = stated or (1, count)
    doubt = f"{name}: its {count} views do not show their grid; give it, such as --grid=1x{count}"
    return Source(
        name,
        grid,
        pixels,
        {divmod(number, grid[1]): label for number, label in enumerate(labels)},
        lambda view: read(view[0] * grid[1] + view[1]),
        layout,
        sequence=None if stated else Sequence(likely or suggested_grid(count), doubt),
    )


def regridded(source: Source, grid: Grid, places: Mapping[View, View]) -> Source:
    """Returns the source with each view in `places` at its new place, and without the others."""
    old, weights = {new: view for view, new in places.items()}, source.weights
    return dataclasses.replace(
        source,
        grid=grid,
        labels={new: source.labels[view] for new, view in old.items()},
        read=lambda view: source.read(old[view]),
        weights=weights and (lambda view: weights(old[view])),
        sequence=None,
    )


def _axes(shape: tuple[int, ...], grid: Grid | None) -> tuple[int, int | None]:
    """Returns how many of an array's axes count the views, and which one holds the channels."""
    if len(shape) == 5:
        return 2, 2 if shape[2] in (1, 3, 4) and shape[4] > _MOST_CHANNELS else 4
    if len(shape) == 4 and shape[3] <= _MOST_CHANNELS:
        return 1, 3
    # Three columns of grey views are far rarer than a stack with its colours first, but for 3x3.
    is_planar = len(shape) == 4 and shape[1] == 3 and (grid or (3, 3)) != shape[:2]
    return (1, 1) if is_planar else (len(shape) - 2, None)


def grid_of_shape(shape: tuple[int, ...], name: str, grid: Grid | None) -> tuple[Grid, int]:
    """Returns the grid and a view's pixels, for `(rows, cols, height, width[, channels])`.

    The views may also be stacked along one axis, and their channels may come before their pixels.
    """
    fault = f"{name}: shape {shape} is not (rows, cols, height, width, 3)"
    if len(shape) not in (3, 4, 5) or not all(shape):
        raise InputError(fault)
    counting, channels = _axes(shape, grid)
    size = [length for axis, length in enumerate(shape) if counting <= axis != channels]
    if channels and shape[channels] > _MOST_CHANNELS:
        raise InputError(fault)
    if len(shape) == 3 and shape[2] <= _MOST_CHANNELS:
        raise InputError(f"{name}: shape {shape} is one image, and not a light field")
    found = (shape[0], shape[1]) if counting == 2 else (1, shape[0])
    if min(found) > max(*size, _LARGEST_USUAL_GRID):
        raise InputError(f"{fault}: the axes of the views come first")
    if counting == 2 and grid not in (None, found):
        raise InputError(f"{name}: holds {found[0]}x{found[1]} views, which --grid contradicts")
    require_grid(found, name)
    require_pixels(math.prod(size), name)
    return found, math.prod(size)


def from_array(
    array: Array,
    name: str = "the array",
    grid: Grid | None = None,
    layout: Layout = Layout(),
    order: ViewOrder = ViewOrder(),
) -> Source:
    """Returns an array's views as a source. It may be lazy, as an HDF5 dataset is."""
    (found, pixels), (counting, channels) = (
        grid_of_shape(array.shape, name, grid),
        _axes(array.shape, grid),
    )

    def held(index: int | View) -> Array:
        try:
            view = np.asarray(array[index])
        except OSError as error:
            raise InputError(f"{name}: damaged; view {index} cannot be read") from error
        return np.moveaxis(view, channels - counting, -1) if channels else view

    if counting == 1:
        names = [f"view {number} of {name}" for number in range(found[1])]
        return from_sequence(
            name, names, lambda n: checked_pixels(held(n), names[n]), pixels, layout, grid
        )
    labels = {(r, c): f"view {r},{c} of {name}" for r, c in np.ndindex(found)}
    has_weights = channels and array.shape[channels] in (2, 4)
    return Source(
        name,
        found,
        pixels,
        labels,
        lambda view: checked_pixels(held(view), labels[view]),
        layout,
        view_calibration=ViewCalibration(order),
        weights=(lambda view: held(view)[..., -1]) if has_weights else None,
    )


def from_lightfield(lightfield: LightField) -> Source:
    """Returns a light field that is already loaded as a source, which needs no checking."""
    order, grid = lightfield.order, lightfield.grid
    ours = {order.stored(view, grid): view for view in lightfield.positions}
    return Source(
        name=IN_MEMORY,
        grid=order.turn(grid),
        pixels=math.prod(lightfield.size),
        labels={view: f"view {view[0]},{view[1]}" for view in ours},
        read=lambda view: lightfield.views[ours[view]],
        layout=lightfield.layout,
        disparity={order.stored(view, grid): d for view, d in lightfield.disparity.items()},
        calibration=lightfield.calibration,
        view_calibration=ViewCalibration(
            order,
            {order.stored(view, grid): h for view, h in lightfield.alignment.items()},
            {order.stored(view, grid): np.array(at) for view, at in lightfield.cameras.items()},
            {stored: lightfield.gains.get(view, 1) for stored, view in ours.items()},
        ),
        examined=True,
        is_aligned=True,
        levels=lightfield.levels,
    )


def as_stored(lightfield: LightField) -> Array:
    """Returns the views, `(rows, cols, height, width, 3)`, in the user's own order."""
    order, grid = lightfield.order, lightfield.grid
    if order == ViewOrder():
        return lightfield.views
    ours = np.argsort(order.stored_indices(grid), axis=None).reshape(order.turn(grid))
    return lightfield.views[np.unravel_index(ours, grid)]
