"""Reads and writes a folder with one image for each view."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from epilf.errors import InputError
from epilf.io import benchmark, names
from epilf.io.image_writing import write_image
from epilf.io.images import read_header, read_view
from epilf.io.levels import stretched
from epilf.io.run_record import RECORD_NAME, read_record
from epilf.io.source import Source, ViewCalibration
from epilf.lightfield import FULL_RANGE, Grid, Layout, LightField, View
from epilf.process import core_count

DEPTH_NAME = "view_disparity.pfm"  # beside a result's single view


def open_folder(folder: Path, grid: Grid | None = None) -> Source:
    """Returns the views in a folder, placed by their names and not yet decoded."""
    try:
        files = os.listdir(folder)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    stated_grid, calibration = benchmark.read_parameters(folder, files)
    if record := read_record(folder):
        if not record.complete:
            raise InputError(f"{folder}: this stylisation is unfinished; run its command again")
        stated_grid = record.grid
    grid, paths, sequence = names.arrange(folder, files, grid or stated_grid)
    if sequence and (benchmark.truth_files(folder, files, grid) or calibration) and sequence.grid:
        grid, paths, sequence = names.arrange(folder, files, sequence.grid)  # as the truth's is
    maps = benchmark.truth_files(folder, files, grid)
    if grid == (1, 1) and DEPTH_NAME in files:
        maps = {(0, 0): folder / DEPTH_NAME}
    is_benchmark = next(iter(paths.values())).name.lower().startswith("input_cam")
    return Source(
        name=str(folder),
        grid=grid,
        pixels=max(read_header(path).pixels for path in paths.values()),
        layout=Layout(
            "rgbd" if grid == (1, 1) and maps else "benchmark" if is_benchmark else "views"
        ),
        labels={view: str(path) for view, path in paths.items()},
        read=lambda view: stretched(
            read_view(paths[view]), record.levels if record else FULL_RANGE
        ),
        disparity=maps,
        calibration=calibration,
        view_calibration=record.view_calibration() if record else ViewCalibration(),
        examined=bool(record),
        sequence=sequence,
        is_ordered=bool(names.stereo_pair(folder, files)),
        levels=record.levels if record else FULL_RANGE,
    )


def scene_files(folder: Path, more: Sequence[str] = ()) -> list[Path]:
    """Returns the files that a folder is read from, were those named `more` in it too."""
    held = [*{*os.listdir(folder), *more}]
    families = names.families(folder, held).values()
    most = max(map(len, families), default=0)
    return [
        *names.stereo_pair(folder, held),
        *(folder / name for name in held if name == DEPTH_NAME),
        *(path for family in families if 2 * len(family) >= most for path in family),
        *(folder / name for name in held if benchmark.is_sidecar(name) or name == RECORD_NAME),
    ]


def is_part_of_scene(path: Path) -> bool:
    """Returns whether a file of this name would be read as part of its folder's light field."""
    return path in scene_files(path.parent, [path.name])


def write_folder(lightfield: LightField, folder: Path, layout: str) -> None:
    """Writes PNG files in the order that the views were stored in."""
    grid = lightfield.order.turn(lightfield.grid)
    with ThreadPoolExecutor(core_count()) as pool:

        def write(view: View) -> None:
            place = lightfield.order.stored(view, lightfield.grid)
            name = names.view_name(place) if layout == "views" else benchmark.view_name(place, grid)
            write_image(folder / name, lightfield.views[view])

        list(pool.map(write, lightfield.positions))
        more_than_views = lightfield.missing or lightfield.calibration or lightfield.disparity
        if layout == "benchmark" or more_than_views:
            benchmark.write_sidecars(folder, lightfield)
