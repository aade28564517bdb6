"""The fast method's loss. Its terms are relative, so one set of weights serves both backbones."""

from typing import NamedTuple

import tensorflow as tf

from epilf.geometry.resample import Size
from epilf.metrics.gatys import relative_error, relative_style_loss
from epilf.models.vgg import Extractor
from epilf.style.jitter import Jitter

# The jitter makes the deep layers' gradients noisy, which would drown the shallow layers'.
_EMPHASIS = (4, 2.5, 2, 1, 0.7)
# Weights beside a style weight of 1. All but the first are of squared grey levels.
_CONTENT = 0.081
_LIGHTING = 2e-5
_ROUGHNESS = 7e-6
_OVERSHOOT = 1e-4
_SPECKS = 3e-5
_FAINT_SPECK = 65  # grey levels of curvature that are let through
_LIGHTING_CELLS = 64  # along the longer side: coarser than the strokes


class Targets(NamedTuple):
    grams: list[tf.Tensor]
    content: tf.Tensor  # activations of the unshifted view
    guide: tf.Tensor  # an image whose broad light and shade keep the subject clear
    weights: tf.Tensor  # of the style and the content; both 1 by default


def fast_loss(
    extract: Extractor, image: tf.Tensor, targets: Targets, jitter: Jitter, cell: int
) -> tf.Tensor:
    """`image` is `(height, width, 3)` RGB: a view or a tile of one. `cell` is the view's."""
    shown = tf.clip_by_value(image, 0, 255)
    features = extract(jitter.image(shown))
    subject = _CONTENT * relative_error(features.content, jitter.activations(targets.content))
    subject += _LIGHTING * _mean_square(_lighting(image - targets.guide, cell))
    return (
        targets.weights[0] * relative_style_loss(features.style, targets.grams, _EMPHASIS)
        + targets.weights[1] * subject
        + _ROUGHNESS * _roughness(image)
        + _SPECKS * _specks(image)
        + _OVERSHOOT * _mean_square(image - shown)
    )


def _mean_square(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(values))


def _curvatures(image: tf.Tensor, reach: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Second differences over `reach` pixels: down, across, and mixed."""
    low, mid, high = slice(None, -2 * reach), slice(reach, -reach), slice(2 * reach, None)
    return (
        image[low, mid] - 2 * image[mid, mid] + image[high, mid],
        image[mid, low] - 2 * image[mid, mid] + image[mid, high],
        (image[low, low] + image[high, high] - image[low, high] - image[high, low]) / 4,
    )


def _roughness(image: tf.Tensor) -> tf.Tensor:
    down, across, _ = _curvatures(image, 1)
    return _mean_square(down) + _mean_square(across)


def _specks(image: tf.Tensor) -> tf.Tensor:
    """Unlike a stroke, a speck curves the same way in every direction."""
    grey = tf.nn.avg_pool2d(tf.image.rgb_to_grayscale(image)[None], 2, 1, "VALID")[0]
    down, across, mixed = _curvatures(grey, 2)
    return tf.reduce_mean(tf.nn.relu(down * across - mixed**2 - _FAINT_SPECK**2))


def lighting_cell(size: Size) -> int:
    return max(1, round(max(size) / _LIGHTING_CELLS))


def _lighting(image: tf.Tensor, cell: int) -> tf.Tensor:
    return tf.image.rgb_to_grayscale(tf.nn.avg_pool2d(image[None], cell, cell, "SAME"))
