"""Keeping two commands out of one output folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from epilf.errors import OutputError


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Makes the folder if need be, and removes it again if it is then left empty."""
    existed = folder.exists()
    lock_file = folder / ".epilf.lock"
    lock = filelock.FileLock(lock_file, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout as error:
        raise OutputError(f"{folder}: another epilf command is writing there") from error
    except OSError as error:
        raise OutputError(f"{folder}: cannot be written: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            lock_file.unlink(missing_ok=True)
            if not existed:
                folder.rmdir()
