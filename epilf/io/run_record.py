"""`run.json`: what made a folder of stylised views, and whether it is finished."""

import json
from pathlib import Path
from typing import Any

from epilf.errors import InputError
from epilf.io.atomic import write_json

_FILE_NAME = "run.json"
_KIND = "epilf stylisation"
_FORMAT_VERSION = 1

Record = dict[str, Any]


def read_record(folder: Path) -> Record | None:
    """The folder's record, or None if it has none that epilf wrote."""
    path = folder / _FILE_NAME
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(record, dict) or record.get("kind") != _KIND:
        return None
    if record.get("format_version") != _FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer epilf; upgrade to open it")
    return record


def write_record(folder: Path, record: Record) -> None:
    write_json(folder / _FILE_NAME, {"kind": _KIND, "format_version": _FORMAT_VERSION, **record})
