"""Reads and writes lenslet images (ESLF).

`image[y * rows + r, x * cols + c]` is pixel (y, x) of view (r, c).
"""

import math
from pathlib import Path

import cv2
import numpy as np

from epilf.io import source
from epilf.io.image_writing import write_image
from epilf.lightfield import Array, Grid, Layout, LightField

_PITCHES = range(3, 33)
_SAMPLE_LINES = 211
_CLEAR_SEAM = 1.5  # the largest step that recurs, over the least
_FAINT_SEAM = 1.05
_NEARLY_BEST = 0.8
_FEWEST_LENSLETS = 8


def find_pitch(image: Array, stated: Grid | None) -> Grid | None:
    """Returns the grid if the image has a seam between every two lenslets, and else None."""
    down, across = (_pitches(_steps(image, axis), stated and stated[axis]) for axis in (0, 1))
    if not (down and across):
        return None
    # Lenslets are square or nearly so. A JPEG's blocks may give one axis a second pattern.
    rows, cols = _plainest(down), _plainest(across)
    square = [pitch for pitch in (rows, cols) if pitch in down and pitch in across and not stated]
    return (min(square),) * 2 if square else (rows, cols)


def open_lenslet(path: Path, image: Array, grid: Grid) -> source.Source:
    """Returns the views in a lenslet image. Lenslets that are cut by its edges are left out."""
    for axis, pitch in enumerate(grid):
        if image.shape[axis] % pitch:
            first = (int(_by_phase(_steps(image, axis), pitch).argmax()) + 1) % pitch
            whole = slice(first, first + (image.shape[axis] - first) // pitch * pitch)
            image = image[:, whole] if axis else image[whole]
    cells = image.reshape(len(image) // grid[0], grid[0], -1, grid[1], image.shape[2])
    return source.from_array(cells.transpose(1, 3, 0, 2, 4), str(path), layout=Layout("lenslet"))


def _steps(image: Array, axis: int) -> Array:
    """Returns the log of the mean change from each line of pixels to the next, less its trend."""
    lines = np.moveaxis(image, axis, 0)
    sample = lines[:, :: max(1, lines.shape[1] // _SAMPLE_LINES) | 1, :3].astype(np.float32)
    steps = np.abs(np.diff(sample, axis=0)).mean((1, 2))
    steps = np.log(steps + 1e-3 * steps.max(initial=1e-9))[:, None]
    trend = cv2.GaussianBlur(steps, (1, 0), 1, sigmaY=max(_PITCHES)) if steps.size else steps
    return np.append(steps - trend, np.nan)


def _by_phase(steps: Array, pitch: int) -> Array:
    return np.nanmean(steps[: len(steps) // pitch * pitch].reshape(-1, pitch), 0)


def _pitches(steps: Array, stated: int | None) -> dict[int, float]:
    """Returns the pitches at which a seam recurs, each with how much of the steps it explains."""
    if stated == 1:
        return {1: 1}
    choices = [
        p
        for p in ([stated] if stated else _PITCHES)
        if _FEWEST_LENSLETS * p <= len(steps) or (stated and 2 * p < len(steps))
    ]
    least = math.log(_FAINT_SEAM if stated and not len(steps) % stated else _CLEAR_SEAM)
    phases = {pitch: _by_phase(steps, pitch) for pitch in choices}
    # A multiple of the pitch has the same pattern, and what little more chance gives it.
    chance = np.nanvar(steps) / len(steps) if choices else 0
    explained = {
        p: float(phases[p].var() - chance * p) for p in choices if np.ptp(phases[p]) > least
    }
    return {p: share for p, share in explained.items() if stated or share > 3 * chance * p}


def _plainest(explained: dict[int, float]) -> int:
    best = max(explained.values())
    return min(
        pitch for pitch, share in explained.items() if share >= min(best, _NEARLY_BEST * best)
    )


def write_lenslet(lightfield: LightField, path: Path) -> None:
    """Writes the views as one lenslet image."""
    cells = source.as_stored(lightfield).transpose(2, 0, 3, 1, 4)
    write_image(path, cells.reshape(cells.shape[0] * cells.shape[1], -1, 3))
