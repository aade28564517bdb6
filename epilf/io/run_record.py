"""Reads and writes `run.json`: what made a folder of stylised views, and how far it got."""

import json
import re
from pathlib import Path
from typing import Literal

import numpy as np
import pydantic
from pydantic import JsonValue

from epilf.errors import InputError
from epilf.io.atomic import write_json
from epilf.io.source import ViewCalibration
from epilf.lightfield import FULL_RANGE, Grid, Place, View, ViewOrder

RECORD_NAME = "run.json"

_KIND = "epilf stylisation"
_FILES_OF_VERSION_1 = re.compile(
    r"view_[0-9]+_[0-9]+\.png|stylised(_qs[0-9xa.]+)?\.(png|mat|h5|npy|npz)"
    r"|stylised/(input_Cam[0-9]+\.png|gt_disp_lowres\w*\.pfm|parameters\.cfg)"
)


class Record(pydantic.BaseModel, defer_build=True):
    """Holds the contents of `run.json`."""

    kind: str = _KIND
    format_version: Literal[2] = 2
    complete: bool = False
    seconds: float = 0
    lightfield: str = ""
    styles: list[str] = []
    job_file: str | None = None  # of the batch that made it, from the result's folder
    selection: dict[str, JsonValue] = {}
    layout: str | None = None
    backbone: str = ""
    device: str = ""
    settings: dict[str, JsonValue] = {}
    given: list[str] = []  # the settings that the user chose; the rest were defaults
    hashes: dict[str, str] = {}  # of the inputs
    grid: Grid = (0, 0)
    order: ViewOrder = ViewOrder()
    missing: list[View] = []
    alignment: list[tuple[View, list[float]]] = []  # each view's homography, row by row
    cameras: list[tuple[View, Place]] = []
    levels: tuple[float, float] = FULL_RANGE  # the black and the white of the views, as they came
    versions: dict[str, str] = {}
    files: dict[str, str] = {}  # the SHA-256 of each, as it was written

    def view_calibration(self) -> ViewCalibration:
        """Returns the order, the alignment and the cameras of the result's views."""
        return ViewCalibration(
            self.order,
            {view: np.reshape(h, (3, 3)) for view, h in self.alignment},
            {view: np.array(place) for view, place in self.cameras},
        )


def read_record(folder: Path) -> Record | None:
    """Returns the folder's record, or None if it has none that epilf wrote."""
    path = folder / RECORD_NAME
    try:
        stored = json.loads(path.read_bytes())
    except OSError, ValueError:
        return None
    if not isinstance(stored, dict) or stored.get("kind") != _KIND:
        return None
    if stored.get("format_version") not in (1, 2):
        raise InputError(f"{path}: written by a newer epilf; upgrade to open it")
    try:
        record = Record.model_validate(stored | {"format_version": 2})
    except pydantic.ValidationError as error:
        raise InputError(f"{path}: damaged, at {error.errors()[0]['loc'][0]}") from error
    return _from_version_1(record, path) if stored["format_version"] == 1 else record


def write_record(folder: Path, record: Record) -> None:
    """Writes a folder's `run.json` atomically."""
    write_json(folder / RECORD_NAME, record.model_dump(mode="json"))


def _from_version_1(record: Record, path: Path) -> Record:
    """Migrates a record of version 1, which noted neither the chosen settings nor any hashes."""
    method, settings = record.settings.get("method"), record.settings
    defaults: dict[str, JsonValue] = {
        "method": "fast",
        "warp": "lanczos" if method == "fast" else "tfa",
        "first_iterations": 100 if method == "fast" else 1000,
        "iterations": 20 if settings.get("keyframe") else 70 if method == "fast" else 900,
        "content_weight": 1 if method == "image" else 5,
        "style_weight": 1e4,
        "angular_weight": 2e5,
        "style_blend": [],
        "style_scale": 1,
        "original_colors": False,
        "init": "noise" if method == "image" else "content",
        "seed": 0,
    }
    record.given = [name for name, usual in defaults.items() if settings.get(name, usual) != usual]
    # Without a hash, no file can be shown to be as it was written, so each counts as the user's.
    for file in [*path.parent.iterdir(), *path.parent.glob("stylised/*")]:
        if _FILES_OF_VERSION_1.fullmatch(name := file.relative_to(path.parent).as_posix()):
            record.files[name] = ""
    return record
