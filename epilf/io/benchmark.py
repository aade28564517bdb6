"""Reads and writes what the 4D Light Field Benchmark keeps beside its views."""

import configparser
import dataclasses
import io
import math
import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from epilf.errors import InputError
from epilf.io.atomic import replacing, write_bytes
from epilf.io.images import read_stored
from epilf.io.pfm import encode_pfm, read_pfm, write_pfm
from epilf.lightfield import Array, Calibration, Grid, LightField, View, centre_of

# The benchmark's evaluation toolkit wants a map of this size for each of these scenes.
SUBMISSION_SIZE = (512, 512)
SUBMISSION_SCENES = (
    "backgammon", "dots", "pyramids", "stripes", "bedroom", "bicycle", "herbs", "origami",
    "boxes", "cotton", "dino", "sideboard",
)  # fmt: skip

_USUAL_RANGE = (-4, 4)
_PARAMETERS = "parameters.cfg"
_SEARCH_DEPTH = 3
_TRUTH = re.compile(r"gt_disp_lowres(?:_cam([0-9]+))?\.pfm", re.IGNORECASE)


def view_name(view: View, grid: Grid) -> str:
    """Returns the benchmark's file name for a view of that grid."""
    return f"input_Cam{view[0] * grid[1] + view[1]:03d}.png"


def is_sidecar(name: str) -> bool:
    """Returns whether a file of that name holds a scene's parameters, its truth or a mask."""
    return name.lower() == _PARAMETERS or name.lower().startswith(("gt_", "mask_"))


class Truth(NamedTuple):
    """Holds a scene's true disparity, and the masks of its regions by name."""

    disparity: Array  # of the centre view
    regions: dict[str, Array]  # of bool


def read_truth(scene: Path, resolution: str = "lowres") -> Truth:
    """Returns a scene's true disparity and masks.

    `scene` may be the map itself. The other `resolution` is `highres`.
    """
    if scene.is_file():
        return Truth(read_pfm(scene), {})
    files, wanted = {path.name.lower(): path for path in scene.glob("*")}, truth_name(resolution)
    if wanted not in files:
        raise InputError(f"{scene}: no such scene, or it holds no {wanted}")
    truth, regions = read_pfm(files[wanted]), {}
    for name, path in sorted(files.items()):
        if match := re.fullmatch(rf"mask_(\w+)_{resolution}\.png", name):
            regions[match[1]] = np.atleast_3d(read_stored(path))[..., 0] > 0
            if regions[match[1]].shape != truth.shape:
                raise InputError(f"{path}: is not of the true disparity's size")
    return Truth(truth, regions)


def truth_name(resolution: str) -> str:
    """Returns the name of the true disparity's file, for `lowres` or `highres`."""
    return f"gt_disp_{resolution}.pfm"


def write_submission(path: Path, results: Mapping[str, tuple[Array, float]]) -> None:
    """Writes the ZIP that the benchmark's site takes, from each scene's map and seconds."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for scene, (disparity, seconds) in results.items():
            archive.writestr(f"disp_maps/{scene}.pfm", encode_pfm(disparity))
            archive.writestr(f"runtimes/{scene}.txt", f"{seconds:.10f}")


def read_parameters(folder: Path, names: list[str]) -> tuple[Grid | None, Calibration | None]:
    """Returns the grid and the calibration in `parameters.cfg`, each None unless it is stated."""
    paths = [folder / name for name in names if name.lower() == _PARAMETERS]
    if not paths:
        return None, None
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    needed = [field.name for field in dataclasses.fields(Calibration)]
    try:
        parser.read(paths[0], encoding="utf-8-sig")
        values = {k: v.strip("\"'") for section in parser.values() for k, v in section.items()}
        grid = calibration = None
        if {"num_cams_y", "num_cams_x"} <= values.keys():
            grid = int(values["num_cams_y"]), int(values["num_cams_x"])
            if min(grid) < 1:
                raise ValueError("num_cams_x and num_cams_y must be at least 1")
        if set(needed) <= values.keys():
            calibration = Calibration(*(float(values[key]) for key in needed))
            if not all(value > 0 for value in vars(calibration).values()):
                calibration = None  # placeholders, which give no depth
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{paths[0]}: {' '.join(str(error).split())}") from error
    return grid, calibration


def truth_files(folder: Path, names: list[str], grid: Grid) -> dict[View, Path]:
    """Returns the files of true disparity among `names`, by view."""
    centre = centre_of(grid)
    return {
        divmod(int(match[1]), grid[1]) if match[1] else centre: folder / name
        for name in names
        if (match := _TRUTH.fullmatch(name))
    }


def find_scenes(root: Path, need_truth: bool = True) -> list[Path]:
    """Returns the folders at or under `root` with true disparity or, if not needed, with views."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder of scenes")
    scenes = []
    for folder, inner, names in os.walk(root, followlinks=True):
        too_deep = len(Path(folder).relative_to(root).parts) >= _SEARCH_DEPTH
        inner[:] = [] if too_deep else [name for name in inner if not name.startswith(".")]
        has_views = any(name.lower().startswith("input_cam") for name in names)
        if any(map(_TRUTH.fullmatch, names)) or (has_views and not need_truth):
            scenes.append(Path(folder))
    if not scenes:
        raise InputError(f"{root}: holds no scene with a gt_disp_lowres.pfm")
    return sorted(scenes)


def write_sidecars(folder: Path, lightfield: LightField) -> None:
    """Writes any true disparity, and every parameter that the benchmark's toolkit reads."""
    (rows, cols), (height, width) = lightfield.order.turn(lightfield.grid), lightfield.size
    camera = lightfield.calibration or Calibration(0, 0, 0, 0)  # zeros give no depth
    truth = lightfield.disparity.get(lightfield.reference, _USUAL_RANGE)
    parser = configparser.ConfigParser()
    parser.read_dict(
        {
            "intrinsics": {
                "focal_length_mm": camera.focal_length_mm,
                "image_resolution_x_px": width,
                "image_resolution_y_px": height,
                "sensor_size_mm": camera.sensor_size_mm,
            },
            "extrinsics": {
                "num_cams_x": cols,
                "num_cams_y": rows,
                "baseline_mm": camera.baseline_mm,
                "focus_distance_m": camera.focus_distance_m,
            },
            "meta": {
                "disp_min": math.floor(10 * np.min(truth)) / 10,
                "disp_max": math.ceil(10 * np.max(truth)) / 10,
                "depth_map_scale": 1.0,
            },
        }
    )
    text = io.StringIO()
    parser.write(text)
    write_bytes(folder / _PARAMETERS, text.getvalue().encode())
    for view, disparity in lightfield.disparity.items():
        row, col = lightfield.order.stored(view, lightfield.grid)
        number = "" if (row, col) == (rows // 2, cols // 2) else f"_Cam{row * cols + col:03d}"
        write_pfm(folder / f"gt_disp_lowres{number}.pfm", disparity)
