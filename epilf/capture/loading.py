"""Loads the part of a light field that a job asks for, in our view order."""

import copy
import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic import Field, SkipValidation

from epilf.capture import exposure
from epilf.capture.calibration import as_stated, calibrated
from epilf.capture.rgbd import with_depth
from epilf.capture.selection import Framing, Selection
from epilf.errors import InputError, SettingError
from epilf.geometry.resample import Size, scaled, workable
from epilf.io import layouts, levels, source
from epilf.io.frames import VIDEO_SUFFIXES
from epilf.io.limits import MAX_TOTAL_PIXELS, require_pixels
from epilf.io.pfm import read_pfm
from epilf.io.run_record import Record
from epilf.io.stereo import MOST_FRAMES
from epilf.lightfield import (
    FULL_RANGE,
    Array,
    LightField,
    Place,
    View,
    centre_of,
    listed,
    nearest,
    reframed,
)
from epilf.options import PathLike, job
from epilf.process import core_count, native_stderr_hidden
from epilf.progress import notes

LightFieldLike = PathLike | Array | LightField

_LEAST_WEIGHT = 0.1  # of the central view's; a view with less is noise, however bright
_CHECKED_REACH = 4  # views along the centre's row and column that are checked, whichever are chosen
_KEPT_BYTES = 2**30


class Reading(Selection):
    """Holds the light field that a job reads, and the options for reading it."""

    lightfield: SkipValidation[LightFieldLike] = Field(
        kw_only=False,
        description="a path, an array (rows, cols, height, width, 3), or a LightField",
    )


@job(Reading)
def load(options: Reading) -> LightField:
    """Reads a light field in any layout, or wraps an array."""
    return load_selection(options.lightfield, options)


def load_selection(
    lightfield: LightFieldLike, selection: Selection, disparity: PathLike | Array | None = None
) -> LightField:
    """Returns the views and pixels that `selection` chooses.

    `disparity` is a map of the reference view, to hold in place of any true disparity.
    """
    if isinstance(lightfield, LightField) and selection.is_whole() and disparity is None:
        return lightfield
    return Reader(lightfield, selection).read(disparity=disparity)


class Reader:
    """Holds a light field whose grid and view order are settled, before its views are read."""

    def __init__(
        self, lightfield: LightFieldLike, selection: Selection, as_is: bool = False
    ) -> None:
        """Checks the source. With `as_is`, dark views and every pixel's value are kept."""
        self._selection, self._as_is = selection, as_is
        self._stored, self._decoded = _checked(lightfield, selection, as_is)
        stored, self.calibration = self._stored, self._stored.view_calibration
        self.changes = (*stored.notes, *self.calibration.changes)
        for change in self.changes:
            notes.warning("%s: %s", stored.name, change)
        self.pixels, self.order = stored.pixels, self.calibration.order
        whole = self.order.turn(stored.grid)
        rows, cols = selection.indices(whole, stored.name)
        self.grid = len(rows), len(cols)
        self.places = {
            (r, c): place
            for r, row in enumerate(rows)
            for c, col in enumerate(cols)
            if (place := self.order.stored((row, col), whole)) in stored.labels
        }
        if not self.places:
            raise InputError(f"{stored.name}: none of the chosen views exists")
        if self.grid != whole:  # a part of the grid has no cells to put such views back in
            self.order = dataclasses.replace(self.order, moved=())
        self._alignment = dict(self.calibration.alignment) if selection.align and not as_is else {}
        # The reference keeps its pixels, so that its map is in the user's own framing.
        centre = self.places[nearest(self.places, centre_of(self.grid))]
        if centre in self._alignment and not stored.is_aligned:
            back = np.linalg.inv(self._alignment[centre])
            others = stored.labels.keys() - {centre}
            self._alignment = {at: self._alignment.get(at, np.eye(3)) @ back for at in others}

    def resized(self, size: int | None) -> Reader:
        """Returns a reader of the same views at another size, without checking them again."""
        other = copy.copy(self)
        other._selection = self._selection.model_copy(update={"size": size})
        return other

    def side_within(self, most_pixels: int) -> int | None:
        """Returns the longer side at which a photograph's views have at most so many pixels.

        It is None if they do already, if the user chose a size, or if there are many views.
        """
        selection = self._selection
        if selection.size or len(self.places) > MOST_FRAMES or self.pixels <= most_pixels:
            return None
        height, width = self.size
        side = math.isqrt(most_pixels * max(height, width) // min(height, width))
        while math.prod(scaled((height, width), side / max(height, width))) > most_pixels:
            side -= 1
        return side if side < max(height, width) else None

    @property
    def size(self) -> Size:
        """Returns the (height, width) that the views will have."""
        first = self._stored.read(next(iter(self.places.values())))
        return self._selection.framing((len(first), first.shape[1]), self._stored.name).size

    def read(
        self,
        views: Iterable[View] | None = None,
        disparity: PathLike | Array | None = None,
        like: Record | None = None,
    ) -> LightField:
        """Reads `views`, or all. The rest count as missing, and take no memory.

        With `like`, they are aligned and left out as that stylisation's were.
        """
        stored, wanted = self._stored, sorted(self.places if views is None else views)
        recorded = None if like is None else like.view_calibration()
        loaded, framing, thumbnails = self._pixels(wanted, recorded)
        centre, order = loaded.reference, self.order
        unusable = set() if self._as_is or stored.examined else self._unusable(thumbnails, centre)
        if like:
            unusable = {view for view in wanted if order.stored(view, self.grid) in like.missing}
        for view in unusable:
            loaded.views[view], loaded.present[view] = 0, False
            del thumbnails[view]
        self._report(unusable | set(np.ndindex(self.grid)) - self.places.keys())

        is_whole = framing.size == framing.stored and order.turn(self.grid) == stored.grid
        places = {view: self.places[view] for view in thumbnails}
        maps = {v: stored.disparity[p] for v, p in places.items() if p in stored.disparity}
        if disparity is not None:
            given = disparity if isinstance(disparity, np.ndarray) else Path(disparity)
            maps = {loaded.reference: given}
        gains = {view: self.calibration.gains.get(place) for view, place in places.items()}
        if None in gains.values():  # these were not all checked
            gains = dict(exposure.gains(thumbnails, nearest(thumbnails, centre)))
        cameras = self._cameras(places, centre)
        if like:
            cameras = {order.ours(view, self.grid): place for view, place in like.cameras}
        return dataclasses.replace(
            loaded,
            order=order,
            calibration=stored.calibration and framing.calibration(stored.calibration),
            disparity={view: _read_map(held, framing) for view, held in maps.items()},
            cameras=cameras,
            alignment={view: h for view, h in loaded.alignment.items() if view in places},
            gains={view: gain for view, gain in gains.items() if gain and gain != 1},
            layout=stored.layout if is_whole else dataclasses.replace(stored.layout, pixels=None),
        )

    def _cameras(self, places: dict[View, View], centre: View) -> dict[View, Place]:
        """Returns the measured positions about the reference, in steps of the best fitting grid."""
        measured = self.calibration.cameras
        known = [view for view, place in self.places.items() if place in measured]
        if centre not in known or len(known) < 2 or not self._selection.align:
            return {}
        found = np.array([measured[self.places[view]] for view in known])
        ideal = np.array(known) - np.mean(known, 0)
        unit = (ideal * found).sum() / np.square(ideal).sum()
        if (np.sum(ideal * found, 0) * unit < 0).any() or not unit:  # the user states another order
            return {}
        moved = (found - found[known.index(centre)]) / unit + centre
        return {
            view: (y, x)
            for view, (y, x) in zip(known, moved.tolist(), strict=True)
            if view in places
        }

    def _pixels(
        self, wanted: list[View], recorded: source.ViewCalibration | None
    ) -> tuple[LightField, Framing, dict[View, Array]]:
        stored, first_place = self._stored, self.places[wanted[0]]
        may_stretch = not (self._as_is or stored.examined)

        def read(view: View) -> tuple[Array, levels.Levels]:
            place = self.places[view]
            image = first if place == first_place else stored.read(place)
            if _format(image) != _format(first):
                raise InputError(
                    f"{stored.labels[place]}: is {_format(image)}, but "
                    f"{stored.labels[first_place]} is {_format(first)}; all views must be alike"
                )
            own = levels.levels_of(image) if may_stretch else FULL_RANGE
            image = workable(levels.stretched(image, assumed))
            if view in alignment and not stored.is_aligned:
                image = reframed(image, alignment[view])
            loaded.views[view], loaded.present[view] = framing.view(image), True
            return exposure.thumbnail(image), own

        with native_stderr_hidden(), ThreadPoolExecutor(core_count()) as pool:
            first = stored.read(first_place)
            framing = self._selection.framing((first.shape[0], first.shape[1]), stored.name)
            alignment = {
                v: self._alignment[p] for v in wanted if (p := self.places[v]) in self._alignment
            }
            if recorded:
                alignment = {
                    self.order.ours(view, self.grid): framing.homography(homography, inverse=True)
                    for view, homography in recorded.alignment.items()
                }
            views = np.zeros((*self.grid, *framing.size, 3), workable(first[:0]).dtype)
            loaded = LightField(views, np.zeros(self.grid, bool))
            assumed, needed = (0.0, 0.0), levels.levels_of(first) if may_stretch else FULL_RANGE
            while assumed != needed:  # again, if a later view would be clipped
                assumed = needed
                thumbnails, each = zip(*pool.map(read, wanted), strict=True)
                needed = min(low for low, _ in each), max(high for _, high in each)
        self._decoded.clear()
        if needed != FULL_RANGE:
            notes.warning("%s: %s", stored.name, levels.described(needed))
        loaded = dataclasses.replace(
            loaded,
            alignment={view: framing.homography(h) for view, h in alignment.items()},
            levels=needed if may_stretch else stored.levels,
        )
        return loaded, framing, dict(zip(wanted, thumbnails, strict=True))

    def _unusable(self, thumbnails: dict[View, Array], centre: View) -> set[View]:
        dark = exposure.dark_views(thumbnails, centre)
        unusable = {view for view in dark if self.places[view] not in self.calibration.lit}
        if weights := self._stored.weights:
            means = {view: weights(self.places[view])[::4, ::4].mean() for view in thumbnails}
            least = _LEAST_WEIGHT * max(means[view] for view in means.keys() - unusable)
            unusable |= {view for view, mean in means.items() if mean < least}
        return unusable

    def _report(self, missing: set[View]) -> None:
        if missing and self._stored.name != source.IN_MEMORY:
            named = sorted(self.order.stored(view, self.grid) for view in missing)
            names = listed([f"{row},{col}" for row, col in named])
            notes.warning(
                "%s: leaving out %d missing or dark views: %s", self._stored.name, len(named), names
            )


class _Decoded:
    """Keeps the views that are decoded to find the cameras, each until it is needed."""

    def __init__(self, decode: Callable[[View], Array]) -> None:
        self._decode, self._room = decode, _KEPT_BYTES
        self._kept: dict[View, Array] = {}
        self.is_keeping = True

    def read(self, place: View) -> Array:
        if (image := self._kept.get(place)) is None:
            image = self._decode(place)
            if self.is_keeping and self._room > 0:
                self._kept[place], self._room = image, self._room - image.nbytes
        elif not self.is_keeping:
            del self._kept[place]
        return image

    def clear(self) -> None:
        self._kept.clear()


def _checked(
    lightfield: LightFieldLike, selection: Selection, as_is: bool
) -> tuple[source.Source, _Decoded]:
    """Returns the first way to read a light field that its pictures bear out."""
    for stored in _proposals(lightfield, selection):
        stored = stored if stored.is_guess else with_depth(stored, selection)
        decoded = _Decoded(stored.read)
        stored = dataclasses.replace(stored, read=decoded.read)
        # A copy needs to know the grid, and nothing more.
        is_known = as_is and not (stored.sequence or stored.is_guess) and selection.flip != "auto"
        try:
            wanted = _views_to_check(stored, selection)
            if stored.examined or is_known or len(stored.labels) < 2 or not selection.check:
                stored = as_stated(stored, selection)
            else:
                with native_stderr_hidden(), ThreadPoolExecutor(core_count()) as pool:
                    stored = calibrated(stored, selection, wanted, pool)
        except InputError:
            if stored.is_guess:
                continue
            raise
        decoded.is_keeping = False
        break
    if selection.frame is not None and Path(stored.name).suffix.lower() not in VIDEO_SUFFIXES:
        raise SettingError(f"{stored.name}: --frame does nothing here; it is for a quilt video")
    return stored, decoded


def _views_to_check(stored: source.Source, selection: Selection) -> list[View]:
    """Returns those that the selection could choose, in any order, and a cross of others."""
    thinned = math.prod(math.ceil(count / selection.stride) for count in stored.grid)
    count = min(thinned, math.prod(selection.views or stored.grid))
    pixels = count * max(stored.pixels, (selection.size or 0) ** 2)
    require_pixels(pixels, stored.name, MAX_TOTAL_PIXELS, " in all; use --views or --stride")
    if stored.sequence or stored.is_guess or count == math.prod(stored.grid):
        return list(stored.labels)
    reach = max(selection.views or stored.grid) // 2 * selection.stride
    lines = []
    for side in stored.grid:
        chosen = {
            n
            for n in range(side // 2 % selection.stride, side, selection.stride)
            if abs(n - side // 2) <= reach
        }
        lines.append(chosen | {side - 1 - n for n in chosen})
    centre, grid = centre_of(stored.grid), set(itertools.product(*lines))
    return [
        view
        for view in stored.labels
        if view in grid
        or (np.equal(view, centre).any() and math.dist(view, centre) <= _CHECKED_REACH)
    ]


def _proposals(lightfield: LightFieldLike, selection: Selection) -> Iterator[source.Source]:
    if isinstance(lightfield, LightField):
        yield source.from_lightfield(lightfield)
    elif isinstance(lightfield, str | os.PathLike):
        # A photograph that is given a depth map is one view, whatever it looks like.
        grid = selection.grid or (None if selection.depth is None else (1, 1))
        yield from layouts.proposed_sources(Path(lightfield), grid, selection.frame)
    elif selection.depth is not None and np.ndim(lightfield) == 3:
        yield source.from_array(np.asarray(lightfield)[None, None])
    else:
        yield source.from_array(np.asarray(lightfield), grid=selection.grid)


def _read_map(held: Path | Array, framing: Framing) -> Array:
    name = str(held) if isinstance(held, Path) else "the disparity array"
    disparity = read_pfm(held) if isinstance(held, Path) else held.astype(np.float32)
    if disparity.ndim != 2 or not np.isfinite(disparity).all():
        raise InputError(f"{name}: a disparity map must have two axes and finite values")
    return framing.disparity(disparity, name)


def _format(image: Array) -> str:
    return f"{image.shape[1]}x{image.shape[0]} at {8 * image.itemsize} bits"


def describe(given: object) -> str:
    """Returns what messages call an input: its path, or words for an array."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    return source.IN_MEMORY if isinstance(given, LightField) else "the array"
