"""Where training draws its scenes from: the generator, or scenes that were loaded."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Protocol

import cachetools
import loky
import numpy as np
from numpy.random import Generator

from epilf.disparity.epinet.streams import star
from epilf.lightfield import LightField
from epilf.synthetic.scenes import training_scene
from epilf.synthetic.traits import KINDS

_FIRST_SCENES, _KEPT_SCENES = 48, 256
_PIXELS_PER_NEW_SCENE = 100_000
_AHEAD_FOR_EACH_WORKER = 4
_IDLE_SECONDS = 60  # then a worker ends, even if the run was killed
_VALIDATION_STREAM = 2**32  # no seed of a training run reaches it
_VALIDATION_SIDE, _VALIDATION_SCENES = 128, 3  # of each kind

Validation = dict[str, list[LightField]]  # whole scenes, by kind


class Dataset(Protocol):
    def draw(self, random: Generator, step: int) -> LightField: ...


class SyntheticScenes:
    """An endless stream. Each scene serves for a while, so that drawing them costs little.

    `workers` are processes that draw scenes ahead of need. The stream is the same with any number.
    """

    def __init__(self, seed: int, views: int, side: int, pixels_a_step: int, workers: int) -> None:
        self._seed, self._make = seed, _maker(views, side)
        # At most one new scene a step, or a GPU would wait for them.
        self._pixels_a_step = min(pixels_a_step, _PIXELS_PER_NEW_SCENE)
        self._ahead = _AHEAD_FOR_EACH_WORKER * workers
        self._pool = loky.get_reusable_executor(workers, timeout=_IDLE_SECONDS) if workers else None
        kept = cachetools.LRUCache[int, Callable[[], LightField]](2 * _KEPT_SCENES + self._ahead)
        self._order, self._lock = cachetools.cached(kept)(self._ordered), threading.Lock()

    def draw(self, random: Generator, step: int) -> LightField:
        newest = _FIRST_SCENES + step * self._pixels_a_step // _PIXELS_PER_NEW_SCENE
        index = int(random.integers(max(0, newest - _KEPT_SCENES), newest))
        with self._lock:
            scene = self._order(index)
            for coming in range(newest - 1, newest - 1 + self._ahead):
                self._order(coming)
        return scene()

    def _ordered(self, index: int) -> Callable[[], LightField]:
        make = functools.partial(self._make, (self._seed, index))
        return self._pool.submit(make).result if self._pool else functools.cache(make)


def validation_scenes(views: int) -> Validation:
    make = _maker(views, _VALIDATION_SIDE)
    return {
        kind: [make((_VALIDATION_STREAM, place, i), kind=kind) for i in range(_VALIDATION_SCENES)]
        for place, kind in enumerate(KINDS)
    }


def _maker(views: int, side: int) -> Callable[..., LightField]:
    needed = star(views, (views // 2, views // 2))
    return functools.partial(training_scene, grid=(views, views), size=(side, side), views=needed)


class StoredScenes:
    def __init__(self, scenes: Sequence[LightField], odds: Sequence[float]) -> None:
        self._scenes, self._chances = scenes, np.divide(odds, sum(odds))

    def draw(self, random: Generator, step: int) -> LightField:
        return self._scenes[random.choice(len(self._scenes), p=self._chances)]
