"""A summary of a light field."""

from typing import Any

import numpy as np

from epilf.geometry.flow_disparity import estimate_disparity
from epilf.lightfield import LightField
from epilf.workflows.loading import load

_ESTIMATE_SIDE = 192
_OUTLIER_PERCENT = 0.5


def summary(lightfield: LightField) -> dict[str, Any]:
    """The range of disparity is the reference view's: true where known, else a quick estimate."""
    truth = lightfield.disparity.get(lightfield.reference)
    if truth is None:
        small = load(lightfield, size=min(_ESTIMATE_SIDE, max(lightfield.size)))
        disparity = estimate_disparity(small, small.reference)
        ends = np.percentile(disparity, (_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT))
        ends *= max(lightfield.size) / max(small.size)
    else:
        ends = np.array([truth.min(), truth.max()])
    return {
        "rows": lightfield.grid[0],
        "cols": lightfield.grid[1],
        "height": lightfield.size[0],
        "width": lightfield.size[1],
        "bits": 8 * lightfield.views.itemsize,
        "missing": sorted(lightfield.order.stored(v, lightfield.grid) for v in lightfield.missing),
        "flip": lightfield.order.flip,
        "transpose": lightfield.order.transpose,
        "disparity_range": [round(float(end), 3) for end in ends],
        "true_disparity": truth is not None,
    }
