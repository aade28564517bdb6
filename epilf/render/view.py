"""Gathering light fields, at a size that a browser takes, for the interactive page."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, SkipValidation

from epilf.capture.loading import LightFieldLike, load
from epilf.capture.pairs import is_original, reading_options, record_of, short_names
from epilf.capture.selection import Selection
from epilf.disparity.scene import surface_disparity
from epilf.errors import SettingError
from epilf.io import atomic
from epilf.io.outputs import Output, require_suffix
from epilf.io.run_record import Record
from epilf.lightfield import LightField
from epilf.options import ONE_OR_MORE, File, Writing, job
from epilf.render.page import Exhibit, page

_MOST_LIGHT_FIELDS, _MOST_VIEWS, _MOST_PIXELS = 12, 100, 30_000_000
_OF_THE_FILES = {"grid", "flip", "transpose", "snake", "align", "check"}


class Viewing(Selection, Writing):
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
    exhibits = [
        Exhibit(name, each, surface_disparity(each, each.reference))
        for name, each in zip(short_names(sources), loaded, strict=True)
    ]
    with output.draft() as draft:
        atomic.write_bytes(draft, page(exhibits).encode())
    return path


def _in_step(source: LightFieldLike, results: Sequence[Record], selection: Selection) -> LightField:
    """An original is read as its first stylisation read it. Other options then go for both."""
    given, own = selection.given(Selection), record_of(source)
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
