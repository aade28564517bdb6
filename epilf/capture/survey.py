"""Tracking points through a capture's views, and fitting plane plus parallax to them."""

import contextlib
import math
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from epilf.capture import exposure
from epilf.capture.plane_parallax import Fit, Flows
from epilf.capture.tracks import Tracker, found_share
from epilf.errors import InputError
from epilf.io.source import Source
from epilf.lightfield import Array, View, nearest

_LEAST_SIDE, _FEWEST_POINTS = 64, 30
_MATCHED = 0.15  # of the points, for a view to be of the same scene
_SUPPORT = 0.4  # of the best view's, for a view's position to be trusted
_WORST_NOISE = 1.0  # pixels that a light field's points stray from the model
_CLEAR_DEPTH = 2.5  # times the noise, for parallax to tell positions
_AS_GOOD = 1.6  # times the noise


class Survey(NamedTuple):
    views: list[View]  # the reference first
    lost: list[View]
    flows: Flows
    fit: Fit
    scale: float

    @property
    def positions(self) -> Array:
        return np.vstack([[0, 0], self.fit.positions])

    def readings(self) -> list[Survey]:
        """Those that tell positions: as views that are aligned, if they may be, and as any."""
        aligned = self._replace(fit=self.flows.fit_aligned())
        may_be = aligned.fit.noise < _AS_GOOD * self.fit.noise + 0.02
        return [survey for survey in (*[aligned] * may_be, self) if survey.has_depth()]

    def has_depth(self) -> bool:
        spread = np.linalg.norm(self.fit.positions, axis=1).mean() * self.fit.depth
        return bool(spread > max(_CLEAR_DEPTH * self.fit.noise, 0.1))


def surveyed(source: Source, views: list[View], pool: Executor, may_refuse: bool) -> Survey | None:
    """None where the pictures cannot tell. `views` run outward from the reference."""

    def attempt(view: View) -> Array | None:
        with contextlib.suppress(InputError):  # the job reports it, if it needs this view
            return source.read(view)
        return None

    if (reference := attempt(views[0])) is None or min(reference.shape[:2]) < _LEAST_SIDE:
        return None
    tracker, usual = Tracker(reference), exposure.thumbnail(reference)
    if len(tracker.points) < _FEWEST_POINTS:
        return None
    flows: dict[View, Array] = {}

    def flow_of(view: View) -> Array | None:
        image = attempt(view)
        if image is not None and image.shape != reference.shape and source.sequence:
            return np.full_like(tracker.points, np.nan)
        if (
            image is None
            or image.shape != reference.shape
            or exposure.is_dark(exposure.thumbnail(image), usual)
        ):
            return None
        return tracker.flow(image, flows[nearest(flows, view)] if flows else None)

    # In rings that double, so that each view can start from one nearer the reference.
    for start in (2**power for power in range(len(views).bit_length())):
        ring = views[start : 2 * start]
        found = list(pool.map(flow_of, ring))
        flows |= {view: flow for view, flow in zip(ring, found, strict=True) if flow is not None}
    survey = None
    if matched := [view for view, flow in flows.items() if found_share(flow) >= _MATCHED]:
        rough = Flows(tracker.points, np.array([flows[view] for view in matched]), tracker.size)
        support = rough.fit().support
        sure = [
            v
            for v, share in zip(matched, support, strict=True)
            if share >= _SUPPORT * support.max()
        ]
        tracked = Flows(tracker.points, np.array([flows[view] for view in sure]), tracker.size)
        lost = [view for view in flows if view not in sure and _is_stray(source, view)]
        if 2 * len(lost) <= len(flows):
            survey = Survey([views[0], *sure], lost, tracked, tracked.fit(), tracker.scale)
    if survey and survey.fit.noise < _WORST_NOISE:
        return survey
    if may_refuse and flows and (survey or not any(view in matched for view in views[1:3])):
        raise InputError(
            f"{source.name}: this is no light field: its pictures are not of one scene from "
            "cameras in one plane, facing one way. --flip=none reads them as they are"
        )
    return None


def _is_stray(source: Source, view: View) -> bool:
    """A view that is only far from the reference still matches one of its neighbours."""
    image = source.read(view)
    beside = sorted(source.labels.keys() - {view}, key=lambda other: math.dist(other, view))[:2]
    trackers = (Tracker(other) for other in map(source.read, beside) if other.shape == image.shape)
    able = (tracker for tracker in trackers if len(tracker.points) >= _FEWEST_POINTS)
    return all(found_share(tracker.flow(image)) < _MATCHED for tracker in able)
