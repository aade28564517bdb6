"""Checks what a file states against its pictures, and says what had to be changed."""

import dataclasses
import math
from collections.abc import Collection
from concurrent.futures import Executor

import numpy as np

from epilf.capture import exposure
from epilf.capture.depth_order import depth_evidence
from epilf.capture.grids import Arrangement, numberings
from epilf.capture.photo_consistency import mean_match
from epilf.capture.readings import Judge, Reading
from epilf.capture.selection import Selection
from epilf.capture.survey import Survey
from epilf.errors import InputError
from epilf.io.source import Source, ViewCalibration, regridded
from epilf.lightfield import Array, View, ViewOrder, centre_of, listed

_LEAST_CONSISTENCY = 0.2  # below it, a capture is no light field
_CONVINCING = 0.4  # what a layout that is only a guess must reach
_UNMATCHED = 0.25  # of the agreement of the views around it
_OFF_THE_GRID = 0.35  # the cameras' spread across their line, over that along it
_WIDE_SHIFT = 0.08  # of a view's side; with more parallax, its content can be what darkens it
_AGAINST_NOISE = 2  # by which views are shrunk when little can be tracked in them
_NO_MATCH = "do not match the centre view"
# A lenslet image must explain this share of what a plain picture would not, and a little more.
_PLAIN_MARGIN, _LEAST_GAIN = 0.25, 0.005
# In standard deviations of the evidence on which surfaces are nearer:
_SURE, _LEANING, _FAINT = 2.5, 1.5, 0.4


def calibrated(
    source: Source, selection: Selection, wanted: Collection[View], pool: Executor
) -> Source:
    """Returns the source on the grid that its pictures show, with their calibration.

    Only the `wanted` views are looked at, unless those need more than to be put in order.

    Raises:
        InputError: if the pictures are no light field, or are not of the layout that was guessed.
    """
    centre = centre_of(source.grid)
    if source.sequence and (grid := source.sequence.grid):
        centre = 0, centre_of(grid)[0] * grid[1] + centre_of(grid)[1]
    views = sorted(wanted, key=lambda view: math.dist(view, centre))
    survey = Survey(source, views, pool)
    if survey.is_measurable and 2 * survey.is_tracked[1:].sum() < np.sum(~survey.is_dark[1:]):
        smaller = Survey(source, views, pool, _AGAINST_NOISE)
        if smaller.is_measurable and smaller.is_tracked.sum() > survey.is_tracked.sum():
            survey = smaller
    if not survey.is_measurable:
        if source.is_guess:
            raise InputError(f"{source.name}: its views are too small to check")
        return as_stated(source, selection)
    checked = _Check(source, selection, survey, pool).result()
    found = checked.view_calibration
    if len(wanted) < len(source.labels) and (found.alignment or found.cameras or found.order.moved):
        return calibrated(source, selection, source.labels, pool)
    return checked


def as_stated(source: Source, selection: Selection) -> Source:
    """Returns the source as its names and the user's flags describe it, unchecked."""
    if source.sequence:
        if not (grid := source.sequence.grid):
            raise InputError(source.sequence.doubt)
        source = regridded(source, grid, {view: divmod(view[1], grid[1]) for view in source.labels})
    order = selection.order(source.view_calibration.order)
    return dataclasses.replace(
        source, view_calibration=source.view_calibration._replace(order=order)
    )


class _Check:
    def __init__(
        self, source: Source, selection: Selection, survey: Survey, pool: Executor
    ) -> None:
        self._pool = pool
        self._source, self._selection, self._survey = source, selection, survey
        self._judge, self._changes = Judge(survey), list[str]()
        self._usual = selection.order(source.view_calibration.order)
        self._stated, grid = None, source.sequence.grid if source.sequence else source.grid
        if grid:
            places = [divmod(v[1], grid[1]) if source.sequence else v for v in survey.views]
            self._stated = Arrangement(grid, dict(enumerate(places)), self._usual)

    def result(self) -> Source:
        reading = self._best_reading()
        arrangement = self._allowed(reading.arrangement)
        if arrangement is None:
            return self._against_its_pictures(reading)
        left_out = self._left_out(reading)
        self._require_light_field(reading, left_out)
        if self._selection.flip == "auto" and not self._source.is_ordered:
            arrangement = self._with_near_things_near(reading, left_out)
        elif self._source.is_ordered and arrangement.order.flip != self._usual.flip:
            arrangement = arrangement.inside_out()
        if arrangement.order != reading.arrangement.order:
            reading = reading._replace(
                arrangement=arrangement,
                positions=-reading.positions,
                disparities=-reading.disparities,
            )
        return self._calibrated(reading, left_out)

    def _best_reading(self) -> Reading:
        source, survey, stated = self._source, self._survey, self._stated
        candidates = [stated] if stated else []
        if source.sequence:
            numbers = [view[1] for view in survey.views]
            usable = dict.fromkeys(
                tuple(np.flatnonzero(each).tolist())
                for each in (~survey.is_stray, survey.is_tracked)
            )
            kept = (views for views in usable if len(views) > 1)
            candidates = [c for views in kept for c in numberings(numbers, views, survey.twins)]
            # A count that has a stray picture in it suggests nothing.
            stated = None if survey.is_stray.any() or survey.other_sizes else stated
        reading = self._judge.best(stated, candidates, self._selection.align)
        if not (reading := reading or (self._stated and self._judge.on_lattice(self._stated))):
            assert source.sequence
            is_mixed = 2 * survey.is_stray.sum() >= len(survey.views) - 1
            raise self._no_light_field() if is_mixed else InputError(source.sequence.doubt)
        if source.layout.name == "quilt" and stated and reading.arrangement.order.transpose:
            return self._judge.on_lattice(
                stated
            )  # a display shows its tiles as a row, come what may
        return reading

    def _allowed(self, found: Arrangement) -> Arrangement | None:
        """Returns it, or it inside out, if the user's flags allow either."""
        options = found, found.inside_out()
        lines = np.array(found.order.turn(found.grid)) > 1

        def agrees(order: ViewOrder) -> bool:
            asked = self._selection.order(order)
            same_way = np.equal(asked.reversed_axes, order.reversed_axes) | ~lines
            return bool(same_way.all()) and (asked.transpose, asked.snake) == (
                order.transpose,
                order.snake,
            )

        return next((option for option in options if agrees(option.order)), None)

    def _against_its_pictures(self, reading: Reading) -> Source:
        """Returns the source in the order that the flags state, with a note that it looks wrong."""
        found = reading.arrangement
        asked = found._replace(
            order=dataclasses.replace(self._selection.order(found.order), moved=())
        )
        hints = sorted({str(found.order), str(found.inside_out().order)})
        self._changes.append(f"read with {asked.order}, though its views show {' or '.join(hints)}")
        return self._calibrated(self._judge.on_lattice(asked), {})

    def _left_out(self, reading: Reading) -> dict[int, str]:
        """Returns the views that cannot be used, each with the reason."""
        survey, agreement = self._survey, mean_match(reading.matches, 1)
        unplaced = set(range(len(survey.views))) - reading.arrangement.places.keys()
        left_out = {
            n: "repeat another view" if survey.is_tracked[n] else _NO_MATCH for n in unplaced
        }
        is_changed = reading.is_resampled.any() or not reading.is_even
        for view in np.flatnonzero(self._judge.judged & (agreement < _UNMATCHED)).tolist():
            distances = np.linalg.norm(reading.positions - reading.positions[view], axis=1)
            around = np.sort(agreement[np.argsort(distances)[1:5]])[-2:].mean()
            is_odd = agreement[view] < _UNMATCHED * (around - _UNMATCHED) and len(agreement) > 3
            if self._selection.align and not survey.is_tracked[view] and (is_odd or is_changed):
                left_out.setdefault(view, _NO_MATCH)
        if self._selection.align:
            left_out |= dict.fromkeys(
                np.flatnonzero(survey.is_stray).tolist(), "show something else"
            )
        return left_out

    def _kept(self, left_out: Collection[int]) -> Array:
        return self._judge.judged & ~np.isin(np.arange(len(self._survey.views)), list(left_out))

    def _require_light_field(self, reading: Reading, left_out: dict[int, str]) -> None:
        source, survey, kept = self._source, self._survey, self._kept(left_out)
        distinct = len(set(survey.twins[~survey.is_dark])) - 1
        score = mean_match(reading.matches[kept])
        if source.is_guess and not self._is_convincing(reading, kept):
            raise InputError(f"{source.name}: is no {source.layout.name} of views")
        if not self._selection.align:
            return
        is_changed = bool(left_out) or reading.is_resampled.any() or not reading.is_even
        if 2 * kept.sum() < distinct or (
            score < _LEAST_CONSISTENCY
            and (is_changed or (survey.is_tracked.sum() > 2 and score < _LEAST_CONSISTENCY / 2))
        ):
            raise self._no_light_field()
        if score < _LEAST_CONSISTENCY:
            self._changes.append("little in its views can be matched, so they are read as named")
        if (
            not reading.is_even
            and min(grid := reading.arrangement.order.turn(reading.arrangement.grid)) == 1
        ):
            spreads = np.nanstd(reading.positions[~survey.is_dark], 0)[::-1]
            if spreads[np.argmin(grid)] > _OFF_THE_GRID * spreads[np.argmax(grid)]:
                raise InputError(
                    f"{source.name}: its cameras lie on no level line or grid, in this order; "
                    "name the views by row and column, or pass --nocheck to read them as they are"
                )

    def _is_convincing(self, reading: Reading, kept: Array) -> bool:
        """Returns whether the views match well enough to bear out a guessed layout.

        Any picture matches well when it is cut into lenslets.

        But all of its points then have one disparity: one pixel over the pitch or, in a JPEG's
        flat blocks, none.
        """
        survey, score = self._survey, mean_match(reading.matches[kept])
        if self._source.layout.name != "lenslet":
            return bool(score > _CONVINCING and survey.is_tracked.mean() > 0.5)
        if survey.is_dark.any():  # the rims of real lenslets
            return bool(score > _LEAST_CONSISTENCY)
        steps = (np.subtract(survey.views, survey.views[0]) / self._source.grid)[:, ::-1]
        still, flat = np.tile(np.eye(3), (len(steps), 1, 1)), np.ones(len(survey.scorer.points))
        plain = (survey.scorer.matches(steps, still, d * flat)[0] for d in (0, 1 / survey.scale))
        best = np.maximum(*(mean_match(each[kept], 0) for each in plain))
        gain = np.mean(mean_match(reading.matches[kept], 0) - best)
        return bool(score > _CONVINCING and gain > _PLAIN_MARGIN * (1 - best.mean()) + _LEAST_GAIN)

    def _no_light_field(self) -> InputError:
        return InputError(
            f"{self._source.name}: this is no light field: too few of its pictures show one scene "
            "from cameras in one plane, facing one way. --nocheck reads them as they are"
        )

    def _with_near_things_near(self, reading: Reading, left_out: Collection[int]) -> Arrangement:
        """Returns the arrangement or its mirror image, whichever occlusions support.

        The one that is stated, or else the plainer, needs no evidence.
        """
        evidence = depth_evidence(self._survey, reading, self._kept(left_out), self._pool)
        options = [(evidence, reading.arrangement), (-evidence, reading.arrangement.inside_out())]
        plain = [
            o for flip in (self._usual.flip, "none") for o in options if o[1].order.flip == flip
        ]
        support, chosen = (
            plain[0] if plain and plain[0][0] > -_SURE else max(options, key=lambda o: o[0])
        )
        other = chosen.inside_out().order
        if not plain and support < _FAINT:
            raise InputError(
                f"{self._source.name}: the views do not run the usual way, but do not show how "
                f"they do; pass {chosen.order} or {other}, whichever puts near things nearest"
            )
        if support < (-_LEANING if plain else _LEANING):
            self._changes.append(f"the view order is unclear; if depth is inside out, pass {other}")
        return chosen

    def _calibrated(self, reading: Reading, left_out: dict[int, str]) -> Source:
        source, survey, (grid, places, order) = self._source, self._survey, reading.arrangement
        places = {view: place for view, place in places.items() if view not in left_out}
        self._describe(reading, left_out, places)
        everyone = {survey.views[view]: place for view, place in places.items()}
        if not source.sequence:
            unseen = source.labels.keys() - {*survey.views}
            everyone |= zip(unseen, unseen, strict=True)
        elif unread := sorted(source.labels.keys() - {*survey.views, *survey.other_sizes}):
            source.read(unread[0])  # to raise what is wrong with it
        to_pixels = np.diag([survey.scale, survey.scale, 1])
        to_pixels[:2, 2] = (survey.scale - 1) / 2
        homographies = to_pixels @ reading.homographies @ np.linalg.inv(to_pixels)
        agreement, kept = mean_match(reading.matches, 1), self._kept(left_out)
        is_seen = np.isfinite(reading.matches).sum(1) > 0.1 * reading.matches.shape[1]
        levels = survey.brightness(reading.grey_levels)
        seen = {place: view for view, place in places.items() if is_seen[view]}
        gains = (
            exposure.gains({at: levels[view] for at, view in seen.items()}, next(iter(seen)))
            if seen
            else {}
        )
        reach = np.abs(reading.positions * np.quantile(np.abs(reading.disparities), 0.95))
        is_wide = (reach / survey.size[::-1]).max(1) > _WIDE_SHIFT
        lit = {
            at
            for at, view in seen.items()
            if is_wide[view] and exposure.is_as_bright(levels[view], levels[0])
        }
        found = ViewCalibration(
            order=order,
            alignment={at: homographies[v] for v, at in places.items() if reading.is_resampled[v]},
            cameras={
                at: reading.positions[v, ::-1] for v, at in places.items() if not reading.is_even
            },
            gains={place: gains.get(place, 1) for place in places.values()},
            lit=lit,
            photo_consistency=float(mean_match(reading.matches[kept])),
            residuals={at: 1 - float(agreement[view]) for at, view in seen.items()},
            changes=tuple(self._changes),
        )
        return dataclasses.replace(regridded(source, grid, everyone), view_calibration=found)

    def _describe(
        self, reading: Reading, left_out: dict[int, str], places: dict[int, View]
    ) -> None:
        source, survey, order = self._source, self._survey, reading.arrangement.order
        reasons = {survey.views[view]: reason for view, reason in left_out.items()}
        reasons |= dict.fromkeys(survey.other_sizes if source.sequence else (), "have another size")
        for reason in dict.fromkeys(reasons.values()):
            names = [source.labels[view] for view in sorted(reasons) if reasons[view] == reason]
            names = [
                name.replace(f" of {source.name}", "").removeprefix(source.name).lstrip("/\\")
                for name in names
            ]
            self._changes.append(f"leaving out views that {reason}: {listed(names)}")
        if dataclasses.replace(order, moved=()) != self._selection.order(ViewOrder()):
            self._changes.append(f"read with {order}, as its views show")
        if order.moved:
            moved = listed([f"{row},{col}" for _, (row, col) in order.moved])
            self._changes.append(f"views that were out of order are put where they belong: {moved}")
        if count := reading.is_resampled[list(places)].sum():
            self._changes.append(f"{count} of its views were not aligned, and are aligned first")
        if not reading.is_even:
            self._changes.append(
                "its cameras are not evenly spaced, so their measured places are used"
            )
