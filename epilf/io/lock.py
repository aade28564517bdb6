"""Keeps two commands out of one output folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from epilf.errors import OutputError
from epilf.io.atomic import writing


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Makes the folder if need be, and removes it again if it is then left empty."""
    existed = folder.exists()
    lock_file = folder / ".epilf.lock"
    lock = filelock.FileLock(lock_file, blocking=False)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout as error:
            raise OutputError(f"{folder}: another epilf command is writing there") from error
    try:
        yield
    finally:
        # While it is still held: a command that has opened the file meanwhile then finds it gone.
        with contextlib.suppress(OSError):
            lock_file.unlink()
        lock.release()
        if not existed:
            with contextlib.suppress(OSError):
                folder.rmdir()
