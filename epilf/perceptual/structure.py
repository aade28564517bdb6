"""How much of a scene's drawing survives a stylisation."""

import math
from collections.abc import Sequence

from keras import ops

from epilf.backend.framework import Tensor, tensors
from epilf.geometry.resample import resize, scaled, to_grey
from epilf.lightfield import Array, LightField

_SCALES = (1 / 4, 1 / 8)


def sketches(image: Array) -> list[Array]:
    """An RGB image's brightness at a quarter and an eighth of its size."""
    return [resize(to_grey(image), scaled(image.shape, scale)) for scale in _SCALES]


def likeness(before: Sequence[Tensor], after: Sequence[Tensor]) -> Tensor:
    """The mean correlation of two images' `sketches`' gradients. NaN if either has none."""
    pairs = zip(map(_gradients, before), map(_gradients, after), strict=True)
    cosines = [
        ops.sum(a * b) / ops.sqrt(ops.sum(a * a)) / ops.sqrt(ops.sum(b * b)) for a, b in pairs
    ]
    return sum(cosines) / len(cosines)


def structure(original: Array, stylised: Array) -> float | None:
    """Of two RGB images of one size. None if either has no gradients."""
    score = float(likeness(*tensors([sketches(original), sketches(stylised)])))
    return score if math.isfinite(score) else None


def structure_scores(original: LightField, stylised: LightField) -> dict[str, float | None]:
    """Of the reference view, and of the worst corner."""
    centre, *corners = (
        structure(original.evened(view), stylised.image(view))
        for view in (original.reference, *original.spread(2))
    )
    known = [score for score in corners if score is not None]
    return {"structure": centre, "structure_corner": min(known, default=None)}


def _gradients(grey: Tensor) -> Tensor:
    both = ops.concatenate([ops.ravel(ops.diff(grey, axis=axis)) for axis in (0, 1)])
    return both - ops.mean(both)
