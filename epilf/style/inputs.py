"""Reads and checks a stylisation's inputs, and compares them with a stored run's."""

import dataclasses
import math
import os
from functools import cached_property
from pathlib import Path

from epilf.capture.loading import LightFieldLike, Reader, describe, load_selection
from epilf.capture.originals import as_recorded
from epilf.capture.selection import Selection
from epilf.disparity.options import DEFAULT, KerasModel
from epilf.errors import SettingError
from epilf.io import layouts
from epilf.io.digest import digest, file_digest, views_digest
from epilf.io.pictures import read_picture
from epilf.io.run_record import Record
from epilf.lightfield import LightField
from epilf.perceptual.limits import MAX_UNTILED_PIXELS, MAX_VIEW_PIXELS, MIN_SIDE, require_paintable
from epilf.progress import notes
from epilf.style.overlays import read_keyframes, read_mask
from epilf.style.settings import Request, StyleSettings

PREVIEW_SIDE = 256


class Inputs:
    """Holds the views, styles, keyframes and masks of one stylisation, read and checked."""

    def __init__(self, source: LightFieldLike, request: Request, earlier: Record | None) -> None:
        """Reads them. `earlier` is a run that this one may carry on, and so must read alike."""
        self.source, self.request, name = source, request, describe(source)
        self.styles = list(map(read_picture, request.pictures if request.style else ()))
        self.far_style = None if request.far_style is None else read_picture(request.far_style)
        self.reader, self.disparity = Reader(source, request), None
        if side := self.reader.side_within(MAX_VIEW_PIXELS):
            notes.warning("%s: is painted at %d pixels a side, which is the limit", name, side)
            self.request = request = request.model_copy(update={"size": side})
            self.reader = self.reader.resized(side)
        if isinstance(source, LightField) and request.is_whole() and request.disparity is None:
            self.whole = source
        elif earlier and "views" in earlier.hashes and not request.preview:
            self.whole = as_recorded(self.reader, earlier, request.disparity)
        else:
            self.whole = self.reader.read(disparity=request.disparity)
        if request.disparity is not None:  # it is no truth, to be saved with the result
            self.disparity = self.whole.disparity[self.whole.reference]
            if not self.whole.has_own_depth():
                self.whole = dataclasses.replace(self.whole, disparity={})
        elif self.whole.layout.name == "rgbd" and request.model == DEFAULT:
            self.disparity = self.whole.disparity.get(self.whole.reference)
        self.lightfield = lightfield = (
            small_centre(self.whole, PREVIEW_SIDE) if request.preview else self.whole
        )
        require_paintable(
            lightfield, name, MAX_VIEW_PIXELS if request.method == "fast" else MAX_UNTILED_PIXELS
        )
        if (room := MAX_VIEW_PIXELS / math.prod(lightfield.size)) < request.style_scale**2:
            scale = math.floor(10 * math.sqrt(room)) / 10
            raise SettingError(
                f"{name}: for views of this size, --style_scale can be at most {scale}"
            )
        self.keyframes = read_keyframes(request.pictures, lightfield) if request.keyframe else {}
        is_mask = request.region is not None and not request.depth_region
        self.mask = read_mask(request.region, lightfield.size) if is_mask else None  # type: ignore[arg-type]

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Returns the hash of each input, as `run.json` records them."""
        lightfield, model = self.lightfield, self.request.model
        placed = list(self.keyframes) if len(self.keyframes) > 1 else None
        optional = {"far_style": self.far_style, "region": self.mask, "disparity": self.disparity}
        hashes = {
            "views": views_digest(lightfield),
            "styles": digest([*self.styles, *self.keyframes.values()], placed),
            **{name: digest([array]) for name, array in optional.items() if array is not None},
        }
        if self.request.depth_region:
            hashes["region"] = self.request.depth_region
        if isinstance(model, KerasModel):
            hashes["model"] = digest(model.get_weights())
        elif model != DEFAULT or self.request.block:
            files = [
                Path(str(f)) for f in self.request.model_files() if f and os.path.isfile(str(f))
            ]
            hashes["model"] = digest([], sorted(map(file_digest, files)) or str(model))
        return hashes

    @property
    def layout(self) -> str | None:
        """Returns the layout in which the result is saved once more beside its views, if any."""
        came_as = self.lightfield.layout.name
        is_plain = came_as in (*layouts.FOLDER_LAYOUTS, *layouts.READ_ONLY_LAYOUTS)
        layout = self.request.layout or ("views" if is_plain else came_as)
        return None if layout == "views" else layout

    def description(self) -> Record:
        """Returns the record of a run on these inputs, but for where they lie."""
        request = self.request
        return Record(
            # A depth map is saved with the result, so the record needs no path to it.
            selection=request.selection.model_dump(mode="json", exclude={"depth", "near"}),
            layout=self.layout,
            settings=request.recorded() | {"keyframe": bool(request.keyframe)},
            given=sorted(request.given(StyleSettings)),
            hashes=self.hashes,
        )

    def changed_input(self, earlier: Record) -> str | None:
        """Returns the name of an input that differs from that run's, if any does."""
        names = sorted(self.hashes.keys() | earlier.hashes.keys() - {"weights", "settings"})
        return next((n for n in names if self.hashes.get(n) != earlier.hashes.get(n)), None)

    def difference_from(self, earlier: Record) -> str | None:
        """Returns the input or the option in which that run differs, or None.

        Defaults that nobody chose may have changed since, and do not count.
        """
        if changed := self.changed_input(earlier):
            return f"other {changed}"
        now = self.description()
        for name in sorted({*now.given, *earlier.given, "keyframe"} - {"weights"}):
            if name in self.request.ineffective():
                continue
            asked, before = now.settings.get(name), earlier.settings.get(name)
            # The record has the warp that ran, which is OpenCV's where Addons' could not.
            if asked not in ("auto", before) and (asked, before) != ("tfa", "linear"):
                return f"no --{name}" if before is None else f"--{name}={before}"
        return None


def small_centre(lightfield: LightField, most: int) -> LightField:
    """Returns the reference view alone, shrunk to about `most` pixels on its longer side."""
    longer, shorter = max(lightfield.size), min(lightfield.size)
    side = min(longer, max(most, math.ceil(MIN_SIDE * longer / shorter)))
    return load_selection(lightfield.views[lightfield.reference][None, None], Selection(size=side))
