"""Settling a source's view order: from the user's flags, its record, or the views themselves."""

import contextlib
import dataclasses
import math
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor

from epilf.capture import exposure
from epilf.capture.motion import cross
from epilf.capture.orientation import Evidence, examine
from epilf.capture.selection import Selection
from epilf.errors import InputError
from epilf.io.source import Source
from epilf.lightfield import Array, View, ViewOrder, centre_of, nearest, to_float
from epilf.process import core_count, native_stderr_hidden
from epilf.progress import notes

_REACH = 4  # views examined on each side
_LEAST_SIDE = 32
_LEANING = 2.0  # standard deviations


def settle_order(stored: Source, selection: Selection, read: Callable[[View], Array]) -> ViewOrder:
    transpose = stored.order.transpose if selection.transpose is None else selection.transpose
    usual = ViewOrder(stored.order.flip if selection.flip == "auto" else selection.flip, transpose)
    usual = dataclasses.replace(usual, snake=stored.order.snake)
    if selection.flip != "auto" or stored.examined or stored.is_ordered:
        return usual
    with native_stderr_hidden(), ThreadPoolExecutor(core_count()) as pool:
        evidence = _evidence(stored, read, pool)
    if selection.transpose not in (None, evidence.transpose):
        return usual
    orders, straight = evidence.orders(), dataclasses.replace(usual, snake="none")
    plain = [ViewOrder(flip, evidence.transpose) for flip in (usual.flip, "none")]
    found = next((order for order in plain if order in orders), max(orders, key=evidence.support))
    if len(orders) > 1 and evidence.has_depth and evidence.support(found) < _LEANING:
        other = max((order for order in orders if order != found), key=evidence.support)
        if found not in plain:
            raise InputError(
                f"{stored.name}: the views do not run the usual way, but do not show how they do; "
                f"pass {found} or {other}, whichever puts near things nearest"
            )
        if found != straight or evidence.support(other) > _LEANING:
            notes.warning(
                "%s: the view order is unclear; if depth is inside out, pass %s", stored.name, other
            )
    found = dataclasses.replace(found, snake=usual.snake)
    if found != ViewOrder():
        notes.warning("%s: read with %s, as its views show", stored.name, found)
    return found


def _evidence(stored: Source, read: Callable[[View], Array], pool: Executor) -> Evidence:
    straight = ViewOrder(snake=stored.order.snake)
    places = {straight.ours(view, stored.grid): view for view in stored.labels}
    centre = nearest(places, centre_of(stored.grid))

    def attempt(view: View) -> Array | None:
        with contextlib.suppress(InputError):  # the job reports it, if it needs this view
            return read(places[view])
        return None

    in_line = (view for view in places if view[0] == centre[0] or view[1] == centre[1])
    wanted = [view for view in in_line if math.dist(view, centre) <= _REACH]
    found = dict(zip(wanted, pool.map(attempt, wanted), strict=True))
    shape = getattr(found[centre], "shape", None)
    views = {
        view: image for view, image in found.items() if image is not None and image.shape == shape
    }
    if len(views) < 2 or min(views[centre].shape[:2]) < _LEAST_SIDE:
        return Evidence(False)
    thumbnails = {view: exposure.thumbnail(image) for view, image in views.items()}
    lit = views.keys() - exposure.dark_views(thumbnails, centre)
    gains, centre = exposure.gains(thumbnails, centre), nearest(lit, centre)
    column, row = cross(lit, centre, lambda view: _evened(views[view], gains.get(view)))
    return examine(column, row, pool)


def _evened(stored: Array, gain: float | None) -> Array:
    """In a stored type still: only a few lines of each view are made into floats."""
    return stored if gain is None else to_float(stored) * (gain / 255)
