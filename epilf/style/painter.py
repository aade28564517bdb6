"""The fast method's optimiser: Adam on one image, from coarse sizes to fine."""

import functools
import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from epilf.geometry.resample import Size, resize, scaled
from epilf.lightfield import Array
from epilf.metrics.gatys import relative_error, relative_style_loss
from epilf.progress import Advance
from epilf.style.job import Job
from epilf.style.lbfgs import require_finite
from epilf.style.settings import CONTENT_WEIGHT, STYLE_WEIGHT

_CONTENT = 0.08
_ROUGHNESS = 2e-5
_RATE = 12.0
_REFINE_RATE = 12.0
_HOLE_RATE = 12.0
_BETAS = (0.8, 0.95)
_SCALES = 4
_SHIFT = 8
_CONTENT_STRIDE = 8
_SOFTENING = np.array([-1, 4, 10, 4, -1]) / 16
CACHE=None
_DECAY=1.0
_SHARED=0;_CHROMA=1;_PATCH=0;_PS=8;_CALM=1e-4;_KEEP=.5;_GUIDE=2e-5;_GP=64
_SCALE_GAIN=1.0


class Stage(NamedTuple):
    size: Size
    steps: int


class _Task(NamedTuple):
    start: Array
    mask: Array
    calm: Array
    guide: Array
    content: tf.Tensor
    grams: list[tf.Tensor]


class Painter:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._extract = job.extract
        self._grams = functools.cache(job.grams)
        self._step = tf.function(self._adam_step, autograph=False)

    def paint(
        self, start: Array, content: Array, mask: Array, calm: Array, guide, stages: list[Stage], random: np.random.Generator, advance: Advance
    ) -> Array:
        image, weight = start, mask.astype(np.float32)
        for index, (size, steps) in enumerate(stages):
            before = resize(image, size)
            if index and _PATCH:
                from epilf.style.strokes import borrowed_detail
                from epilf.metrics.gatys import fit_style
                detail = borrowed_detail(before, fit_style(self._job.styles[0], size), _PS)
                image = image + _PATCH * weight[..., None] * resize(detail, image.shape[:2])
                before = resize(image, size)
            task = _Task(
                tf.constant(before),
                tf.constant(resize(weight, size)[..., None]),
                tf.constant(resize(calm, size)[..., None] * (size[0] / image.shape[0]) ** 2),
                tf.constant(resize(guide, size)),
                self._extract(tf.constant(resize(content, size))).content,
                self._grams(size),
            )
            rate = _HOLE_RATE if not mask.all() else _REFINE_RATE if index else _RATE
            key = (index, steps, before.tobytes()[::101])
            if index == 0 and CACHE is not None:
                after = CACHE[key] if key in CACHE else CACHE.setdefault(key, self._optimise(task, steps, rate, random, advance))
                random = np.random.default_rng(0)
            else:
                after = self._optimise(task, steps, rate, random, advance)
            image = image + weight[..., None] * resize(after - before, image.shape[:2])
        return image.clip(0, 255)

    def _optimise(self, task, steps, rate, random, advance):
        height, width = task.start.shape[:2]
        layers = [tf.zeros((-(-height // 2**k), -(-width // 2**k), 3)) for k in range(_SCALES)]
        state = layers, layers, layers
        image = task.start
        for step in range(steps):
            shift = random.integers(-_SHIFT, _SHIFT + 1, 2, np.int32)
            correction = math.sqrt(1 - _BETAS[1] ** (step + 1)) / (1 - _BETAS[0] ** (step + 1))
            now = np.array(rate * (1 - step / steps)**_DECAY * correction, np.float32)
            loss, state, image = self._step(task, state, shift, now)
            require_finite(float(loss))
            advance(height * width)
        return np.asarray(image)

    def _adam_step(self, task, state, shift, rate):
        layers, means, squares = state
        with tf.GradientTape() as tape:
            tape.watch(layers)
            loss = self._loss(_compose(task, layers), task, shift)
        gradients = tape.gradient(loss, layers)
        means = [m + (1 - _BETAS[0]) * (g - m) for m, g in zip(means, gradients, strict=True)]
        squares = [s + (1 - _BETAS[1]) * ((tf.reduce_mean(g * g, (0, 1), keepdims=True) if _SHARED else g * g) - s) for s, g in zip(squares, gradients, strict=True)]
        layers = [
            layer - rate * _SCALE_GAIN**k * mean / (tf.sqrt(square) + 1e-15)
            for k,(layer, mean, square) in enumerate(zip(layers, means, squares, strict=True))
        ]
        return loss, (layers, means, squares), _compose(task, layers)

    def _loss(self, raw, task, shift):
        settings = self._job.settings
        image = tf.clip_by_value(raw, 0, 255)
        features = self._extract(_shifted(image, shift))
        content = _shifted_features(tf.cast(task.content[0], tf.float32), shift)
        roughness = tf.reduce_mean(tf.square(raw[2:] - 2 * raw[1:-1] + raw[:-2])) + tf.reduce_mean(tf.square(raw[:,2:] - 2 * raw[:,1:-1] + raw[:,:-2]))
        off = raw - _KEEP * task.guide
        luma = tf.reduce_sum((raw - task.guide) * (0.299, 0.587, 0.114), -1, keepdims=True)
        pool = max(1, round(max(raw.shape) / _GP))
        luma = tf.nn.avg_pool2d(luma[None], pool, pool, "SAME")
        return (
            _GUIDE * tf.reduce_mean(tf.square(luma)) +
            settings.style_weight / STYLE_WEIGHT * relative_style_loss(features.style, task.grams)
            + _CONTENT * settings.content_weight / CONTENT_WEIGHT * relative_error(features.content[0], content)
            + _ROUGHNESS * roughness
            + _CALM * (tf.reduce_mean((task.calm[1:]+task.calm[:-1])*tf.square(off[1:]-off[:-1])) + tf.reduce_mean((task.calm[:,1:]+task.calm[:,:-1])*tf.square(off[:,1:]-off[:,:-1])))/2
            + 1e-4 * tf.reduce_mean(tf.square(raw - image))
        )


def _compose(task, layers):
    change = layers[-1]
    for layer in layers[-2::-1]:
        change = layer + tf.image.resize(change, layer.shape[:2])
    for axis in (0, 1):
        n = change.shape[axis]
        padded = tf.pad(change, [(2, 2) if a == axis else (0, 0) for a in range(3)], "REFLECT")
        change = tf.add_n([float(t) * (padded[i:i+n] if axis == 0 else padded[:, i:i+n]) for i, t in enumerate(_SOFTENING)])
    if _CHROMA != 1:
        basis = np.array([[1, 1, 1], [1.22 * _CHROMA, 0, -1.22 * _CHROMA], [.71 * _CHROMA, -1.41 * _CHROMA, .71 * _CHROMA]], np.float32)
        change = tf.tensordot(change, basis * np.float32(np.sqrt(1 / (1 + 2 * _CHROMA**2))), 1)
    return task.start + task.mask * change


def _shifted(image, shift, reach=None):
    reach = reach or _SHIFT
    padded = tf.pad(image, [(reach, reach), (reach, reach), (0, 0)], "SYMMETRIC")
    return tf.slice(padded, tf.pad(shift + reach, [(0, 1)]), image.shape)


def _shifted_features(features, shift):
    part = tf.cast(tf.abs(shift), tf.float32) / _CONTENT_STRIDE
    for axis in (0, 1):
        next_cell = _shifted(features, tf.sign(shift) * tf.one_hot(axis, 2, dtype=tf.int32), 1)
        features += part[axis] * (next_cell - features)
    return features
