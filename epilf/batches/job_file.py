"""Reads a batch's CSV file, and finds all of its mistakes at once."""

import difflib
import functools
import os
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epilf.capture.loading import Reader
from epilf.capture.selection import Selection
from epilf.errors import EpilfError, InputError, SettingError
from epilf.io.pictures import read_picture
from epilf.io.tables import Table, read_table
from epilf.progress import notes
from epilf.style.inputs import PREVIEW_SIDE
from epilf.style.settings import Painting, Request

SUMMARY_NAME = "summary.csv"

_COLUMNS = ("lightfield", "name", *Painting.model_fields)
_PATHS = ("lightfield", "style", "keyframe", "weights", "far_style", "disparity", "block", "depth")
_NAMES_OR_PATHS = ("region", "model")
_REPEATED = ("style", "keyframe")
_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\<>:"|?*]')
_MAX_NAME_BYTES = 200
_TYPO_LIKENESS = 0.7


@dataclass(frozen=True)
class BatchJob:
    """Holds one row of a job file: its name, where it stands, and what it asks for."""

    name: str
    file: Path
    line: int
    lightfield: Path
    request: Request


def read_jobs(path: Path, output: Path, defaults: dict[str, Any]) -> list[BatchJob]:
    """Returns the jobs of a CSV file, or raises one error that lists all of its mistakes.

    `defaults` holds the options for cells that are empty.
    """
    table = read_table(path, "lightfield")
    if not table.rows:
        raise InputError(f"{path}: has a header, but no jobs")
    mistakes = [(table.header_line, fault) for fault in _header_faults(table)]
    rows, jobs = _Rows(path.resolve().parent, output.resolve(), defaults), []
    taken: dict[str, int] = {}
    stated = {
        _folded(cell)
        for cells in table.rows.values()
        for column, cell in zip(table.columns, cells, strict=False)
        if column == "name"
    }
    for line, cells in table.rows.items():
        options, faults = rows.options(table.columns, cells)
        name = options.pop("name", None) or _default_name(options, stated | taken.keys())
        faults += _name_faults(name, taken)
        taken.setdefault(_folded(name), line)
        lightfield = options.pop("lightfield", None)
        request = rows.request(lightfield, options, faults)
        mistakes += [(line, fault) for fault in dict.fromkeys(faults)]
        if request and not faults:
            jobs.append(BatchJob(name, path.resolve(), line, lightfield, request))
    if mistakes:
        raise InputError("\n".join(f"{path}: line {line}: {fault}" for line, fault in mistakes))
    if idle := defaults.keys() - rows.used_defaults:
        raise SettingError(f"--{min(idle)} does nothing for any row of {path}")
    return jobs


def _header_faults(table: Table) -> list[str]:
    faults = []
    for column in dict.fromkeys(filter(None, table.columns)):
        if column not in _COLUMNS:
            if close := difflib.get_close_matches(column, _COLUMNS, 1, _TYPO_LIKENESS):
                faults.append(f"no flag is named {column!r}; did you mean {close[0]}?")
            else:
                notes.warning("The column %r names no flag, and is left out", column)
        elif column not in _REPEATED and table.columns.count(column) > 1:
            faults.append(f"the column {column} stands twice")
    return faults


class _Rows:
    def __init__(self, folder: Path, output: Path, defaults: dict[str, Any]) -> None:
        self._folder, self._output, self._defaults = folder, output, defaults
        self._fault_of = functools.cache(_fault_of)  # rows share their inputs
        self.used_defaults: set[str] = set()

    def options(self, columns: list[str], cells: list[str]) -> tuple[dict[str, Any], list[str]]:
        options: dict[str, Any] = {}
        faults = []
        for index, cell in enumerate(cells):
            column = columns[index] if index < len(columns) else ""
            if cell and not column:
                faults.append(
                    f"{cell!r} is under no heading; quote a cell that holds the separator"
                )
            elif cell and column in _COLUMNS:
                try:
                    value = self._value(column, cell)
                    options[column] = (
                        [*options.get(column, ()), value] if column in _REPEATED else value
                    )
                except SettingError as error:
                    faults.append(str(error))
        return options, faults

    def request(
        self, lightfield: Path | None, options: dict[str, Any], faults: list[str]
    ) -> Request | None:
        """Adds to `faults`. A default that would do nothing in this row is left out of it."""
        own_picture = options.keys() & _REPEATED
        defaults: dict[str, Any] = {
            name: _absolute(name, value)
            for name, value in self._defaults.items()
            if name not in options and not (own_picture and name in _REPEATED)
        }
        request, merged = None, defaults | options
        found: list[str | None] = []
        try:
            idle = Painting.parse_leniently(**merged).ineffective_given()
            self.used_defaults |= defaults.keys() - idle.keys()
            request = Request.parse(**{n: v for n, v in merged.items() if n not in idle} | options)
        except SettingError as error:
            found += error.args
        if request and request.preview:  # saved as a run of one small view
            request = request.model_copy(
                update={"views": (1, 1), "size": PREVIEW_SIDE, "preview": False}
            )
        listed = (merged.get(name, ()) for name in _REPEATED)
        pictures = [path for paths in listed for path in paths if isinstance(path, Path)]
        found += [self._fault_of(read_picture, picture) for picture in pictures]
        for name in merged.keys() & set(_PATHS) - {"lightfield", *_REPEATED}:
            if isinstance(merged[name], Path) and not merged[name].is_file():
                found.append(f"{merged[name]}: no such file, for {name}")
        if lightfield is None:
            found.append("the lightfield is missing")
        elif request or not lightfield.exists():
            found.append(
                self._fault_of(Reader, lightfield, request.selection if request else Selection())
            )
        for path in filter(None, [lightfield, *pictures]):
            if path.resolve().is_relative_to(self._output) and (
                path.is_dir() or path.parent != self._output
            ):
                found.append(f"{path}: lies in the output folder, where results are replaced")
        faults += filter(None, found)
        return request

    def _value(self, column: str, cell: str) -> object:
        """Paths are from the job file, numbers as spreadsheets write them, and the rest text."""
        if column in (*_PATHS, *_NAMES_OR_PATHS):
            path = self._folder / Path(cell.replace("\0", "")).expanduser()
            if not path.exists():
                path = self._folder / cell.replace("\0", "").replace("\\", "/")
            return path if column in _PATHS or path.exists() else cell
        kind = Painting.model_fields[column].annotation if column != "name" else str
        if kind in (int, int | None, float, float | None):
            return _number(column, cell, is_whole=kind in (int, int | None))
        return cell


def _absolute(name: str, value: object) -> object:
    """Returns an option with its paths absolute, since a worker may have another folder."""
    if isinstance(value, list):
        return [_absolute(name, item) for item in value]
    is_path = isinstance(value, str | os.PathLike) and (
        name in _PATHS or (name in _NAMES_OR_PATHS and os.path.exists(value))
    )
    return Path(str(value)).absolute() if is_path else value


def _number(column: str, cell: str, is_whole: bool) -> str:
    separator = "[.,]" if is_whole else ","
    if re.fullmatch(rf"[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})+", cell):
        raise SettingError(
            f"{column} is {cell!r}, which could be thousands or a fraction; write it plainly"
        )
    return cell.replace(",", ".")


def _fault_of(check: Callable[..., object], *arguments: Any) -> str | None:
    try:
        check(*arguments)
    except EpilfError as error:
        return str(error)
    return None


def _default_name(options: dict[str, Any], taken: set[str]) -> str:
    paths = [options.get("lightfield"), *options.get("style", ()), *options.get("keyframe", ())]
    parts = [path.resolve().name if path.is_dir() else path.stem for path in filter(None, paths)]
    name = base = _UNSAFE.sub("_", "_".join(parts)).strip(". ")[: _MAX_NAME_BYTES // 4] or "job"
    count = 1
    while _folded(name) in taken:
        count += 1
        name = f"{base}_{count}"
    return name


def _name_faults(name: str, taken: dict[str, int]) -> list[str]:
    if _UNSAFE.search(name) or name != name.strip(".") or len(name.encode()) > _MAX_NAME_BYTES:
        return [f"the name {name!r} must be a short, plain folder name, with no dot at either end"]
    if _folded(name) == SUMMARY_NAME:
        return [f"the name {name!r} is the summary's"]
    if _folded(name) in taken:
        return [f"the name {name!r} is also that of line {taken[_folded(name)]}"]
    return []


def _folded(name: str) -> str:
    """Returns a name in the form in which macOS and Windows compare names."""
    return unicodedata.normalize("NFC", name).casefold()
