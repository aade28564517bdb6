"""Writes that leave either the whole new file or folder, or what was there before."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from epilf.errors import OutputError

_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names `path` in any failure of the file system."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())[:200]
        raise OutputError(f"{path}: cannot be written: {cause}") from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden path to make a file or folder at, and moves that to `path` on success."""
    partial = path.parent / f".{uuid.uuid4().hex[:12]}.{path.name}"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        with contextlib.suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, (json.dumps(value, indent=2) + "\n").encode())


def contents(folder: Path) -> list[Path]:
    """What an output folder holds, apart from hidden files and those of file managers."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise OutputError(f"{folder}: is a file, but the output must be a folder")
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith(".") and path.name.lower() not in _SYSTEM_FILES
    )


def require_empty(folder: Path) -> None:
    if held := contents(folder):
        raise OutputError(f"{folder}: already holds {held[0].name}; choose a new or empty folder")


def require_new(path: Path) -> None:
    if path.exists():
        raise OutputError(f"{path}: already exists; choose another name")
