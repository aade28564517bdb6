"""Choosing the reader or the writer for a path. Each is imported only when it is needed."""

import dataclasses
import importlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from epilf.errors import InputError
from epilf.io import folder, frames, lenslet, mosaic, quilt
from epilf.io.images import IMAGE_SUFFIXES, read_packed
from epilf.io.levels import restored
from epilf.io.source import Source, from_array
from epilf.lightfield import Array, Grid, Layout, LightField, to_float

# A module, and the suffixes; the first is given to a name that has none.
_FILE_LAYOUTS = {
    "lenslet": ("lenslet", (".png", ".tif", ".tiff")),
    "quilt": ("quilt", (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")),
    "mosaic": ("mosaic", (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")),
    "mat": ("matlab", (".mat",)),
    "hdf5": ("hdf5", (".h5", ".hdf5", ".hdf")),
    "npy": ("numpy_files", (".npy",)),
    "npz": ("numpy_files", (".npz",)),
}
FOLDER_LAYOUTS = ("views", "benchmark")
_ARRAY_LAYOUTS = ("mat", "hdf5", "npy", "npz")
READ_ONLY_LAYOUTS = ("frames", "rgbd", "picture")
LayoutName = Literal[
    "views", "benchmark", "lenslet", "quilt", "mosaic", "mat", "hdf5", "npy", "npz"
]
_GREY_LEVELS = 1.5  # between the channels of a grey JPEG
_RAW_SUFFIXES = (".lfr", ".lfp", ".lfx")


def proposed_sources(path: Path, grid: Grid | None) -> Iterator[Source]:
    """Yields the ways to read a path. Each but the last is a guess, to be checked."""
    suffix = path.suffix.lower()
    in_file = next((name for name, (_, ends) in _FILE_LAYOUTS.items() if suffix in ends), None)
    try:
        if path.is_dir() or not path.exists():
            yield folder.open_folder(path, grid)
        elif suffix in IMAGE_SUFFIXES:
            yield from _image_sources(path, grid)
        elif suffix in frames.SUFFIXES:
            yield frames.open_frames(path, grid)
        elif in_file:
            yield _function("open", in_file)(path, grid)
        elif suffix in _RAW_SUFFIXES:
            raise InputError(
                f"{path}: a raw Lytro file needs a calibrated decoder; "
                "use PlenoptiCam or the MATLAB Light Field Toolbox first"
            )
        else:
            raise InputError(
                f"{path}: a light field is a folder, an image, a video, or a MAT, "
                "HDF5 or NumPy file"
            )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _image_sources(path: Path, grid: Grid | None) -> Iterator[Source]:
    image = read_packed(path)
    if tiles := quilt.named_tiles(path):
        yield quilt.open_quilt(path, image, tiles)
    elif grid and grid != (1, 1):
        yield _of_stated_grid(path, image, grid)
    elif not grid and _is_rgbd(image, path):
        yield Source(str(path), (1, 1), 0, {}, lambda _: image[..., :3], Layout("rgbd"))
    if not grid and (pitch := lenslet.find_pitch(image, None)):
        yield dataclasses.replace(lenslet.open_lenslet(path, image, pitch), is_guess=True)
    if not grid and (tiles := mosaic.find_tiles(image)):
        yield dataclasses.replace(_tiled(path, image, tiles), is_guess=True)
    yield from_array(image[None, None, ..., :3], str(path), layout=Layout("picture"))


def _of_stated_grid(path: Path, image: Array, grid: Grid) -> Source:
    if mosaic.looks_tiled(image, grid):
        return _tiled(path, image, grid)
    if mosaic.looks_tiled(image, grid[::-1]):
        raise InputError(f"{path}: --grid gives the rows first; use --grid={grid[1]}x{grid[0]}")
    if pitch := lenslet.find_pitch(image, grid):
        return lenslet.open_lenslet(path, image, pitch)
    raise InputError(f"{path}: neither tiles nor lenslets of --grid={grid[0]}x{grid[1]}")


def _tiled(path: Path, image: Array, tiles: Grid) -> Source:
    if mosaic.runs_upward(image, tiles):
        return quilt.open_quilt(path, image, tiles)
    return mosaic.open_mosaic(str(path), image, tiles)


def _is_rgbd(image: Array, path: Path) -> bool:
    """Its right half is grey and not blank, and its left half in colour unless its name says so."""
    if image.shape[1] % 2:
        return False
    left, right = (to_float(half[::4, 2::4, :3]) for half in np.hsplit(image, 2))
    is_grey = [half.size and np.ptp(half, axis=2).mean() < _GREY_LEVELS for half in (left, right)]
    is_named = "rgbd" in path.stem.lower().replace("-", "")
    return bool(is_grey[1] and np.ptp(right) > _GREY_LEVELS and (is_named or not is_grey[0]))


def layout_for(path: Path, layout: str | None, came_as: str) -> str:
    """The stated layout, or the one that the name suggests."""
    fitting = [name for name, (_, ends) in _FILE_LAYOUTS.items() if path.suffix.lower() in ends]
    if "quilt" in fitting and (quilt.named_tiles(path) or came_as == "quilt"):
        fitting = ["quilt"]
    elif "mosaic" in fitting and came_as == "mosaic":
        fitting = ["mosaic"]
    return layout or next(iter(fitting), "views")


def final_path(lightfield: LightField, path: Path, layout: str) -> Path:
    """`path`, with any suffix and any tag that the layout needs."""
    if layout in FOLDER_LAYOUTS:
        return path
    if path.suffix.lower() not in (suffixes := _FILE_LAYOUTS[layout][1]):
        path = path.with_name(path.name + suffixes[0])
    return quilt.quilt_path(path, lightfield) if layout == "quilt" else path


def write_layout(lightfield: LightField, path: Path, layout: str) -> None:
    if lightfield.alignment:
        views = lightfield.views.copy()
        for view in lightfield.alignment:
            views[view] = lightfield.as_captured(view, views[view])
        lightfield = dataclasses.replace(lightfield, views=views, alignment={})
    views = restored(lightfield.views, lightfield.levels, layout in _ARRAY_LAYOUTS)
    lightfield = dataclasses.replace(lightfield, views=views)
    if layout in FOLDER_LAYOUTS:
        folder.write_folder(lightfield, path, layout)
    else:
        _function("write", layout)(lightfield, path)


def _function(verb: str, layout: str) -> Callable[..., Any]:
    module = importlib.import_module(f"epilf.io.{_FILE_LAYOUTS[layout][0]}")
    return getattr(module, f"{verb}_{layout}")
