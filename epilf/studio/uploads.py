"""Turns what was dropped on the studio's page into a path that epilf reads."""

import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from epilf.errors import InputError
from epilf.io.limits import MAX_VIEWS

MAX_UPLOAD_BYTES = 8 * 10**9  # of a file, and of all that a ZIP unpacks to

_MAX_ZIP_FILES = 3 * MAX_VIEWS  # a view may come with its map and its mask
_LITTER = ("__MACOSX", ".DS_Store", "Thumbs.db")


def gathered(files: Sequence[Path], folder: Path) -> Path:
    """Returns the capture that `files` make up: one file, a ZIP of one, or a folder's views.

    It is put in `folder`, which is new, under the name that the user knows it by.
    """
    folder.mkdir(parents=True)
    if len(files) > 1:
        (views := folder / "views").mkdir()
        for file in files:
            if (views / file.name).exists():
                raise InputError(f"{file.name}: is there twice; drop one light field at a time")
            (views / file.name).hardlink_to(file)
        return views
    (path := folder / files[0].name).hardlink_to(files[0])
    return unpacked(path) if path.suffix.lower() == ".zip" else path


def unpacked(archive: Path) -> Path:
    """Unpacks a ZIP beside itself, and returns the folder or the one file that it holds."""
    path = archive.with_name(archive.stem.strip(".") or "views")
    try:
        with zipfile.ZipFile(archive) as file:
            members = [m for m in file.infolist() if not {*Path(m.filename).parts} & {*_LITTER}]
            # `zipfile` reads no more than a member's stated size, and drops ".." from its name.
            size, free = sum(m.file_size for m in members), shutil.disk_usage(archive).free
            if len(members) > _MAX_ZIP_FILES or size > min(MAX_UPLOAD_BYTES, free):
                raise InputError(
                    f"{archive}: unpacks past the limit of {_MAX_ZIP_FILES:,} files "
                    f"or {min(MAX_UPLOAD_BYTES, free):,} bytes"
                )
            path.mkdir()
            file.extractall(path, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{archive}: not a readable ZIP (damaged, or encrypted)") from error
    while path.is_dir() and len(inside := list(path.iterdir())) == 1:
        path = inside[0]
    return path
