"""Recolouring a view with a style's range of colours, as a guide for the paint."""

from collections.abc import Sequence

import numpy as np

from epilf.geometry.resample import to_grey
from epilf.lightfield import Array

_LEVELS = 16


class Palette:
    """Maps each rank of brightness in a view to the style's mean colour at that rank."""

    def __init__(self, view: Array, styles: Sequence[Array], shares: Sequence[float]) -> None:
        ranks = (np.arange(_LEVELS) + 0.5) / _LEVELS
        self._greys = np.quantile(to_grey(view), ranks)
        self._colours = np.average([_by_brightness(style) for style in styles], 0, shares)

    def recolour(self, view: Array) -> Array:
        grey = to_grey(view)
        channels = [np.interp(grey, self._greys, channel) for channel in self._colours.T]
        return np.dstack(channels).astype(np.float32)


def _by_brightness(style: Array) -> Array:
    pixels = style.reshape(-1, 3)[np.argsort(to_grey(style), axis=None)]
    return np.array([part.mean(axis=0) for part in np.array_split(pixels, _LEVELS)])
