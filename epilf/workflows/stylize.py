"""Stylising a light field: checking everything first, then painting and saving view by view."""

import dataclasses
import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from epilf.errors import InputError, SettingError
from epilf.geometry.flow_disparity import estimate_disparity
from epilf.geometry.surfaces import Surfaces
from epilf.io.digest import digest
from epilf.io.images import PathLike, read_picture
from epilf.io.run_record import Record
from epilf.lightfield import Array, LightField, View
from epilf.progress import progress_bar
from epilf.runtime import choose_precision, start_tensorflow
from epilf.style.settings import StyleSettings
from epilf.workflows.loading import LightFieldLike, describe, load_selection
from epilf.workflows.run_folder import claimed
from epilf.workflows.selection import Selection

if TYPE_CHECKING:
    from epilf.style.job import Job

Style = PathLike | Array

MIN_SIDE = 32  # VGG halves a view four times, and the scores crop it first
MAX_VIEW_PIXELS = 2048 * 2048
_PREVIEW_SIDE = 256

log = logging.getLogger(__name__)


def stylize(
    lightfield: LightFieldLike,
    style: Style | list[Style] | tuple[Style, ...],
    output: PathLike | None = None,
    *,
    weights: PathLike | None = None,
    preview: bool = False,
    progress: bool = True,
    **options: Any,
) -> LightField:
    """Paints a light field in the style of one or more images.

    Args:
        lightfield: a folder, an array `(rows, cols, height, width, 3)`, or a LightField.
        style: an image file or array, or several to blend.
        output: a folder for `view_RR_CC.png` and `run.json`. The same call resumes there.
        weights: a local file of VGG weights, in place of the download.
        preview: paint only the centre view, small, and save it as `preview.png`.
        progress: show a bar with the time left on standard error.
        **options: those of `epilf.load`, and the fields of `StyleSettings`.

    Returns:
        The stylised light field, in uint8.
    """
    started = time.monotonic()
    selection = Selection.take_from(options)
    settings = StyleSettings.parse(**options)
    sources = list(style) if isinstance(style, list | tuple) else [style]
    styles = [read_picture(source) for source in sources]
    settings.shares(len(styles))
    original = load_selection(lightfield, selection)
    if preview:
        original = _small_centre(original)
    require_paintable(original, describe(lightfield), settings.style_scale)

    if output is None:
        job = _job(original, styles, settings, weights, None)
        return _assembled(original, dict(_paint(job, {}, progress)))
    with claimed(Path(output), original, started) as run:
        if preview:
            views = dict(_paint(_job(original, styles, settings, weights, None), {}, progress))
            run.add_preview(views[0, 0])
            return _assembled(original, views)

        hashes = {
            "views": digest([original.views, original.present], vars(original.order)),
            "styles": digest(styles),
        }
        run.require_same("hashes", hashes)
        job = _job(original, styles, settings, weights, run.earlier)
        run.require_same("settings", vars(job.settings))
        hashes |= {"weights": job.backbone.digest, "settings": digest([], vars(job.settings))}
        run.require_same("hashes", {"weights": job.backbone.digest})

        views = run.done()
        if len(views) == len(original.positions) and run.earlier and run.earlier["complete"]:
            log.info("%s is already finished", output)
            return _assembled(original, views)
        run.begin(
            {
                "lightfield": describe(lightfield),
                "styles": [describe(source) for source in sources],
                "selection": vars(selection),
                "backbone": job.backbone.name,
                "settings": vars(job.settings),
                "hashes": hashes,
            }
        )
        for view, image in _paint(job, views, progress):
            run.add(view, image)
            views[view] = image
        run.mark(complete=True)
    return _assembled(original, views)


def require_paintable(lightfield: LightField, name: str, style_scale: float = 1) -> None:
    height, width = lightfield.size
    if min(height, width) < MIN_SIDE:
        raise InputError(f"{name}: views of {width}x{height} are under {MIN_SIDE} pixels a side")
    if height * width > MAX_VIEW_PIXELS:
        raise InputError(
            f"{name}: views of {width}x{height} are past the limit of {MAX_VIEW_PIXELS:,} pixels; "
            "use --size or --crop"
        )
    if height * width * style_scale**2 > MAX_VIEW_PIXELS:
        most = math.floor(10 * math.sqrt(MAX_VIEW_PIXELS / height / width)) / 10
        raise SettingError(f"{name}: for views of this size, --style_scale can be at most {most}")


def _small_centre(lightfield: LightField) -> LightField:
    longer, shorter = max(lightfield.size), min(lightfield.size)
    side = min(longer, max(_PREVIEW_SIDE, math.ceil(MIN_SIDE * longer / shorter)))
    return load_selection(lightfield.views[lightfield.reference][None, None], Selection(size=side))


def _job(
    lightfield: LightField,
    styles: list[Array],
    settings: StyleSettings,
    weights: PathLike | None,
    earlier: Record | None,
) -> "Job":
    """Loads the network. A resumed run keeps what `auto` chose the first time."""
    start_tensorflow()
    from epilf.models.vgg_weights import load_backbone
    from epilf.style.job import Job

    if earlier and settings.backbone == "auto" and weights is None:
        settings = dataclasses.replace(settings, backbone=earlier["settings"]["backbone"])
    if earlier and settings.precision == "auto":
        settings = dataclasses.replace(settings, precision=earlier["settings"]["precision"])
    backbone = load_backbone(settings.backbone, weights)
    precision = choose_precision(settings.precision) if settings.method == "fast" else "float32"
    settings = dataclasses.replace(settings, backbone=backbone.name, precision=precision)
    return Job(lightfield, styles, backbone, settings)


def _paint(job: "Job", done: dict[View, Array], progress: bool) -> Iterator[tuple[View, Array]]:
    from epilf.style.fast import FastMethod
    from epilf.style.sequential import SequentialMethod

    log.info("%r: method %s, on %s", job.lightfield, job.settings.method, job.backbone.name)
    method: FastMethod | SequentialMethod
    if job.settings.method == "fast":
        method = FastMethod(job, Surfaces.covering(job.lightfield, estimate_disparity))
    else:
        if done:
            log.info("Carrying on after %d finished views", len(done))
        method = SequentialMethod(job, done)
    with progress_bar("Painting", method.work, progress) as advance:
        yield from method.paint(advance)


def _assembled(original: LightField, views: dict[View, Array]) -> LightField:
    stylised = np.zeros(original.views.shape, np.uint8)
    while views:
        view, image = views.popitem()
        stylised[view] = image
    return dataclasses.replace(original, views=stylised)
