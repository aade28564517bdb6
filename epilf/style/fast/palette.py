"""Finds the colours of a painting, and moves an image's colours to them."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from epilf.geometry.resample import to_lab
from epilf.lightfield import Array

_COLOURS = 6000  # sampled from the paintings
_CELL = 1.5  # CIELAB units a side of the cells that share one search
_NEIGHBOURS = 2
_HUE_BLUR = 0.8  # pixels; it keeps grain in hue from choosing the colours
_LIGHTNESS_PULL = 0.6  # the share of the way to the nearest colour's lightness
_TRANSFER_ROUNDS, _TRANSFER_RATE = 10, 0.6
_TRANSFER_SAMPLE = 5000


class Palette:
    """Holds a sample of the pixels of one or more paintings, each by its share."""

    def __init__(self, paintings: Sequence[Array], shares: Sequence[float]) -> None:
        random = np.random.default_rng(0)
        self.colours = np.concatenate(
            [
                random.choice(painting.reshape(-1, 3), round(share * _COLOURS))
                for painting, share in zip(paintings, shares, strict=True)
            ]
        )
        self._lab = to_lab(self.colours[None])[0]
        self._tree = KDTree(self._lab)

    def darkest(self, share: float) -> Array:
        """Returns the mean RGB of that share of the colours, from the dark end."""
        return self.colours[self._lab[:, 0] <= np.quantile(self._lab[:, 0], share)].mean(0)

    def lightest(self, share: float) -> Array:
        """Returns the mean RGB of that share of the colours, from the light end."""
        return self.colours[self._lab[:, 0] >= np.quantile(self._lab[:, 0], 1 - share)].mean(0)

    def nearest(self, image: Array) -> Array:
        """Returns an RGB image with each pixel given the hue of the nearest colours."""
        lab = to_lab(image)
        wanted = cv2.GaussianBlur(lab, (0, 0), _HUE_BLUR)
        wanted[..., 0] = lab[..., 0]
        cells = (wanted.reshape(-1, 3) / _CELL + 128.5).astype(np.int32)
        keys, inverse = np.unique(cells @ np.array([2**16, 2**8, 1], np.int32), return_inverse=True)
        centres = (np.column_stack(np.unravel_index(keys, (256,) * 3)) - 128) * _CELL
        found = self._lab[self._tree.query(centres, _NEIGHBOURS)[1]].mean(1)
        found[:, 0] = _LIGHTNESS_PULL * (found[:, 0] - centres[:, 0])
        moved = found[inverse].reshape(lab.shape)
        moved[..., 0] += lab[..., 0]
        return 255 * cv2.cvtColor(moved, cv2.COLOR_Lab2RGB)

    def transferred(self, image: Array) -> Array:
        """Returns an RGB image with the colours' proportions too, after Pitié et al. (2005)."""
        pixels, random = image.reshape(-1, 3).copy(), np.random.default_rng(0)
        ranks, stride = np.linspace(0, 1, 33), 1 + len(pixels) // _TRANSFER_SAMPLE
        for _ in range(_TRANSFER_ROUNDS):
            axes = np.linalg.qr(random.normal(size=(3, 3)))[0].astype(np.float32)
            ours = pixels @ axes
            source, target = (
                np.quantile(v, ranks, 0) for v in (ours[::stride], self.colours @ axes)
            )
            moved = np.column_stack(list(map(np.interp, ours.T, source.T, target.T, strict=True)))
            pixels += _TRANSFER_RATE * (moved.astype(np.float32) - ours) @ axes.T
        return pixels.reshape(image.shape)
