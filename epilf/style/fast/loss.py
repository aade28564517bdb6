"""Computes the gradients of the fast method's losses, for RGB `(height, width, 3)` in 0 to 255.

The terms on VGG's activations are relative, so one set of weights serves both backbones. The terms
on pixels are quadratic, and their gradients are written out: that needs no tracing.
"""

import functools
from collections.abc import Callable

import cv2
import numpy as np

from epilf.backend.framework import Tensor, compiled, value_and_gradient
from epilf.backend.image_ops import LUMA
from epilf.geometry.resample import Size, to_grey
from epilf.lightfield import Array
from epilf.perceptual.gram import relative_error, relative_style_loss
from epilf.perceptual.matching import FIRST_MATCHED
from epilf.perceptual.vgg import Extractor

# In few steps the deep layers' gradients give grain, and the shallow layers' give strokes.
_EMPHASIS = (3.2, 3.2, 3.2, 1.6)
_MATCHES = 1.5  # beside the Gram loss
_KEPT_TRACES = 12  # or a batch of differing sizes would grow without end
# The weights of squared grey levels:
_EDGES, _TONE, _SMOOTHNESS = 2e-4, 3e-5, 7e-6
_EDGE_SCALES, _TONE_SCALE = 4, 3  # halvings of the image
_EDGE_GAIN = 1.25  # edges must be a little stronger than the guide's to stand out from strokes
_FAINT_EDGE = 0.4  # of the mean squared gradient; fainter ones are hardly held
_ROUGHNESS = np.array([1, -4, 6, -4, 1], np.float32)  # second differences, and their transpose


@functools.lru_cache(_KEPT_TRACES)
def style_gradient(extract: Extractor, size: Size) -> Callable[..., tuple[Tensor, Tensor]]:
    """Returns a function of an image, Gram matrices and matches, for the loss and its gradient.

    One trace for each size serves every style and job.
    """

    def evaluate(
        image: Tensor, grams: list[Tensor], matches: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        def loss(image: Tensor) -> Tensor:
            layers = extract(image).style
            errors = map(relative_error, layers[FIRST_MATCHED:], matches, strict=True)
            gatys = relative_style_loss(layers, grams, _EMPHASIS[: len(layers)], sampled=True)
            return gatys + _MATCHES * sum(errors)

        return value_and_gradient(loss, image)

    return compiled(evaluate, extract.weights)


class GuideLoss:
    """Holds an image to a guide's edges, at several scales, and to its broad colours.

    The guide's sides must be multiples of 16.
    """

    def __init__(self, guide: Array) -> None:
        self._levels, self._edges = _halvings(guide), []
        for level in self._levels:
            slopes = _differences(to_grey(level))
            energy = np.square(slopes).sum(0)
            weight = energy / (energy + _FAINT_EDGE * energy.mean() + 1e-6)
            self._edges.append((_EDGE_GAIN * slopes, weight))

    def gradient(self, image: Array, edge_weight: float, tone_weight: float) -> Array:
        """Returns the gradient, times the image's pixels."""
        levels = _halvings(image)
        total = np.zeros_like(levels[-1])
        for depth in reversed(range(_EDGE_SCALES)):
            goal, weight = self._edges[depth]
            down, right = (_differences(to_grey(levels[depth])) - goal) * weight
            grey = np.roll(down, 1, 0) - down + np.roll(right, 1, 1) - right
            total += grey[..., None] * np.float32(np.multiply(LUMA, _EDGES * edge_weight))
            if depth + 1 == _TONE_SCALE:
                total += (levels[depth] - self._levels[depth]) * (2 / 3 * _TONE * tone_weight)
            total = cv2.resize(total, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        return total


def smoothness_gradient(image: Array) -> Array:
    """Returns the gradient of the squared second differences, times the image's pixels."""
    kernel = np.zeros((5, 5), np.float32)
    kernel[2] += _ROUGHNESS
    kernel[:, 2] += _ROUGHNESS
    return cv2.filter2D(image, -1, kernel * (2 / 3 * _SMOOTHNESS))


def _halvings(image: Array) -> list[Array]:
    levels = [image]
    for _ in range(_EDGE_SCALES):
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels[1:]


def _differences(grey: Array) -> Array:
    """Returns the change to the next pixel down and right, `(2, height, width)`; 0 at the ends."""
    slopes = np.zeros((2, *grey.shape), np.float32)
    slopes[0, :-1], slopes[1, :, :-1] = grey[1:] - grey[:-1], grey[:, 1:] - grey[:, :-1]
    return slopes
