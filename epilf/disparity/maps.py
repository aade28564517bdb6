"""Estimates disparity, and writes it with its picture, its depth and its confidence."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, WrapValidator

from epilf.backend.startup import start_keras
from epilf.capture.loading import Reader, Reading, describe
from epilf.capture.rgbd import no_depth
from epilf.disparity.estimator import Maps
from epilf.disparity.options import DEFAULT, MapQuality, Model, ModelPrecision, OneModel
from epilf.disparity.scene import scene_maps
from epilf.disparity.sweep import rays
from epilf.disparity.uneven import estimate
from epilf.errors import InputError, SettingError
from epilf.geometry.depth import depth_metres
from epilf.io.colour_maps import coloured
from epilf.io.image_writing import write_image
from epilf.io.names import view_name
from epilf.io.outputs import Output, require_suffix
from epilf.io.pfm import write_pfm
from epilf.lightfield import Array, LightField, View, centre_of, nearest, step_between
from epilf.options import File, Showing, Writing, job, whole_numbers
from epilf.progress import progress_bar

_ViewOrAll = Annotated[
    View | Literal["all"],
    whole_numbers("R,C or all", 0, 0),
    WrapValidator(lambda value, parse: "all" if str(value).lower() == "all" else parse(value)),
]


class Estimation(OneModel, MapQuality, ModelPrecision, Reading, Showing):
    """Holds the options of `estimate_disparity`."""

    model: Model = Field(
        default=DEFAULT, kw_only=False, description=OneModel.model_fields["model"].description
    )
    view: _ViewOrAll | None = Field(
        default=None,
        description="R,C from 0, as the views are stored, or all (default: the centre)",
    )


class MapWriting(Estimation, Writing):
    """Holds the options of `epilf disparity`."""

    output: File = Field(description="the map, as a .pfm file; for all views, a folder")
    confidence: File | None = Field(
        default=None, description="a .pfm file, or a folder, for a confidence from 0 to 1"
    )


@job(Estimation)
def estimate_disparity(options: Estimation) -> Array:
    """Returns one view's disparity in pixels per view step, `(height, width)` float32.

    With `view="all"` it is `(rows, cols, height, width)` as stored, and NaN for missing views.
    """
    return _gathered(options).disparity


@job(Estimation)
def estimate_maps(options: Estimation) -> Maps:
    """Returns what `estimate_disparity` does, with the `most_likely` map and the `confidence`."""
    return _gathered(options)


@job(MapWriting)
def write_disparity(options: MapWriting) -> dict[str, object]:
    """Writes each map, its picture and, given a calibration, its depth in metres."""
    path, every = Path(options.output), options.view == "all"
    lightfield, views = _load(options)
    wanted = [path, *([Path(options.confidence)] if options.confidence else [])]
    beside = _side_files(path, lightfield)
    if len({place.resolve() for place in (*wanted, *beside.values())}) < len(wanted) + len(beside):
        raise SettingError("--confidence needs a name of its own")
    for place in () if every else wanted:
        require_suffix(place, [".pfm"])
    inputs = [options.lightfield, *options.model_files()]
    outputs = [
        Output(place, options, inputs, every, beside.values() if not n else ())
        for n, place in enumerate(wanted)
    ]
    ends = []
    with contextlib.ExitStack() as stack:
        drafts = [stack.enter_context(output.draft()) for output in outputs]
        for stored, maps in _estimates(options, lightfield, views):
            name = Path(view_name(stored)).with_suffix(".pfm") if every else ""
            _write(maps, lightfield, *(draft / name for draft in drafts))
            ends += [float(maps.disparity.min()), float(maps.disparity.max())]
    written: dict[str, object] = dict(zip(("output", "confidence"), map(str, wanted), strict=False))
    written |= {"views": len(views)} if every else {"view": stored}
    written |= {} if every else {kind: str(place) for kind, place in beside.items()}
    return written | {"disparity_range": [round(min(ends), 3), round(max(ends), 3)]}


def _side_files(path: Path, lightfield: LightField) -> dict[str, Path]:
    ends = {"picture": "_colour.png"} | ({"depth": "_depth.pfm"} if lightfield.calibration else {})
    return {kind: path.parent / (path.stem + end) for kind, end in ends.items()}


def _write(maps: Maps, lightfield: LightField, path: Path, confidence: Path | None = None) -> None:
    beside = _side_files(path, lightfield)
    write_pfm(path, maps.disparity)
    write_image(beside["picture"], coloured(maps.disparity))
    if lightfield.calibration:
        write_pfm(beside["depth"], depth_metres(maps.disparity, lightfield.calibration))
    if confidence:
        if maps.confidence is None:
            raise SettingError("--confidence needs several views, and the default model")
        write_pfm(confidence, maps.confidence)


def _gathered(options: Estimation) -> Maps:
    lightfield, views = _load(options)
    found = dict(_estimates(options, lightfield, views))
    first = next(iter(found.values()))
    if options.view != "all":
        return first

    def stacked(part: int) -> Array:
        whole = np.full((*lightfield.order.turn(lightfield.grid), *lightfield.size), np.nan, "f4")
        for stored, maps in found.items():
            whole[stored] = maps[part]
        return whole

    return Maps(stacked(0), stacked(1), None if first.confidence is None else stacked(2))


def _estimates(
    options: Estimation, lightfield: LightField, views: list[View]
) -> Iterator[tuple[View, Maps]]:
    """Yields each view's place as it is stored, and its maps."""
    if lightfield.has_own_depth():
        yield (0, 0), scene_maps(lightfield, (0, 0))
        return
    start_keras()
    from epilf.disparity.estimators import at_quality, chosen_estimator

    estimator = at_quality(chosen_estimator(options, options.precision), options.quality)
    with progress_bar("Estimating", len(views), options.progress and len(views) > 1) as advance:
        for view in views:
            estimator.require_suitable(lightfield, view, describe(options.lightfield))
            found = estimate(estimator, lightfield, view)
            maps = Maps._make(
                m if m is None else lightfield.as_captured(view, m, True) for m in found
            )
            yield lightfield.order.stored(view, lightfield.grid), maps
            advance(1)


def _load(options: Estimation) -> tuple[LightField, list[View]]:
    """Returns the light field, and the views to map."""
    reader, name = Reader(options.lightfield, options), describe(options.lightfield)
    if options.view == "all":
        lightfield = reader.read()
        views = lightfield.positions
    else:
        lightfield, view = load_star(reader, options.view, name)
        views = [view]
    if len(lightfield.positions) < 2 and not lightfield.has_own_depth():
        raise (
            no_depth(name)
            if lightfield.layout.name == "picture"
            else InputError(f"{name}: disparity takes at least two views")
        )
    return lightfield, views


def load_star(reader: Reader, view: View | None, name: str) -> tuple[LightField, View]:
    """Reads only the views on the rays from the chosen one: no model uses others."""
    rows, cols = reader.order.turn(reader.grid)
    if view is None:
        chosen = nearest(reader.places, centre_of(reader.grid))
    elif view[0] >= rows or view[1] >= cols:
        last = f"{rows - 1},{cols - 1}"
        raise SettingError(f"--view is {view[0]},{view[1]}, but the last view is {last}")
    else:
        chosen = reader.order.ours(view, reader.grid)
    if chosen in reader.places and len(reader.places) > 1:
        steps = rays.usable(step_between(chosen, other) for other in reader.places)
        loaded = reader.read([chosen, *((chosen[0] + y, chosen[1] + x) for y, x in steps)])
        if loaded.present[chosen] and len(loaded.positions) > 1:
            return loaded, chosen
    loaded = reader.read()
    if view is not None and not loaded.present[chosen]:
        raise InputError(f"{name}: view {view[0]},{view[1]} is missing or dark")
    return loaded, loaded.reference if view is None else chosen
