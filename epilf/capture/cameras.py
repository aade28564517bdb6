"""Finding the cameras from the pictures: their grid, order, spacing and alignment."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from epilf.capture.plane_parallax import Fit
from epilf.capture.selection import Selection
from epilf.capture.survey import Survey, surveyed
from epilf.errors import InputError
from epilf.io.source import Source, regridded
from epilf.lightfield import Array, Grid, View, ViewOrder, centre_of, nearest
from epilf.progress import notes

_SNAKES = ("none", "rows", "cols")
_MISALIGNED = 0.3  # pixels
_UNEVEN, _UNEVEN_PIXELS = 0.08, 0.25  # of a step, and what that moves
_NO_GRID = 0.75  # steps from the best lattice
_LEAST_GAIN = 0.6  # the misfit of another arrangement, over that of the one that the names suggest


class Arrangement(NamedTuple):
    grid: Grid
    places: dict[View, View]  # from the source's own place of each view to its place in `grid`
    snake: str = "none"

    def cameras(self, views: Sequence[View]) -> Array:
        order = ViewOrder(snake=self.snake)
        return np.array([order.stored(self.places[view], self.grid) for view in views], float)


def with_cameras(source: Source, selection: Selection, pool: Executor) -> Source:
    """The source on the grid that its pictures show, with its alignment and its cameras' places.

    A few views are looked at first, and all only if those are not as the names say.
    """
    named = _as_named(source, selection)
    if source.examined or source.layout.name == "quilt" or not selection.align:
        return _arranged(source, named)
    if named:
        survey = surveyed(source, _probes(named), pool, may_refuse=False)
        if survey and not survey.lost and _is_as_named(survey, named):
            return _arranged(source, named)
    centre = _probes(named)[0] if named else sorted(source.labels)[len(source.labels) // 2]
    views = sorted(source.labels, key=lambda view: math.dist(view, centre))
    survey = surveyed(source, views, pool, may_refuse=selection.flip == "auto")
    if survey is None:
        return _arranged(source, named)
    options = [(s, _best_arrangement(source, s, named, selection)) for s in survey.readings()]
    if not options:  # a flat scene
        return (
            _measured(_arranged(source, named), survey, named)
            if named and not survey.lost
            else _arranged(source, named)
        )
    survey, chosen = min(options, key=lambda option: _lattice(*option)[1])
    if _lattice(survey, chosen)[1] > _NO_GRID and min(chosen.grid) > 1:
        if selection.flip != "auto":
            return _arranged(source, named)
        raise InputError(
            f"{source.name}: its cameras do not lie in the order of its names; "
            "name the views by row and column, or pass --flip=none to read them as they are"
        )
    return _measured(_arranged(source, chosen), survey, chosen)


def _as_named(source: Source, selection: Selection) -> Arrangement | None:
    if source.sequence is None:
        return Arrangement(
            source.grid, {view: view for view in source.labels}, selection.snake or "none"
        )
    if not (grid := source.sequence.grid):
        return None
    return Arrangement(
        grid, {v: divmod(v[1], grid[1]) for v in source.labels}, selection.snake or "none"
    )


def _arranged(source: Source, arrangement: Arrangement | None) -> Source:
    if arrangement is None:
        assert source.sequence
        raise InputError(source.sequence.doubt)
    for view in sorted(source.labels.keys() - arrangement.places.keys()):
        notes.warning("%s: is left out, as no view of this light field", source.labels[view])
    order = dataclasses.replace(
        source.order, snake=source.order.snake if arrangement.snake == "none" else arrangement.snake
    )
    return dataclasses.replace(regridded(source, arrangement.grid, arrangement.places), order=order)


def _probes(named: Arrangement) -> list[View]:
    """The centre, then two rings around it, so that rows of both parities are among them."""
    own = {place: view for view, place in named.places.items()}
    row, col = nearest(own, centre_of(named.grid))
    steps = [(0, 0), (0, 1), (1, 0), (-1, -1), (1, -2), (0, -3), (-3, 0), (0, 3), (3, 0), (-2, 3)]
    if min(named.grid) == 1:
        steps = [(s, s) for s in (0, 1, -1, 2, -2, 4, -4)]
    places = np.clip(np.add(steps, (row, col)), 0, np.subtract(named.grid, 1)).tolist()
    return list(dict.fromkeys(own[r, c] for r, c in places if (r, c) in own))


def _is_as_named(survey: Survey, named: Arrangement) -> bool:
    if not (readings := survey.readings()):
        return not _is_misaligned(survey.flows.fit(_rigid_lattice(survey, named)))
    survey = min(readings, key=lambda reading: _lattice(reading, named)[1])
    lattice, misfit = _lattice(survey, named)
    if _is_uneven(survey, lattice, misfit):
        return False
    return not (survey.fit.turns.any() and _is_misaligned(survey.flows.fit(lattice)))


def _best_arrangement(
    source: Source, survey: Survey, named: Arrangement | None, selection: Selection
) -> Arrangement:
    """That on whose lattice the positions lie best. Another must beat the names clearly."""

    def misfit(arrangement: Arrangement) -> float:
        strays = len(source.labels) - len(arrangement.places)
        gaps = math.prod(arrangement.grid) - len(arrangement.places)
        error = (
            _lattice(survey, arrangement)[1]
            + 0.02 * min(strays + gaps, 5)
            + 0.01 * (arrangement.snake != "none")
        )
        return (error + 0.01 * (arrangement.grid[0] > 1) + 0.05) * (
            _LEAST_GAIN if arrangement == named else 1
        )

    candidates = [
        a for a in _arrangements(source, survey, named) if selection.snake in (None, a.snake)
    ]
    return min(candidates, key=misfit)


def _arrangements(
    source: Source, survey: Survey, named: Arrangement | None
) -> Iterator[Arrangement]:
    if named:
        yield from (
            named._replace(snake=snake)
            for snake in _SNAKES
            if min(named.grid) > 1 or snake == named.snake
        )
    if source.sequence is None:
        return
    kept = sorted(source.labels.keys() - {*survey.lost})
    for views in (kept, kept[1:], kept[:-1]) if len(kept) > 4 else (kept,):
        by_number = [view[1] - views[0][1] for view in views]
        for numbers in dict.fromkeys([tuple(by_number), tuple(range(len(views)))]):
            count = numbers[-1] + 1
            for cols, snake in itertools.product(range(2, count + 1), _SNAKES):
                rows = math.ceil(count / cols)
                if rows * cols - count <= min(2, cols - 2) and (
                    rows > 1 or (snake == "none" and views is kept)
                ):
                    places = {view: divmod(n, cols) for view, n in zip(views, numbers, strict=True)}
                    yield Arrangement((rows, cols), places, snake)


def _lattice(survey: Survey, arrangement: Arrangement) -> tuple[Array, float]:
    """The nearest square lattice along the image's axes, and its misfit in its own steps.

    The lattice has a position for each view but the reference.
    """
    used = [view in arrangement.places for view in survey.views]
    cameras = np.zeros((len(used), 2))
    cameras[used] = arrangement.cameras(list(itertools.compress(survey.views, used)))
    measured, best = survey.positions, (survey.fit.positions, math.inf)
    for steps in (cameras[:, ::-1], cameras) if used[0] else ():
        ideal, found = (values[used] - values[used].mean(0) for values in (steps, measured))
        signed = np.where((ideal * found).sum(0) < 0, -1, 1)
        unit = (ideal * signed * found).sum() / np.square(ideal).sum() + 1e-12
        misfit = math.sqrt(np.square(found / unit - ideal * signed).sum(1).mean())
        if misfit < best[1]:
            best = ((steps - steps[0]) * signed * unit)[1:], misfit
    return best


def _rigid_lattice(survey: Survey, arrangement: Arrangement) -> Array:
    """For a flat scene: the lattice, of the four along the axes, that leaves least to align."""
    cameras = arrangement.cameras(survey.views)
    steps = cameras[1:] - cameras[0]
    choices = [each * (1, sign) for each in (steps[:, ::-1], steps) for sign in (1, -1)]
    return min(choices, key=lambda each: survey.flows.fit(each).misalignment.mean())


def _is_uneven(survey: Survey, lattice: Array, misfit: float) -> bool:
    miss = np.sqrt(np.square(survey.fit.positions - lattice).sum(1).mean()) * survey.fit.depth
    least = _UNEVEN_PIXELS if misfit < 3 * _UNEVEN else _UNEVEN_PIXELS / 3
    return bool(misfit > _UNEVEN and miss > max(least, survey.fit.noise))


def _is_misaligned(fit: Fit) -> bool:
    return bool(np.quantile(fit.misalignment, 0.7) > max(_MISALIGNED, 2 * fit.noise))


def _measured(source: Source, survey: Survey, arrangement: Arrangement) -> Source:
    lattice, misfit = _lattice(survey, arrangement)
    is_uneven = survey.has_depth() and _is_uneven(survey, lattice, misfit)
    if not is_uneven:
        lattice = lattice if survey.has_depth() else _rigid_lattice(survey, arrangement)
    fit = survey.fit if is_uneven or not survey.fit.turns.any() else survey.flows.fit(lattice)
    kept = {view: arrangement.places[view] for view in survey.views if view in arrangement.places}
    turns = dict(zip(survey.views, np.vstack([np.zeros(8), fit.turns]), strict=True))
    positions = dict(zip(survey.views, survey.positions[:, ::-1], strict=True))
    aligned = kept if _is_misaligned(fit) else {}
    if (aligned or is_uneven) and (far := len(source.labels) - len(kept)):
        notes.warning(
            "%s: %d views could not be measured, and are taken as they are", source.name, far
        )
    return dataclasses.replace(
        source,
        alignment={
            to: survey.flows.homography(turns[v], survey.scale) for v, to in aligned.items()
        },
        cameras={to: positions[view] for view, to in kept.items() if is_uneven},
    )
