"""Gathers light fields, at a size that a browser takes, for the interactive page."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, SkipValidation

from epilf.capture.loading import LightFieldLike, describe, load
from epilf.capture.names import short_names
from epilf.capture.originals import is_original, reading_options, record_of
from epilf.capture.rgbd import no_depth
from epilf.capture.selection import Selection
from epilf.disparity.scene import surface_disparity
from epilf.errors import SettingError
from epilf.io import atomic
from epilf.io.outputs import Output, require_suffix
from epilf.io.run_record import Record
from epilf.lightfield import LightField
from epilf.options import ONE_OR_MORE, File, Writing, job
from epilf.render.new_views import drawn_grid
from epilf.render.page import Exhibit, page
from epilf.render.rim_views import damaged_views
from epilf.render.shot import Rendering, Shot, has_few_views

_MOST_LIGHT_FIELDS, _MOST_VIEWS, _MOST_PIXELS = 12, 100, 30_000_000
_DRAWN_GRID, _DRAWN_SIDE = (5, 11), 900
_OF_THE_FILES = {"grid", "flip", "transpose", "snake", "align", "check", "depth", "near", "frame"}
_OF_THE_ORIGINAL = {"depth", "near", "frame"}  # a result holds what came of them


class Viewing(Selection, Writing):
    """Holds the options of `view`."""

    lightfields: Annotated[
        SkipValidation[Sequence[LightFieldLike] | LightFieldLike], ONE_OR_MORE
    ] = Field(kw_only=False, description="one light field, or several to show side by side")
    output: File = Field(kw_only=False, description="the page, as an .html file")


@job(Viewing)
def view(options: Viewing) -> Path:
    """Writes one web page, which opens offline, to look around in light fields."""
    path, sources = Path(options.output), list(options.lightfields)  # type: ignore[arg-type]
    require_suffix(path, (".html", ".htm"))
    output = Output(path, options, sources)
    if not 0 < len(sources) <= _MOST_LIGHT_FIELDS:
        raise SettingError(f"a page shows from 1 to {_MOST_LIGHT_FIELDS} light fields")
    results = list(filter(None, map(record_of, sources)))
    loaded = [_fitted(_in_step(source, results, options)) for source in sources]
    exhibits = _undamaged(
        list(map(_exhibit, short_names(sources), map(describe, sources), loaded, strict=True))
    )
    with output.draft() as draft:
        atomic.write_bytes(draft, page(exhibits).encode())
    return path


def _exhibit(name: str, path: str, lightfield: LightField) -> Exhibit:
    """Returns a light field with its map. For a photograph or a pair, it draws views to look by."""
    if len(lightfield.positions) < 2 and not lightfield.has_own_depth():
        raise no_depth(path)
    side = min(_DRAWN_SIDE, max(lightfield.size))
    if not has_few_views(lightfield):
        return Exhibit(name, lightfield, surface_disparity(lightfield, lightfield.reference))
    shot = Shot(Rendering(lightfield=load(lightfield, size=side), output=name))
    drawn = drawn_grid(shot.lightfield, shot.surfaces, _DRAWN_GRID, shot.reach)
    return Exhibit(name, drawn, shot.maps.most_likely)


def _undamaged(exhibits: list[Exhibit]) -> list[Exhibit]:
    """Leaves a view out of all light fields of one grid if any has it damaged, to keep in step."""
    present = {each.lightfield.grid: np.ones(each.lightfield.grid, bool) for each in exhibits}
    for _, lightfield, _ in exhibits:
        for view in damaged_views(lightfield):
            present[lightfield.grid][view] = False
    return [
        Exhibit(name, dataclasses.replace(views, present=views.present & present[views.grid]), map_)
        for name, views, map_ in exhibits
    ]


def _in_step(source: LightFieldLike, results: Sequence[Record], selection: Selection) -> LightField:
    """Loads an original as its first stylisation read it. Other options then go for both."""
    given, own = selection.given(Selection), record_of(source)
    given = {name: value for name, value in given.items() if not (own and name in _OF_THE_ORIGINAL)}
    made = own or next((record for record in results if is_original(source, record)), None)
    if made is None:
        return load(source, **given)
    used = Selection.parse(**reading_options(made))
    new = {name: value for name, value in given.items() if value != getattr(used, name)}
    stored = {name: new.pop(name) for name in _OF_THE_FILES & new.keys()}
    return load(load(source, **({} if own else used.given(Selection)) | stored), **new)


def _fitted(lightfield: LightField) -> LightField:
    stride = 1
    while (count := math.prod(math.ceil(side / stride) for side in lightfield.grid)) > _MOST_VIEWS:
        stride += 1
    shrink = math.sqrt(_MOST_PIXELS / count / math.prod(lightfield.size))
    size = int(shrink * max(lightfield.size)) if shrink < 1 else None
    return load(lightfield, stride=stride, size=size)
