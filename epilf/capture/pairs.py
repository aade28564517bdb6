"""Loading a stylised light field together with the part of its original that it was made from."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from epilf.capture.loading import LightFieldLike, Reader, describe, load_selection
from epilf.capture.selection import Selection
from epilf.errors import EpilfError, InputError
from epilf.geometry.resample import workable
from epilf.io.digest import views_digest
from epilf.io.locations import possible_places
from epilf.io.run_record import Record, read_record
from epilf.lightfield import Array, LightField, reframed
from epilf.options import PathLike


def record_of(stylised: LightFieldLike) -> Record | None:
    record = read_record(Path(stylised)) if isinstance(stylised, str | os.PathLike) else None
    return record if record and record.complete else None


def reading_options(record: Record) -> dict[str, object]:
    """Those that read an original as this stylisation read it."""
    return {**record.selection, **vars(record.order)}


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
    before = load_selection(original, Selection.parse(**inherited | given), disparity)
    order = vars(before.order)
    is_file = isinstance(stylised, str | os.PathLike) and Path(stylised).is_file()
    is_tiled = before.layout.name in ("quilt", "mosaic")
    grid = None if record or (is_tiled and not is_file) else given.get("grid")
    after = Reader(stylised, Selection.parse(grid=grid, align=False, **order), as_is=True).read()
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
        views = load_selection(candidate, Selection.parse(**reading_options(record)))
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
