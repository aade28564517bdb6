"""Nearest-neighbour feature matching (Kolkin et al., 2022; Zhang et al., 2022).

Each place in an image is matched to the place in a painting whose hypercolumn is nearest by cosine.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from keras import ops
from numpy.lib.stride_tricks import sliding_window_view

from epilf.backend.framework import Tensor
from epilf.backend.shortcuts import argmax, gather, sum_of_squares
from epilf.lightfield import Array
from epilf.perceptual.gram import blended, gram, vgg_tiles
from epilf.perceptual.vgg import Extractor

# Of the style layers, conv3_1 and conv4_1, and those whose activations make their hypercolumns.
MATCHED = {2: (1, 2, 3), 3: (2, 3)}

_CANDIDATES, _AT_A_TIME = 4000, 4096
_CELL, _PATCH = 4, 12  # pixels: of one activation of conv3_1, and of the patch around it
_GRAIN_SIGMA = 1.3


class Candidates(NamedTuple):
    hypercolumns: Tensor  # (count, channels), of unit length
    activations: Tensor  # (count, channels)


class StyleModel(NamedTuple):
    """What is kept of a painting at one size."""

    grams: list[Tensor]
    candidates: list[Candidates]  # for each of `MATCHED`
    grain: Array  # (count, 12, 12, 3): the finest detail around each of the first candidates

    @classmethod
    def of(cls, extract: Extractor, painting: Array) -> StyleModel:
        """It is also turned, so that strokes can follow forms that run the other way."""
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
        """Each gives its share of the Gram matrices and of the candidates."""

        def thinned(model: StyleModel, share: float) -> StyleModel:
            def some(count: int) -> Array:
                return np.linspace(0, count - 1, round(share * count), dtype=np.int32)

            candidates = [
                Candidates(*(gather(part, some(len(part))) for part in each))
                for each in model.candidates
            ]
            return cls(model.grams, candidates, model.grain[some(len(model.grain))])

        return _joined(list(map(thinned, models, shares, strict=True)), shares)

    def nearest(self, layers: Sequence[Tensor]) -> list[Tensor]:
        """For each matched layer, the `(height, width)` indices of the nearest candidates."""
        indices = []
        for level, candidates in zip(MATCHED, self.candidates, strict=True):
            wanted, keys = _hypercolumns(layers, level), ops.transpose(candidates.hypercolumns)
            parts = (wanted[at : at + _AT_A_TIME] for at in range(0, len(wanted), _AT_A_TIME))
            best = [argmax(ops.matmul(part, keys), 1) for part in parts]
            indices.append(ops.reshape(ops.concatenate(best, 0), tuple(layers[level].shape[1:3])))
        return indices

    def targets(self, nearest: Sequence[Tensor]) -> list[Tensor]:
        """The painting's activations, `(1, height, width, channels)` for each matched layer."""
        pairs = zip(self.candidates, nearest, strict=True)
        return [gather(candidates.activations, indices)[None] for candidates, indices in pairs]

    def pasted_grain(self, nearest: Sequence[Tensor]) -> Array:
        """The matched patches' finest detail, overlapped so that it keeps its contrast."""
        chosen = ops.convert_to_numpy(nearest[0])
        (rows, cols), blocks = chosen.shape, _PATCH // _CELL
        taper = np.sin(np.pi * (np.arange(_PATCH, dtype=np.float32) + 0.5) / _PATCH) ** 4
        taper /= np.tile(np.sqrt(np.square(taper).reshape(blocks, _CELL).sum(0)), blocks)
        tapered = (self.grain * np.outer(taper, taper)[..., None]).reshape(
            -1, blocks, _CELL, blocks, _CELL, 3
        )
        total = np.zeros((rows + blocks - 1, cols + blocks - 1, _CELL, _CELL, 3), np.float32)
        for y, x in np.ndindex(blocks, blocks):
            total[y : y + rows, x : x + cols] += tapered[:, y, :, x][chosen]
        return total[1:-1, 1:-1].swapaxes(1, 2).reshape(rows * _CELL, cols * _CELL, 3)


def _of_image(extract: Extractor, image: Array, count: int) -> StyleModel:
    layers, random = extract(np.ascontiguousarray(image)).style, np.random.default_rng(0)
    chosen = [random.permutation(len(_rows(layers[level])))[: max(1, count)] for level in MATCHED]
    candidates = [
        Candidates(
            _unit(gather(_hypercolumns(layers, level), some)),
            gather(_rows(layers[level]), some),
        )
        for level, some in zip(MATCHED, chosen, strict=True)
    ]
    margin = (_PATCH - _CELL) // 2
    grain = image - cv2.GaussianBlur(image, (0, 0), _GRAIN_SIGMA)
    grain = np.pad(grain, [(margin, margin), (margin, margin), (0, 0)], "reflect")
    patches = sliding_window_view(grain, (_PATCH, _PATCH, 3))[::_CELL, ::_CELL, 0]
    return StyleModel(
        list(map(gram, layers)), candidates, patches[np.divmod(chosen[0], patches.shape[1])]
    )


def _joined(models: Sequence[StyleModel], shares: Sequence[float]) -> StyleModel:
    levels = zip(*(model.candidates for model in models), strict=True)
    return StyleModel(
        blended([model.grams for model in models], shares),
        [
            Candidates(*(ops.concatenate(part, 0) for part in zip(*level, strict=True)))
            for level in levels
        ],
        np.concatenate([model.grain for model in models]),
    )


def _hypercolumns(layers: Sequence[Tensor], level: int) -> Tensor:
    """`(pixels, channels)`: the layers around `level` at its size, centred and of equal weight."""
    parts = []
    for index in MATCHED[level]:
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
