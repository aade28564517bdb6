"""The whole product on a built-in scene and style."""

from pathlib import Path
from typing import Any

import numpy as np

from epilf.geometry.resample import resize
from epilf.io import atomic
from epilf.io.images import write_png
from epilf.io.run_record import read_record
from epilf.lightfield import Array, LightField
from epilf.training.scenes import scene
from epilf.training.painting import painting
from epilf.workflows.consistency import consistency
from epilf.workflows.loading import save
from epilf.workflows.stylize import stylize

OVERVIEW_NAME = "overview.png"


def demo(output: Path, side: int, **options: Any) -> dict[str, Any]:
    """Writes `original/`, `style.png`, `stylised/` and an overview, and gives the scores."""
    if read_record(output / "stylised") is None:
        atomic.require_empty(output)
    original, style = scene(size=(side, side), disparity_range=(-1, 1.5)), painting()
    stylised = stylize(original, style, output / "stylised", **options)
    if not (output / "original").exists():
        save(original, output / "original")
    write_png(output / "style.png", style)
    write_png(output / OVERVIEW_NAME, np.vstack([_strip(original), _strip(stylised)]))
    return consistency(original, stylised)


def _strip(lightfield: LightField) -> Array:
    """The top left view, the centre, the bottom right, and an EPI of the middle row."""
    views, (row, _) = lightfield.views, lightfield.reference
    epi = resize(views[row, :, lightfield.size[0] // 2], lightfield.size)
    return np.hstack([views[0, 0], views[lightfield.reference], views[-1, -1], epi])
