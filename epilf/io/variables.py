"""Tells which of the arrays in a file is the light field."""

from collections.abc import Mapping
from pathlib import Path

from epilf.errors import InputError

_USUAL_NAMES = ("lf", "views")


def choose_variable(path: Path, shapes: Mapping[str, tuple[int, ...]]) -> str:
    """Returns the array with a usual name, or else the only one with the most axes."""
    if not shapes:
        raise InputError(f"{path}: holds no array")
    most = max(map(len, shapes.values()))
    named = [name for name in shapes if name.lower() in _USUAL_NAMES]
    first, *others = named or [name for name, shape in shapes.items() if len(shape) == most]
    if others:
        raise InputError(f"{path}: the views could be {first} or {others[0]}; name them LF")
    return first
