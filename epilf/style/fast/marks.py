"""Rebuilds an image from patches of a painting, so that it has only the painter's marks."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from epilf.geometry.resample import Size, resize, scaled
from epilf.lightfield import Array
from epilf.perceptual.matching import SAMPLED_QUERIES, usage_costs

_DIMENSIONS = 32  # principal components by which patches are compared
_QUERIES_AT_A_TIME = 512  # so that their distances stay in the cache
_BALANCE = 0.5
_DETAIL_SIDE, _DETAIL_COUNT, _DETAIL_TONE = 10, 16_000, 0.15
_DETAIL_GAIN = 0.9
# Detail keeps its brightness and a quarter of its hue, which on other colours would be grain.
_DETAIL_COLOURS = np.eye(3) / 4 + 1 / 4


class PatchBank:
    """Holds random square patches of paintings, in four turns, and finds the nearest to others.

    `tone` is how much a patch's mean colour counts beside its shape.
    """

    def __init__(
        self,
        paintings: Sequence[Array],
        shares: Sequence[float],
        side: int,
        count: int,
        tone: float,
    ) -> None:
        self._side, self._tone, random = side, tone, np.random.default_rng(0)
        self._corners = [
            random.random((4, max(1, round(share * count / 4)), 2))
            if share
            else np.zeros((4, 0, 2))
            for share in shares
        ]
        self._sizes = [painting.shape[:2] for painting in paintings]
        self.patches = self.cut(paintings, side)
        described = self._described(self.patches)
        some = described[:: 1 + len(described) // 3000]
        self._basis = np.linalg.eigh(np.cov(some.T))[1][:, -_DIMENSIONS:].astype(np.float32)
        self._mean = described.mean(0) @ self._basis
        keys = described @ self._basis - self._mean
        self._keys = np.vstack([-2 * keys.T, np.square(keys).sum(1), np.ones_like(keys[:, 0])])

    def cut(self, paintings: Sequence[Array], side: int, wanted: Array | None = None) -> Array:
        """Returns the same places, `(count, side, side, 3)`, of the paintings at any size.

        `wanted` has the rising indices of the patches to cut, if not all are needed.
        """
        parts, first = [], 0
        for painting, corners, size in zip(paintings, self._corners, self._sizes, strict=True):
            windows = sliding_window_view(painting, (side, side, 3))[:, :, 0]
            own = (corners * (np.array(size) - self._side + 1)).astype(int)
            places = np.rint(own * np.divide(painting.shape[:2], size)).astype(int)
            for turns, (y, x) in enumerate(places.clip(max=np.array(windows.shape[:2]) - 1).mT):
                indices, first = np.arange(first, first + len(y)), first + len(y)
                kept = slice(None) if wanted is None else np.isin(indices, wanted)
                parts.append(np.rot90(windows[y[kept], x[kept]], turns, (1, 2)))
        return np.concatenate(parts)

    def rebuilt(self, image: Array, lattices: int, random: np.random.Generator) -> Array:
        """Returns the mean of two or four tilings of an image with its nearest patches."""
        side, (height, width) = self._side, image.shape[:2]
        top, left = random.integers(1, side, 2)
        chosen = self.nearest(_padded(image, top, left, side), lattices, _BALANCE)
        return _voted(self.patches, chosen, 2, False)[top:, left:][:height, :width]

    def nearest(self, padded: Array, lattices: int, balance: float) -> dict[Size, Array]:
        """Returns the `(rows, cols)` nearest patches on each lattice, by its offset in halves."""
        side, half = self._side, self._side // 2
        rows, cols = (length // side for length in padded.shape[:2])
        offsets = [(0, 0), (1, 1), (0, 1), (1, 0)][:lattices]
        windows = sliding_window_view(padded, (side, side, 3))[:, :, 0]
        cells = np.array([windows[y * half :: side, x * half :: side] for y, x in offsets])
        queries = self._described(cells.reshape(-1, side, side, 3)) @ self._basis - self._mean
        # The small addition keeps rounding from giving a negative square.
        norms = 1.0001 * np.square(queries).sum(1, keepdims=True) + 1
        queries = np.hstack([queries, np.ones_like(norms), norms])
        if balance:
            sample = queries[:: 1 + len(queries) // SAMPLED_QUERIES]
            costs = usage_costs(np.sqrt(np.abs(sample @ self._keys)), balance)
        best = []
        for start in range(0, len(queries), _QUERIES_AT_A_TIME):
            distances = queries[start : start + _QUERIES_AT_A_TIME] @ self._keys
            if balance:
                cv2.sqrt(distances, distances)
                distances += costs
            best.append(distances.argmin(1))
        return dict(zip(offsets, np.concatenate(best).reshape(lattices, rows, cols), strict=True))

    def _described(self, patches: Array) -> Array:
        flat = patches.reshape(len(patches), -1)
        pooling = np.tile(np.eye(3, dtype=np.float32), (self._side**2, 1))
        return flat - (flat @ pooling) @ (pooling.T * ((1 - self._tone) / self._side**2))


def enlarged(
    paint: Array, size: Size, paintings: Sequence[Array], shares: Sequence[float], scale: float
) -> Array:
    """Returns paint at a larger size, with the fine detail of the paintings' matching patches.

    This follows Texler et al. (2020). A painting takes `scale` times the longer side of `size`, or
    its own size if that is less: its real marks, a little small, look better than blurred ones.
    """
    side = 2 * round(_DETAIL_SIDE * max(size) / max(paint.shape) / 2)
    factor, least = side / _DETAIL_SIDE, 2 * side
    large = [
        resize(
            each,
            scaled(
                each.shape,
                max(least / min(each.shape[:2]), min(1, scale * max(size) / max(each.shape))),
            ),
        )
        for each in paintings
    ]
    small = [resize(each, scaled(each.shape, 1 / factor)) for each in large]
    bank = PatchBank(small, shares, _DETAIL_SIDE, _DETAIL_COUNT, _DETAIL_TONE)
    details = [a - resize(b, a.shape[:2]) for a, b in zip(large, small, strict=True)]
    details = [cv2.transform(each, _DETAIL_COLOURS) for each in details]
    coarse = resize(paint, scaled(size, 1 / factor))
    chosen = bank.nearest(_padded(coarse, _DETAIL_SIDE, _DETAIL_SIDE, _DETAIL_SIDE), 4, 0)
    used = np.unique(list(chosen.values()))
    chosen = {offset: np.searchsorted(used, indices) for offset, indices in chosen.items()}
    marks = _voted(bank.cut(details, side, used), chosen, 4, True)[side:, side:][
        : size[0], : size[1]
    ]
    return cv2.scaleAdd(marks, _DETAIL_GAIN, resize(paint, size))


def _padded(image: Array, top: int, left: int, side: int) -> Array:
    """Mirrors the image out to a whole number of patches and a half, with one to spare."""
    before = top, left
    margins = [
        (b, -(n + b) % side + side + side // 2) for b, n in zip(before, image.shape, strict=False)
    ]
    return np.pad(image, [*margins, (0, 0)], "reflect")


def _voted(patches: Array, chosen: dict[Size, Array], power: int, keeps_contrast: bool) -> Array:
    """Blends the tilings under a window. Details that are unrelated add up as their squares do."""
    side, half = patches.shape[1], patches.shape[1] // 2
    taper = np.sin(np.pi * (np.arange(side, dtype=np.float32) + 0.5) / side) ** power
    window = np.outer(taper, taper)[..., None]
    shifted = [np.roll(window, (y * half, x * half), (0, 1)) for y, x in chosen]
    window /= np.sqrt(sum(w * w for w in shifted)) if keeps_contrast else sum(shifted)
    rows, cols = chosen[0, 0].shape
    total = np.zeros((rows * side + half, cols * side + half, 3), np.float32)
    for (y, x), indices in chosen.items():
        for row, line in enumerate(indices):  # a row at a time, which stays in the cache
            tiles = (patches[line] * window).swapaxes(0, 1).reshape(side, cols * side, 3)
            total[y * half + row * side :, x * half :][:side, : cols * side] += tiles
    return total
