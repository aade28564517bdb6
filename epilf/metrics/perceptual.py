"""Measures style and content loss, without which a blurred or unpainted result scores well."""

import numpy as np

from epilf.backend.framework import compiled
from epilf.lightfield import Array, LightField
from epilf.perceptual.gram import fit_style, relative_error, relative_style_loss, style_grams
from epilf.perceptual.vgg import Extractor
from epilf.progress import Advance, no_progress

# An optimised image is fitted to VGG's pooling grid, so style is scored on crops off that grid.
CROP_OFFSETS = ((3, 13), (6, 3), (9, 10), (13, 7))
CROP_MARGIN = 16
MAX_SCORED_VIEWS = 25


def perceptual_scores(
    original: LightField,
    stylised: LightField,
    style: Array,
    extract: Extractor,
    advance: Advance = no_progress,
) -> dict[str, float]:
    """Returns the style and content losses, over up to 25 evenly spread views.

    `advance` is told the share of the work that each view is.
    """
    grams = style_grams(extract, fit_style(style, stylised.size))
    height, width = (side - CROP_MARGIN for side in stylised.size)
    style_loss = compiled(
        lambda crop: relative_style_loss(extract(crop).style, grams), extract.weights
    )
    content = compiled(lambda image: extract(image).content, extract.weights)
    views = stylised.spread(5 if min(stylised.grid) > 1 else MAX_SCORED_VIEWS)
    style_losses, content_losses = [], []
    for view in views:
        image = stylised.image(view)
        crops = [image[y : y + height, x : x + width] for y, x in CROP_OFFSETS]
        style_losses.append(np.mean([float(style_loss(crop)) for crop in crops]))
        content_losses.append(float(relative_error(content(image), content(original.image(view)))))
        advance(1 / len(views))
    return {
        "style_loss_mean": float(np.mean(style_losses)),
        "style_loss_worst": float(np.max(style_losses)),
        "content_loss": float(np.mean(content_losses)),
    }
