"""Matches features to their nearest neighbours (Kolkin et al., 2022; Zhang et al., 2022).

Each place in an image is matched to the place in a painting whose hypercolumn is nearest by cosine.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from epilf.backend.framework import Tensor, tensors
from epilf.backend.shortcuts import argmax, biased, gather, sum_of_squares
from epilf.lightfield import Array
from epilf.perceptual.gram import blended, gram, vgg_tiles
from epilf.perceptual.vgg import Extractor

FIRST_MATCHED = 2  # of the style layers: conv3_1, and any after it
SAMPLED_QUERIES = 400  # that show which parts of a painting would be used

_CANDIDATES, _AT_A_TIME = 3000, 4096
_BALANCE, _SINKHORN_ROUNDS = 0.6, 6
_TEMPERATURE = 0.05  # of the usual cost


class Candidates(NamedTuple):
    """Places in a painting that one layer of an image can be matched to."""

    hypercolumns: Tensor  # (count, channels), of unit length
    activations: Tensor  # (count, channels)


class StyleModel(NamedTuple):
    """Holds a painting's Gram matrices and features at one size."""

    grams: list[Tensor]
    candidates: list[Candidates]  # for each matched layer

    @classmethod
    def of(cls, extract: Extractor, painting: Array) -> StyleModel:
        """Returns the model of an RGB painting, with a turned copy for forms that run across."""
        parts = [painting[tile.window] for tile in vgg_tiles((len(painting), painting.shape[1]))]
        upright, turned = (
            [
                _of_image(extract, np.rot90(part, turns), _CANDIDATES // 2 // len(parts))
                for part in parts
            ]
            for turns in (0, 1)
        )
        return _joined(upright + turned, [1 / len(parts)] * len(parts) + [0] * len(parts))

    @classmethod
    def blend(cls, models: Sequence[StyleModel], shares: Sequence[float]) -> StyleModel:
        """Returns a model to which each gives its share of the Gram matrices and candidates."""

        def thinned(model: StyleModel, share: float) -> StyleModel:
            def some(part: Tensor) -> Tensor:
                count = len(part)
                return gather(part, np.linspace(0, count - 1, round(share * count), dtype=np.int32))

            return cls(model.grams, [Candidates(*map(some, each)) for each in model.candidates])

        return _joined(list(map(thinned, models, shares, strict=True)), shares)

    def matches(self, layers: Sequence[Tensor]) -> list[Tensor]:
        """Returns the painting's nearest activations, in the shape of each matched layer."""
        targets = []
        for level, candidates in enumerate(self.candidates, FIRST_MATCHED):
            wanted, keys = (
                _unit(_hypercolumns(layers, level)),
                ops.transpose(candidates.hypercolumns),
            )
            sample = ops.matmul(wanted[:: 1 + len(wanted) // SAMPLED_QUERIES], keys)
            costs = usage_costs(-ops.convert_to_numpy(ops.cast(sample, "float32")), _BALANCE)
            bonus = ops.cast(tensors(-costs), wanted.dtype)
            parts = (wanted[at : at + _AT_A_TIME] for at in range(0, len(wanted), _AT_A_TIME))
            best = [argmax(biased(ops.matmul(part, keys), bonus), 1) for part in parts]
            found = gather(candidates.activations, ops.concatenate(best, 0))
            targets.append(ops.reshape(found, tuple(layers[level].shape)))
        return targets


def usage_costs(costs: Array, balance: float) -> Array:
    """Returns what to add to each candidate's cost, so that not only the blandest are used.

    These are Sinkhorn's potentials for `(queries, candidates)` costs. A `balance` of 0 leaves the
    nearest neighbours, and 1 uses every candidate equally.
    """
    costs = costs - costs.min(1, keepdims=True)
    epsilon = _TEMPERATURE * np.median(costs[::16, ::4]) + np.float32(1e-9)
    kernel = np.exp(np.maximum(costs / -epsilon, -25))  # denormal numbers are slow
    scaling = np.ones(costs.shape[1], np.float32)
    for _ in range(_SINKHORN_ROUNDS):
        scaling = ((1 / (kernel @ scaling)) @ kernel + 1e-30) ** -balance
        scaling /= np.median(scaling)
    return -epsilon * np.log(scaling)


def _of_image(extract: Extractor, image: Array, count: int) -> StyleModel:
    layers, random = extract(np.ascontiguousarray(image)).style, np.random.default_rng(0)
    candidates = []
    for level in range(FIRST_MATCHED, len(layers)):
        some = random.permutation(len(_rows(layers[level])))[: max(1, count)]
        hypercolumns = _unit(gather(_hypercolumns(layers, level), some))
        candidates.append(Candidates(hypercolumns, gather(_rows(layers[level]), some)))
    return StyleModel([gram(layer, sampled=True) for layer in layers], candidates)


def _joined(models: Sequence[StyleModel], shares: Sequence[float]) -> StyleModel:
    levels = zip(*(model.candidates for model in models), strict=True)
    return StyleModel(
        blended([model.grams for model in models], shares),
        [
            Candidates(*(ops.concatenate(part, 0) for part in zip(*level, strict=True)))
            for level in levels
        ],
    )


def _hypercolumns(layers: Sequence[Tensor], level: int) -> Tensor:
    """Returns the layers around `level` at its size, centred and equal, `(pixels, channels)`."""
    parts = []
    for index in range(level - 1, min(level + 2, len(layers))):
        layer = ops.average_pool(layers[index], 2, 2) if index < level else layers[index]
        # Never in place: on PyTorch, a cast that changes nothing gives the activations themselves.
        exact = ops.cast(layer, "float32")
        centred = exact - ops.mean(exact, (1, 2), keepdims=True)
        centred = centred * ops.rsqrt(sum_of_squares(centred) / math.prod(layer.shape[:3]) + 1e-12)
        size = tuple(layers[level].shape[1:3])
        parts.append(ops.image.resize(centred, size) if index > level else centred)
    return _rows(ops.concatenate([ops.cast(part, layers[level].dtype) for part in parts], -1))


def _unit(vectors: Tensor) -> Tensor:
    return ops.cast(ops.normalize(ops.cast(vectors, "float32")), vectors.dtype)


def _rows(layer: Tensor) -> Tensor:
    return ops.reshape(layer, (-1, layer.shape[-1]))
