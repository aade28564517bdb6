"""Loading the part of a light field that a job asks for, in our view order, and saving one."""

import dataclasses
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from epilf.errors import InputError
from epilf.io import folder, source
from epilf.io.images import PathLike, read_pfm
from epilf.lightfield import Array, Grid, LightField, View, ViewOrder
from epilf.runtime import core_count, native_stderr_hidden
from epilf.workflows.selection import Framing, Selection

LightFieldLike = PathLike | Array | LightField

MAX_TOTAL_PIXELS = 2_000_000_000


def load(lightfield: LightFieldLike, **options: Any) -> LightField:
    """Reads a folder of views, or wraps an array of shape `(rows, cols, height, width, 3)`.

    The options are `size`, `views`, `stride`, `crop`, `grid`, `flip` and `transpose`, as on the
    command line; `views`, `grid` and `crop` may also be tuples.
    """
    return load_selection(lightfield, Selection.parse(**options))


def save(lightfield: LightFieldLike, output: PathLike, layout: str = "views") -> None:
    """Writes a new folder of PNG files, named `view_RR_CC.png` or as the `benchmark` does."""
    folder.write_folder(load(lightfield), Path(output), layout)


def load_selection(
    lightfield: LightFieldLike, selection: Selection, disparity: PathLike | Array | None = None
) -> LightField:
    """`disparity` is a map of the reference view, to hold in place of any true disparity."""
    if isinstance(lightfield, LightField):
        if selection == Selection() and disparity is None:
            return lightfield
        stored = source.from_lightfield(lightfield)
    elif isinstance(lightfield, np.ndarray):
        stored = source.from_array(lightfield)
    else:
        stored = folder.open_folder(Path(lightfield), selection.grid)

    order = ViewOrder(
        selection.flip or stored.order.flip,
        stored.order.transpose if selection.transpose is None else selection.transpose,
    )
    whole = order.turn(stored.grid)
    rows, cols = selection.indices(whole, stored.name)
    places = {
        (r, c): place
        for r, row in enumerate(rows)
        for c, col in enumerate(cols)
        if (place := order.stored((row, col), whole)) in stored.labels
    }
    if not places:
        raise InputError(f"{stored.name}: none of the chosen views exists")
    loaded, framing = _read_views(stored, places, (len(rows), len(cols)), selection)

    if disparity is None:
        maps = {v: stored.disparity[p] for v, p in places.items() if p in stored.disparity}
    else:
        maps = {
            loaded.reference: disparity if isinstance(disparity, np.ndarray) else Path(disparity)
        }
    return dataclasses.replace(
        loaded,
        order=order,
        calibration=stored.calibration and framing.calibration(stored.calibration),
        disparity={view: _read_map(held, framing) for view, held in maps.items()},
    )


def _read_views(
    stored: source.Source, places: dict[View, View], grid: Grid, selection: Selection
) -> tuple[LightField, Framing]:
    first_place = next(iter(places.values()))
    with native_stderr_hidden(), ThreadPoolExecutor(core_count()) as pool:
        first = stored.read(first_place)
        framing = selection.framing((first.shape[0], first.shape[1]), stored.name)
        if math.prod(grid + framing.size) > MAX_TOTAL_PIXELS:
            raise InputError(
                f"{stored.name}: past the limit of {MAX_TOTAL_PIXELS:,} pixels in all; "
                "use --size, --views or --stride"
            )
        dtype = np.dtype(np.float32) if first.dtype.kind == "f" else first.dtype
        loaded = LightField(np.zeros((*grid, *framing.size, 3), dtype), np.zeros(grid, bool))

        def read(view: View) -> None:
            image = first if places[view] == first_place else stored.read(places[view])
            if _format(image) != _format(first):
                raise InputError(
                    f"{stored.labels[places[view]]}: is {_format(image)}, but "
                    f"{stored.labels[first_place]} is {_format(first)}; all views must be alike"
                )
            loaded.views[view] = framing.view(image.astype(dtype, copy=False))
            loaded.present[view] = True

        list(pool.map(read, places))
    return loaded, framing


def _read_map(held: Path | Array, framing: Framing) -> Array:
    name = str(held) if isinstance(held, Path) else "the disparity array"
    disparity = read_pfm(held) if isinstance(held, Path) else held.astype(np.float32)
    if disparity.ndim != 2 or not np.isfinite(disparity).all():
        raise InputError(f"{name}: a disparity map must have two axes and finite values")
    return framing.disparity(disparity, name)


def _format(image: Array) -> str:
    return f"{image.shape[1]}x{image.shape[0]} at {8 * image.itemsize} bits"


def describe(given: LightFieldLike) -> str:
    """What messages and records call an input."""
    if isinstance(given, np.ndarray):
        return "the array"
    return "the light field" if isinstance(given, LightField) else str(given)
