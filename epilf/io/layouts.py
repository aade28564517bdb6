"""Chooses the reader or the writer for a path. Each is imported only when it is needed."""

import dataclasses
import importlib
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from epilf.errors import InputError
from epilf.io import folder, frames, heif, lenslet, mosaic, quilt, stereo
from epilf.io.depth_files import split_rgbd
from epilf.io.images import IMAGE_SUFFIXES, read_header, read_packed
from epilf.io.jpeg_depth import read_jpeg_photograph
from epilf.io.levels import restored
from epilf.io.limits import MAX_WHOLE_PIXELS
from epilf.io.photographs import Photograph
from epilf.io.source import Source, from_array
from epilf.lightfield import Array, Grid, Layout, LightField

# A module, and the suffixes; the first is given to a name that has none.
_FILE_LAYOUTS = {
    "lenslet": ("lenslet", (".png", ".tif", ".tiff")),
    "quilt": ("quilt", (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")),
    "mosaic": ("mosaic", (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")),
    "pair": ("stereo", (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")),
    "jps": ("stereo", (".jps",)),
    "mpo": ("stereo", (".mpo",)),
    "mat": ("matlab", (".mat",)),
    "hdf5": ("hdf5", (".h5", ".hdf5", ".hdf")),
    "npy": ("numpy_files", (".npy",)),
    "npz": ("numpy_files", (".npz",)),
}
FOLDER_LAYOUTS = ("views", "benchmark")
_ARRAY_LAYOUTS = ("mat", "hdf5", "npy", "npz")
READ_ONLY_LAYOUTS = ("frames", "rgbd", "picture")
LayoutName = Literal[
    "views",
    "benchmark",
    "lenslet",
    "quilt",
    "mosaic",
    "pair",
    "jps",
    "mpo",
    "mat",
    "hdf5",
    "npy",
    "npz",
]
_PHOTO_SUFFIXES = (*IMAGE_SUFFIXES, *heif.SUFFIXES, ".jps", ".mpo")
_LEAST_QUILT = 8  # tiles, for a video that does not say that it is a quilt
_RAW_SUFFIXES = (".lfr", ".lfp", ".lfx")


def proposed_sources(path: Path, grid: Grid | None, frame: int | None = None) -> Iterator[Source]:
    """Yields the ways to read a path. Each but the last is a guess, to be checked.

    `frame` chooses one frame of a quilt video.
    """
    suffix = path.suffix.lower()
    in_file = next((name for name, (_, ends) in _FILE_LAYOUTS.items() if suffix in ends), None)
    try:
        if path.is_dir() or not path.exists():
            yield folder.open_folder(path, grid)
        elif suffix in _PHOTO_SUFFIXES:
            yield from _image_sources(path, grid)
        elif suffix in frames.SUFFIXES:
            yield from _video_sources(path, grid, frame)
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
    if photograph := _stated_photograph(path):
        yield _of_photograph(path, photograph, grid)
        return
    image = read_packed(path)
    if tiles := quilt.named_tiles(path):
        yield quilt.open_quilt(path, image, tiles)
    elif path.suffix.lower() == ".jps" and grid != (1, 1):
        yield stereo.open_jps(path, image)
    elif grid and grid != (1, 1):
        yield _of_stated_grid(path, image, grid)
    elif not grid and (photograph := split_rgbd(image, path)):
        yield _of_photograph(path, photograph, grid)
    if not grid:
        yield from _guesses(path, image)
    yield _of_photograph(path, Photograph([image[..., :3]]), grid)


def _guesses(path: Path, image: Array) -> Iterator[Source]:
    tiles = mosaic.find_tiles(image)
    if (tiles and math.prod(tiles) > stereo.MOST_FRAMES) or tiles == (2, 2):
        yield dataclasses.replace(_tiled(path, image, tiles), is_guess=True)
    # Before rows of frames: a grid of lenslets repeats, and so looks like several views too.
    if pitch := lenslet.find_pitch(image, None):
        yield dataclasses.replace(lenslet.open_lenslet(path, image, pitch), is_guess=True)
    if tiles and 2 < max(tiles) == math.prod(tiles) <= stereo.MOST_FRAMES:
        yield from (each for each in stereo.proposed_rows(path, image) if each.grid[1] > 2)
        yield dataclasses.replace(_tiled(path, image, tiles), is_guess=True)
    yield from stereo.proposed_rows(path, image)


def _stated_photograph(path: Path) -> Photograph | None:
    """Returns what a phone's or a stereo camera's own metadata says is in a file."""
    if heif.is_heif(path):
        return heif.read_heif_photograph(path)
    is_jpeg = read_header(path, MAX_WHOLE_PIXELS).format in ("JPEG", "MPO")
    return read_jpeg_photograph(path) if is_jpeg else None


def _of_photograph(path: Path, photograph: Photograph, grid: Grid | None) -> Source:
    views, depth = photograph
    if len(views) == 1:
        found = from_array(
            views[0][None, None], str(path), layout=Layout("rgbd" if depth else "picture")
        )
        return dataclasses.replace(found, depth=depth)
    if heif.is_heif(path):
        return dataclasses.replace(
            stereo.open_views(path, views, Layout("pair", (1, 2))), is_ordered=True
        )
    return frames.of_images(
        path, views, grid, Layout("mpo" if len(views) <= stereo.MOST_FRAMES else "frames")
    )


def _video_sources(path: Path, grid: Grid | None, frame: int | None) -> Iterator[Source]:
    """Yields the ways to read a video.

    A quilt video has a whole light field in each frame. In any other, each frame is a view.
    """
    named = quilt.named_tiles(path)
    if path.suffix.lower() in frames.VIDEO_SUFFIXES and (named or not grid):
        image = frames.video_frame(path, frame or 0)
        tiles = named or mosaic.find_tiles(image) or (1, 1)
        note = f"is a quilt video, of which frame {frame or 0} is read; --frame chooses another"
        if named or (math.prod(tiles) >= _LEAST_QUILT and mosaic.runs_upward(image, tiles)):
            found = quilt.open_quilt(path, image, tiles)
            yield dataclasses.replace(found, is_guess=not named, notes=(note,) * (frame is None))
    yield frames.open_frames(path, grid)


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


def layout_for(path: Path, layout: str | None, came_as: str) -> str:
    """Returns the stated layout to write in, or else the one that the name suggests."""
    fitting = [name for name, (_, ends) in _FILE_LAYOUTS.items() if path.suffix.lower() in ends]
    if "quilt" in fitting and (quilt.named_tiles(path) or came_as == "quilt"):
        fitting = ["quilt"]
    elif came_as in fitting:
        fitting = [came_as]
    elif "pair" in fitting and came_as in ("jps", "mpo"):
        fitting = ["pair"]
    return layout or next(iter(fitting), "views")


def final_path(lightfield: LightField, path: Path, layout: str) -> Path:
    """Returns `path` with any suffix and any tag that the layout needs."""
    if layout in FOLDER_LAYOUTS:
        return path
    if path.suffix.lower() not in (suffixes := _FILE_LAYOUTS[layout][1]):
        path = path.with_name(path.name + suffixes[0])
    return quilt.quilt_path(path, lightfield) if layout == "quilt" else path


def write_layout(lightfield: LightField, path: Path, layout: str) -> None:
    """Writes a light field in a layout, with the framing and the levels that it was stored with."""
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
