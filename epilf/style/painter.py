"""The fast method's optimiser: Adam on one image, from coarse sizes to fine."""

import functools
import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from epilf.geometry.resample import Size, resize
from epilf.lightfield import Array
from epilf.progress import Advance
from epilf.style.fast_loss import Targets, fast_loss
from epilf.style.jitter import Jitter
from epilf.style.job import Job
from epilf.style.lbfgs import require_finite

# Grey levels a step, falling linearly to zero. Over earlier paint, large steps leave specks.
_FIRST_RATE, _REFINING_RATE = 14.0, 9.0
_BETAS = (0.6, 0.9)
# The change to the image is a sum of layers, each half the size of the last and a little slower.
_LAYER_RATES = (1, 0.8, 0.64, 0.5)
# A layer's channels are brightness and two axes of hue. Slower hue keeps colour noise out.
_LAYER_TO_RGB = np.array([[0.87, 0.87, 0.87], [0.42, 0, -0.42], [0.25, -0.5, 0.25]], np.float32)
# Damps only the finest detail, which no resampling can carry to another view.
_SOFTENING = np.array([-1, 4, 18, 4, -1], np.float32) / 24

Layers = list[tf.Tensor]
AdamState = tuple[Layers, Layers, Layers]  # values, and means of gradients and of their squares


class Stage(NamedTuple):
    size: Size
    steps: int


class Sheet(NamedTuple):
    """One view to paint. All are `(height, width, 3)` but the mask, whose last axis is 1."""

    start: Array
    mask: Array  # 1 where paint may change
    content: Array
    guide: Array  # the content in the style's colours


class Painter:
    """Traces one step for each size, and shares it between the key views."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._extract = job.extract
        self._grams = functools.cache(job.grams)
        self._step = tf.function(self._adam_step, autograph=False)

    def paint(
        self, sheet: Sheet, stages: list[Stage], random: np.random.Generator, advance: Advance
    ) -> Array:
        """`advance` is told the pixels of each step."""
        image, rate = sheet.start, _FIRST_RATE if sheet.mask.all() else _REFINING_RATE
        for size, steps in stages:
            start, mask, content, guide = (
                tf.constant(np.atleast_3d(resize(part, size))) for part in (image, *sheet[1:])
            )
            targets = Targets(self._grams(size), self._extract(content).content, guide)
            zeros = [
                tf.zeros((math.ceil(size[0] / 2**level), math.ceil(size[1] / 2**level), 3))
                for level in range(len(_LAYER_RATES))
            ]
            state = zeros, zeros, zeros
            for step in range(steps):
                jitter = Jitter.draw(random, size)
                unbias = math.sqrt(1 - _BETAS[1] ** (step + 1)) / (1 - _BETAS[0] ** (step + 1))
                stride = np.array(rate * (1 - step / steps) * unbias, np.float32)
                loss, state = self._step(state, start, mask, targets, jitter, stride)
                require_finite(float(loss))
                advance(math.prod(size))
            change = resize(_change(state[0]).numpy(), image.shape[:2])
            image, rate = (image + sheet.mask * change).clip(0, 255), _REFINING_RATE
        require_finite(float(image.sum()))
        return image

    def _adam_step(
        self,
        state: AdamState,
        start: tf.Tensor,
        mask: tf.Tensor,
        targets: Targets,
        jitter: Jitter,
        stride: tf.Tensor,
    ) -> tuple[tf.Tensor, AdamState]:
        layers, means, squares = map(list, state)
        with tf.GradientTape() as tape:
            tape.watch(layers)
            image = start + mask * _change(layers)
            loss = fast_loss(self._extract, self._job.settings, image, targets, jitter)
        for level, gradient in enumerate(tape.gradient(loss, layers)):
            means[level] += (1 - _BETAS[0]) * (gradient - means[level])
            squares[level] += (1 - _BETAS[1]) * (gradient**2 - squares[level])
            direction = means[level] / (tf.sqrt(squares[level]) + 1e-15)
            layers[level] -= stride * _LAYER_RATES[level] * direction
        return loss, (layers, means, squares)


def _change(layers: Layers) -> tf.Tensor:
    """The RGB image that the layers add up to."""
    total = layers[-1]
    for layer in layers[-2::-1]:
        total = layer + tf.image.resize(total, layer.shape[:2])
    kernel = np.multiply.outer(np.outer(_SOFTENING, _SOFTENING), _LAYER_TO_RGB)
    padded = tf.pad(total, [(2, 2), (2, 2), (0, 0)], "REFLECT")
    return tf.nn.conv2d(padded[None], kernel, 1, "VALID")[0]
