"""Reads and writes HDF5: an array, as the old HCI benchmark's `lf.h5` is, or BasicLFSR's mosaic."""

from pathlib import Path

import h5py
import numpy as np

from epilf.errors import InputError
from epilf.io import atomic, mosaic, source
from epilf.io.limits import MAX_WHOLE_PIXELS, require_pixels
from epilf.io.variables import choose_variable
from epilf.lightfield import Grid, Layout, LightField, ViewOrder

_HCI_NAMES = {"GT_DEPTH", "GT_LABELS", "dH", "hRes"}  # its columns run backwards
_BASICLFSR_LUMAS = ("Hr_SAI_y", "Lr_SAI_y")
_YCBCR_TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]])


def is_plain(item: h5py.HLObject) -> bool:
    """Returns whether an item is an array whose data lie in its own file, and in no other."""
    return (
        isinstance(item, h5py.Dataset)
        and bool(item.shape)
        and not (item.external or item.is_virtual)
    )


def find_dataset(path: Path) -> h5py.Dataset:
    """Returns the array in an HDF5 file that holds the views.

    The file stays open for as long as the dataset is held.
    """
    shapes = {}

    def note(name: str, item: h5py.HLObject) -> None:
        if is_plain(item):
            shapes[name] = item.shape

    try:
        file = h5py.File(path, "r")
        file.visititems(note)
    except (OSError, RuntimeError, KeyError) as error:
        raise InputError(f"{path}: cut short, or not an HDF5 file") from error
    luma = next((name for name in _BASICLFSR_LUMAS if len(shapes.get(name, ())) == 2), None)
    return file[luma or choose_variable(path, shapes)]


def open_hdf5(path: Path, grid: Grid | None) -> source.Source:
    """Returns the views in an HDF5 file, not yet decoded."""
    views = find_dataset(path)
    if views.name.lstrip("/") in _BASICLFSR_LUMAS:
        return _open_basiclfsr(path, views, grid)
    is_hci = views.name == "/LF" and _HCI_NAMES & {*views.file, *views.file.attrs}
    order = ViewOrder("cols" if is_hci else "none")
    return source.from_array(views, str(path), grid, layout=Layout("hdf5"), order=order)


def _open_basiclfsr(path: Path, luma: h5py.Dataset, grid: Grid | None) -> source.Source:
    """Opens a mosaic in BT.601 from 0 to 1, whose axes are reversed as MATLAB has them."""
    require_pixels(luma.size, path, MAX_WHOLE_PIXELS)
    planes = np.full((3, *luma.shape), 128, np.float32)
    planes[0] = 255 * luma[()]
    chroma = luma.file.get("Sr_SAI_cbcr")
    if is_plain(chroma) and chroma.file == luma.file and chroma.shape == planes[1:].shape:
        planes[1:] = 255 * chroma[()]
    image = (((planes.T - (16, 128, 128)) @ _YCBCR_TO_RGB.T) / 255).clip(0, 1).astype(np.float32)
    if not (tiles := grid or mosaic.find_tiles(image)):
        raise InputError(f"{path}: its mosaic does not show its grid; give it as --grid=RxC")
    return mosaic.open_mosaic(str(path), image, tiles)


def write_hdf5(lightfield: LightField, path: Path) -> None:
    """Writes the views as the array `views` of an HDF5 file."""
    # Through a Python file, whose failures are plain errors; HDF5's own can crash at closing.
    with atomic.replacing(path) as draft, draft.open("w+b") as raw, h5py.File(raw, "w") as file:
        file["views"] = source.as_stored(lightfield)
