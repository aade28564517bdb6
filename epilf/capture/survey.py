"""Looks at a capture's pictures once, for small grey copies, tracks, and views that are odd."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from concurrent.futures import Executor

import cv2
import numpy as np

from epilf.capture import exposure
from epilf.capture.photo_consistency import PhotoConsistency
from epilf.capture.tracks import Tracker, found_share
from epilf.errors import InputError
from epilf.geometry.resample import resize, scaled, to_grey, workable
from epilf.io.source import Source
from epilf.lightfield import Array, View, reframed, to_float

LEAST_SIDE = 24  # pixels; smaller views cannot be measured

_MOST_SIDE = 768  # larger views are shrunk by a whole factor
_BLUR = 0.8  # pixels, against noise and aliasing
_CONTRAST, _MOST_STRETCH, _MIDDLE_GREY = 40, 4, 120  # of the grey copies
_NOISE = 0.5  # grey levels of a well-exposed view
_TRACKED_SHARE, _FEWEST_TRACKS = 0.12, 10
_SAME_SCENE = 0.75  # the correlation of two thumbnails
# Of the usual change from one view to the next, in the tracks and in the pixels:
_SAME_FRAME, _SAME_FILE = (0.2, 0.5), (0.05, 0.1)
_LOOP_SHARE = 0.8  # of the views; with fewer that differ, they are a loop
_SAMPLE_SIDE, _MOST_PAIRS = 64, 24


class Survey:
    """Holds what the pictures of a source show. Each array has an entry for each of `views`.

    Attributes:
        views: as the source places them, with the reference first.
        tracks: `(views, points, 2)` as (x, y), in pixels that are each `scale` of the views' own.
        is_dark: whether a view's thumbnail is far darker than the central ones', or black in part.
        is_tracked: whether enough points were found in a view to measure its camera.
        is_stray: whether a view shows neither the reference's scene nor its neighbours'.
        twins: the first view that shows the same picture, which is usually the view itself.
    """

    def __init__(
        self, source: Source, views: Sequence[View], pool: Executor, shrink: int = 1
    ) -> None:
        """Reads and tracks the views.

        `views` run outward from the centre. Those that cannot be read are left to the job.
        """
        copies = dict(
            zip(views, pool.map(lambda view: _copy(source, view, shrink), views), strict=True)
        )
        copies = {view: copy for view, copy in copies.items() if copy}
        shapes = [copy[0] for copy in copies.values() if copy]
        shape = max(shapes[:9], key=shapes.count, default=(1, 1))
        self.other_sizes = [view for view, copy in copies.items() if copy and copy[0] != shape]
        alike = {view: copy for view, copy in copies.items() if copy and copy[0] == shape}
        self._thumbnails = {view: copy[1] for view, copy in alike.items()}
        self.is_measurable = (
            len(alike) > 1 and min(next(iter(alike.values()))[2].shape) >= LEAST_SIDE
        )
        if not self.is_measurable:
            return
        dark = exposure.dark_views(self._thumbnails, views[0])
        lit = [view for view in alike if view not in dark] or list(alike)
        reference = max(lit[:3], key=lambda view: self._likeness(view, lit[:9]) > _SAME_SCENE / 2)
        self.views = [reference, *(view for view in alike if view != reference)]
        self._read, self.size = source.read, alike[reference][2].shape
        self.scale = shape[1] / self.size[1]
        self._prepare([alike[view][2] for view in self.views], pool)
        self.tracks = Tracker(self._greys[0]).track_all(
            dict(zip(self.views, self._greys, strict=True)), pool
        )
        least = max(_FEWEST_TRACKS, _TRACKED_SHARE * self.tracks.shape[1])
        is_found = np.isfinite(self.tracks[..., 0]).sum(1) >= least
        self.is_dark = np.array([view in dark for view in self.views])
        self.is_tracked = is_found & ~self.is_dark
        self.is_stray = np.array(
            [
                not (dark or found) and self._is_stray(n)
                for n, (dark, found) in enumerate(zip(self.is_dark, is_found, strict=True))
            ]
        )
        self.twins = self._twins(_SAME_FRAME)
        # Outside a video or a loop, a repeat is a copy; views of a comb can be nearly as alike.
        if source.layout.name != "frames" and len(set(self.twins)) > _LOOP_SHARE * len(self.twins):
            self.twins = (
                self._twins(_SAME_FILE) if len(set(self.twins)) < len(self.twins) else self.twins
            )

    def picture(self, view: int, homography: Array) -> Array:
        """Returns a view in colour and in its stored type, aligned and at the survey's size."""
        small = resize(workable(self._read(self.views[view])), self.size)
        return small if np.array_equal(homography, np.eye(3)) else reframed(small, homography)

    def brightness(self, grey_levels: Array) -> Array:
        """Returns `(views, count)` levels of the grey copies on the views' own scales."""
        return ((grey_levels - self._offset) / self._stretch).clip(0) / self._gains[:, None]

    def _prepare(self, greys: list[Array], pool: Executor) -> None:
        """Gives all views the reference's brightness, and a contrast that 8 bits can hold."""
        small = np.array([self._thumbnails[view] for view in self.views]) + 1e-2
        self._gains = np.median(small[0] / small, (1, 2)).clip(0.25, 4)
        mean, spread = float(small[0].mean()), float(to_float(greys[0]).std())
        most = _MOST_STRETCH * _MIDDLE_GREY / min(mean, _MIDDLE_GREY)
        self._stretch = min(most, _CONTRAST / (spread + 1e-6))
        self._offset = _MIDDLE_GREY - mean * self._stretch

        def prepared(grey: Array, gain: float) -> Array:
            blurred = cv2.GaussianBlur(to_float(grey), (5, 5), _BLUR)
            return cv2.addWeighted(
                blurred, gain * self._stretch, blurred, 0, self._offset, dtype=cv2.CV_8U
            )

        self._greys = list(pool.map(prepared, greys, self._gains.tolist()))
        self.scorer = PhotoConsistency(
            self._greys, _NOISE * max(1, self._stretch / most * _MOST_STRETCH)
        )

    def _likeness(self, view: View, others: Sequence[View]) -> float:
        """Returns the best correlation of a view's thumbnail with another's; blanks are alike."""
        own, *rest = (
            self._thumbnails[v].ravel() for v in (view, *(v for v in others if v != view))
        )
        moments = (np.cov(own, other) + 1 for other in rest)
        return max((c[0, 1] / math.sqrt(c[0, 0] * c[1, 1]) for c in moments), default=0)

    def _is_stray(self, index: int) -> bool:
        """Returns whether a view matches none of its neighbours, which mere distance allows."""
        distances = np.linalg.norm(np.subtract(self.views, self.views[index]), axis=1)
        beside = np.argsort(distances, kind="stable")[1:3]
        return self._likeness(
            self.views[index], [self.views[n] for n in beside]
        ) < _SAME_SCENE and all(
            found_share(Tracker(self._greys[n]).track(self._greys[index])) < _TRACKED_SHARE
            for n in beside
        )

    def _twins(self, tolerance: tuple[float, float]) -> Array:
        """Returns, for each view, the first view that it repeats.

        Compression hides a repeat from a test of pixels, but the tracks still coincide.
        """
        twins, usable = np.arange(len(self.views)), np.flatnonzero(self.is_tracked)
        if len(usable) < 3:
            return twins
        stride = math.ceil(max(self.size) / _SAMPLE_SIDE)
        samples = np.array([grey[::stride, ::stride].ravel() for grey in self._greys], np.float32)
        samples -= samples.mean(0)
        unlikeness = np.square(samples).sum(1) - 2 * samples @ samples.T

        def distance(first: int, second: int) -> Array:
            """Returns how far the tracks move, and how much the pixels change."""
            moves = np.linalg.norm(self.tracks[first] - self.tracks[second], axis=1)
            moves = moves[np.isfinite(moves)]
            far = np.quantile(moves, 0.85) if len(moves) >= _FEWEST_TRACKS else np.nan
            return np.array([far, np.quantile(np.abs(samples[first] - samples[second]), 0.995)])

        stored = sorted(usable.tolist(), key=self.views.__getitem__)
        pairs = list(itertools.pairwise(stored))[:: 1 + len(stored) // _MOST_PAIRS]
        steps = np.nan_to_num(list(itertools.starmap(distance, pairs)))
        usual, originals = np.quantile(steps, 0.6, axis=0), [0]
        for view in usable[1:].tolist():
            likest = originals[unlikeness[view, originals].argmin()]
            if (distance(view, likest) < tolerance * usual).all():
                twins[view] = likest
            else:
                originals.append(view)
        return twins


def _copy(source: Source, view: View, shrink: int) -> tuple[tuple[int, ...], Array, Array] | None:
    """Returns a view's size, its thumbnail, and a small grey copy in its stored type."""
    with contextlib.suppress(InputError):
        image = workable(source.read(view))
        size = scaled(image.shape, 1 / shrink / math.ceil(max(image.shape) / _MOST_SIDE))
        return image.shape[:2], exposure.thumbnail(image), resize(to_grey(image), size)
    return None
