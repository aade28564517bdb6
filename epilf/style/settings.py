"""Defines the options of a stylisation. Those that change its result are saved in `run.json`."""

from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, NonNegativeFloat, model_validator

from epilf.backend.precision import Precision
from epilf.capture.selection import Selection
from epilf.disparity.options import OneModel
from epilf.errors import SettingError
from epilf.geometry.warp import Warp
from epilf.io.layouts import LayoutName
from epilf.io.pictures import Map, Picture, PictureLike, Pictures
from epilf.options import Writing, separated
from epilf.perceptual.options import BackboneOptions

# The paper's alpha, beta and gamma. Every method states its weights on this scale.
CONTENT_WEIGHT, STYLE_WEIGHT, ANGULAR_WEIGHT = 5.0, 1e4, 2e5
PAPER_FIRST_ITERATIONS, PAPER_ITERATIONS = 1000, 900
USUAL_STRENGTH = 0.75
DEPTH_REGIONS = ("near", "far")
# Steps at the coarsest size, and rounds of the search for patches to fill holes with.
SCHEDULES = {"draft": (14, 1), "standard": (30, 2), "fine": (96, 4)}


def _usually[Value](value: Value, **by_method: Value) -> Callable[[dict[str, object]], Value]:
    return lambda earlier: by_method.get(str(earlier["method"]), value)


def _scheduled(part: int, in_paper: int) -> Callable[[dict[str, object]], int]:
    def steps(earlier: dict[str, object]) -> int:
        return SCHEDULES[str(earlier["quality"])][part] if earlier["method"] == "fast" else in_paper

    return steps


class Look(BackboneOptions):
    """Holds the options that `explore` and `stylize` share."""

    style_scale: float = Field(default=1.0, gt=0, le=8, description="more gives larger strokes")
    original_colors: bool = Field(default=False, description="keep the scene's colours")
    seed: int = Field(default=0, ge=0, description="the same seed gives the same result")


class StyleSettings(Look):
    """Holds the options that say how paint is made."""

    method: Literal["fast", "paper", "video", "image"] = Field(
        default="fast", description="all but fast are from the paper"
    )
    strength: float = Field(
        default=USUAL_STRENGTH,
        ge=0,
        le=1,
        description="from 0, the photograph, to 1, the boldest paint",
    )
    quality: Literal["draft", "standard", "fine"] = Field(
        default="standard", description="how long fast paints"
    )
    style_blend: Annotated[tuple[NonNegativeFloat, ...], separated(r"\s*[,:;\s]\s*")] = Field(
        default=(), description="a share for each style, such as 3,1"
    )
    style_weight: float = Field(default=STYLE_WEIGHT, ge=0, description="more paints harder")
    content_weight: float = Field(
        default_factory=_usually(CONTENT_WEIGHT, image=1.0),
        ge=0,
        description="more keeps the subject (default 5; image: 1)",
    )
    angular_weight: float = Field(
        default=ANGULAR_WEIGHT, ge=0, description="ties views together in paper and video"
    )
    init: Literal["content", "noise"] = Field(
        default_factory=_usually("content", image="noise"),
        description="what the first view starts from (default content; image: noise)",
    )
    first_iterations: int = Field(
        default_factory=_scheduled(0, PAPER_FIRST_ITERATIONS),
        ge=1,
        description="steps for the first view (default 1000; fast: by --quality)",
    )
    iterations: int = Field(
        default_factory=_scheduled(1, PAPER_ITERATIONS),
        ge=0,
        description="steps for each other view (default 900); in fast, rounds for the holes",
    )
    warp: Warp = Field(
        default_factory=_usually("cubic", fast="lanczos"),
        description="how paint is resampled (default cubic, as in the paper's code; fast: lanczos)",
    )
    precision: Precision = Field(default="auto", description="of VGG in fast; auto is the quicker")

    def recorded(self) -> dict[str, JsonValue]:
        """Returns these settings as `run.json` holds them."""
        return self.model_dump(mode="json", include=StyleSettings.model_fields.keys() - {"weights"})

    def shares(self, style_count: int) -> list[float]:
        """Returns each style's share of the blend. They sum to 1."""
        blend = self.style_blend or (1.0,) * style_count
        if len(blend) != style_count or not sum(blend):
            raise SettingError(
                f"--style_blend needs a share for each of the {style_count} styles, not all zero"
            )
        return [share / sum(blend) for share in blend]


class Painting(StyleSettings, OneModel, Selection, Writing):
    """Holds all that can be asked of a stylisation, but for its light field and its folder."""

    style: Pictures = Field(default=(), description="the style image; repeat it to blend")
    keyframe: Pictures = Field(
        default=(),
        description="in place of a style: a view as you painted it; repeat it for several",
    )
    region: Picture | None = Field(
        default=None, description="near, far, or a mask of the centre view: paint only that part"
    )
    far_style: Picture | None = Field(
        default=None, description="another style for the far part, or for what is outside the mask"
    )
    disparity: Map | None = Field(
        default=None,
        description="a PFM map of the centre view to paint with, in place of a model's",
    )
    preview: bool = Field(default=False, description="paint only the centre, small, as preview.png")
    layout: LayoutName | None = Field(
        default=None, description="also save as this; by default, as a file that came in"
    )

    @property
    def pictures(self) -> list[PictureLike]:
        """Returns the styles, or the keyframes."""
        return [*self.style, *self.keyframe]  # type: ignore[misc]

    @property
    def depth_region(self) -> str | None:
        """Returns the word `near` or `far`, if the region is one of those and no mask."""
        word = self.region.lower() if isinstance(self.region, str) else None
        return word if word in DEPTH_REGIONS else None

    def input_files(self) -> list[object]:
        """Returns the inputs beside the light field, which no output may replace."""
        others = self.weights, self.region, self.far_style, self.disparity, self.depth
        return [*self.pictures, *others, *self.model_files()]

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with the reason."""
        if self.method != "fast":
            names = ["strength", "quality", "region", "far_style", "disparity", "model", "block"]
            names += ["precision"] * (self.precision != "float32")
            names += ["angular_weight", "warp"] * (self.method == "image")
            return dict.fromkeys(names, f"with --method={self.method}")
        unused = {"angular_weight": "with --method=fast"}
        if self.disparity is not None:
            unused |= dict.fromkeys(("model", "block"), "beside --disparity")
        if self.keyframe:
            names = ["style_blend", "style_scale", "style_weight", "content_weight", "init", "seed"]
            names += ["first_iterations", "precision", "backbone", "weights", "far_style"]
            names += ["strength"] * (self.strength > USUAL_STRENGTH)
            unused |= dict.fromkeys(names, "with --keyframe, which is painted already")
        return unused


class Request(Painting):
    """Holds the options of one stylisation, checked to say what to paint with."""

    @model_validator(mode="after")
    def _says_what_to_paint(self) -> Self:
        if bool(self.style) == bool(self.keyframe):
            raise SettingError("--style is required, or --keyframe in its place, but not both")
        if self.keyframe and self.method != "fast":
            raise SettingError(f"--keyframe works with --method=fast, not {self.method}")
        if self.far_style is not None and self.depth_region == "far":
            raise SettingError("--region=far leaves nothing for --far_style; drop one of them")
        self.shares(len(self.pictures))
        return self


def opacity(strength: float) -> float:
    """Returns how much of the real view the paint hides. Below the usual strength it is a glaze."""
    return min(1, strength / USUAL_STRENGTH)
