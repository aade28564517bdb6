"""Names an input in a result that may be passed on, and finds that input again.

A result holds no absolute path, since that would give away the user's name and folders.
"""

import contextlib
import json
import os
from pathlib import Path

import platformdirs

from epilf.errors import OutputError
from epilf.io.atomic import write_json
from epilf.io.digest import bytes_digest

_REMEMBERED = 20  # places for each name


def recorded_path(path: Path, result: Path) -> str:
    """Returns the way from the folder `result` to `path`, to be stored in that folder.

    If that leads by the top of the disk or of the home folders, it spells out the whole path. Only
    the name is then given, and the user's state folder remembers the place.
    """
    path, result = path.resolve(), result.resolve()
    if path.anchor == result.anchor:
        shared = Path(os.path.commonpath([path, result]))
        if not Path.home().resolve().parent.is_relative_to(shared):
            return path.relative_to(result, walk_up=True).as_posix()
    places = list(dict.fromkeys([str(path), *_remembered(path.name)]))
    with contextlib.suppress(OutputError):  # the user can still name the input
        write_json(_memory(path.name), places[:_REMEMBERED])
    return path.name


def possible_places(recorded: str, result: Path) -> list[Path]:
    """Returns the paths at which an input that `result` names may be now, the likeliest first.

    Either may have moved. Only its hash can show that a candidate is the input.
    """
    parts, result = Path(recorded).parts, result.resolve()
    tails = [Path(*parts[start:]) for start in range(len(parts))]
    places = [
        result / recorded,
        *map(Path, _remembered(recorded)),
        *(base / tail for tail in tails for base in [*result.parents, Path.cwd()]),
    ]
    return list(dict.fromkeys(place.resolve() for place in places if os.path.exists(place)))


def _remembered(name: str) -> list[str]:
    with contextlib.suppress(OSError, ValueError):
        return json.loads(_memory(name).read_bytes())
    return []


def _memory(name: str) -> Path:
    return platformdirs.user_state_path("epilf") / "inputs" / bytes_digest(os.fsencode(name))
