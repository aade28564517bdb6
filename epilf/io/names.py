"""Finds the grid of views in a folder's file names."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from epilf.errors import InputError
from epilf.io.images import IMAGE_SUFFIXES, read_header
from epilf.io.limits import require_grid
from epilf.io.source import Sequence, suggested_grid
from epilf.lightfield import Grid, View

_NUMBER = re.compile(r"(?:(?<![0-9])[-+])?[0-9]+")
_NOT_VIEWS = re.compile(r"mask|depth|disp|thumb|normal|segment|label|alpha|matte|confidence")
_EYE = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])")
_OUR_PATTERN, _BENCHMARK_PATTERN = "view_#_#", "input_cam#"
_BENCHMARK_GRID = (9, 9)
_MAX_CONSTANT_INDEX = 64  # a larger number that all names share is a scene's, not a row's


def view_name(view: View) -> str:
    """Returns our file name for a view, such as `view_04_04.png`."""
    return f"view_{view[0]:02d}_{view[1]:02d}.png"


class Placed(NamedTuple):
    """Holds the grid that a folder's names suggest, and the file of each view."""

    grid: Grid
    paths: dict[View, Path]
    sequence: Sequence | None = None


def arrange(folder: Path, names: list[str], grid: Grid | None) -> Placed:
    """Picks the views out of a folder's file names, and places each in the grid.

    Without `grid`, views with one running number stand in one row, as a `Sequence`.
    """
    if pair := stereo_pair(folder, names):
        return Placed((1, 2), {(0, col): path for col, path in enumerate(pair)})
    pattern, files = _family_of_views(folder, names)
    digits = _numbers_in(files)
    fields = _index_fields(pattern, digits, may_be_a_line=grid is None or min(grid) == 1)
    indices = [[int(numbers[field]) for numbers in digits] for field in fields]
    sequence = None
    if len(indices) == 2:
        rows, cols = map(_from_zero, indices, grid or (0, 0), strict=True)
        places = list(zip(rows, cols, strict=True))
        grid = grid or (max(rows) + 1, max(cols) + 1)
    else:
        numbers = indices[0] if indices else [0] * len(files)
        if pattern == _BENCHMARK_PATTERN and not grid and _is_of_benchmark_grid(numbers):
            grid = _BENCHMARK_GRID
        numbers = _from_zero(
            numbers, math.prod(grid) if grid and pattern == _BENCHMARK_PATTERN else 0
        )
        if not grid:
            grid, sequence = (1, max(numbers) + 1), _sequence(folder, numbers)
        places = [divmod(number, grid[1]) for number in numbers]

    require_grid(grid, folder)
    placed: dict[View, Path] = {}
    for place, path in zip(places, files, strict=True):
        if place in placed:
            raise InputError(f"{path}: names the same view as {placed[place].name}; remove one")
        if place[0] >= grid[0] or place[1] >= grid[1]:
            raise InputError(f"{path}: lies outside the grid of {grid[0]}x{grid[1]} views")
        placed[place] = path
    return Placed(grid, placed, sequence)


def families(folder: Path, names: Iterable[str]) -> dict[str, list[Path]]:
    """Returns the images whose names differ only in their numbers, by their pattern."""
    found = defaultdict(list)
    for path in _images(folder, names):
        if _NUMBER.search(path.stem):
            found[_NUMBER.sub("#", path.stem.lower())].append(path)
    return found


def stereo_pair(folder: Path, names: Iterable[str]) -> list[Path]:
    """Returns the left and the right image, if a folder holds just such a pair, and else none."""
    eyes = defaultdict(list)
    for path in (images := _images(folder, names)):
        if eye := _EYE.search(path.stem.lower()):
            eyes[_EYE.sub("", path.stem.lower())].append((eye[0][0], path))
    pairs = [sorted(each) for name, each in eyes.items() if not _NOT_VIEWS.search(name)]
    pairs = [pair for pair in pairs if [eye for eye, _ in pair] == ["l", "r"]]
    is_all = len(pairs) == 1 and all(
        len(f) <= 2 for f in families(folder, (p.name for p in images)).values()
    )
    return [path for _, path in pairs[0]] if is_all else []


def _images(folder: Path, names: Iterable[str]) -> list[Path]:
    paths = (folder / name for name in sorted(names) if not name.startswith("."))
    return [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]


def _family_of_views(folder: Path, names: list[str]) -> tuple[str, list[Path]]:
    """Returns the largest family of images that is not of masks, maps or thumbnails."""
    found = families(folder, names)
    if not found:
        raise InputError(f"{folder}: holds no numbered images, such as view_00_00.png")
    most = max(map(len, found.values()))
    rivals = {pattern: files for pattern, files in found.items() if len(files) >= min(2, most)}

    def rank(pattern: str) -> tuple[bool, bool, bool, int, bool]:
        files, is_known = rivals[pattern], pattern in (_BENCHMARK_PATTERN, _OUR_PATTERN)
        is_colour = len(rivals) > 1 and read_header(files[0]).is_colour
        is_many = 4 * len(files) >= most
        return (
            is_many and not _NOT_VIEWS.search(pattern),
            is_many and is_colour,
            is_many and is_known,
            len(files),
            is_known,
        )

    first, *others = sorted(rivals, key=rank, reverse=True)
    if others and rank(others[0]) == rank(first):
        raise InputError(
            f"{folder}: the views could be the files like {rivals[first][0].name} or those like "
            f"{rivals[others[0]][0].name}; keep one set in the folder"
        )
    return first, rivals[first]


def _numbers_in(files: list[Path]) -> list[list[str]]:
    """Returns the numbers in each name. A minus is a sign only where other names lack it."""
    fields = zip(*(_NUMBER.findall(path.stem) for path in files), strict=True)
    signed = ([n.lstrip("-") for n in f] if all("-" in n for n in f) else f for f in fields)
    return [list(numbers) for numbers in zip(*signed, strict=True)]


def _index_fields(pattern: str, digits: list[list[str]], may_be_a_line: bool) -> list[int]:
    """Returns which numbers in a name place the view: a row and a column, or a running one."""
    if pattern in (_OUR_PATTERN, _BENCHMARK_PATTERN):
        return list(range(pattern.count("#")))
    columns = list(zip(*digits, strict=True))
    varying = [field for field, column in enumerate(columns) if len(set(map(int, column))) > 1]
    if not varying:
        return []
    first = varying[0]
    if len(varying) > 1 and (
        len(set(columns[first])) < len(digits) or columns[first] == columns[varying[1]]
    ):
        return varying[:2]
    # A single row or column, as in view_00_03, has an index that never changes.
    between = pattern.split("#")
    for other in (first - 1, first + 1):
        if (
            may_be_a_line
            and 0 <= other < len(columns)
            and other not in varying
            and int(columns[other][0]) <= _MAX_CONSTANT_INDEX
            and len(columns[other][0]) == min(map(len, columns[first]))
            and len(between[max(first, other)]) <= len("_col")
        ):
            return sorted((first, other))
    return [first]


def _from_zero(numbers: list[int], known_count: int) -> list[int]:
    """Counts from the lowest number, unless they fit a known count as they are or from 1."""
    first = min(min(numbers), max(max(numbers) - known_count + 1, 0))
    return [number - first for number in numbers]


def _is_of_benchmark_grid(numbers: list[int]) -> bool:
    """Returns whether these are some of the benchmark's 81 views, and no smaller grid."""
    is_renumbered = sorted(numbers) == list(range(len(numbers))) and len(numbers) <= 49
    return max(numbers) < math.prod(_BENCHMARK_GRID) and not is_renumbered


def _sequence(folder: Path, numbers: list[int]) -> Sequence:
    span = max(numbers) + 1
    grid = suggested_grid(span)
    return Sequence(
        grid if grid and (grid[0] > 1 or span == len(numbers)) else None,
        f"{folder}: {len(numbers)} numbered views make no square, and do not show their grid; "
        f"give it, such as --grid=1x{span} for one row",
    )
