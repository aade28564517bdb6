"""Fits plane plus parallax (Vaish et al., 2004) to tracked points.

For cameras in one plane, a point x of the reference view lies in view v at

    H_v(x - d(x) p_v)

with a homography H for the camera's rotation, the point's disparity d, and the camera's position p.
Without the homographies, the flows make a matrix of rank one. Vectors here are (x, y).
"""

import math
from typing import NamedTuple

import numpy as np

from epilf.lightfield import Array

_ROUNDS = 8
_LEAST_NOISE = 0.03  # pixels
# How unlikely each parameter of a homography is: shift, roll and zoom; shear, stretch, perspective.
_PRIOR_WEIGHTS = np.array([1, 1, 1, 1, 10, 10, 10, 10])
_RIDGE = 2e-3  # keeps a view with few tracks near the identity


class Fit(NamedTuple):
    """Holds the cameras that explain a set of tracks. The reference view comes first."""

    homographies: Array  # (views, 3, 3), from the pixels of an aligned view to those as captured
    positions: Array  # (views, 2); where they are fitted, their scale and sign mean nothing
    noise: float  # the median residual, in pixels
    parallax: float  # pixels that tell the positions: the spread of flow that a plane cannot give


def fit_cameras(
    tracks: Array,
    size: tuple[int, ...],
    positions: Array | None = None,
    trust: float = 0,
    aligned: bool = False,
) -> Fit:
    """Returns the robust least squares fit, found by alternation.

    Args:
        tracks: `(views, points, 2)`, NaN where lost. The first view is the reference.
        size: the views' (height, width).
        positions: `(views, 2)` to start from, at the scale that the result is to have.
        trust: how many points those positions count as. With `math.inf` they are kept.
        aligned: whether to leave out the homographies. All of the flow then tells the positions.
    """
    frame, points = _Frame(tracks[0], size), tracks[0]
    known = np.isfinite(tracks[1:, :, 0])
    ends = np.where(known[..., None], tracks[1:], points).astype(float)
    weights, parameters = known.astype(float), np.zeros((len(ends), 8))
    if not aligned:
        parameters = frame.solve(ends - points, weights, parameters)[:, :8]
    flows = frame.undone(parameters, ends) - points
    fitted = first = (
        _leading_direction(flows * known[..., None]) if positions is None else positions[1:]
    )
    for _ in range(_ROUNDS):
        pulls = (weights * np.vecdot(flows, fitted[:, None])).sum(0)
        disparity = -pulls / (np.square(fitted).sum(1) @ weights + 1e-9)
        relief = disparity if aligned else frame.without_plane(disparity, weights.sum(0))
        steps = np.zeros_like(parameters)
        if aligned:
            pulls = np.einsum("vn,vnc->vc", weights * relief, flows)
            fitted = -pulls / (weights @ relief**2 + 1e-9)[:, None]
        else:
            left, free = flows + relief[:, None] * first[:, None], relief * (trust < math.inf)
            steps, change = np.hsplit(
                frame.solve(left, weights, parameters, free, min(trust, 1e9)), [8]
            )
            fitted = first + change
        residuals = flows + relief[:, None] * fitted[:, None] - frame.moved(steps)
        # Geman and McClure's weights, since a corner on an outline follows neither surface.
        misses = np.hypot(residuals[..., 0], residuals[..., 1])
        noise = max(float(np.median(misses[known])), _LEAST_NOISE)
        # A view that is still far from its fit must not lose all of its points.
        middles = np.take_along_axis(
            np.sort(np.where(known, misses, np.inf)), known.sum(1)[:, None] // 2, 1
        )
        weights = known / (1 + (misses / (2 * middles.clip(noise))) ** 2) ** 2
        if not aligned:
            parameters = _gauge_fixed(parameters + steps, fitted)
            flows = frame.undone(parameters, ends) - points
    support = weights.sum(0)
    spread = np.sqrt(support @ relief**2 / support.sum()) * np.linalg.norm(fitted, axis=1).mean()
    homographies = frame.homographies(np.vstack([np.zeros(8), parameters]))
    return Fit(homographies, np.vstack([[0, 0], fitted]), noise, float(spread))


def transformed(homographies: Array, points: Array) -> Array:
    """Returns `([views,] count, 2)` points through each homography, as `(views, count, 2)`."""
    mapped = points @ homographies[:, :, :2].mT + homographies[:, None, :, 2]
    return mapped[..., :2] / mapped[..., 2:]


class _Frame:
    """Homographies as eight parameters, each the pixels that it moves at the frame's edge."""

    def __init__(self, points: Array, size: tuple[int, ...]) -> None:
        centre, self._radius = (np.array(size[::-1]) - 1) / 2, max(size) / 2
        self._to_pixels = np.diag([self._radius, self._radius, 1])
        self._to_pixels[:2, 2] = centre
        x, y = ((points - centre) / self._radius).T
        one, zero = np.ones_like(x), np.zeros_like(x)
        across = [one, zero, -y, x, y, x, x * x, x * y]
        down = [zero, one, x, y, x, -y, x * y, y * y]
        self._basis = np.array([across, down]).transpose(2, 0, 1)  # (points, 2, 8)
        self._planes = np.column_stack([one, x, y])

    def homographies(self, parameters: Array) -> Array:
        right, down, roll, zoom, shear, stretch, pan, tilt = parameters.T / self._radius
        changes = [
            [zoom + stretch, shear - roll, right],
            [shear + roll, zoom - stretch, down],
            [-pan, -tilt, 0 * pan],
        ]
        matrices = np.eye(3) + np.transpose(changes, (2, 0, 1))
        return self._to_pixels @ matrices @ np.linalg.inv(self._to_pixels)

    def undone(self, parameters: Array, points: Array) -> Array:
        return transformed(np.linalg.pinv(self.homographies(parameters)), points)

    def moved(self, parameters: Array) -> Array:
        return (self._basis @ parameters.T).transpose(2, 0, 1)

    def solve(
        self,
        flows: Array,
        weights: Array,
        parameters: Array,
        relief: Array | float = 0,
        trust: float = 0,
    ) -> Array:
        """Returns each view's step in its parameters and then, by the `relief`, in its position."""
        slopes = np.broadcast_to(relief, len(self._basis))
        basis = np.dstack([self._basis, -slopes[:, None, None] * np.eye(2)])
        ridge = np.append(_RIDGE * _PRIOR_WEIGHTS**2, [trust * np.mean(slopes**2) + 1e-9] * 2)
        normal = (weights @ (basis.mT @ basis).reshape(len(basis), -1)).reshape(-1, 10, 10)
        pulls = (flows * weights[..., None]).reshape(len(flows), -1) @ basis.reshape(-1, 10)
        pulls[:, :8] -= ridge[:8] * parameters
        return np.linalg.solve(normal + np.diag(ridge), pulls[..., None])[..., 0]

    def without_plane(self, disparity: Array, weights: Array) -> Array:
        root = np.sqrt(weights)
        plane = np.linalg.lstsq(self._planes * root[:, None], disparity * root)[0]
        return disparity - self._planes @ plane


def _leading_direction(flows: Array) -> Array:
    """Returns the `(views, 2)` positions of the best rank-one fit, with outliers cut down."""
    limit = np.quantile(np.abs(flows), 0.95)
    matrix = flows.clip(-limit, limit).swapaxes(1, 2).reshape(-1, flows.shape[1])
    return (matrix @ np.linalg.eigh(matrix.T @ matrix)[1][:, -1]).reshape(-1, 2)


def _gauge_fixed(parameters: Array, positions: Array) -> Array:
    """Returns homography parameters for the plane of disparity 0 that leaves most views aligned."""
    x, y = np.vstack([[0, 0], positions]).T
    zero = np.zeros_like(x)
    of_planes = np.transpose(
        [
            [x, y, zero, zero, zero, zero, zero, zero],
            [zero, zero, y / 2, x / 2, y / 2, x / 2, zero, zero],
            [zero, zero, -x / 2, y / 2, x / 2, -y / 2, zero, zero],
        ]
    )
    # The reference's own rotation is in every view's, and says nothing of the plane.
    terms = np.dstack([of_planes, np.tile(np.eye(8), (len(x), 1, 1))]) * _PRIOR_WEIGHTS[:, None]
    goal, trust = np.vstack([np.zeros(8), parameters]) * _PRIOR_WEIGHTS, np.ones((len(x), 1))
    for _ in range(_ROUNDS):
        rows = (terms * trust[..., None]).reshape(-1, terms.shape[2])
        found = np.linalg.lstsq(rows.T @ rows, rows.T @ (goal * trust).ravel())[0]
        misses = (goal - terms @ found) / _PRIOR_WEIGHTS
        trust = (np.square(misses).sum(1, keepdims=True) + _LEAST_NOISE) ** -0.35
    return parameters - of_planes[1:] @ found[:3]
