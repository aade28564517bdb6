"""Reads and writes the MATLAB Light Field Toolbox's `LF`: `(rows, cols, height, width, 3 or 4)`."""

import math
import zlib
from pathlib import Path

import h5py
import scipy.io

from epilf.errors import InputError, OutputError
from epilf.io import atomic, source
from epilf.io.hdf5 import find_dataset
from epilf.io.limits import MAX_WHOLE_PIXELS, require_pixels
from epilf.io.variables import choose_variable
from epilf.lightfield import Grid, Layout, LightField

_MAX_BYTES = 2**31 - 2**10  # of a variable that MATLAB reads from a version 5 file


def open_mat(path: Path, grid: Grid | None) -> source.Source:
    """Views are interleaved in MATLAB's order of axes, so the whole array is read."""

    def check(shape: tuple[int, ...]) -> None:
        found, pixels = source.grid_of_shape(shape, str(path), grid)
        require_pixels(math.prod(found) * pixels, path, MAX_WHOLE_PIXELS)

    try:
        if h5py.is_hdf5(path):  # version 7.3
            dataset = find_dataset(path)
            check(dataset.shape[::-1])
            views = dataset[()].T
        else:
            shapes = {name: shape for name, shape, _ in scipy.io.whosmat(str(path), False)}
            name = choose_variable(path, shapes)
            check(shapes[name])
            views = scipy.io.loadmat(str(path), None, False, variable_names=[name])[name]
    except (
        OSError,
        ValueError,
        TypeError,
        IndexError,
        zlib.error,
        scipy.io.matlab.MatReadError,
    ) as error:
        raise InputError(f"{path}: cut short, or not a MATLAB file") from error
    return source.from_array(views, str(path), grid, layout=Layout("mat"))


def write_mat(lightfield: LightField, path: Path) -> None:
    """Writes the views as the variable `LF` of a MAT file."""
    if lightfield.views.nbytes > _MAX_BYTES:
        raise OutputError(f"{path}: past the 2 GB that this format holds; use --layout=hdf5")
    with atomic.replacing(path) as draft, draft.open("wb") as file:
        scipy.io.savemat(file, {"LF": source.as_stored(lightfield)})
