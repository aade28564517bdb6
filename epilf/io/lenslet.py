"""Lenslet images (ESLF): `image[y * rows + r, x * cols + c]` is pixel (y, x) of view (r, c)."""

from pathlib import Path

import numpy as np

from epilf.io import source
from epilf.io.images import write_image
from epilf.lightfield import Array, Grid, Layout, LightField

_PITCHES = range(3, 33)
_SAMPLE_LINES = 211
_CLEAR_SEAM = 1.5  # times the usual step; a JPEG's blocks stay under it
_FAINT_SEAM = 1.05


def find_pitch(image: Array, stated: Grid | None) -> Grid | None:
    """The grid, if the image has a seam between every two lenslets; None if it has not."""
    pitches = []
    for axis in (0, 1):
        lines = np.moveaxis(image, axis, 0)
        lines = lines[:, :: max(1, lines.shape[1] // _SAMPLE_LINES) | 1, :3].astype(np.float32)
        steps = np.abs(lines - np.roll(lines, -1, 0)).mean((1, 2))
        steps[-1] = np.nan  # from the last line round to the first
        choices = [stated[axis]] if stated else _PITCHES
        seams = {p: _seam(steps, p) for p in choices if not len(steps) % p and p < len(steps)}
        # A multiple of the pitch has the same seams.
        least = max([_FAINT_SEAM if stated else _CLEAR_SEAM, *(0.75 * s for s in seams.values())])
        pitches.append(next((pitch for pitch, seam in seams.items() if seam >= least), 0))
    return (pitches[0], pitches[1]) if all(pitches) else None


def _seam(steps: Array, pitch: int) -> float:
    """The largest step that recurs at this pitch, over the least. Dark rims put it off the seam."""
    if pitch == 1:
        return np.inf
    phases = np.nanmean(steps.reshape(-1, pitch), 0)
    return float(phases.max() / (phases.min() + 1e-3 * phases.max() + 1e-12))


def open_lenslet(path: Path, image: Array, grid: Grid) -> source.Source:
    cells = image.reshape(len(image) // grid[0], grid[0], -1, grid[1], image.shape[2])
    return source.from_array(cells.transpose(1, 3, 0, 2, 4), str(path), layout=Layout("lenslet"))


def write_lenslet(lightfield: LightField, path: Path) -> None:
    cells = source.as_stored(lightfield).transpose(2, 0, 3, 1, 4)
    write_image(path, cells.reshape(cells.shape[0] * cells.shape[1], -1, 3))
