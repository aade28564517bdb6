"""Runs L-BFGS as the authors do: with a history of 100, a step of 1, and no line search."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
from keras import ops

from epilf.backend.framework import Tensor, compiled, tensors, value_and_gradient
from epilf.lightfield import Array
from epilf.progress import Advance, no_progress
from epilf.style.job import require_finite
from epilf.style.paper.curvature import History, Pairs

HISTORY = 100
# The first move only probes the curvature. PyTorch scales it to a sum of 1 over all pixels,
# which float32 rounds away in a large image; we move each pixel by this much on average.
_PROBE_GREY_LEVELS = 0.1
_LEAST_CURVATURE = 1e-10
_STEPS_A_CHECK = 25  # each check waits for the device


class _State(NamedTuple):
    gradient: Tensor
    scale: Tensor  # of the first guess at the inverse Hessian
    has_curvature: Tensor
    best: Tensor
    lowest: Tensor  # the loss of that
    total_loss: Tensor  # finite, unless a step has diverged


class Lbfgs[Targets]:
    """Minimises `loss(image, targets)`, with one trace for all images of a shape."""

    def __init__(
        self, loss: Callable[[Tensor, Targets], Tensor], weights: Sequence[keras.Variable] = ()
    ) -> None:
        self._loss, self._evaluate = loss, compiled(self._evaluation, weights)

    def minimise(
        self, start: Array, targets: Targets, evaluations: int, advance: Advance = no_progress
    ) -> Array:
        """Gives the best image seen: without a line search, the last can be a wild one."""
        image, move, zero = tensors(start), ops.zeros((1, start.size)), ops.zeros(())
        state = _State(move, zero, tensors(False), image, tensors(math.inf), zero)
        history = History(HISTORY)
        for count in range(1, evaluations + 1):
            image, state, pair = self._evaluate(image, move, state, targets)
            history.add(pair)
            move = history.inverse_hessian_times(-state.gradient, state.scale)
            if count % _STEPS_A_CHECK == 0 or count == evaluations:
                require_finite(float(state.total_loss))
            advance(1)
        return ops.convert_to_numpy(state.best)

    def _evaluation(
        self, image: Tensor, move: Tensor, state: _State, targets: Targets
    ) -> tuple[Tensor, _State, Pairs]:
        image = image + ops.reshape(move, image.shape)
        loss, gradient = value_and_gradient(lambda image: self._loss(image, targets), image)
        gradient = ops.reshape(gradient, (1, -1))
        change = gradient - state.gradient
        curvature = ops.sum(change * move)
        curved = curvature > _LEAST_CURVATURE
        probe = ops.divide_no_nan(_PROBE_GREY_LEVELS, ops.mean(ops.abs(gradient)))
        scale = ops.where(state.has_curvature, state.scale, probe)
        state = _State(
            gradient,
            ops.where(curved, curvature / ops.sum(ops.square(change)), scale),
            state.has_curvature | curved,
            ops.where(loss < state.lowest, image, state.best),
            ops.minimum(loss, state.lowest),
            state.total_loss + loss,
        )
        rho = ops.where(curved, 1 / curvature, 0.0)
        return image, state, Pairs(move, change, curvature[None, None], rho[None, None])
