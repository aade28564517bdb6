"""Scoring a stylised light field against its original."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import Any

from epilf.errors import InputError, SettingError
from epilf.geometry.flow_disparity import estimate_disparity
from epilf.geometry.surfaces import Surfaces
from epilf.io.images import PathLike, read_picture
from epilf.io.run_record import read_record
from epilf.lightfield import Array, LightField
from epilf.metrics.angular import DEFINITIONS, lfac, lfec
from epilf.metrics.benchmark import mse_x100
from epilf.progress import progress_bar
from epilf.runtime import start_tensorflow
from epilf.workflows.loading import LightFieldLike, describe, load_selection
from epilf.workflows.selection import Selection
from epilf.workflows.stylize import Style, require_paintable


def consistency(
    original: LightFieldLike,
    stylised: LightFieldLike,
    style: Style | None = None,
    *,
    disparity: PathLike | Array | None = None,
    definition: str = "standard",
    backbone: str = "auto",
    weights: PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> dict[str, Any]:
    """Measures how well a stylisation's views agree and, given the style, how well it is painted.

    Args:
        original: the light field that was stylised. The geometry comes from it.
        stylised: the result. A folder that `stylize` wrote passes on the options it was read with.
        style: adds `style_loss_mean`, `style_loss_worst` and `content_loss`.
        disparity: a map of the centre view, in place of the true or estimated one.
        definition: `standard`, or `published` for that of the paper's tables.
        backbone, weights: the VGG for the two losses, as in `stylize`.
        progress: show a bar for the losses on standard error.
        **options: those of `epilf.load`.

    Returns:
        `lfec` and `lfac` in dB (None where there are too few views), `disparity_mse_x100`, and
        which `geometry` served: `given`, `true` or `estimated`.
    """
    if definition not in DEFINITIONS:
        raise SettingError(f"--definition is {definition!r}; use {' or '.join(DEFINITIONS)}")
    picture = None if style is None else read_picture(style)
    before, after = _load_pair(original, stylised, disparity, options)
    losses: dict[str, Any] = {}
    if picture is not None:
        require_paintable(after, describe(stylised))
        start_tensorflow()
        from epilf.metrics.perceptual import perceptual_scores
        from epilf.models.vgg_weights import load_backbone

        vgg = load_backbone(backbone, weights)
        with progress_bar("Scoring the style", 1, progress) as advance:
            losses |= perceptual_scores(before, after, picture, vgg.extractor(), advance)
        losses["backbone"] = vgg.name

    estimate = functools.cache(estimate_disparity)
    if before.disparity:
        surfaces = Surfaces.from_maps(before.disparity, before.reference)
        geometry = "true" if disparity is None else "given"
    else:
        surfaces, geometry = Surfaces.covering(before, estimate), "estimated"
    # LFAC moves row by row, and needs the maps of three rows at a time.
    disparity_of = functools.lru_cache(4 * before.grid[1])(surfaces.disparity)
    return {
        "lfec": lfec(after, disparity_of, definition == "published"),
        "lfac": lfac(after, disparity_of, definition == "published"),
        "disparity_mse_x100": mse_x100(
            estimate(after, before.reference), estimate(before, before.reference)
        ),
        **losses,
        "definition": definition,
        "geometry": geometry,
    }


def _load_pair(
    original: LightFieldLike,
    stylised: LightFieldLike,
    disparity: PathLike | Array | None,
    options: dict[str, Any],
) -> tuple[LightField, LightField]:
    """The options go for the original; they go for the stylised one too unless it already fits."""
    given = {name: value for name, value in options.items() if value is not None}
    record = read_record(Path(stylised)) if isinstance(stylised, str | os.PathLike) else None
    inherited = {}
    if record and record["complete"] and not isinstance(original, LightField):
        inherited = record["selection"] | record["order"]
    before = load_selection(original, Selection.parse(**inherited | given), disparity)
    order = {"flip": before.order.flip, "transpose": before.order.transpose}
    after = load_selection(
        stylised, Selection.parse(grid=None if record else given.get("grid"), **order)
    )
    if (after.grid, after.size) != (before.grid, before.size) and given:
        after = load_selection(after, Selection.parse(**given))
    if (after.grid, after.size) != (before.grid, before.size):
        raise InputError(
            f"{describe(stylised)}: is {after!r}, but {describe(original)} is {before!r}; "
            "pass the --size, --views, --stride or --crop that it was made with"
        )
    lacking = [view for view in after.missing if before.present[view]]
    if lacking:
        raise InputError(f"{describe(stylised)}: lacks view {lacking[0]}, which the original has")
    return before, dataclasses.replace(after, present=before.present)
