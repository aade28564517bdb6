"""Loads a stylised light field together with the part of its original that it was made from."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from epilf.capture.loading import LightFieldLike, Reader, describe, load_selection
from epilf.capture.originals import as_recorded, reading_options, record_of
from epilf.capture.selection import Selection
from epilf.errors import InputError
from epilf.geometry.resample import workable
from epilf.io.levels import levels_of, stretched
from epilf.lightfield import FULL_RANGE, Array, LightField, ViewOrder, reframed
from epilf.options import PathLike


def load_pair(
    original: LightFieldLike,
    stylised: LightFieldLike,
    disparity: PathLike | Array | None,
    selection: Selection,
) -> tuple[LightField, LightField]:
    """Returns an original and its stylisation, on the same grid and in the same framing.

    `selection` goes for the original, and for the stylisation too unless that already fits.
    """
    given = {name: value for name, value in selection.given(Selection).items() if value != "auto"}
    record = record_of(stylised)
    inherited = reading_options(record) if record and not isinstance(original, LightField) else {}
    selection = Selection.parse(**inherited | given)
    if record and inherited and not given:
        before = as_recorded(Reader(original, selection), record, disparity)
    else:
        before = load_selection(original, selection, disparity)
    order = before.order.flags
    is_file = isinstance(stylised, str | os.PathLike) and Path(stylised).is_file()
    is_tiled = before.layout.name in ("quilt", "mosaic")
    grid = None if record or (is_tiled and not is_file) else given.get("grid")
    after = Reader(stylised, Selection.parse(grid=grid, align=False, **order), as_is=True).read()
    if before.has_own_depth() and len(after.positions) > 1:  # it was painted as drawn views
        before = load_selection(before, Selection(views=after.grid))
    if before.order.moved and not after.order.moved and after.grid == before.grid:
        after = _reordered(after, before.order)
    if not (record or isinstance(stylised, LightField)) and levels_of(after.views) != FULL_RANGE:
        after = dataclasses.replace(after, views=stretched(after.views, before.levels))
    if (after.grid, after.size) != (before.grid, before.size) and given:
        after = load_selection(after, Selection.parse(**given | order))
    if (after.grid, after.size) != (before.grid, before.size):
        raise InputError(
            f"{describe(stylised)}: is {after!r}, but {describe(original)} is {before!r}; "
            "pass the --size, --views, --stride or --crop that it was made with"
        )
    lacking = [view for view in after.missing if before.present[view]]
    if lacking:
        raise InputError(f"{describe(stylised)}: lacks view {lacking[0]}, which the original has")
    views = after.views
    if before.alignment and not isinstance(stylised, LightField):  # it is in the user's framing
        for view, homography in before.alignment.items():
            views[view] = reframed(workable(views[view]), homography)
    return before, dataclasses.replace(
        before, views=views, gains={}, layout=after.layout, disparity=after.disparity
    )


def _reordered(lightfield: LightField, order: ViewOrder) -> LightField:
    grid = lightfield.grid
    stored = order.stored_indices(grid)
    as_they_came = np.argsort(lightfield.order.stored_indices(grid), axis=None)[stored]
    rows, cols = np.unravel_index(as_they_came, grid)
    views, present = lightfield.views[rows, cols], lightfield.present[rows, cols]
    return dataclasses.replace(lightfield, views=views, present=present, order=order)
