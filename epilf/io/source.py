"""Views that are known but not yet decoded, so that a job reads only those it needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from epilf.errors import InputError
from epilf.io.images import checked_pixels
from epilf.lightfield import Array, Calibration, Grid, LightField, View, ViewOrder


@dataclass(frozen=True)
class Source:
    """What every layout provides. Views are placed as they are stored."""

    name: str
    grid: Grid
    labels: Mapping[View, str]  # the views that exist, and what messages call them
    read: Callable[[View], Array]  # (height, width, 3)
    disparity: Mapping[View, Path | Array] = field(default_factory=dict)
    calibration: Calibration | None = None
    order: ViewOrder = field(default_factory=ViewOrder)  # where the source records one


def from_array(views: Array) -> Source:
    if views.ndim not in (4, 5) or not views.size or (views.ndim == 4 and views.shape[3] <= 4):
        raise InputError(
            f"the light field array: shape {views.shape} is not (rows, cols, height, width, 3); "
            "for one row of views pass array[None]"
        )
    grid = views.shape[0], views.shape[1]
    labels = {(r, c): f"view {r},{c} of the array" for r, c in np.ndindex(grid)}
    return Source("the array", grid, labels, lambda view: checked_pixels(views[view], labels[view]))


def from_lightfield(lightfield: LightField) -> Source:
    order, grid = lightfield.order, lightfield.grid
    ours = {order.stored(view, grid): view for view in lightfield.positions}
    return Source(
        name="the light field",
        grid=order.turn(grid),
        labels={view: f"view {view[0]},{view[1]}" for view in ours},
        read=lambda view: lightfield.views[ours[view]],
        disparity={order.stored(view, grid): d for view, d in lightfield.disparity.items()},
        calibration=lightfield.calibration,
        order=order,
    )
