"""Measures how much of a scene's drawing survives a stylisation."""

import numpy as np

from epilf.geometry.resample import resize, scaled, to_grey
from epilf.lightfield import Array, LightField

_SCALES = (1 / 4, 1 / 8)


def structure(original: Array, stylised: Array) -> float | None:
    """Returns the correlation of two RGB images' gradients, or None if either has none.

    It is the mean over a quarter and an eighth of the original's size.
    """
    greys, correlations = (to_grey(original), to_grey(stylised)), []
    for scale in _SCALES:
        before, after = (_gradients(resize(grey, scaled(original.shape, scale))) for grey in greys)
        if not (norms := np.linalg.norm(before) * np.linalg.norm(after)):
            return None
        correlations.append(before @ after / norms)
    return float(np.mean(correlations))


def structure_scores(original: LightField, stylised: LightField) -> dict[str, float | None]:
    """Returns the `structure` of the reference view, and of the worst corner."""
    centre, *corners = (
        structure(original.evened(view), stylised.image(view))
        for view in (original.reference, *original.spread(2))
    )
    known = [score for score in corners if score is not None]
    return {"structure": centre, "structure_corner": min(known, default=None)}


def _gradients(grey: Array) -> Array:
    both = np.concatenate([np.diff(grey, axis=axis).ravel() for axis in (0, 1)])
    return both - both.mean() if both.size else both
