"""Draws a figure of titled panels."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from epilf.io import atomic
from epilf.lightfield import Array

Panel = tuple[str, Array] | None  # a title and an RGB picture

_PANEL_INCHES, _DOTS_AN_INCH = 3, 130


def write_panels(path: Path, rows: Sequence[Sequence[Panel]]) -> None:
    """Writes rows of (title, picture) as one figure. None leaves a place empty."""
    first = next(panel for panel in rows[0] if panel)[1]
    height = _PANEL_INCHES * np.clip(len(first) / first.shape[1], 0.4, 2) + 0.45
    figure = Figure((_PANEL_INCHES * len(rows[0]), height * len(rows)), layout="constrained")
    axes = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for panel, place in zip((panel for row in rows for panel in row), axes.flat, strict=True):
        place.set_axis_off()
        if panel:
            place.set_title(panel[0], fontsize=10, parse_math=False)
            place.imshow(panel[1])
    figure.savefig(drawn := io.BytesIO(), format=path.suffix[1:].lower(), dpi=_DOTS_AN_INCH)
    atomic.write_bytes(path, drawn.getvalue())
