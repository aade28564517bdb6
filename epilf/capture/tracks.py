"""Follows corners of one view into the others, by pyramidal Lucas-Kanade."""

import itertools
import math
from collections.abc import Mapping
from concurrent.futures import Executor

import cv2
import numpy as np

from epilf.capture.patches import (
    best_of_each_cell,
    correlation,
    in_frame,
    patches_at,
    without_shading,
)
from epilf.geometry.features import find_features, match_features
from epilf.lightfield import Array, View

_CELLS = 14  # a side: one corner from each, so that faint surfaces have their say
_WINDOW, _LEVELS = (11, 11), 3
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
_FOUND = 0.8  # the correlation of a patch with its match
_GOOD_SHARE = 0.4  # of the points; with fewer found, slower ways to start are tried
_FEATURE_SIDE, _FEWEST_FEATURES = 400, 12


class Tracker:
    """Finds the corners of a uint8 grey `reference` in other views of its size."""

    def __init__(self, reference: Array) -> None:
        self._reference, strength = reference, cv2.cornerMinEigenVal(reference, 7)
        corners = best_of_each_cell(strength, _CELLS)
        strengths = strength[corners[:, 1], corners[:, 0]]
        self.points = corners[strengths >= 1e-3 * strengths.max()].astype(np.float32)
        self._patches = without_shading(patches_at(reference, self.points))

    def track(self, view: Array, nearby: Array | None = None) -> Array:
        """Returns where the points lie in `view`, as `(count, 2)` (x, y), or NaN where lost.

        `nearby` is where they lie in a view that is close to this one.
        """
        best = self._followed(view, self.points if nearby is None else self._filled(nearby))
        if found_share(best) < _GOOD_SHARE and nearby is not None:
            best = max(best, self._followed(view, self.points), key=found_share)
        if found_share(best) < _GOOD_SHARE:
            best = max(best, self._by_features(view), key=found_share)
        return best

    def track_all(self, greys: Mapping[View, Array], pool: Executor) -> Array:
        """Returns `(views, count, 2)` tracks. The first view is the reference.

        They are found ring by ring, so that each view starts from a neighbour.
        """
        centre = next(iter(greys))
        tracks = {centre: self.points}

        def ring_of(view: View) -> int:
            return max(abs(view[0] - centre[0]), abs(view[1] - centre[1]))

        def track(view: View) -> Array:
            return self.track(greys[view], tracks[min(last, key=lambda v: math.dist(v, view))])

        last = [centre]
        for _, group in itertools.groupby(sorted(greys, key=ring_of)[1:], ring_of):
            ring = list(group)
            tracks |= dict(zip(ring, list(pool.map(track, ring)), strict=True))
            last = [view for view in ring if found_share(tracks[view]) > _GOOD_SHARE / 4] + last
            del last[4 * len(ring) + 4 :]
        return np.array([tracks[view] for view in greys])

    def _followed(self, view: Array, starts: Array) -> Array:
        found, status, _ = cv2.calcOpticalFlowPyrLK(
            self._reference,
            view,
            self.points,
            starts.astype(np.float32),
            winSize=_WINDOW,
            maxLevel=_LEVELS,
            criteria=_STOP,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        alike = correlation(self._patches, without_shading(patches_at(view, found)), 0.1) > _FOUND
        kept = alike & (status[:, 0] > 0) & in_frame(found, view.shape)
        return np.where(kept[:, None], found, np.nan)

    def _filled(self, tracks: Array) -> Array:
        """Returns the tracks with each lost point moved as the nearest found one is."""
        found = np.isfinite(tracks[:, 0])
        return self._moved_like(self.points[found], tracks[found])

    def _moved_like(self, starts: Array, ends: Array) -> Array:
        nearest = (np.square(starts).sum(1) - 2 * self.points @ starts.T).argmin(1)
        return self.points + (ends - starts)[nearest]

    def _by_features(self, view: Array) -> Array:
        """Tracks a view that is turned or far away, after aligning it by SIFT features."""
        both = (find_features(grey, _FEATURE_SIDE) for grey in (self._reference, view))
        here, there = match_features(*both)
        turn = cv2.estimateAffinePartial2D(here, there)[0] if len(here) > _FEWEST_FEATURES else None
        if turn is None:
            return np.full_like(self.points, np.nan)
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        upright = cv2.warpAffine(view, turn, view.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
        there = cv2.transform(there[None], cv2.invertAffineTransform(turn))[0]
        found = cv2.transform(self._followed(upright, self._moved_like(here, there))[None], turn)[0]
        return np.where(in_frame(found, view.shape)[:, None], found, np.nan)


def found_share(tracks: Array) -> float:
    """Returns the share of `(count, 2)` tracks that are not lost."""
    return float(np.isfinite(tracks[:, 0]).mean())
