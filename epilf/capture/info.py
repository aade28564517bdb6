"""A summary of a light field."""

import cv2
import numpy as np

from epilf.backend.devices import device_name
from epilf.capture.loading import Reading, load_selection
from epilf.capture.motion import cross, motion
from epilf.lightfield import LightField
from epilf.options import job

_OUTLIER_PERCENT = 0.5


@job(Reading)
def info(options: Reading) -> dict[str, object]:
    """A light field's grid, size, missing views, view order and range of disparity.

    `device` is what epilf would compute on.
    """
    lightfield = load_selection(options.lightfield, options)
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
        "snake": lightfield.order.snake,
        "alignment": _alignment(lightfield),
        "disparity_range": [round(float(end), 3) for end in disparity_range(lightfield)],
        "true_disparity": lightfield.reference in lightfield.disparity,
        "device": device_name(),
    }


def _alignment(lightfield: LightField) -> dict[str, object]:
    """The most that a view's corner was moved, and the cameras' places if they are uneven."""
    (height, width), order, grid = lightfield.size, lightfield.order, lightfield.grid
    corners = np.array([[(0, 0), (width, 0), (0, height), (width, height)]], float)
    moves = (cv2.perspectiveTransform(corners, h) - corners for h in lightfield.alignment.values())
    return {
        "resampled": bool(lightfield.alignment),
        "largest_shift": round(
            max((float(np.linalg.norm(m, axis=2).max()) for m in moves), default=0), 2
        ),
        "evenly_spaced": not lightfield.cameras,
        "cameras": {
            "{},{}".format(*order.stored(view, grid)): [round(step, 2) for step in place]
            for view, place in lightfield.cameras.items()
        },
    }


def disparity_range(lightfield: LightField) -> tuple[float, float]:
    """The reference view's: true where known, else from a quick flow along its column and row."""
    centre = lightfield.reference
    if (truth := lightfield.disparity.get(centre)) is not None:
        return float(truth.min()), float(truth.max())
    lines = cross(lightfield.positions, centre, lambda view: lightfield.views[view])
    maps = [-motion(line)[..., 1 - axis] for axis, line in enumerate(lines) if len(line) > 1]
    percents = _OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT
    low, high = np.percentile(np.mean(maps, axis=0) if maps else 0, percents).tolist()
    return low, high
