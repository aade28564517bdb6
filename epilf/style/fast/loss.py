"""The fast method's loss. Its VGG terms are relative, so one set of weights serves both backbones.

Images are `(3, height, width)` RGB, for long rows in memory.
"""

from typing import NamedTuple

from keras import ops

from epilf.backend.framework import Tensor
from epilf.backend.image_ops import LUMA, filtered
from epilf.perceptual.gram import relative_error, relative_style_loss
from epilf.perceptual.matching import MATCHED
from epilf.perceptual.vgg import Extractor

# In few steps the deep layers' gradients give grain, and the shallow layers' give strokes.
_EMPHASIS = (4, 3, 2.5, 1, 0.4)
# Weights beside the Gram loss. All but the first are of squared grey levels.
_MATCHES, _EDGES, _TONE, _SMOOTHNESS, _OVERSHOOT = 0.5, 2e-4, 2e-5, 7e-6, 1e-4
_EDGE_SCALES, _TONE_CELL = 4, 8
_EDGE_GAIN = 1.3  # edges must be a little stronger than the guide's to stand out from strokes
_FAINT_EDGE = 0.4  # of the mean squared gradient; fainter ones are hardly held


class Targets(NamedTuple):
    grams: list[Tensor]
    matches: list[Tensor]  # the painting's nearest activations
    guide: Tensor
    style_weight: Tensor
    hold: Tensor  # the weight of the guide's edges and tone


def fast_loss(extract: Extractor, image: Tensor, targets: Targets, firmness: Tensor) -> Tensor:
    """`firmness` multiplies the hold on edges."""
    shown = ops.clip(image, 0, 255)
    layers = extract(ops.transpose(shown, (1, 2, 0))).style
    style = relative_style_loss(layers, targets.grams, _EMPHASIS, sampled=True)
    for level, goal in zip(MATCHED, targets.matches, strict=True):
        style += _MATCHES * relative_error(layers[level], goal)
    tone = _mean_square(_pooled(image - targets.guide, _TONE_CELL))
    return (
        targets.style_weight * style
        + targets.hold * firmness * _EDGES * _edge_loss(image, targets.guide)
        + targets.hold * _TONE * tone
        + _SMOOTHNESS * _second_order_smoothness(image)
        + _OVERSHOOT * _mean_square(image - shown)
    )


def brightness(image: Tensor) -> Tensor:
    return ops.tensordot(ops.array(LUMA), image, 1)


def _edge_loss(image: Tensor, guide: Tensor) -> Tensor:
    """Gradient matching at several scales, only where the guide has edges."""
    greys, total = [brightness(each)[None] for each in (image, guide)], 0
    for _ in range(_EDGE_SCALES):
        greys = [_pooled(grey, 2) for grey in greys]
        ours, goal = map(_gradients, greys)
        energy = ops.sum(ops.square(goal), 0)
        firmness = energy / (energy + _FAINT_EDGE * ops.mean(energy) + 1e-6)
        total += ops.mean(firmness * ops.square(ours - _EDGE_GAIN * goal))
    return total


def _gradients(grey: Tensor) -> Tensor:
    size = 1, grey.shape[1] - 1, grey.shape[2] - 1
    corner, above, left = (ops.slice(grey, (0, *at), size) for at in ((1, 1), (0, 1), (1, 0)))
    return ops.concatenate([corner - above, corner - left], 0)


def _second_order_smoothness(image: Tensor) -> Tensor:
    return sum(_mean_square(filtered(image, {0: 1, 1: -2, 2: 1}, axis)) for axis in (1, 2))


def _pooled(image: Tensor, cell: int) -> Tensor:
    """The sides must be multiples of `cell`."""
    channels, height, width = image.shape
    rows = ops.mean(ops.reshape(image, (channels * height // cell, cell, width)), 1)
    cells = ops.matmul(ops.reshape(rows, (-1, cell)), ops.full((cell, 1), 1 / cell))
    return ops.reshape(cells, (channels, height // cell, width // cell))


def _mean_square(values: Tensor) -> Tensor:
    return ops.mean(ops.square(values))
