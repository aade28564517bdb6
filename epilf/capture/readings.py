"""Proposes readings of a capture, and chooses among them by photo-consistency.

A reading is a claim about where each view's camera was and how it was turned. The one that the file
states stands, unless another is clearly better after a charge for each parameter that it adds.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from epilf.capture.grids import Arrangement, best_arrangement, lattice
from epilf.capture.photo_consistency import mean_match
from epilf.capture.plane_parallax import Fit, fit_cameras, transformed
from epilf.capture.survey import Survey
from epilf.lightfield import Array

# Gains and charges are in whole views: a view whose every patch comes to match gains 1.
_CHARGES = {"homography": 0.1, "position": 0.025, "order": 0.04}
# Where the tracks tell positions exactly, one costs at most a share of what is still unmatched.
# Otherwise a scene with little depth would match too well for any spacing to pay.
_EXACT_PARALLAX, _UNMATCHED_SHARE, _LEAST_POSITION_CHARGE = 8, 0.2, 0.002
_LEAST_CHARGED = 0.3  # charges shrink with the share that matches at all, down to this
_STANDARD_ERRORS = 3  # by which a gain must pass its charge
_LEAST_MOVE = 0.4  # pixels; a smaller correction is not proposed
_LEAST_UNEVENNESS = 0.08  # of a step
_CLEAR_PARALLAX = 2.5  # times the noise, for a fit to tell positions
_SOUND = 0.7  # a stated reading that matches so well is not given up for one that starts worse
_LATTICE_TRUST = 0.3  # points that the even lattice counts as, for views with few tracks
_RANGE_MARGIN = 3.0  # pixels at the farthest view, beyond the disparities of the tracks


class Reading(NamedTuple):
    """Holds a scored reading. Arrays have an entry for each view of the survey."""

    arrangement: Arrangement
    positions: Array  # (views, 2) as (x, y) from the reference, in steps; NaN without a place
    homographies: Array  # (views, 3, 3), in the survey's pixels
    is_even: bool
    disparities: Array  # of the scorer's patches
    matches: Array  # (views, patches) from 0 to 1, and NaN outside the frame
    grey_levels: Array  # (views, patches)

    @property
    def is_resampled(self) -> Array:
        """Returns whether each view has a homography."""
        return (self.homographies != np.eye(3)).any((1, 2))


class Judge:
    """Scores readings of one survey."""

    def __init__(self, survey: Survey) -> None:
        self._survey, self._count = survey, len(survey.views)
        self.judged = ~survey.is_dark & ~survey.is_stray & (np.arange(self._count) > 0)
        self._still = np.tile(np.eye(3), (self._count, 1, 1))
        self._is_tracked = survey.is_tracked[0] and survey.is_tracked.sum() > 1
        self._aligned = self._fit(aligned=True) if self._is_tracked else None

    def best(
        self, stated: Arrangement | None, candidates: Sequence[Arrangement], may_align: bool
    ) -> Reading | None:
        """Returns the reading to act on, or None if none is stated and the pictures show none."""
        default = stated and self.on_lattice(stated)
        proposals = list(self._proposals(default, candidates, may_align)) if self._aligned else []
        baseline = default or next(iter(proposals), None)
        if not (baseline and proposals):
            return baseline

        def merit(reading: Reading) -> float:
            return self.gain(reading, baseline)[0] - self._charge(reading, stated)

        winner = max(proposals, key=merit)
        is_clear = merit(winner) > _STANDARD_ERRORS * self.gain(winner, baseline)[1]
        return winner if is_clear or not default else default

    def gain(self, reading: Reading, other: Reading) -> tuple[float, float]:
        """Returns how many more views' worth of patches match, and the standard error of that."""
        gains = np.nansum((reading.matches - other.matches)[self.judged], 0)
        return float(gains.mean()), float(gains.std() / np.sqrt(len(gains)))

    def on_lattice(self, arrangement: Arrangement) -> Reading:
        """Returns the reading with evenly spaced cameras, and views that need no alignment."""
        return self._scored(arrangement, self._even(arrangement), self._still, True)

    def _proposals(
        self, default: Reading | None, candidates: Sequence[Arrangement], may_align: bool
    ) -> Iterator[Reading]:
        """Yields the arrangements that the fits show, then the promising ones with more freedom."""
        assert self._aligned
        tried = [default.arrangement] if default else []
        arrangements = tried.copy()
        is_sound = default and mean_match(default.matches[self.judged]) > _SOUND
        for fit in self._aligned, *([] if is_sound else [self._fit()]):
            if fit.parallax > _CLEAR_PARALLAX * fit.noise:
                found = best_arrangement(candidates, fit.positions[:, ::-1], self._survey.twins)
                if not any(each in tried for each in (found, found.inside_out())):
                    tried.append(found)
                    yield (reading := self.on_lattice(found))
                    if not (default and is_sound) or self.gain(reading, default)[0] > 0:
                        arrangements.append(found)
        for arrangement in arrangements if may_align else ():
            even = self._even(arrangement)
            fit = self._fit(even, math.inf)
            is_misaligned = (self._moves(fit.homographies) > _LEAST_MOVE).any()
            if is_misaligned:
                yield self._scored(arrangement, even, fit.homographies, True)
            for fit in self._aligned, *([self._fit(even, _LATTICE_TRUST)] if is_misaligned else []):
                if (positions := self._uneven(even, fit)) is not None:
                    yield self._scored(arrangement, positions, fit.homographies, False)

    def _fit(self, positions: Array | None = None, trust: float = 0, aligned: bool = False) -> Fit:
        """Fits cameras to the tracks. A view that is not tracked gets no position or homography."""
        used = self._survey.is_tracked
        given = None if positions is None else np.nan_to_num(positions[used])
        fit = fit_cameras(self._survey.tracks[used], self._survey.size, given, trust, aligned)
        homographies, measured = self._still.copy(), np.full((self._count, 2), np.nan)
        homographies[used], measured[used] = fit.homographies, fit.positions
        return fit._replace(homographies=homographies, positions=measured)

    def _even(self, arrangement: Arrangement) -> Array:
        """Returns each view's position on an even grid.

        A repeated picture with no place of its own is scored where its twin is.
        """
        cells, twins = arrangement.cells(self._count)[:, ::-1], self._survey.twins
        placed = {twins[view]: cells[view] for view in arrangement.places}
        for view in np.flatnonzero(np.isnan(cells[:, 0])):
            cells[view] = placed.get(twins[view], np.nan)
        return cells - cells[0]

    def _uneven(self, even: Array, fit: Fit) -> Array | None:
        """Returns the measured positions in steps, unless they are even, or in another order."""
        known = np.isfinite(fit.positions + even).all(1)
        ideal, found = (each[known] - each[known].mean(0) for each in (even, fit.positions))
        unit = (ideal * found).sum() / (np.square(ideal).sum() + 1e-9) or 1e-9
        spacing, origin = lattice(fit.positions, even)
        positions = np.where(known[:, None], fit.positions, origin + spacing * even) / unit
        off = np.sqrt(np.square(found / unit - ideal).sum(1).mean())
        is_in_order = (ideal * found).sum(0) * unit >= 0
        return (
            positions
            if off > _LEAST_UNEVENNESS
            and is_in_order.all()
            and off < 0.6 * np.linalg.norm(ideal, axis=1).mean()
            else None
        )

    def _moves(self, homographies: Array) -> Array:
        points = self._survey.scorer.points
        return np.sqrt(np.square(transformed(homographies, points) - points).sum(2).mean(1))

    def _scored(
        self, arrangement: Arrangement, positions: Array, homographies: Array, is_even: bool
    ) -> Reading:
        """Returns a reading with its photo-consistency.

        A view keeps its homography only if that pays its charge.
        """
        scorer, known = self._survey.scorer, np.nan_to_num(positions)
        used = self.judged & np.isfinite(positions[:, 0])
        ends = self._range(known, homographies)
        disparities = scorer.sweep(known, homographies, used, ends)
        found = np.array(scorer.matches(positions, self._still, disparities))
        pays = self._moves(homographies) > _LEAST_MOVE
        if pays.any():
            turned = np.array(scorer.matches(positions, homographies, disparities))
            gains = mean_match(turned[0] - found[0], 1)
            charges = _CHARGES["homography"] * mean_match(turned[0], 1).clip(_LEAST_CHARGED)
            # Where most views are off, the rest are unlikely to be exact.
            pays &= gains > charges * (np.mean((gains > charges)[self.judged]) <= 0.5)
            found[:, pays] = turned[:, pays]
        homographies = np.where(pays[:, None, None], homographies, self._still)
        return Reading(arrangement, positions, homographies, is_even, disparities, *found)

    def _range(self, positions: Array, homographies: Array) -> Array:
        """Returns the disparities to sweep: those of the tracks in the nearest views, and more."""
        tracks, squares = self._survey.tracks, np.square(positions).sum(1)
        flows = transformed(np.linalg.pinv(homographies), tracks) - tracks[0]
        near = list(itertools.islice((n for n in np.argsort(squares) if squares[n]), 8))
        found = -np.vecdot(flows[near], positions[near, None]) / squares[near, None]
        found = np.append(found[np.isfinite(found)], 0)
        margin = _RANGE_MARGIN / np.sqrt(squares[near].min(initial=1e9).clip(1e-2))
        return np.quantile(found, (0.02, 0.98)) + np.array([-margin, margin])

    def _charge(self, reading: Reading, stated: Arrangement | None) -> float:
        arrangement = reading.arrangement
        is_reordered = stated not in (arrangement, arrangement.inside_out())
        matched, position = float(mean_match(reading.matches[self.judged])), _CHARGES["position"]
        if self._aligned and self._aligned.parallax > _EXACT_PARALLAX * self._aligned.noise:
            position = min(position, _UNMATCHED_SHARE * (1 - matched) + _LEAST_POSITION_CHARGE)
        return max(_LEAST_CHARGED, matched) * (
            _CHARGES["homography"] * reading.is_resampled.sum()
            + position * self.judged.sum() * (not reading.is_even)
            + _CHARGES["order"] * (is_reordered + len(arrangement.order.moved))
        )
