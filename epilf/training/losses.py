"""Computes the parts of the losses that the networks share."""

from keras import ops

from epilf.backend.framework import Tensor


def masked_mean(values: Tensor, mask: Tensor, axes: tuple[int, ...] | None = None) -> Tensor:
    """Returns the mean of the values where `mask` is true, over `axes` or over all."""
    weights = ops.cast(mask, "float32")
    return ops.sum(values * weights, axes) / (ops.sum(weights, axes) + 1e-6)


def precise_error(absolute: Tensor) -> Tensor:
    """Pulls hardest on errors near BadPix's thresholds, which plain L1 leaves for last."""
    return absolute + 0.15 * ops.log1p(absolute / 0.04)
