"""The options of a picture or a video, and what they come to for one light field."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, SkipValidation

from epilf.backend.devices import start_keras
from epilf.capture.loading import LightFieldLike, Reading, describe, load_selection
from epilf.disparity.estimator import Maps
from epilf.disparity.uneven import estimate
from epilf.errors import InputError, SettingError
from epilf.geometry.surfaces import Surfaces
from epilf.io.displays import DisplayName
from epilf.lightfield import Array, LightField, View
from epilf.options import File, Options, Writing, whole_numbers
from epilf.render.aperture import full_radius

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
}


class Framing(Options):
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
    aperture: float | None = Field(
        default=None, ge=0, le=1, description="0 for one view to 1 for all (default 1; in motion 0)"
    )


class Depth(Options):
    depth_gain: float | None = Field(
        default=None,
        ge=0,
        le=100,
        description="the camera's travel over the capture's (default 1; quilt: 1 to 4)",
    )


class Tiling(Options):
    display: DisplayName | None = Field(
        default=None, description="the Looking Glass that a quilt is for"
    )
    tiles: Annotated[tuple[int, int], whole_numbers("CxR", 1, 1)] | None = Field(
        default=None, description="a quilt's COLUMNSxROWS, as in its name (default 8x6)"
    )


class Rendering(Framing, Lens, Depth, Tiling, Reading, Writing):
    output: File = Field(kw_only=False, description="the file; a quilt's name gets its tag")
    kind: Kind = Field(default="orbit", kw_only=False, description="what to make")
    frames: int = Field(default=75, ge=2, le=2000, description="of a video, at 25 a second")
    original: SkipValidation[LightFieldLike | None] = Field(
        default=None, description="for before_after; by default, the one in run.json"
    )

    def idle(self) -> Mapping[str, str]:
        others = {name for names in _TAKES.values() for name in names} - {*_TAKES[self.kind]}
        idle = dict.fromkeys(sorted(others), f"with --kind={self.kind}")
        if self.display:
            idle = dict.fromkeys(("tiles", "aspect"), "with --display") | idle
        if self.aperture:
            idle = {"depth_gain": "with an --aperture, which needs the real views"} | idle
        return ({} if self.focus is None else {"point": "beside --focus"}) | idle


class Shot:
    def __init__(self, options: Rendering) -> None:
        self.options = options
        self.lightfield = load_selection(options.lightfield, options)
        if len(self.lightfield.positions) < 2:
            raise InputError(f"{describe(options.lightfield)}: this takes at least two views")
        height, width = self.lightfield.size
        x, y = options.point or (width // 2, height // 2)
        if x >= width or y >= height:
            raise SettingError(f"--point is {x},{y}, outside views of {width}x{height}")
        self.pixel = y, x

    @cached_property
    def maps(self) -> Maps:
        """Of the reference view."""
        return self._estimate(self.lightfield.reference)

    @cached_property
    def surfaces(self) -> Surfaces:
        def disparity(lightfield: LightField, view: View) -> Array:
            return (self.maps if view == lightfield.reference else self._estimate(view)).most_likely

        return Surfaces.covering(self.lightfield, disparity)

    def radius(self, usual: float) -> float:
        aperture = self.options.aperture
        return full_radius(self.lightfield) * (usual if aperture is None else aperture)

    def plane(self, otherwise: Callable[[], float] | None = None) -> float:
        """The disparity that `focus` or `point` names; by default, that of the middle."""
        if self.options.focus is not None:
            return self.options.focus
        if otherwise and not self.options.point:
            return otherwise()
        return float(self.maps.most_likely[self.pixel])

    def window(self, aspect: float | None = None) -> tuple[slice, slice]:
        """The largest part of a view that has the aspect."""
        height, width = self.lightfield.size
        aspect = aspect or self.options.aspect or width / height
        kept = (
            max(1, min(height, round(width / aspect))),
            max(1, min(width, round(height * aspect))),
        )
        top, left = (height - kept[0]) // 2, (width - kept[1]) // 2
        return slice(top, top + kept[0]), slice(left, left + kept[1])

    def _estimate(self, view: View) -> Maps:
        start_keras()
        from epilf.disparity.estimators import load_estimator

        return estimate(load_estimator(), self.lightfield, view)
