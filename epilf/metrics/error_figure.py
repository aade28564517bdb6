"""Draws maps and their errors, as Figure 4 of Hassan et al. does."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from epilf.io.colour_maps import coloured, shown_range
from epilf.lightfield import Array
from epilf.metrics.benchmark import THRESHOLDS, Scores
from epilf.render.figures import Panel, write_panels

_GOOD, _BAD = np.array([235, 235, 235], np.uint8), np.array([200, 30, 30], np.uint8)


def write_error_figure(
    path: Path, scenes: Mapping[str, tuple[Array, Mapping[str, tuple[Array, Scores]]]]
) -> None:
    """Writes a figure with each scene's truth, each map, and that map's bad pixels."""
    rows: list[list[Panel]] = []
    for scene, (truth, maps) in scenes.items():
        ends = shown_range(truth)
        top: list[Panel] = [(f"{scene}: truth", coloured(truth, ends))]
        bottom: list[Panel] = [None]
        for name, (disparity, scores) in maps.items():
            good = np.abs(disparity - truth) <= THRESHOLDS[0]
            mse, bad = scores["mse_x100"] or 0, scores[f"badpix_{THRESHOLDS[0]}"]
            label = "not finite" if scores["mse_x100"] is None else f"{mse:.3f}"
            top.append((f"{Path(name).stem}\nMSE x100: {label}", coloured(disparity, ends)))
            bottom.append(
                (f"BadPix {THRESHOLDS[0]}: {bad:.2f}%", np.where(good[..., None], _GOOD, _BAD))
            )
        rows += [top, bottom]
    write_panels(path, rows)
