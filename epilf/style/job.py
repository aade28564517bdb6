"""Gathers what every method is given: the views, the styles, the network and the settings."""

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
    """Holds the views, the styles, the VGG and the settings of one stylisation."""

    lightfield: LightField
    styles: Sequence[Array]  # float32 RGB in 0 to 255, of any size
    backbone: Backbone
    settings: Painting

    @property
    def extract(self) -> Extractor:
        """Returns the whole VGG, in the job's precision."""
        return self.backbone.extractor(self.settings.precision)

    def extractor(self, blocks: int) -> Extractor:
        """Returns VGG as far as that many style layers."""
        return self.backbone.extractor(self.settings.precision, blocks)

    def paintable(self, image: Array) -> Array:
        """Returns the part of an image that is painted: all of it, or only its brightness."""
        return np.dstack([to_grey(image)] * 3) if self.settings.original_colors else image

    def content(self, view: View) -> Array:
        """Returns a view as it is painted, `(height, width, 3)` float32 in 0 to 255."""
        return self.paintable(self.lightfield.evened(view))

    def grams(self, size: Size) -> list[Tensor]:
        """Returns the blended Gram matrices of the styles, for views of this size."""
        scale = self.settings.style_scale
        fitted = (self.paintable(fit_style(style, size, scale)) for style in self.styles)
        each = [_cached_grams(self.extract, style) for style in fitted]
        return blended(each, self.settings.shares(len(each)))

    def random(self, view: View) -> np.random.Generator:
        """Returns a view's own random stream, so that resuming changes nothing."""
        return np.random.default_rng((self.settings.seed, *view))

    def noise(self, view: View) -> Array:
        """Returns a grey image of noise to start a view from."""
        shape = (*self.lightfield.size, 3)
        return self.random(view).normal(128, _NOISE_GREY_LEVELS, shape).astype(np.float32)

    def finished(self, view: View, paint: Array) -> Array:
        """Returns a painted view as the user gets it, in uint8."""
        colours = self.settings.original_colors
        return to_uint8(recoloured(paint, self.lightfield, view) if colours else paint)


def cached_by_style[Features](
    features_of: Callable[[Extractor, Array], Features],
) -> Callable[[Extractor, Array], Features]:
    """Returns the function with a cache, so that a batch's jobs share a style's VGG features."""
    kept = cachetools.LRUCache[object, Features](_KEPT_STYLES)
    return cachetools.cached(kept, lambda extract, style: (extract, digest([style])))(features_of)


_cached_grams = cached_by_style(style_grams)


def recoloured(paint: Array, lightfield: LightField, view: View) -> Array:
    """Returns the view's own colours, with the paint's brightness."""
    original = lightfield.evened(view)
    return original + (to_grey(np.clip(paint, 0, 255)) - to_grey(original))[..., None]


def require_finite(loss: float) -> None:
    """Raises `DivergedError` if a loss is infinite or not a number."""
    if not math.isfinite(loss):
        raise DivergedError(
            "the loss is no longer finite, so this view was not written; lower the weights"
        )
