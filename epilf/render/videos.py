"""Draws the frames of each kind of video. Every camera's path ends where it began."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from epilf.capture.info import disparity_range
from epilf.capture.selection import Selection
from epilf.capture.stylised import load_pair
from epilf.io.colour_maps import shown_range
from epilf.lightfield import Array, Place
from epilf.process import core_count
from epilf.render.aperture import shift_and_sum
from epilf.render.new_views import NewViews
from epilf.render.shot import Shot, has_few_views

Frames = Iterator[Array]

_WIGGLES = 3  # in one loop


def orbit(shot: Shot) -> Frames:
    """Yields frames round the largest ellipse that the grid holds; along a long row, a sway."""
    return _along(shot, lambda turn: (-math.sin(turn), math.cos(turn)))


def wiggle(shot: Shot) -> Frames:
    """Yields frames that go quickly from side to side, as a wigglegram does."""
    rows, cols = shot.lightfield.grid
    sways = max(1, min(_WIGGLES, shot.options.frames // 12))
    way = (0, 1) if cols > 1 or rows == 1 else (1, 0)
    return _along(shot, lambda t: (way[0] * math.cos(sways * t), way[1] * math.cos(sways * t)))


def dolly(shot: Shot) -> Frames:
    """Towards the scene and back, while the plane in focus keeps its size."""
    views, focus = NewViews(shot.lightfield, shot.surfaces), shot.plane(lambda: _middle(shot))
    farthest = _gain(shot) * 2 * max(shot.reach)
    return _looped(shot, lambda turn: views.dollied(farthest * (1 - math.cos(turn)) / 2, focus))


def before_after(shot: Shot) -> Frames:
    """Yields the frames of an orbit, while a line sweeps between the original and the result."""
    options = shot.options
    assert options.original is not None
    original, result = load_pair(options.original, options.lightfield, None, Selection())
    if shot.lightfield.has_own_depth():  # the result has kept the map, wherever that came from
        original = dataclasses.replace(original, disparity=result.disparity, layout=result.layout)
    before = Shot(options.model_copy(update={"lightfield": original}))
    shot.surfaces, shot.maps = before.surfaces, before.maps
    for turn, photograph, painting in zip(_turns(shot), orbit(before), orbit(shot), strict=True):
        edge = round(painting.shape[1] * min(1, max(0, 0.5 + 0.6 * math.sin(turn))))
        painting[:, :edge] = photograph[:, :edge]
        if 0 < edge < painting.shape[1]:
            painting[:, edge - 1 : edge + 1] = 255
        yield painting


def focal_stack(shot: Shot) -> Frames:
    """Yields frames whose focus goes from far to near and back."""
    views, radius = shot.dense, shot.radius(1)
    count = shot.options.frames
    planes = np.linspace(*_range(shot), count // 2 + 1).tolist()
    there = list(
        _each(shot, lambda plane: shift_and_sum(views, views.reference, plane, radius), planes)
    )
    return iter(there + there[len(there) - 2 + count % 2 : 0 : -1])


def _along(shot: Shot, path: Callable[[float], Place]) -> Frames:
    """Yields frames along `path`, which maps an angle to a place from -1 to 1 across the grid."""
    radius = shot.radius(0)
    views = shot.dense if radius else shot.lightfield
    rows, cols = ((count - 1) / 2 for count in views.grid)
    reach = (rows, cols) if radius else shot.reach

    def place(turn: float) -> Place:
        down, right = path(turn)
        return rows + _gain(shot) * reach[0] * down, cols + _gain(shot) * reach[1] * right

    if radius:
        focus = shot.plane(lambda: sum(_range(shot)) / 2)
        return _looped(shot, lambda turn: shift_and_sum(views, place(turn), focus, radius))
    new, focus = NewViews(views, shot.surfaces), shot.plane(lambda: _middle(shot))
    return _looped(shot, lambda turn: new.at(place(turn), focus))


def _range(shot: Shot) -> tuple[float, float]:
    """Returns the disparities to focus between. A whole light field needs no model for that."""
    return (
        shown_range(shot.maps.most_likely)
        if has_few_views(shot.lightfield)
        else disparity_range(shot.lightfield)
    )


def _gain(shot: Shot) -> float:
    return 1 if shot.options.depth_gain is None else shot.options.depth_gain


def _middle(shot: Shot) -> float:
    return sum(shown_range(shot.maps.most_likely[shot.window()])) / 2


def _turns(shot: Shot) -> list[float]:
    return np.linspace(0, math.tau, shot.options.frames, endpoint=False).tolist()


def _looped(shot: Shot, frame: Callable[[float], Array]) -> Frames:
    return _each(shot, frame, _turns(shot))


def _each(shot: Shot, frame: Callable[[float], Array], settings: Sequence[float]) -> Frames:
    with ThreadPoolExecutor(core_count()) as pool:
        for image in pool.map(frame, settings, buffersize=4 * core_count()):
            yield image[shot.window()]
