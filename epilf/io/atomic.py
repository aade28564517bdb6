"""Writes files so that a failure leaves either the whole new file, or what was there before."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from epilf.errors import OutputError

_SYSTEM_FILES = (
    "thumbs.db",
    "desktop.ini",
    "lost+found",
    "system volume information",
    "$recycle.bin",
)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names `path` in any failure of the file system."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())[:200]
        raise OutputError(f"{path}: cannot be written: {cause}") from error


def hidden_beside(path: Path) -> Path:
    """Returns a new hidden name, with the same suffix, in the folder of `path`."""
    return path.parent / f".{uuid.uuid4().hex[:12]}.partial{path.suffix}"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden path to make a file at, and moves that to `path` on success."""
    partial = hidden_beside(path)
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Writes a whole file atomically."""
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_json(path: Path, value: object) -> None:
    """Writes a value as indented JSON, atomically."""
    write_bytes(path, (json.dumps(value, indent=2) + "\n").encode())


def contents(folder: Path) -> list[Path]:
    """Returns what an output folder holds, apart from hidden files and the system's own."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise OutputError(f"{folder}: is a file, but the output must be a folder")
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith(".") and path.name.lower() not in _SYSTEM_FILES
    )
