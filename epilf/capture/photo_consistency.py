"""Scores a reading of a capture by how well its views then agree with the reference view.

Textured patches of the reference are each given their best disparity by a plane sweep, and are then
compared with every view. They are not the tracked corners, so a fit gains nothing by overfitting.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from epilf.capture.patches import (
    best_of_each_cell,
    correlation,
    in_frame,
    patches_at,
    without_shading,
)
from epilf.capture.plane_parallax import transformed
from epilf.lightfield import Array

_CELLS = 18  # a side
_TEXTURED_SHARE = 0.7  # of the cells
_CORRELATIONS = (0.55, 0.95)  # between which a patch goes from no match to a whole one
_OUT_OF_FRAME = 0.3  # what such a patch counts in the sweep
_CENTRING = 0.02  # of a whole match
_VIEWS_A_STAGE, _LEVEL_PIXELS, _MOST_LEVELS = 4, 0.7, 128


class PhotoConsistency:
    """Compares uint8 grey views with the first. `noise` is the least contrast that counts."""

    def __init__(self, greys: Sequence[Array], noise: float) -> None:
        self._greys, self._noise = greys, noise
        # Chance has a part, or all patches would lie on outlines, where two surfaces meet.
        chance = np.random.default_rng(0).random(greys[0].shape, np.float32) ** 40
        detail = cv2.blur(np.abs(cv2.Laplacian(greys[0], cv2.CV_32F)), (7, 7))
        points = best_of_each_cell((detail + 1e-3) * chance, _CELLS).astype(np.float32)
        patches = without_shading(patches_at(greys[0], points))
        kept = np.argsort(-patches.var(1))[: math.ceil(_TEXTURED_SHARE * len(points))]
        self.points, self._patches = points[kept], patches[kept]

    def sweep(self, positions: Array, homographies: Array, used: Array, ends: Array) -> Array:
        """Returns each patch's best disparity between `ends`, by the views that are `used`.

        Near views narrow the range, and views twice as far away narrow it again. `positions` are
        `(views, 2)` as (x, y), and `homographies` `(views, 3, 3)`.
        """
        distances = np.linalg.norm(positions, axis=1)
        views = np.array([n for n in np.argsort(distances) if used[n] and distances[n] > 0], int)
        best, (low, high) = np.zeros(len(self.points)), ends
        reach = 1.1 * distances[views[: _VIEWS_A_STAGE // 2]].max(initial=0)
        while len(views):
            ring, views = np.split(views, [np.sum(distances[views] <= reach)])
            reach *= 2
            if not len(ring):
                continue
            far = distances[ring[-1]]
            count = min(_MOST_LEVELS, 2 + math.ceil((high - low) * far / _LEVEL_PIXELS))
            levels = best + np.linspace(low, high, count)[:, None]
            # A patch that matches anywhere stays in the middle.
            total = -_CENTRING * np.abs(np.linspace(-1, 1, count))[:, None] + 0 * levels
            for view in np.unique(ring[np.linspace(0, len(ring) - 1, _VIEWS_A_STAGE, dtype=int)]):
                alike = self._compared(view, positions[view], homographies[view], levels)[0]
                total += np.nan_to_num(alike, nan=_OUT_OF_FRAME).clip(0) ** 2
            best = _peaks(levels, total)
            low, high = np.array([-1, 1]) * max(_LEVEL_PIXELS / far, (high - low) / count)
        return best

    def matches(
        self, positions: Array, homographies: Array, disparities: Array
    ) -> tuple[Array, Array]:
        """Returns how well each patch matches in each view, from 0 to 1, and its grey level there.

        Both are `(views, patches)`, and NaN outside the frame.
        """
        cameras = enumerate(zip(positions, homographies, strict=True))
        found = np.array([self._compared(n, *camera, disparities) for n, camera in cameras])
        return np.interp(found[:, 0], _CORRELATIONS, (0, 1)), found[:, 1]

    def _compared(self, view: int, position: Array, homography: Array, levels: Array) -> Array:
        grey, points = self._greys[view], self.points - levels[..., None] * position
        inside = in_frame(points, grey.shape)
        if not np.array_equal(homography, np.eye(3)):
            captured = transformed(homography[None], points.reshape(-1, 2)).reshape(points.shape)
            inside &= in_frame(captured, grey.shape)
            flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
            grey = cv2.warpPerspective(grey, homography, grey.shape[::-1], flags=flags)
        patches = patches_at(grey, points)
        alike = correlation(self._patches, without_shading(patches), self._noise)
        return np.where(inside, [alike, patches.mean(-1)], np.nan)


def mean_match(matches: Array, axis: int | None = None) -> Array:
    """Returns the mean of the matches that are in the frame, or 0 where none is."""
    return np.nansum(matches, axis) / np.maximum(np.isfinite(matches).sum(axis), 1)


def _peaks(levels: Array, scores: Array) -> Array:
    """Returns the best of `(levels, patches)`, refined by a parabola through its neighbours."""
    best, patches = scores.argmax(0), np.arange(scores.shape[1])
    before, at, after = (scores[(best + n).clip(0, len(scores) - 1), patches] for n in (-1, 0, 1))
    offset = (after - before) / (2 * (2 * at - before - after) + 1e-9)
    return levels[best, patches] + offset * (levels[1] - levels[0])
