"""Scores a stylised light field against its original."""

import functools
from collections.abc import Mapping
from typing import Literal

from pydantic import Field, SkipValidation

from epilf.backend.startup import start_keras
from epilf.capture.loading import LightFieldLike, describe
from epilf.capture.selection import Selection
from epilf.capture.stylised import load_pair
from epilf.disparity.options import DEFAULT, OneModel
from epilf.disparity.uneven import estimate
from epilf.geometry.surfaces import Surfaces
from epilf.io.pictures import Map, Picture, read_picture
from epilf.metrics.angular import lfac, lfec
from epilf.metrics.benchmark import mse_x100
from epilf.metrics.colour import colour_error
from epilf.metrics.correspondence import flow_disparity, matching_pixels
from epilf.options import Showing, job
from epilf.perceptual.limits import MAX_UNTILED_PIXELS, require_paintable
from epilf.perceptual.options import BackboneOptions
from epilf.progress import progress_bar

Scores = dict[str, float | str | None]


class Measures(OneModel, BackboneOptions, Showing):
    """Holds the options that say how a stylisation is scored."""

    disparity: Map | None = Field(
        default=None,
        description="a PFM map of the centre view, in place of the true or estimated one",
    )
    definition: Literal["standard", "published"] = Field(
        default="standard", description="published is that of the paper's tables"
    )


class Original(Selection):
    """Holds the light field that was stylised, and the options for reading it."""

    original: SkipValidation[LightFieldLike] = Field(
        kw_only=False, description="the light field that was stylised; the geometry comes from it"
    )


class Consistency(Measures, Original):
    """Holds the options of `consistency`."""

    stylised: SkipValidation[LightFieldLike] = Field(
        kw_only=False, description="the result; a folder from stylize passes on how it was read"
    )
    style: Picture | None = Field(
        default=None,
        kw_only=False,
        description="the style image; adds the style and content losses",
    )

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with the reason."""
        return dict.fromkeys(
            BackboneOptions.model_fields if self.style is None else (), "without --style"
        )


@job(Consistency)
def consistency(options: Consistency) -> Scores:
    """Measures how well a stylisation's views agree and, given the style, how well it is painted.

    Gives `lfec` and `lfac` in dB (None where there are too few views), `disparity_mse_x100`,
    `structure`, and which `geometry` served: `given`, `true` or `estimated`. With a style, also
    `style_loss_mean`, `style_loss_worst`, `content_loss` and `colour_error`.
    """
    picture = None if options.style is None else read_picture(options.style)
    disparity, definition = options.disparity, options.definition
    before, after = load_pair(options.original, options.stylised, disparity, options)
    start_keras()
    from epilf.disparity.estimators import chosen_estimator
    from epilf.perceptual.structure import structure_scores

    estimator, centre = chosen_estimator(options), before.reference
    if len(before.positions) > 1 or options.model != DEFAULT:
        estimator.require_suitable(before, centre, describe(options.original))
    losses: Scores = {}
    if picture is not None:
        require_paintable(after, describe(options.stylised), MAX_UNTILED_PIXELS)
        from epilf.metrics.perceptual import perceptual_scores
        from epilf.perceptual.weights import load_backbone

        vgg = load_backbone(options.backbone, options.weights)
        with progress_bar("Scoring the style", 1, options.progress) as advance:
            losses |= perceptual_scores(before, after, picture, vgg.extractor(), advance)
        losses["colour_error"] = colour_error(after.image(after.reference), picture)
        losses["backbone"] = vgg.name

    if before.disparity:
        surfaces = Surfaces.from_maps(before.disparity, before.reference, before.cameras)
        geometry = "true" if disparity is None else "given"
    else:
        surfaces, geometry = Surfaces.covering(before, flow_disparity), "estimated"
    # LFAC moves row by row, and needs the maps of three rows at a time.
    disparity_of = functools.lru_cache(4 * before.grid[1])(
        lambda view: surfaces.disparity(before.place(view))
    )
    matches = functools.partial(matching_pixels, before) if geometry == "estimated" else None
    return {
        "lfec": lfec(after, disparity_of, definition == "published", matches),
        "lfac": lfac(after, disparity_of, definition == "published", matches),
        "disparity_mse_x100": mse_x100(
            *(estimate(estimator, views, centre).disparity for views in (after, before))
        ),
        **structure_scores(before, after),
        **losses,
        "definition": definition,
        "geometry": geometry,
    }
