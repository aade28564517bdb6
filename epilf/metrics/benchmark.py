"""Scores disparity maps as the 4D Light Field Benchmark does (Honauer et al., 2016)."""

import math
from collections.abc import Mapping

import numpy as np

from epilf.lightfield import Array

BORDER = 15
THRESHOLDS = (0.07, 0.03, 0.01)

Scores = dict[str, float | None]


def scored(values: Array, border: int = BORDER) -> Array:
    """Leaves out the benchmark's border, or a quarter of each side of a tiny map."""
    border = min(border, min(values.shape) // 4)
    return values[tuple(slice(border, side - border) for side in values.shape)]


def mse_x100(disparity: Array, truth: Array) -> float:
    """Returns 100 times a map's mean squared error, within the benchmark's border."""
    return mse_x100_of(scored(disparity - truth))


def benchmark_scores(
    disparity: Array, truth: Array, regions: Mapping[str, Array], border: int = BORDER
) -> Scores:
    """Returns a map's MSE, BadPix and Q25 against the truth, and its scores in each region.

    A pixel that is not finite counts as bad, and a score that it makes infinite is None.
    """
    errors = np.nan_to_num(np.abs(scored(disparity - truth, border)), nan=np.inf, posinf=np.inf)
    scores = {"mse_x100": mse_x100_of(errors)}
    scores |= {f"badpix_{limit}": badpix_of(errors, limit) for limit in THRESHOLDS}
    scores["q25"] = 100 * float(np.partition(errors, errors.size // 4, None)[errors.size // 4])
    for region, mask in regions.items():
        if (inside := errors[scored(mask, border)]).size:
            scores[f"{region}_mse_x100"] = mse_x100_of(inside)
            scores[f"{region}_badpix_{THRESHOLDS[0]}"] = badpix_of(inside, THRESHOLDS[0])
    return {name: value if math.isfinite(value) else None for name, value in scores.items()}


def mse_x100_of(errors: Array) -> float:
    """Returns 100 times the mean of the squared errors."""
    return 100 * float(np.square(errors, dtype=np.float64).mean())


def badpix_of(errors: Array, limit: float) -> float:
    """Returns BadPix: the percentage of absolute errors that are over `limit`."""
    return 100 * float((errors > limit).mean())
