"""Measures how closely a stylisation keeps to the colours of its painting."""

import numpy as np

from epilf.geometry.resample import to_lab
from epilf.lightfield import Array

_SAMPLE = 20_000  # pixels of each picture


def colour_error(image: Array, painting: Array) -> float:
    """Returns the mean CIELAB distance from a pixel to the nearest of 20,000 of the painting's.

    Both are `(height, width, 3)` float32 RGB in 0 to 255.
    """
    from scipy.spatial import KDTree  # slow to import

    random = np.random.default_rng(0)
    theirs, ours = (
        to_lab(random.choice(each.reshape(-1, 3), (1, _SAMPLE)))[0] for each in (painting, image)
    )
    return float(KDTree(theirs).query(ours)[0].mean())
