"""Lenslet images (ESLF): `image[y * rows + r, x * cols + c]` is pixel (y, x) of view (r, c)."""

import math
from pathlib import Path

import numpy as np

from epilf.io import source
from epilf.io.images import write_image
from epilf.lightfield import Array, Grid, Layout, LightField

_PITCHES = range(3, 33)
_SAMPLE_LINES = 211
_CLEAR_SEAM = 1.5  # the largest step that recurs, over the least
_FAINT_SEAM = 1.05


def find_pitch(image: Array, stated: Grid | None) -> Grid | None:
    """The grid, if the image has a seam between every two lenslets; None if it has not."""
    rows, cols = (_pitch(np.moveaxis(image, axis, 0), stated and stated[axis]) for axis in (0, 1))
    return (rows, cols) if rows and cols else None


def _pitch(lines: Array, stated: int | None) -> int | None:
    if stated == 1:
        return 1
    sample = lines[:, :: max(1, lines.shape[1] // _SAMPLE_LINES) | 1, :3].astype(np.float32)
    steps = np.abs(np.diff(sample, axis=0, append=np.nan)).mean((1, 2))
    steps = np.log(steps + 1e-3 * np.nanmax(steps, initial=1e-9))
    choices = [
        p for p in ([stated] if stated else _PITCHES) if not len(steps) % p and 2 * p < len(steps)
    ]
    phases = {pitch: np.nanmean(steps.reshape(-1, pitch), 0) for pitch in choices}
    # A multiple of the pitch has the same pattern, and what little more chance gives it.
    patterns = {p: phases[p].var() - np.nanvar(steps) * p / len(steps) for p in choices}
    least = math.log(_FAINT_SEAM if stated else _CLEAR_SEAM)
    fitting = (p for p in choices if stated or patterns[p] >= 0.8 * max(patterns.values()))
    return next((pitch for pitch in fitting if np.ptp(phases[pitch]) > least), None)


def open_lenslet(path: Path, image: Array, grid: Grid) -> source.Source:
    cells = image.reshape(len(image) // grid[0], grid[0], -1, grid[1], image.shape[2])
    return source.from_array(cells.transpose(1, 3, 0, 2, 4), str(path), layout=Layout("lenslet"))


def write_lenslet(lightfield: LightField, path: Path) -> None:
    cells = source.as_stored(lightfield).transpose(2, 0, 3, 1, 4)
    write_image(path, cells.reshape(cells.shape[0] * cells.shape[1], -1, 3))
