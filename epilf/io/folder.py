"""A folder with one image for each view."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from epilf.errors import InputError, SettingError
from epilf.io import atomic, benchmark, names
from epilf.io.images import read_view, refuse_huge, write_png
from epilf.io.run_record import read_record
from epilf.io.source import Source
from epilf.lightfield import Grid, LightField, View, ViewOrder
from epilf.runtime import core_count

LAYOUTS = ("views", "benchmark")


def open_folder(folder: Path, grid: Grid | None = None) -> Source:
    try:
        files = os.listdir(folder)
    except NotADirectoryError as error:
        raise InputError(f"{folder}: is a file, but a light field is a folder of views") from error
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    stated_grid, calibration = benchmark.read_parameters(folder, files)
    order = ViewOrder()
    if record := read_record(folder):
        if not record["complete"]:
            raise InputError(f"{folder}: this stylisation is unfinished; run its command again")
        stated_grid, order = tuple(record["grid"]), ViewOrder(**record["order"])
    grid, paths = names.arrange(folder, files, grid or stated_grid)
    for path in paths.values():
        refuse_huge(path)
    return Source(
        name=str(folder),
        grid=grid,
        labels={view: str(path) for view, path in paths.items()},
        read=lambda view: read_view(paths[view]),
        disparity=benchmark.truth_files(folder, files, grid),
        calibration=calibration,
        order=order,
    )


def write_folder(lightfield: LightField, folder: Path, layout: str) -> None:
    """Writes PNG files in the order that the views were stored in. The folder appears whole."""
    if layout not in LAYOUTS:
        raise SettingError(f"layout is {layout!r}, but must be one of {', '.join(LAYOUTS)}")
    atomic.require_empty(folder)
    grid = lightfield.order.turn(lightfield.grid)
    with atomic.replacing(folder.resolve()) as draft, ThreadPoolExecutor(core_count()) as pool:

        def write(view: View) -> None:
            place = lightfield.order.stored(view, lightfield.grid)
            name = names.view_name(place) if layout == "views" else benchmark.view_name(place, grid)
            write_png(draft / name, lightfield.views[view])

        list(pool.map(write, lightfield.positions))
        more_than_views = lightfield.missing or lightfield.calibration or lightfield.disparity
        if layout == "benchmark" or more_than_views:
            benchmark.write_sidecars(draft, lightfield)
