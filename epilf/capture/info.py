"""Summarises a light field: how it was read, and how well its views agree."""

import cv2
import numpy as np

from epilf.backend.startup import device_name
from epilf.capture.loading import Reader, Reading
from epilf.capture.selection import Selection
from epilf.geometry.flow import quick_flow
from epilf.lightfield import LightField
from epilf.options import job

_OUTLIER_PERCENT = 0.5
_PAIR_SHIFT = 0.02  # of a view's side: enough to measure, and little is hidden


@job(Reading)
def info(options: Reading) -> dict[str, object]:
    """Returns a light field's grid, size, missing views, view order and range of disparity.

    `photo_consistency` is the share of the reference view's textured patches that match in the
    other views, and `residuals` has the share that do not, for each view. `changes` says in plain
    words where the pictures overruled the names. `device` is what epilf would compute on.
    """
    reader = Reader(options.lightfield, options)
    lightfield, checked = reader.read(), reader.calibration
    if checked.photo_consistency is None:  # as for a result of epilf's own
        as_read = Selection(flip="none", snake="none", align=False)
        checked = Reader(lightfield.views, as_read).calibration if options.check else checked
        kept = {reader.places[v]: r for v, r in checked.residuals.items() if v in reader.places}
        checked = checked._replace(residuals=kept)
    order, grid = lightfield.order, lightfield.grid
    residuals = {
        order.stored(v, grid): checked.residuals.get(reader.places[v]) for v in lightfield.positions
    }
    consistency = checked.photo_consistency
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
        "photo_consistency": consistency and round(consistency, 3),
        "residuals": {f"{r},{c}": x and round(x, 3) for (r, c), x in sorted(residuals.items())},
        "changes": list(reader.changes),
        "disparity_range": [round(float(end), 3) for end in disparity_range(lightfield)],
        "true_disparity": lightfield.reference in lightfield.disparity,
        "device": device_name(),
    }


def _alignment(lightfield: LightField) -> dict[str, object]:
    """Returns the most that a view's corner was moved, and the cameras' places if uneven."""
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
    """Returns the lowest and the highest disparity of the reference view.

    They are true where that is known, and else from optical flow along its row and column.
    """
    centre = lightfield.reference
    if (truth := lightfield.disparity.get(centre)) is not None:
        return float(truth.min()), float(truth.max())
    maps = []
    for axis in (0, 1):
        line = [view for view in lightfield.positions if view[axis] == centre[axis]]
        steps = {
            view: lightfield.place(view)[1 - axis] - lightfield.place(centre)[1 - axis]
            for view in line
        }
        if steps := {view: step for view, step in steps.items() if step}:
            # The nearest view shows how far away the best one for measuring lies.
            other = min(steps, key=lambda view: abs(steps[view]))
            for _ in range(2):
                flow = quick_flow(lightfield.evened(centre), lightfield.evened(other))
                found = -flow[..., axis] / steps[other]
                wanted = _PAIR_SHIFT * max(lightfield.size) / (np.quantile(abs(found), 0.95) + 1e-3)
                other = min(steps, key=lambda view: abs(abs(steps[view]) - wanted))
            maps.append(found)
    percents = _OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT
    low, high = np.percentile(np.mean(maps, axis=0) if maps else 0, percents).tolist()
    return low, high
