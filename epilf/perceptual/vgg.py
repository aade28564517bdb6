"""Computes the VGG activations that style and content are measured on."""

import functools
import hashlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from epilf.backend.convs import Step, frozen_conv, max_pool
from epilf.backend.framework import Tensor
from epilf.backend.shortcuts import biased
from epilf.lightfield import Array

STYLE_LAYERS = tuple(f"block{block}_conv1" for block in range(1, 6))
CONTENT_LAYER = "block4_conv2"


class Features(NamedTuple):
    """Activations after the ReLU, each `(1, height, width, channels)`."""

    style: list[Tensor]
    content: Tensor


@dataclass(frozen=True, eq=False)
class Extractor:
    """Runs a VGG as far as some of its layers."""

    run: Callable[[Tensor], Features]
    weights: list[keras.Variable]  # to compile it with

    def __call__(self, image: Tensor) -> Features:
        """Returns the activations for `(height, width, 3)` RGB in 0 to 255."""
        return self.run(ops.convert_to_tensor(image))


@dataclass(frozen=True)
class Architecture:
    """Describes one VGG: how to build it, its convs, and how it takes its pixels."""

    build: Callable[..., keras.Model]
    convs_per_block: tuple[int, ...]  # as far as the last style layer
    preprocess: Callable[[Tensor], Tensor]

    @property
    def layers(self) -> list[str]:
        """Returns the names of its convs, in order."""
        blocks = enumerate(self.convs_per_block, 1)
        return [f"block{block}_conv{conv + 1}" for block, count in blocks for conv in range(count)]


ARCHITECTURES = {
    # Keras's weights come from Caffe: BGR, less ImageNet's mean.
    "vgg19": Architecture(
        keras.applications.VGG19,
        (2, 2, 4, 4, 1),
        lambda rgb: ops.flip(rgb, -1) - ops.array((103.939, 116.779, 123.68)),
    ),
    # torchvision's want RGB in 0 to 1, normalised.
    "vgg16": Architecture(
        keras.applications.VGG16,
        (2, 2, 3, 3, 1),
        lambda rgb: (
            (rgb / 255 - ops.array((0.485, 0.456, 0.406))) / ops.array((0.229, 0.224, 0.225))
        ),
    ),
}


class Backbone:
    """Holds a `keras.applications` VGG with its weights: a kernel and a bias for each layer."""

    def __init__(self, name: str, weights: dict[str, list[Array]]) -> None:
        self.name = name
        self._architecture = ARCHITECTURES[name]
        self._weights = weights
        self._extractors: dict[tuple[str, int], Extractor] = {}
        self._layers: dict[tuple[str, str], tuple[Step, list[keras.Variable], Tensor]] = {}

    @functools.cached_property
    def digest(self) -> str:
        """Returns the SHA-256 of its weights, which `run.json` records."""
        digest = hashlib.sha256()
        for kernel, bias in self._weights.values():
            digest.update(np.ascontiguousarray(kernel).data)
            digest.update(bias.data)
        return digest.hexdigest()

    def plain_extractor(self) -> Extractor:
        """Runs the Keras model itself: the baseline for speed."""
        full = self._architecture.build(include_top=False, weights=None)
        for name, weights in self._weights.items():
            full.get_layer(name).set_weights(weights)
        taps = [full.get_layer(name).output for name in (*STYLE_LAYERS, CONTENT_LAYER)]
        model = keras.Model(full.input, taps)
        model.trainable = False

        def extract(image: Tensor) -> Features:
            *style, content = model(self._architecture.preprocess(image)[None])
            return Features(style, content)

        return Extractor(extract, model.weights)

    def extractor(self, precision: str = "float32", blocks: int = len(STYLE_LAYERS)) -> Extractor:
        """Returns the same activations, by the quickest path on this machine.

        With fewer `blocks` it stops at that many style layers, and has no content layer.
        """
        if (precision, blocks) not in self._extractors:
            self._extractors[precision, blocks] = self._quick_extractor(precision, blocks)
        return self._extractors[precision, blocks]

    def _quick_extractor(self, precision: str, blocks: int) -> Extractor:
        names = list(self._weights)
        names = names[: names.index(STYLE_LAYERS[blocks - 1]) + 1]
        for name in names:
            if (name, precision) not in self._layers:
                kernel, bias = self._weights[name]
                self._layers[name, precision] = (
                    *frozen_conv(kernel, precision),
                    ops.cast(bias, precision),
                )
        layers = {name: self._layers[name, precision] for name in names}
        pooled = {name for name, after in itertools.pairwise(layers) if after in STYLE_LAYERS}

        def extract(image: Tensor) -> Features:
            active = ops.cast(self._architecture.preprocess(image)[None], precision)
            outputs = {}
            for name, (conv, _, bias) in layers.items():
                # Pooling first changes nothing, and leaves the ReLU a quarter of the work.
                active = max_pool(conv(active)) if name in pooled else conv(active)
                active = ops.relu(biased(active, bias))
                if name in (*STYLE_LAYERS, CONTENT_LAYER):
                    outputs[name] = active
            return Features(
                [outputs[name] for name in STYLE_LAYERS[:blocks]], outputs.get(CONTENT_LAYER)
            )

        return Extractor(extract, [weight for _, held, _ in layers.values() for weight in held])
