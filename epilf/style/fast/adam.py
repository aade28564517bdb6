"""Adam on a Laplacian pyramid of the change to an image, `(3, height, width)`."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops

from epilf.backend.framework import Tensor, compiled, value_and_gradient
from epilf.backend.image_ops import enlarged, filtered
from epilf.geometry.resample import Size
from epilf.perceptual.vgg import Extractor
from epilf.style.fast.loss import Targets, fast_loss
from epilf.style.fast.steering import Steering, steered

_BETAS = (0.6, 0.9)
_LAST_RATE = 0.2  # of the first
_LEVEL_RATES = (1, 0.8, 0.55, 0.35)  # from the finest level of the pyramid
# Half of each second moment is its level's mean, or a pixel with no gradient would move as noise.
_SHARED_MOMENT = 0.5
# A level's channels are brightness and two axes of hue. Slower hue keeps colour noise out.
_TO_RGB = np.array([[0.87, 0.87, 0.87], [0.42, 0, -0.42], [0.25, -0.5, 0.25]], np.float32)
# Damps only the finest detail, which no resampling can carry to another view.
_SOFTENING = {at: tap / 24 for at, tap in enumerate((-1, 4, 18, 4, -1))}
_KEPT_STEPS = 12  # or a batch of differing sizes would grow without end

Pyramid = list[Tensor]


class State(NamedTuple):
    pyramid: Pyramid
    means: Pyramid  # of the gradients
    squares: Pyramid
    firmness: Tensor
    total_loss: Tensor  # finite, unless a step has diverged

    @classmethod
    def first(cls, size: Size, firmness: Tensor) -> State:
        sizes = [(size[0] >> level, size[1] >> level) for level in range(len(_LEVEL_RATES))]
        zeros = [ops.zeros((3, *each)) for each in sizes]
        return cls(zeros, zeros, zeros, firmness, ops.zeros(()))


def learning_rate(first: float, step: int, steps: int) -> float:
    """It falls linearly, and holds Adam's correction of bias."""
    unbias = math.sqrt(1 - _BETAS[1] ** (step + 1)) / (1 - _BETAS[0] ** (step + 1))
    return first * (1 - (1 - _LAST_RATE) * step / steps) * unbias


@functools.lru_cache(_KEPT_STEPS)
def compiled_step(extract: Extractor, size: Size) -> Callable[..., tuple[State, Tensor]]:
    """One trace for each size serves every style and job. Gives the new state and image."""

    def step(
        state: State,
        start: Tensor,
        mask: Tensor,
        targets: Targets,
        steering: Steering,
        rate: Tensor,
    ) -> tuple[State, Tensor]:
        def loss_of(pyramid: Pyramid) -> Tensor:
            return fast_loss(extract, start + mask * collapse(pyramid), targets, state.firmness)

        pyramid, means, squares = map(list, state[:3])
        loss, gradients = value_and_gradient(loss_of, pyramid)
        for level, gradient in enumerate(gradients):
            square = ops.square(gradient)
            square += _SHARED_MOMENT * (ops.mean(square, (1, 2), keepdims=True) - square)
            means[level] = means[level] + (1 - _BETAS[0]) * (gradient - means[level])
            squares[level] = squares[level] + (1 - _BETAS[1]) * (square - squares[level])
            direction = means[level] * ops.rsqrt(squares[level] + 1e-30)
            pyramid[level] = pyramid[level] - rate * _LEVEL_RATES[level] * direction
        image = start + mask * collapse(pyramid)
        firmness = steered(state.firmness, image, steering)
        return State(pyramid, means, squares, firmness, state.total_loss + loss), image

    return compiled(step, extract.weights)


def collapse(pyramid: Pyramid) -> Tensor:
    """The RGB image that the levels of a Laplacian pyramid add up to."""
    total = pyramid[-1]
    for level in pyramid[-2::-1]:
        total = level + enlarged(total, *level.shape[1:])
    total = ops.pad(total, [(0, 0), (2, 2), (2, 2)])
    total = filtered(filtered(total, _SOFTENING, 1), _SOFTENING, 2)
    return ops.tensordot(ops.array(_TO_RGB.T), total, 1)
