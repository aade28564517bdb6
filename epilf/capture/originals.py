"""Finds the light field that a stylisation was made from, and reads it as that did."""

import os
from pathlib import Path

from epilf.capture.loading import LightFieldLike, Reader, describe
from epilf.capture.selection import Selection
from epilf.errors import EpilfError, InputError
from epilf.io.digest import views_digest
from epilf.io.locations import possible_places
from epilf.io.run_record import Record, read_record
from epilf.lightfield import Array, LightField
from epilf.options import PathLike


def record_of(stylised: LightFieldLike) -> Record | None:
    """Returns the `run.json` of a finished stylisation's folder, and None for anything else."""
    record = read_record(Path(stylised)) if isinstance(stylised, str | os.PathLike) else None
    return record if record and record.complete else None


def reading_options(record: Record) -> dict[str, object]:
    """Returns the options that read an original as that stylisation read it."""
    return {**record.selection, **record.order.flags}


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
