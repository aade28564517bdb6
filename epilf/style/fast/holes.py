"""Paints what a key view is the first to see, with patches of the paint that exists.

As in Image Analogies (Hertzmann et al., 2001), the photograph says which patch belongs where. The
patches are searched for and voted in turn (Wexler et al., 2007), at a cost that follows the area.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from epilf.geometry.resample import resize
from epilf.lightfield import Array

_CELLS = 8  # a side of each patch, as it is compared
_CELLS_A_VIEW = 256  # along the longer side
_CANDIDATES, _PATCHES_AT_A_TIME = 5000, 2048
_GUIDE_WEIGHT, _GUESS_WEIGHT = 0.7, 0.5  # beside known paint
# Squared grey levels: for a patch with an outline, and for one from the far end of the depth.
_OUTLINE_COST, _DEPTH_COST = 2000, 400
_SAME_SURFACE = 1.5  # pixels of parallax
_PLAIN_VARIANCE, _FEW_CELLS = 25, 6
_ROUGHNESSES = (1.3, 2.0)  # over the first view's: a photograph is trusted fully, and not at all
_SMOOTH = 0.2  # grey levels of roughness that any photograph may have
_OUTLINE_REACH = np.ones((7, 7), np.uint8)  # an object's blur reaches this far into the background


class PaintedView(NamedTuple):
    """Holds one view's paint and photograph, both `(height, width, 3)`, and its geometry."""

    paint: Array
    photograph: Array
    parallax: Array  # its disparity in the pixels by which the outermost view moves


def guiding_photograph(
    own: Array, drawn: Array, first: Array, holes: Array, parallax: Array
) -> Array:
    """Returns the picture that says what is in a key view's holes.

    `own` is the view's photograph, `drawn` the same view as drawn from earlier key views, and
    `first` the first key view's photograph. A lenslet camera's rim views are noisy or riddled with
    black, so `own` counts less the rougher it is than `first`. It never counts beside an outline.
    """
    smooth = cv2.medianBlur(own, 3)
    roughness = cv2.norm(own, smooth, cv2.NORM_L1) / (
        cv2.norm(first, cv2.medianBlur(first, 3), cv2.NORM_L1) + _SMOOTH * first.size
    )
    trust = np.float32(np.interp(roughness, _ROUGHNESSES, (1, 0)))
    is_clear = cv2.dilate(parallax, _OUTLINE_REACH) - parallax < _SAME_SURFACE
    share = cv2.blur((holes & is_clear) * trust, (3, 3))[..., None]
    return drawn + share * (smooth - drawn)


class PatchSource:
    """Patches of one painted view, with which the holes of other views are filled."""

    def __init__(self, painted: PaintedView) -> None:
        self._scale = max(1, round(max(painted.paint.shape) / _CELLS_A_VIEW))
        self._side = _CELLS * self._scale
        # The guide is the photograph in the paint's colours, as nearly as an affine map gives them.
        before, after = (
            resize(image, (64, 64)).reshape(-1, 3) for image in (painted.photograph, painted.paint)
        )
        covariance = np.cov(before.T, after.T)
        slope = np.linalg.solve(covariance[:3, :3] + 1e-2 * np.eye(3), covariance[:3, 3:])
        self._recolouring = np.column_stack([slope.T, after.mean(0) - before.mean(0) @ slope])
        self._whole = self._stacked(painted.paint, painted.photograph)
        cells, depth = (
            self._cells(self._whole),
            self._cells(self._padded(painted.parallax), cv2.INTER_NEAREST),
        )
        inner = np.array(depth.shape) - 2 * _CELLS + 1  # corners of the patches within the frame
        stride = max(1, int(np.sqrt(inner.clip(1).prod() / _CANDIDATES) + 0.5))
        self._corners = (
            np.mgrid[: max(1, inner[0]) : stride, : max(1, inner[1]) : stride].reshape(2, -1)
            + _CELLS // 2
        )
        self._patches = _patches(cells, _CELLS, self._corners)
        self._energy = np.square(self._patches).reshape(len(self._patches), -1, 3).sum(2)
        jumps = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        outline = cv2.dilate((jumps > _SAME_SURFACE).astype(np.float32), np.ones((3, 3), np.uint8))
        self._outline_cost = _OUTLINE_COST * _patches(outline, _CELLS, self._corners).mean(
            (1, 2, 3)
        )
        self._depths = _patches(depth, _CELLS, self._corners).mean((1, 2, 3))
        self._depth_range = np.float32(np.ptp(depth) + _SAME_SURFACE)

    def fill(self, view: PaintedView, holes: Array, rounds: int) -> Array:
        """Returns the view's paint with its `holes`, a boolean image, painted anew."""
        scale, side, (height, width) = self._scale, self._side, holes.shape
        stacked, open_pixels = (
            self._stacked(view.paint, view.photograph),
            self._padded(holes.astype(np.float32)),
        )
        unknown, depth = (
            self._cells(open_pixels),
            self._cells(self._padded(view.parallax), cv2.INTER_NEAREST),
        )
        lattice = sliding_window_view(unknown, (_CELLS, _CELLS))[:: _CELLS // 2, :: _CELLS // 2]
        corners = np.array(np.nonzero(lattice[..., 1:-1, 1:-1].any((2, 3)))) * (_CELLS // 2)
        if not corners.size:
            return view.paint
        # What stands before a hole says nothing of what is in it.
        share, depths = (_patches(each, _CELLS, corners) for each in (unknown, depth))
        own_depth = (share * depths).sum((1, 2, 3)) / share.sum((1, 2, 3))
        alike = 1 / (1 + ((depths - own_depth[:, None, None, None]) / _SAME_SURFACE) ** 4)
        known, chosen = alike * (share == 0), None
        for _ in range(rounds):
            wanted = _patches(self._cells(stacked), _CELLS, corners)
            trusted = known if chosen is None else np.maximum(known, _GUESS_WEIGHT * alike)
            weights = np.concatenate([trusted, _GUIDE_WEIGHT * alike], -1)
            earlier, chosen = chosen, self._nearest(wanted, weights, own_depth)
            if earlier is not None and np.array_equal(earlier, chosen):
                break
            found = self._patches[chosen]
            gain = _gain(found)
            error = known * (wanted[..., :3] - _adapted(found, wanted, gain))
            offset = error.sum((1, 2), keepdims=True) / (
                known.sum((1, 2), keepdims=True) + _FEW_CELLS
            )
            source = _patches(self._whole, side, self._corners[:, chosen] * scale)
            patches = _adapted(source, _patches(stacked, side, corners * scale), gain) + offset
            # No speck may be darker or lighter than the paint that it was made from.
            patches = patches.clip(
                *(end(source[..., :3], (1, 2), keepdims=True) for end in (np.min, np.max))
            )
            _vote(stacked, patches, corners * scale, open_pixels > 0)
        return stacked[side // 2 :, side // 2 :][:height, :width, :3].clip(0, 255)

    def _nearest(self, wanted: Array, weights: Array, depths: Array) -> Array:
        """Finds the nearest patches by weighted squared difference, as two matrix products."""
        weights = weights / (weights.sum((1, 2, 3), keepdims=True) + 1e-6)
        pulls = (wanted * weights.repeat(3, -1)).reshape(len(wanted), -1)
        flat, chosen = self._patches.reshape(len(self._patches), -1), []
        for start in range(0, len(wanted), _PATCHES_AT_A_TIME):
            some = slice(start, start + _PATCHES_AT_A_TIME)
            cost = weights[some].reshape(len(pulls[some]), -1) @ self._energy.T
            cost -= (2 * pulls[some]) @ flat.T
            cost += np.abs(depths[some, None] - self._depths) * (_DEPTH_COST / self._depth_range)
            chosen.append((cost + self._outline_cost).argmin(1))
        return np.concatenate(chosen)

    def _stacked(self, paint: Array, photograph: Array) -> Array:
        """Returns six padded channels: the paint, and the recoloured photograph."""
        return self._padded(np.dstack([paint, cv2.transform(photograph, self._recolouring)]))

    def _padded(self, image: Array) -> Array:
        """Pads an image by half a patch, and to a whole number of half patches."""
        half = self._side // 2
        margins = [(half, half + -side % half) for side in image.shape[:2]]
        return np.pad(image, margins + [(0, 0)] * (image.ndim - 2), "reflect")

    def _cells(self, image: Array, kernel: int = cv2.INTER_AREA) -> Array:
        size = image.shape[1] // self._scale, len(image) // self._scale
        if image.ndim == 2:
            return cv2.resize(image, size, interpolation=kernel)
        return np.dstack(
            [cv2.resize(part, size, interpolation=kernel) for part in np.dsplit(image, 2)]
        )


def _patches(image: Array, side: int, corners: Array) -> Array:
    """Returns patches `(count, side, side, channels)` from their top left corners, `(2, count)`."""
    image = np.atleast_3d(image)
    return sliding_window_view(image, (side, side, image.shape[2]))[corners[0], corners[1], 0]


def _gain(patches: Array) -> Array:
    """Returns how much of the guide's detail shows in each patch's paint; none in a flat fill."""
    paint, guide = np.split(patches - patches.mean((1, 2), keepdims=True), 2, -1)
    shown, whole = (np.mean(guide * other, (1, 2, 3), keepdims=True) for other in (paint, guide))
    return ((shown + _PLAIN_VARIANCE) / (whole + _PLAIN_VARIANCE)).clip(0, 1.3)


def _adapted(source: Array, target: Array, gain: Array) -> Array:
    """Returns the source's paint, with the target's drawing in place of its own."""
    return source[..., :3] + gain * (target[..., 3:] - source[..., 3:])


def _vote(image: Array, patches: Array, corners: Array, wanted: Array) -> None:
    """Writes the patches' mean, each under a window narrow enough that strokes stay sharp."""
    side = patches.shape[1]
    taper = np.sin(np.pi * (np.arange(side, dtype=np.float32) + 0.5) / side) ** 6
    window = np.outer(taper, taper)[..., None]
    total = np.zeros((*wanted.shape, 4), np.float32)
    weighted = window * np.concatenate([patches, np.ones_like(patches[..., :1])], -1)
    for patch, (y, x) in zip(weighted, corners.T.tolist(), strict=True):
        total[y : y + side, x : x + side] += patch
    rows, cols = np.nonzero(wanted & (total[..., 3] > 0))
    votes = total[rows, cols]
    image[rows, cols, :3] = votes[:, :3] / votes[:, 3:]
