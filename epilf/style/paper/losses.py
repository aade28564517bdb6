"""Computes the loss of the paper's three methods: style, content and the angular term."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from epilf.backend.framework import Tensor
from epilf.lightfield import Array
from epilf.perceptual.gram import gram, relative_error, relative_style_loss
from epilf.perceptual.vgg import Features
from epilf.style.settings import ANGULAR_WEIGHT, CONTENT_WEIGHT, STYLE_WEIGHT, StyleSettings


class Neighbour(NamedTuple):
    """Holds a stylised view, warped onto the one being painted."""

    weight: float  # w / sum of w
    image: Array  # (height, width, 3)
    mask: Array  # (height, width); the paper's c


class AngularTarget(NamedTuple):
    """Sums any number of neighbours into one weighted target, so one trace serves all views."""

    strength: Array  # (height, width, 1)
    image: Array  # (height, width, 3)
    floor: Array  # the loss that is left because the neighbours disagree


def initial_image(neighbours: Sequence[Neighbour]) -> Array:
    """Returns the start of Egan et al.: the neighbours' weighted mean, `(height, width, 3)`."""
    return np.sum([neighbour.weight * neighbour.image for neighbour in neighbours], axis=0)


def angular_target(neighbours: Sequence[Neighbour], shape: tuple[int, ...]) -> AngularTarget:
    """Completes the square in `sum of weight * mask * (neighbour - view)^2`."""
    images = np.array([n.image for n in neighbours], np.float32).reshape(-1, *shape)
    pulls = np.array([n.weight * n.mask for n in neighbours], np.float32).reshape(-1, *shape[:2], 1)
    strength = pulls.sum(axis=0)
    mean = (pulls * images).sum(axis=0) / np.where(strength > 0, strength, 1)
    floor = (pulls * np.square(images - mean)).sum(axis=0).mean()
    return AngularTarget(strength, mean, np.asarray(floor))


def angular_loss(image: Tensor, target: AngularTarget) -> Tensor:
    """Returns the angular loss of Egan et al., for a view of `(height, width, 3)` in 0 to 255.

    It is the sum over neighbours of `w / sum(w) * mean(c * (warped neighbour - view)^2)`.
    """
    return ops.mean(target.strength * ops.square(image - target.image)) + target.floor


def content_loss(features: Tensor, target: Tensor) -> Tensor:
    """Returns Eq. 1 of Gatys et al., as Egan et al. scale it: a mean over all activations."""
    return ops.mean(ops.square(features - target))


def style_loss(layers: Sequence[Tensor], grams: Sequence[Tensor]) -> Tensor:
    """Eqs. 4 and 5 of Gatys et al. as Egan et al. scale them.

    Each layer is `(1, height, width, n)`, and its target Gram matrix `(n, n)`.
    """
    terms = [
        ops.mean(ops.square(gram(layer) - goal)) / layer.shape[-1] ** 2
        for layer, goal in zip(layers, grams, strict=True)
    ]
    return sum(terms) / len(terms)


def paper_loss(
    backbone: str,
    settings: StyleSettings,
    features: Features,
    grams: Sequence[Tensor],
    content: Tensor,
    angular: Tensor,
) -> Tensor:
    """Returns the total loss of Egan et al.: `alpha content + beta style + gamma angular`.

    On VGG16, whose scale differs from VGG19's, relative losses stand in.
    """
    alpha, beta, gamma = settings.content_weight, settings.style_weight, settings.angular_weight
    if backbone == "vgg16":
        return (
            beta / STYLE_WEIGHT * relative_style_loss(features.style, grams)
            + 0.02 * alpha / CONTENT_WEIGHT * relative_error(features.content, content)
            + 0.001 * gamma / ANGULAR_WEIGHT * angular
        )
    return (
        beta * style_loss(features.style, grams)
        + alpha * content_loss(features.content, content)
        + gamma * angular
    )
