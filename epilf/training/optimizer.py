"""Implements Muon (Jordan et al., 2024) for conv kernels, with Adam for the other weights.

Keras's own Muon leaves every conv kernel to Adam, since they have four axes.
"""

import math

import keras
from keras import ops

from epilf.backend.framework import Tensor, aliases

_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_ADAM_RMS = 0.2  # the usual size of Adam's steps, so that both share a learning rate
_FEWEST_CHANNELS = 8
_WEIGHT_DECAY = 0.02  # of kernels, times the learning rate


def _is_matrix(variable: keras.Variable) -> bool:
    return len(variable.shape) > 1 and min(variable.shape[-2:]) >= _FEWEST_CHANNELS


class ConvMuon(keras.optimizers.Optimizer):
    """Updates kernels by Muon's orthogonalised momentum, and all other variables by Adam."""

    def build(self, variables: list[keras.Variable]) -> None:
        """Makes each variable's momentum and, for Adam, its mean square."""
        super().build(variables)
        self._indices = {id(each): i for i, v in enumerate(variables) for each in aliases(v)}
        self._means = [self.add_variable_from_reference(v, "mean") for v in variables]
        self._squares = [
            None if _is_matrix(v) else self.add_variable_from_reference(v, "square")
            for v in variables
        ]

    def update_step(
        self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor
    ) -> None:
        """Moves one variable by one step, for its gradient."""
        index = self._indices[id(variable)]
        mean, square = self._means[index], self._squares[index]
        self.assign_add(mean, (1 - _MOMENTUM) * (gradient - mean))
        if square is None:
            step = _orthogonal(_MOMENTUM * mean + (1 - _MOMENTUM) * gradient)
        else:
            self.assign_add(square, (1 - _SQUARES_MOMENTUM) * (ops.square(gradient) - square))
            count = ops.cast(self.iterations + 1, "float32")
            spread = ops.sqrt(square / (1 - ops.power(_SQUARES_MOMENTUM, count)))
            step = mean / (1 - ops.power(_MOMENTUM, count)) / (spread + 1e-10)
        # Keras's own weight decay would compute the schedule anew for each variable.
        decay = _WEIGHT_DECAY * variable if len(variable.shape) > 1 else 0
        self.assign_sub(variable, learning_rate * (step + decay))


def _orthogonal(kernel: Tensor) -> Tensor:
    """Evens out the singular values, by Newton-Schulz steps, so that no direction lags."""
    matrix = ops.reshape(kernel, (-1, kernel.shape[-1]))
    tall = matrix.shape[0] > matrix.shape[1]
    wide = ops.transpose(matrix) if tall else matrix
    wide /= ops.sqrt(ops.sum(ops.square(wide))) + 1e-12
    linear, cubic, quintic = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = ops.matmul(wide, ops.transpose(wide))
        wide = linear * wide + ops.matmul(cubic * gram + quintic * ops.matmul(gram, gram), wide)
    step = ops.reshape(ops.transpose(wide) if tall else wide, kernel.shape)
    return step * (_ADAM_RMS * math.sqrt(max(matrix.shape)))
