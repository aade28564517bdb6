"""Provides the geometry that `fast` paints with: the user's own map, or a model's."""

import contextlib
import math
import os
import threading
from collections.abc import Hashable

import cachetools
import numpy as np

from epilf.capture.loading import describe
from epilf.disparity.estimators import chosen_estimator
from epilf.disparity.maps import load_star
from epilf.disparity.options import DEFAULT
from epilf.disparity.scene import has_true_outlines
from epilf.disparity.uneven import estimate
from epilf.errors import InputError
from epilf.geometry.resample import resize_disparity
from epilf.geometry.surfaces import MAX_KEY_VIEWS, Surfaces
from epilf.io.digest import views_digest
from epilf.lightfield import Array, LightField, View
from epilf.style.inputs import Inputs

_MOST_MATCHED_SIDE = 1280  # larger views are matched at this size, or at that of the paint

# Of the last light field, for the next job on it.
_maps: cachetools.LRUCache[Hashable, Array] = cachetools.LRUCache(MAX_KEY_VIEWS)


class SceneGeometry:
    """Gives the disparity of any view of a stylisation's light field, estimating each once."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self._request, self._lightfield = inputs, inputs.request, inputs.lightfield
        request, hashes = inputs.request, inputs.hashes
        is_file = isinstance(inputs.source, str | os.PathLike)
        # The hashes are of the views as painted, and say nothing of any larger ones behind them.
        self._known_as = (
            describe(inputs.source) if is_file or not request.size else object(),
            views_digest(inputs.whole) if request.preview else hashes["views"],
            request.size,
            request.preview,
            *(hashes.get(name) for name in ("disparity", "model", "region", "far_style")),
        )

    def surfaces(self, first: View) -> Surfaces:
        """Returns the key views from which all others can be drawn, starting with `first`."""
        return Surfaces.covering(self._lightfield, lambda _, view: self.disparity(view), first)

    @cachetools.cached(_maps, key=lambda self, view: (self._known_as, view), lock=threading.Lock())
    def disparity(self, view: View) -> Array:
        """Returns a view's map. One that the model cannot map gets the reference's, projected."""
        request, reference = self._request, self._lightfield.reference
        if view != reference:
            with contextlib.suppress(InputError):
                if self._inputs.disparity is None:
                    return self._estimate(view)
            known = Surfaces.from_maps({reference: self.disparity(reference)}, reference)
            return known.disparity(self._lightfield.place(view))
        if self._inputs.disparity is not None:
            return resize_disparity(self._inputs.disparity, self._lightfield.size)
        needs_depth = (
            request.depth_region or request.far_style is not None or request.model != DEFAULT
        )
        if len(self._inputs.whole.positions) < 2 and not needs_depth:
            return np.zeros(self._lightfield.size, np.float32)
        return self._estimate(self._inputs.whole.reference)

    def for_outlines(self) -> Array:
        """Returns the map whose jumps the painter draws as outlines, which is flat for none."""
        if self._inputs.disparity is None and not has_true_outlines(self._inputs.whole):
            return np.zeros(self._lightfield.size, np.float32)
        return self.disparity(self._lightfield.reference)

    def _estimate(self, view: View) -> Array:
        estimator, views = chosen_estimator(self._request), self._unshrunk(view)
        estimator.require_suitable(views, view, describe(self._inputs.source))
        return resize_disparity(estimate(estimator, views, view).most_likely, self._lightfield.size)

    def _unshrunk(self, view: View) -> LightField:
        """Returns larger views to match than are painted, since shrinking closes narrow gaps."""
        whole, request = self._inputs.whole, self._request
        if not request.size or request.size >= _MOST_MATCHED_SIDE:
            return whole
        reader = self._inputs.reader.resized(None)
        pixels = math.prod(request.crop[2:]) if request.crop else reader.pixels
        side = math.sqrt(pixels * max(whole.size) / min(whole.size))
        if side <= request.size:
            return whole
        if side > _MOST_MATCHED_SIDE:
            reader = reader.resized(_MOST_MATCHED_SIDE)
        return load_star(
            reader, whole.order.stored(view, whole.grid), describe(self._inputs.source)
        )[0]
