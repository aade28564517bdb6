"""Loading the part of a light field that a job asks for, in our view order."""

import dataclasses
import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic import Field, SkipValidation

from epilf.capture import exposure
from epilf.capture.cameras import with_cameras
from epilf.capture.levels import with_full_range
from epilf.capture.rgbd import views_of_rgbd
from epilf.capture.selection import Framing, Selection
from epilf.capture.view_order import settle_order
from epilf.errors import InputError
from epilf.geometry.resample import workable
from epilf.io import layouts, source
from epilf.io.limits import MAX_TOTAL_PIXELS, require_pixels
from epilf.io.pfm import read_pfm
from epilf.lightfield import Array, LightField, Place, View, centre_of, nearest, reframed
from epilf.options import PathLike, job
from epilf.process import core_count, native_stderr_hidden
from epilf.progress import notes

LightFieldLike = PathLike | Array | LightField

_LEAST_WEIGHT = 0.1  # of the central view's; a view with less is noise, however bright
_LISTED_VIEWS = 6
_KEPT_BYTES = 2**30


class Reading(Selection):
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
    """`disparity` is a map of the reference view, to hold in place of any true disparity."""
    if isinstance(lightfield, LightField) and selection.is_whole() and disparity is None:
        return lightfield
    return Reader(lightfield, selection).read(disparity=disparity)


class Reader:
    """A light field whose grid and view order are settled, and whose views are yet to be read."""

    def __init__(
        self, lightfield: LightFieldLike, selection: Selection, as_is: bool = False
    ) -> None:
        """`as_is` keeps dark views, and every pixel's value."""
        self._stored = stored = _open(lightfield, selection)
        self._selection, self._as_is, self.pixels = selection, as_is, stored.pixels
        hint = " in all; use --views or --stride"
        require_pixels(self._most_pixels(), stored.name, MAX_TOTAL_PIXELS, hint)
        self._decoded = _Decoded(stored.read)
        stored = dataclasses.replace(stored, read=self._decoded.read)
        with native_stderr_hidden(), ThreadPoolExecutor(core_count()) as pool:
            stored = stored if as_is or stored.examined else with_full_range(stored)
            self._stored = stored = with_cameras(stored, selection, pool)
        self._alignment = dict(stored.alignment) if selection.align and not as_is else {}
        self.order = settle_order(stored, selection, self._aligned)
        self._decoded.stop_keeping()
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
        # The reference keeps its pixels, so that its map is in the user's own framing.
        centre = self.places[nearest(self.places, centre_of(self.grid))]
        if centre in self._alignment and not stored.is_aligned:
            back = np.linalg.inv(self._alignment.pop(centre))
            self._alignment = {place: h @ back for place, h in self._alignment.items()}
            if not stored.examined:
                notes.warning("%s: its views were not aligned, and are aligned first", stored.name)

    def read(
        self,
        views: Iterable[View] | None = None,
        disparity: PathLike | Array | None = None,
    ) -> LightField:
        """Reads `views`, or all. The rest count as missing, and take no memory."""
        stored, wanted = self._stored, sorted(self.places if views is None else views)
        loaded, framing, thumbnails = self._pixels(wanted)
        centre = loaded.reference
        unusable = set() if self._as_is or stored.examined else self._unusable(thumbnails, centre)
        for view in unusable:
            loaded.views[view], loaded.present[view] = 0, False
            del thumbnails[view]
        self._report(unusable | set(np.ndindex(self.grid)) - self.places.keys())

        is_whole = framing.size == framing.stored and self.order.turn(self.grid) == stored.grid
        places = {view: self.places[view] for view in thumbnails}
        maps = {v: stored.disparity[p] for v, p in places.items() if p in stored.disparity}
        if disparity is not None:
            given = disparity if isinstance(disparity, np.ndarray) else Path(disparity)
            maps = {loaded.reference: given}
        return dataclasses.replace(
            loaded,
            order=self.order,
            calibration=stored.calibration and framing.calibration(stored.calibration),
            disparity={view: _read_map(held, framing) for view, held in maps.items()},
            cameras=self._cameras(places, centre),
            alignment={
                view: framing.homography(self._alignment[place])
                for view, place in places.items()
                if place in self._alignment
            },
            gains=exposure.gains(thumbnails, centre),
            layout=stored.layout if is_whole else dataclasses.replace(stored.layout, pixels=None),
        )

    def _most_pixels(self) -> int:
        stored, selection = self._stored, self._selection
        thinned = math.prod(math.ceil(count / selection.stride) for count in stored.grid)
        count = min(thinned, math.prod(selection.views or stored.grid))
        return count * max(stored.pixels, (selection.size or 0) ** 2)

    def _aligned(self, place: View) -> Array:
        image = self._stored.read(place)
        if place not in self._alignment or self._stored.is_aligned:
            return image
        return reframed(workable(image), self._alignment[place])

    def _cameras(self, places: dict[View, View], centre: View) -> dict[View, Place]:
        """The measured positions in steps of the grid that fits them best, about the reference."""
        measured = self._stored.cameras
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

    def _pixels(self, wanted: list[View]) -> tuple[LightField, Framing, dict[View, Array]]:
        stored, first_place = self._stored, self.places[wanted[0]]

        def read(view: View) -> Array:
            place = self.places[view]
            image = first if place == first_place else self._aligned(place)
            if _format(image) != _format(first):
                raise InputError(
                    f"{stored.labels[place]}: is {_format(image)}, but "
                    f"{stored.labels[first_place]} is {_format(first)}; all views must be alike"
                )
            loaded.views[view] = framing.view(image.astype(dtype, copy=False))
            loaded.present[view] = True
            return exposure.thumbnail(image)

        with native_stderr_hidden(), ThreadPoolExecutor(core_count()) as pool:
            first = self._aligned(first_place)
            framing = self._selection.framing((first.shape[0], first.shape[1]), stored.name)
            dtype = np.dtype(np.float32) if first.dtype.kind == "f" else first.dtype
            views = np.zeros((*self.grid, *framing.size, 3), dtype)
            loaded = LightField(views, np.zeros(self.grid, bool))
            thumbnails = dict(zip(wanted, pool.map(read, wanted), strict=True))
        return loaded, framing, thumbnails

    def _unusable(self, thumbnails: dict[View, Array], centre: View) -> set[View]:
        unusable = exposure.dark_views(thumbnails, centre)
        if weights := self._stored.weights:
            means = {view: weights(self.places[view])[::4, ::4].mean() for view in thumbnails}
            least = _LEAST_WEIGHT * max(means[view] for view in means.keys() - unusable)
            unusable |= {view for view, mean in means.items() if mean < least}
        return unusable

    def _report(self, missing: set[View]) -> None:
        if missing and self._stored.name != source.IN_MEMORY:
            named = sorted(self.order.stored(view, self.grid) for view in missing)
            listed = " ".join(f"{row},{col}" for row, col in named[:_LISTED_VIEWS])
            more = " and more" * (len(named) > _LISTED_VIEWS)
            notes.warning(
                "%s: leaving out %d missing or dark views: %s%s",
                self._stored.name,
                len(named),
                listed,
                more,
            )


class _Decoded:
    """Keeps the views that are decoded to find the cameras, each until it is needed."""

    def __init__(self, decode: Callable[[View], Array]) -> None:
        self._decode, self._room = decode, _KEPT_BYTES
        self._kept: dict[View, Array] = {}
        self._is_keeping = True

    def read(self, place: View) -> Array:
        if (image := self._kept.get(place)) is None:
            image = self._decode(place)
            if self._is_keeping and self._room > 0:
                self._kept[place], self._room = image, self._room - image.nbytes
        elif not self._is_keeping:
            del self._kept[place]
        return image

    def stop_keeping(self) -> None:
        self._is_keeping = False


def _open(lightfield: LightFieldLike, selection: Selection) -> source.Source:
    if isinstance(lightfield, LightField):
        return source.from_lightfield(lightfield)
    if isinstance(lightfield, str | os.PathLike):
        stored = layouts.open_source(Path(lightfield), selection.grid)
        return views_of_rgbd(stored) if stored.layout.name == "rgbd" else stored
    return source.from_array(np.asarray(lightfield), grid=selection.grid)


def _read_map(held: Path | Array, framing: Framing) -> Array:
    name = str(held) if isinstance(held, Path) else "the disparity array"
    disparity = read_pfm(held) if isinstance(held, Path) else held.astype(np.float32)
    if disparity.ndim != 2 or not np.isfinite(disparity).all():
        raise InputError(f"{name}: a disparity map must have two axes and finite values")
    return framing.disparity(disparity, name)


def _format(image: Array) -> str:
    return f"{image.shape[1]}x{image.shape[0]} at {8 * image.itemsize} bits"


def describe(given: object) -> str:
    """What messages call an input."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    return source.IN_MEMORY if isinstance(given, LightField) else "the array"
