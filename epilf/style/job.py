"""What every method is given: the views, the styles, the network and the settings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cachetools
import numpy as np

from epilf.backend.framework import Tensor
from epilf.errors import DivergedError
from epilf.geometry.resample import Size, to_grey
from epilf.io.digest import digest
from epilf.lightfield import Array, LightField, View, to_uint8
from epilf.perceptual.gram import blended, fit_style, style_grams
from epilf.perceptual.vgg import Backbone, Extractor
from epilf.style.settings import Painting

_NOISE_GREY_LEVELS = 32
_KEPT_STYLES = 12  # up to 20 MB each


@dataclass(frozen=True)
class Job:
    lightfield: LightField
    styles: Sequence[Array]  # float32 RGB in 0 to 255, of any size
    backbone: Backbone
    settings: Painting

    @property
    def extract(self) -> Extractor:
        return self.backbone.extractor(self.settings.precision)

    def extractor(self, blocks: int) -> Extractor:
        """Returns VGG as far as that many style layers."""
        return self.backbone.extractor(self.settings.precision, blocks)

    def paintable(self, image: Array) -> Array:
        """The part of an image that is painted: all of it, or only its brightness."""
        return np.dstack([to_grey(image)] * 3) if self.settings.original_colors else image

    def content(self, view: View) -> Array:
        return self.paintable(self.lightfield.evened(view))

    def grams(self, size: Size) -> list[Tensor]:
        """The blended Gram matrices of the styles, for views of this size."""
        scale = self.settings.style_scale
        fitted = (self.paintable(fit_style(style, size, scale)) for style in self.styles)
        each = [_kept_grams(self.extract, style) for style in fitted]
        return blended(each, self.settings.shares(len(each)))

    def random(self, view: View) -> np.random.Generator:
        """Each view has its own stream, so a resumed run draws what an unbroken one would."""
        return np.random.default_rng((self.settings.seed, *view))

    def noise(self, view: View) -> Array:
        shape = (*self.lightfield.size, 3)
        return self.random(view).normal(128, _NOISE_GREY_LEVELS, shape).astype(np.float32)

    def finished(self, view: View, paint: Array) -> Array:
        """The uint8 view to give the user."""
        colours = self.settings.original_colors
        return to_uint8(recoloured(paint, self.lightfield, view) if colours else paint)


def kept_by_style[Features](
    features_of: Callable[[Extractor, Array], Features],
) -> Callable[[Extractor, Array], Features]:
    """So that the jobs of a batch share what VGG makes of a style."""
    kept = cachetools.LRUCache[object, Features](_KEPT_STYLES)
    return cachetools.cached(kept, lambda extract, style: (extract, digest([style])))(features_of)


_kept_grams = kept_by_style(style_grams)


def recoloured(paint: Array, lightfield: LightField, view: View) -> Array:
    """The view's own colours, with the paint's brightness."""
    original = lightfield.evened(view)
    return original + (to_grey(np.clip(paint, 0, 255)) - to_grey(original))[..., None]


def require_finite(loss: float) -> None:
    if not math.isfinite(loss):
        raise DivergedError(
            "the loss is no longer finite, so this view was not written; lower the weights"
        )
