"""Keeps L-BFGS's history, and runs Nocedal's two-loop recursion. Vectors are rows, `(1, n)`.

Pairs are kept in blocks that never change, so that no framework has to update in place, and a
block's part of each loop is two matrix products.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from epilf.backend.framework import Tensor, compiled, tensors

_BLOCK = 10


class Pairs(NamedTuple):
    """Holds past moves, and the changes in gradient that followed them, the newest first."""

    moves: Tensor  # (count, n)
    changes: Tensor
    curvatures: Tensor  # (1, count): the product of each move and its change
    # (count, count): the inverse of the products of each change with its own and older moves.
    # It is 0 for a pair that counts for nothing.
    inverse: Tensor


class History:
    """Holds the last `length` moves of L-BFGS and their changes in gradient."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._loose: list[Pairs] = []
        self._blocks: list[Pairs] = []

    def add(self, pair: Pairs) -> None:
        """Adds the newest pair, and forgets the oldest if the history is full."""
        self._loose.insert(0, pair)
        if len(self._loose) == _BLOCK:
            self._loose, self._blocks = [], [_joined(self._loose), *self._blocks]
        too_old = len(self._loose) + _BLOCK * len(self._blocks) - self._length
        if too_old > 0:
            oldest, kept = self._blocks.pop(), np.arange(_BLOCK) < _BLOCK - too_old
            if kept.any():
                mask = tensors(np.outer(kept, kept).astype(np.float32))
                self._blocks.append(oldest._replace(inverse=oldest.inverse * mask))

    def inverse_hessian_times(self, vector: Tensor, scale: Tensor) -> Tensor:
        """Returns the estimated inverse Hessian times a vector. `scale` is the first guess."""
        # Four calls, as each costs time; one would need a trace for every count of pairs.
        vector, newer = _first_loop(vector, self._loose)
        vector, older = _first_loop(vector, self._blocks)
        vector = _second_loop(scale * vector, self._blocks, older)
        return _second_loop(vector, self._loose, newer)


@compiled
def _joined(parts: list[Pairs]) -> Pairs:
    moves, changes, curvatures, rhos = zip(*parts, strict=True)
    overlaps = [
        ops.stack([ops.sum(change * m) if i < j else ops.zeros(()) for j, m in enumerate(moves)])
        for i, change in enumerate(changes)
    ]
    # Substitution, which unlike a solver takes the zeros: each round settles one more column.
    diagonal = ops.concatenate(rhos) * ops.eye(len(parts))
    inverse, triangle = diagonal, ops.stack(overlaps) @ diagonal
    for _ in parts[1:]:
        inverse = diagonal - inverse @ triangle
    stacks = ops.concatenate(moves), ops.concatenate(changes), ops.concatenate(curvatures, 1)
    return Pairs(*stacks, inverse)


@compiled
def _first_loop(vector: Tensor, blocks: list[Pairs]) -> tuple[Tensor, list[Tensor]]:
    alphas = []
    for pairs in blocks:
        alphas.append(_products(pairs.moves, vector) @ pairs.inverse)
        vector = vector - alphas[-1] @ pairs.changes
    return vector, alphas


@compiled
def _second_loop(vector: Tensor, blocks: list[Pairs], alphas: list[Tensor]) -> Tensor:
    for pairs, own in zip(blocks[::-1], alphas[::-1], strict=True):
        lacking = own * pairs.curvatures - _products(pairs.changes, vector)
        vector = vector + lacking @ ops.transpose(pairs.inverse) @ pairs.moves
    return vector


def _products(rows: Tensor, vector: Tensor) -> Tensor:
    if rows.shape[0] == 1:  # TensorFlow's matrix product is slow for one number
        return ops.sum(rows * vector, keepdims=True)
    return ops.reshape(rows @ ops.reshape(vector, (-1, 1)), (1, -1))
