"""A summary of a light field."""

from typing import Any

import numpy as np

from epilf.geometry.motion import motion
from epilf.lightfield import LightField

_OUTLIER_PERCENT = 0.5


def summary(lightfield: LightField) -> dict[str, Any]:
    return {
        "rows": lightfield.grid[0],
        "cols": lightfield.grid[1],
        "height": lightfield.size[0],
        "width": lightfield.size[1],
        "bits": 8 * lightfield.views.itemsize,
        "layout": lightfield.layout.name,
        "missing": sorted(lightfield.order.stored(v, lightfield.grid) for v in lightfield.missing),
        "flip": lightfield.order.flip,
        "transpose": lightfield.order.transpose,
        "disparity_range": [round(float(end), 3) for end in disparity_range(lightfield)],
        "true_disparity": lightfield.reference in lightfield.disparity,
    }


def disparity_range(lightfield: LightField) -> tuple[float, float]:
    """The reference view's: true where known, else from a quick flow along its column and row."""
    centre, maps = lightfield.reference, []
    if (truth := lightfield.disparity.get(centre)) is not None:
        return float(truth.min()), float(truth.max())
    for axis in (0, 1):
        on_line = [view for view in lightfield.positions if view[1 - axis] == centre[1 - axis]]
        if len(on_line) > 1:
            line = {view[axis] - centre[axis]: lightfield.views[view] for view in on_line}
            maps.append(-motion(line)[..., 1 - axis])
    percents = _OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT
    low, high = np.percentile(np.mean(maps, axis=0) if maps else 0, percents).tolist()
    return low, high
