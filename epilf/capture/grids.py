"""Assigns views to the cells of a grid, by where their cameras are and what they are named.

Views are counted as a source lists them. Cells and positions are (down, right).
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from epilf.lightfield import Array, Grid, View, ViewOrder

_SNAKES = ("none", "rows", "cols")
_FLIPS = {"none": (1, 1), "cols": (1, -1), "rows": (-1, 1), "both": (-1, -1)}
_MOST_ANISOTROPY = 5  # one axis's spacing over the other's
_MOST_GAPS = 2  # at the end of a numbered grid
_MOST_MISFIT = 0.2  # squared steps; with more, numbered views are taken for one line
_NAME_PRIOR = 0.3  # squared steps that a view gains by keeping the cell that its name gives it
_ODDITY = 0.01  # the misfit that a snake, a transposition or a gap must make up for
_MOST_PAIRS, _MOST_ASSIGNED = 800, 2500


class Arrangement(NamedTuple):
    """Says where each view is in the user's grid, and how that grid maps to our convention."""

    grid: Grid
    places: dict[int, View]  # of the views that have one
    order: ViewOrder = ViewOrder()

    def cells(self, count: int) -> Array:
        """Returns `(count, 2)` cells in our convention, and NaN for a view with no place."""
        grid, cells = self.order.turn(self.grid), np.full((count, 2), np.nan)
        for view, place in self.places.items():
            cells[view] = self.order.ours(place, grid)
        return cells

    def inside_out(self) -> Arrangement:
        """Returns it with every axis reversed, which matches just as well."""
        signs = np.where(np.array(self.order.turn(self.grid)) > 1, -1, 1) * _FLIPS[self.order.flip]
        return self._replace(order=dataclasses.replace(self.order, flip=_flip_of(signs)))


def numberings(numbers: Sequence[int], kept: Sequence[int], twins: Array) -> Iterator[Arrangement]:
    """Yields each grid that the `kept` views with running `numbers` could fill, row by row.

    A view that is left out may have had a cell, or may have been an extra. `twins` gives each view
    the first that shows the same picture.
    """
    kept = sorted(kept, key=numbers.__getitem__)
    firsts, lasts = ({twins[view]: view for view in views} for views in (kept[::-1], kept))
    choices = [
        *(
            dict(zip(sorted(v.values(), key=numbers.__getitem__), itertools.count()))
            for v in (firsts, lasts)
        ),
        *({view: numbers[view] - start for view in kept} for start in (numbers[kept[0]], 0)),
    ]
    for choice in (choice for n, choice in enumerate(choices) if choice not in choices[:n]):
        count = max(choice.values()) + 1
        for cols in range(2, count + 1):
            if -count % cols <= min(_MOST_GAPS, cols - 2):
                places = {view: divmod(number, cols) for view, number in choice.items()}
                yield Arrangement((math.ceil(count / cols), cols), places)


def best_arrangement(
    candidates: Sequence[Arrangement], positions: Array, twins: Array
) -> Arrangement:
    """Returns the candidate, in the order of views, that best fits the measured cameras.

    Of views that show the same picture, only the one nearest its cell keeps a place.

    Args:
        positions: `(views, 2)` at any scale, and NaN where they are not measured.
    """

    def misfit(option: Arrangement) -> float:
        cells, (_, transpose, snake, moved) = (
            option.cells(len(positions)),
            dataclasses.astuple(option.order),
        )
        misses = np.square(in_steps(positions, cells) - cells).sum(1).clip(max=1)
        gaps = math.prod(option.grid) - len({twins[view] for view in option.places})
        oddities = transpose + (snake != "none") + min(gaps, 5) + 10 * len(moved) / len(cells)
        known = misses[np.isfinite(misses)]
        return (known.mean() if len(known) > 1 else 1) + _ODDITY * oddities

    options = [
        candidate._replace(order=ViewOrder("none", transpose, snake))
        for candidate in candidates
        for snake in _SNAKES[: 3 if min(candidate.grid) > 1 else 1]
        for transpose in (False, True)
    ]
    options.sort(key=misfit)
    # Misnamed views can hide the right grid, so the squarest and the longest are tried as well.
    tried = [*options[:2], *(choose(options, key=lambda o: min(o.grid)) for choose in (max, min))]
    assigned = {
        key: _assigned(option, positions, twins)
        for key, option in {id(o): o for o in tried}.items()
    }
    best = min(assigned.values(), key=misfit)
    return best if misfit(best) < _MOST_MISFIT else assigned[id(tried[-1])]


def in_steps(positions: Array, cells: Array) -> Array:
    """Returns the positions on the scale of the cells, for each axis on its own."""
    spacing, origin = lattice(positions, cells)
    return (positions - origin) / spacing


def lattice(positions: Array, cells: Array) -> tuple[Array, Array]:
    """Returns the signed spacing and the origin of each axis, by Theil and Sen's robust fit."""
    known = np.isfinite(positions + cells).all(1)
    positions, cells = positions[known], cells[known]
    if len(cells) < 2:
        return np.ones(2), np.zeros(2)
    first, second = (
        np.triu_indices(len(cells), 1)
        if len(cells) ** 2 < 2 * _MOST_PAIRS
        else (np.random.default_rng(0).integers(len(cells), size=(2, _MOST_PAIRS)))
    )
    runs, rises = (cells[second] - cells[first]).T, (positions[second] - positions[first]).T
    slopes = np.array(
        [
            np.median(b[a != 0] / a[a != 0]) if a.any() else np.nan
            for a, b in zip(runs, rises, strict=True)
        ]
    )
    largest = np.nan_to_num(slopes)[np.nan_to_num(np.abs(slopes)).argmax()] or 1e-9
    slopes = np.nan_to_num(slopes, nan=largest)
    spacing = np.copysign(np.abs(slopes).clip(abs(largest) / _MOST_ANISOTROPY), slopes)
    return spacing, np.median(positions - spacing * cells, 0)


def _assigned(named: Arrangement, positions: Array, twins: Array) -> Arrangement:
    """Returns it with its axes' directions found, and with each misnamed view in its right cell."""
    grid, cells = named.order.turn(named.grid), named.cells(len(positions))
    steps, signs = in_steps(positions, cells), np.sign(lattice(positions, cells)[0])
    misses = np.nan_to_num(np.square(steps - cells).sum(1))
    unique = {twins[view]: view for view in sorted(named.places, key=lambda view: -misses[view])}
    places = {view: named.places[view] for view in sorted(unique.values())}
    measured, found = [view for view in places if np.isfinite(steps[view, 0])], cells.copy()
    if misses[measured].max(initial=0) > _NAME_PRIOR and math.prod(grid) <= _MOST_ASSIGNED:
        from scipy.optimize import linear_sum_assignment  # it takes a third of a second to import

        taken = {tuple(cells[view]) for view in places.keys() - measured}
        free = np.array([cell for cell in np.ndindex(grid) if cell not in taken])
        costs = np.square(steps[measured, None] - free).sum(2)
        costs -= _NAME_PRIOR * (cells[measured, None] == free).all(2)
        found[measured] = free[linear_sum_assignment(costs)[1]]
    found = np.where(signs > 0, found, np.subtract(grid, 1) - found)
    found = np.nan_to_num(found).astype(int).astype(object)

    def described(flip: str) -> ViewOrder:
        order = dataclasses.replace(named.order, flip=flip)
        wanted = {order.stored((found[v, 0], found[v, 1]), grid): at for v, at in places.items()}
        moved = {cell: at for cell, at in wanted.items() if cell != at}
        # A cell that is left empty takes the gap of one that is filled.
        emptied, filled = sorted({*moved.values()} - {*moved}), sorted({*moved} - {*moved.values()})
        moved |= zip(emptied, filled, strict=True)
        return dataclasses.replace(order, moved=tuple(sorted(moved.items())))

    orders = map(described, _FLIPS)
    return Arrangement(named.grid, places, min(orders, key=lambda order: len(order.moved)))


def _flip_of(signs: Array) -> str:
    return next(name for name, each in _FLIPS.items() if each == tuple(signs))
