"""Loading a stylised light field together with the part of its original that it was made from."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from epilf.capture.loading import LightFieldLike, Reader, describe, load_selection
from epilf.capture.selection import Selection
from epilf.errors import EpilfError, InputError
from epilf.geometry.resample import workable
from epilf.io.digest import views_digest
from epilf.io.levels import levels_of, stretched
from epilf.io.locations import possible_places
from epilf.io.run_record import Record, read_record
from epilf.lightfield import FULL_RANGE, Array, LightField, ViewOrder, reframed
from epilf.options import PathLike


def record_of(stylised: LightFieldLike) -> Record | None:
    record = read_record(Path(stylised)) if isinstance(stylised, str | os.PathLike) else None
    return record if record and record.complete else None


def reading_options(record: Record) -> dict[str, object]:
    """Those that read an original as this stylisation read it."""
    return {**record.selection, **record.order.flags}


def load_pair(
    original: LightFieldLike,
    stylised: LightFieldLike,
    disparity: PathLike | Array | None,
    selection: Selection,
) -> tuple[LightField, LightField]:
    """The options go for the original; they go for the stylised one too unless it already fits."""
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


def as_recorded(
    reader: Reader, record: Record, disparity: PathLike | Array | None = None
) -> LightField:
    """Returns the views as a stylisation read them or, if they have changed, as they are now.

    Another release, or another processor, may measure the same cameras a little differently.
    """
    if reader.order.turn(reader.grid) == record.grid:
        views = reader.read(disparity=disparity, like=record)
        if views_digest(views) == record.hashes["views"]:
            return views
    return reader.read(disparity=disparity)


def _reordered(lightfield: LightField, order: ViewOrder) -> LightField:
    grid = lightfield.grid
    cells = [lightfield.order.ours(order.stored((r, c), grid), grid) for r, c in np.ndindex(grid)]
    rows, cols = np.transpose(cells).reshape(2, *grid)
    views, present = lightfield.views[rows, cols], lightfield.present[rows, cols]
    return dataclasses.replace(lightfield, views=views, present=present, order=order)


def short_names(given: Sequence[LightFieldLike]) -> list[str]:
    """Returns the last part of each path or, where two are alike, the parts that differ."""
    paths = [
        os.fspath(each) if isinstance(each, str | os.PathLike) else f"light field {number}"
        for number, each in enumerate(given, 1)
    ]
    names = [Path(path).resolve().name for path in paths]
    if len(set(names)) == len(set(paths)):
        return names
    whole = [Path(path).resolve() for path in paths]
    shared = os.path.commonpath([place.parent for place in whole if place.drive == whole[0].drive])
    return [str(place).removeprefix(shared).lstrip(os.sep) for place in whole]


def is_original(candidate: LightFieldLike, record: Record) -> bool:
    """Returns whether a light field has the very views that a stylisation was made from."""
    try:
        views = as_recorded(Reader(candidate, Selection.parse(**reading_options(record))), record)
    except EpilfError:
        return False
    return views_digest(views) == record.hashes["views"]


def find_original(stylised: LightFieldLike) -> Path:
    """Returns the light field that a result's `run.json` names, if that is still as it was."""
    record = record_of(stylised)
    places = possible_places(record.lightfield, Path(str(stylised))) if record else []
    for place in places:
        if record and is_original(place, record):
            return place
    cause = f", {places[0]}, has changed since" if places else " is not known"
    raise InputError(f"{describe(stylised)}: its original{cause}; pass --original")
