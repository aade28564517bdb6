"""Scores of disparity maps, as the 4D Light Field Benchmark defines them."""

import numpy as np

from epilf.lightfield import Array

BORDER = 15


def mse_x100(disparity: Array, truth: Array) -> float:
    """Leaves out the benchmark's border, or a quarter of each side of a tiny map."""
    border = min(BORDER, min(truth.shape) // 4)
    inner = tuple(slice(border, side - border) for side in truth.shape)
    return 100 * float(np.mean(np.square(disparity - truth)[inner], dtype=np.float64))
