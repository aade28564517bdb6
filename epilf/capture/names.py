"""Names light fields briefly, for tables and captions."""

import os
from collections.abc import Sequence
from pathlib import Path

from epilf.capture.loading import LightFieldLike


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
