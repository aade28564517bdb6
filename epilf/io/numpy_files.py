"""Reads and writes `.npy` and `.npz`. Pickled objects are refused, since loading one runs code."""

import math
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from epilf.errors import InputError
from epilf.io import atomic, source
from epilf.io.limits import MAX_WHOLE_PIXELS, require_pixels
from epilf.io.variables import choose_variable
from epilf.lightfield import Grid, Layout, LightField

_DAMAGE = (ValueError, EOFError, OverflowError, zipfile.BadZipFile, zlib.error)


def open_npy(path: Path, grid: Grid | None) -> source.Source:
    """Returns the views in an `.npy` file, which is mapped and not read whole."""
    try:
        with path.open("rb") as file:
            source.grid_of_shape(_shape(file, path), str(path), grid)
        views = npy.open_memmap(path, "r")
    except _DAMAGE as error:
        raise InputError(f"{path}: cut short, or not a plain NumPy array") from error
    return source.from_array(views, str(path), grid, layout=Layout("npy"))


def open_npz(path: Path, grid: Grid | None) -> source.Source:
    """Returns the views in an `.npz` file."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            shapes = {name[:-4]: _shape(archive.open(name), path) for name in names}
            name = choose_variable(path, shapes)
            found, pixels = source.grid_of_shape(shapes[name], str(path), grid)
            require_pixels(math.prod(found) * pixels, path, MAX_WHOLE_PIXELS)
            views = npy.read_array(archive.open(f"{name}.npy"), allow_pickle=False)
    except _DAMAGE as error:
        raise InputError(f"{path}: cut short, or not an archive of NumPy arrays") from error
    return source.from_array(views, str(path), grid, layout=Layout("npz"))


def _shape(file: IO[bytes], path: Path) -> tuple[int, ...]:
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise InputError(f"{path}: holds pickled objects, which could run code; save a plain array")
    return shape


def write_npy(lightfield: LightField, path: Path) -> None:
    """Writes the views as one array, `(rows, cols, height, width, 3)`."""
    with atomic.replacing(path) as draft, draft.open("wb") as file:
        np.save(file, np.ascontiguousarray(source.as_stored(lightfield)))


def write_npz(lightfield: LightField, path: Path) -> None:
    """Writes the views as the array `views`, `(rows, cols, height, width, 3)`."""
    with atomic.replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, views=source.as_stored(lightfield))
