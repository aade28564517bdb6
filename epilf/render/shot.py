"""Defines the options of a picture or a video, and what they come to for one light field."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, SkipValidation

from epilf.capture.loading import LightFieldLike, Reading, describe, load_selection
from epilf.capture.rgbd import DEPTH_A_STEP, no_depth
from epilf.capture.selection import Selection
from epilf.disparity.estimator import Maps
from epilf.disparity.scene import scene_maps
from epilf.errors import SettingError
from epilf.geometry.surfaces import Surfaces
from epilf.io.colour_maps import shown_range
from epilf.io.displays import DisplayName
from epilf.io.stereo import MOST_FRAMES
from epilf.lightfield import Array, LightField, Place, View
from epilf.options import File, Options, Writing, whole_numbers
from epilf.render.aperture import full_radius
from epilf.render.new_views import drawn_grid

Kind = Literal[
    "orbit",
    "wiggle",
    "dolly",
    "before_after",
    "focal_stack",
    "refocus",
    "epi",
    "points",
    "quilt",
    "rgbd",
    "side_by_side",
    "anaglyph",
]

_PLANE, _PATH = ("focus", "point"), ("focus", "point", "frames", "aspect", "depth_gain")
_TAKES: dict[str, tuple[str, ...]] = {
    "orbit": (*_PATH, "aperture"),
    "wiggle": (*_PATH, "aperture"),
    "dolly": _PATH,
    "before_after": (*_PATH, "original"),
    "focal_stack": ("aperture", "frames", "aspect"),
    "refocus": (*_PLANE, "aperture", "aspect"),
    "epi": ("point",),
    "points": (),
    "quilt": (*_PLANE, "aspect", "depth_gain", "tiles", "display"),
    "rgbd": ("aspect",),
    "side_by_side": (*_PLANE, "aspect", "depth_gain"),
    "anaglyph": (*_PLANE, "aspect", "depth_gain"),
}
# A photograph or a pair is drawn at up to this many pixels a side, unless --size says otherwise.
_MOST_SIDES = {
    "quilt": 1280,
    "epi": 1024,
    "refocus": 1280,
    "focal_stack": 1024,
    "rgbd": math.inf,
    "side_by_side": 2560,
    "anaglyph": 2560,
}
_VIDEO_SIDE = 1280
_DRAWN_GRID = (7, 7)
_TRAVEL = 4 * DEPTH_A_STEP  # of the longer side, that the nearest moves against the farthest
_UPRIGHT_TRAVEL = 0.6  # of that across; more uncovers more than a pair has seen
_MOST_PAIR_REACH = 2.0  # view steps, beyond which a pair's errors in depth show


class Framing(Options):
    """Holds the options for what is in focus, and for the picture's shape."""

    focus: float | None = Field(
        default=None, ge=-1e4, le=1e4, description="the disparity that is sharp, or stands still"
    )
    point: Annotated[tuple[int, int], whole_numbers("X,Y", 0, 0)] | None = Field(
        default=None, description="X,Y: a pixel to focus on, or for the EPIs to cross"
    )
    aspect: float | None = Field(
        default=None,
        ge=0.1,
        le=10,
        description="width over height, cut about the middle (quilt: 0.75)",
    )


class Lens(Options):
    """Holds the option for the aperture."""

    aperture: float | None = Field(
        default=None, ge=0, le=1, description="0 for one view to 1 for all (default 1; in motion 0)"
    )


class Depth(Options):
    """Holds the option for how far the camera travels."""

    depth_gain: float | None = Field(
        default=None,
        ge=0,
        le=100,
        description="the camera's travel over the capture's (default 1; quilt: 1 to 4)",
    )


class Tiling(Options):
    """Holds the options for a quilt's tiles."""

    display: DisplayName | None = Field(
        default=None, description="the Looking Glass that a quilt is for"
    )
    tiles: Annotated[tuple[int, int], whole_numbers("CxR", 1, 1)] | None = Field(
        default=None, description="a quilt's COLUMNSxROWS, as in its name (default 8x6)"
    )


class Rendering(Framing, Lens, Depth, Tiling, Reading, Writing):
    """Holds the options of `draw`."""

    output: File = Field(kw_only=False, description="the file; a quilt's name gets its tag")
    kind: Kind = Field(default="orbit", kw_only=False, description="what to make")
    frames: int = Field(default=75, ge=2, le=2000, description="of a video, at 25 a second")
    original: SkipValidation[LightFieldLike | None] = Field(
        default=None, description="for before_after; by default, the one in run.json"
    )

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with the reason."""
        others = {name for names in _TAKES.values() for name in names} - {*_TAKES[self.kind]}
        unused = dict.fromkeys(sorted(others), f"with --kind={self.kind}")
        if self.display:
            unused = dict.fromkeys(("tiles", "aspect"), "with --display") | unused
        if self.aperture:
            unused = {"depth_gain": "with an --aperture, which needs the real views"} | unused
        return ({} if self.focus is None else {"point": "beside --focus"}) | unused


def has_few_views(lightfield: LightField) -> bool:
    """Returns whether this is a photograph, a pair or a short row, and no whole light field."""
    return len(lightfield.positions) <= MOST_FRAMES and lightfield.grid[0] == 1


class Shot:
    """Holds a light field as one picture or video takes it, and estimates its geometry."""

    def __init__(self, options: Rendering) -> None:
        self.options, self.scale = options, 1.0  # of the views, over those that options speak of
        self.lightfield = lightfield = load_selection(options.lightfield, options)
        if len(lightfield.positions) < 2 and not lightfield.has_own_depth():
            raise no_depth(describe(options.lightfield))
        height, width = self.lightfield.size
        x, y = options.point or (width // 2, height // 2)
        if x >= width or y >= height:
            raise SettingError(f"--point is {x},{y}, outside views of {width}x{height}")
        most = _MOST_SIDES.get(options.kind, _VIDEO_SIDE)
        if has_few_views(self.lightfield) and not options.size and max(height, width) > most:
            self.scale = most / max(height, width)
            self.lightfield = load_selection(lightfield, Selection(size=int(most)))
        self.pixel = int(y * self.scale), int(x * self.scale)

    @cached_property
    def reach(self) -> Place:
        """Returns the camera's travel from the grid's middle, in (rows, columns) of views."""
        rows, cols = ((count - 1) / 2 for count in self.lightfield.grid)
        if not has_few_views(self.lightfield):
            return rows, cols
        low, high = shown_range(self.maps.most_likely)
        wanted = _TRAVEL * max(self.lightfield.size) / (high - low)
        if self.lightfield.has_own_depth():
            wanted = min(wanted, _TRAVEL / DEPTH_A_STEP)
        elif cols:
            wanted = min(wanted, cols + _MOST_PAIR_REACH)
        return _UPRIGHT_TRAVEL * wanted, max(cols, wanted)

    @cached_property
    def maps(self) -> Maps:
        """Returns the reference view's maps."""
        return scene_maps(self.lightfield, self.lightfield.reference)

    @cached_property
    def surfaces(self) -> Surfaces:
        """Returns the scene's geometry, from which new views are drawn."""

        def disparity(lightfield: LightField, view: View) -> Array:
            return (
                self.maps if view == lightfield.reference else scene_maps(lightfield, view)
            ).most_likely

        return Surfaces.covering(self.lightfield, disparity)

    @cached_property
    def dense(self) -> LightField:
        """Returns the views to add up to a lens: the real ones or, if too few, drawn ones."""
        if not has_few_views(self.lightfield):
            return self.lightfield
        return drawn_grid(self.lightfield, self.surfaces, _DRAWN_GRID, (self.reach[1],) * 2)

    def radius(self, usual: float) -> float:
        """Returns the aperture's radius in view steps. `usual` stands in if none was asked for."""
        aperture = self.options.aperture
        return (
            full_radius(self.dense) * share
            if (share := usual if aperture is None else aperture)
            else 0
        )

    def plane(self, otherwise: Callable[[], float] | None = None) -> float:
        """Returns the disparity that `focus` or `point` names, or `otherwise`, or the middle's."""
        if self.options.focus is not None:
            return self.options.focus * self.scale
        if otherwise and not self.options.point:
            return otherwise()
        return float(self.maps.most_likely[self.pixel])

    def window(self, aspect: float | None = None) -> tuple[slice, slice]:
        """Returns the rows and columns of the largest part of a view that has the aspect."""
        height, width = self.lightfield.size
        aspect = aspect or self.options.aspect or width / height
        kept = (
            max(1, min(height, round(width / aspect))),
            max(1, min(width, round(height * aspect))),
        )
        top, left = (height - kept[0]) // 2, (width - kept[1]) // 2
        return slice(top, top + kept[0]), slice(left, left + kept[1])
