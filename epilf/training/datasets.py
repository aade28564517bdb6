"""Provides the scenes that training draws: from the generator, or from files."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Protocol

import cachetools
import cv2
import loky
import numpy as np
from numpy.random import Generator

from epilf.disparity.epinet.streams import star
from epilf.lightfield import Array, LightField, View
from epilf.synthetic.scenes import training_scene, wide_baseline_scene
from epilf.synthetic.traits import KINDS

_FIRST_SCENES, _KEPT_SCENES = 48, 256
_AHEAD_FOR_EACH_WORKER = 8
_IDLE_SECONDS = 60  # then a worker ends, even if the run was killed
_VALIDATION_STREAM = 2**32  # no seed of a training run reaches it
_VALIDATION_SIDE, _VALIDATION_SCENES = 128, 3  # of each kind
_PAIR_SIDE, _VALIDATION_PAIRS = 256, 16

Validation = dict[str, list[LightField]]  # whole scenes, by kind
Maker = Callable[..., LightField]  # from a seed to a scene


class Dataset(Protocol):
    """Stands for a source of scenes with true disparity."""

    def draw(self, random: Generator, batch: int) -> LightField:
        """Returns a scene for the batch of that number."""


class SyntheticScenes:
    """Draws an endless stream of scenes. Each serves for a while, so that this costs little.

    `workers` are processes that draw scenes ahead of need. The stream is the same with any number.
    """

    def __init__(self, make: Maker, seed: int, scenes_a_batch: float, workers: int) -> None:
        self._make, self._seed, self._scenes_a_batch = make, seed, scenes_a_batch
        self._ahead = _AHEAD_FOR_EACH_WORKER * workers
        self._pool = _pool(workers) if workers else None
        kept = cachetools.LRUCache[int, Callable[[], LightField]](2 * _KEPT_SCENES + self._ahead)
        self._order, self._lock = cachetools.cached(kept)(self._ordered), threading.Lock()
        self._ordered_until = 0

    def draw(self, random: Generator, batch: int) -> LightField:
        """Returns one of the newest scenes that the batch of that number may see."""
        newest = _FIRST_SCENES + int(batch * self._scenes_a_batch)
        index = int(random.integers(max(0, newest - _KEPT_SCENES), newest))
        with self._lock:
            scene = self._order(index)
            for coming in range(max(newest, self._ordered_until), newest + self._ahead):
                self._order(coming)
                self._ordered_until = coming + 1
        return scene()

    def _ordered(self, index: int) -> Callable[[], LightField]:
        seed = self._seed, index
        if self._pool is None:
            return functools.cache(lambda: self._make(seed))
        future = self._pool.submit(_packed, self._make, seed)
        return functools.cache(lambda: _unpacked(*future.result()))


def _pool(workers: int) -> Executor:
    """Returns the processes that all streams share. Each has a core, so one thread is enough."""
    return loky.get_reusable_executor(workers, timeout=_IDLE_SECONDS, initializer=_use_one_thread)


def _use_one_thread() -> None:
    cv2.setNumThreads(1)


def _packed(make: Maker, seed: tuple[int, int]) -> tuple[Array, Array, dict[View, Array]]:
    """Draws a scene, and leaves out its absent views, which would be most of what is sent."""
    scene = make(seed)
    return scene.views[scene.present], scene.present, dict(scene.disparity)


def _unpacked(images: Array, present: Array, disparity: dict[View, Array]) -> LightField:
    views = np.zeros((*present.shape, *images.shape[1:]), images.dtype)
    views[present] = images
    return LightField(views, present, disparity=disparity)


def validation_scenes(views: int) -> Validation:
    """Draws a few scenes of each kind, which no training run sees."""
    make = grid_maker(views, _VALIDATION_SIDE)
    return {
        kind: [make((_VALIDATION_STREAM, place, i), kind=kind) for i in range(_VALIDATION_SCENES)]
        for place, kind in enumerate(KINDS)
    }


def validation_pairs() -> Validation:
    """Draws a few stereo pairs, which no training run sees."""
    pairs, make = [], wide_baseline_maker(_PAIR_SIDE)
    for number in range(_VALIDATION_PAIRS):
        scene = make((_VALIDATION_STREAM, number))
        views, truth = scene.views[4:5, 0:5:4].copy(), 4 * scene.disparity[4, 4]
        pairs.append(LightField(views, np.ones((1, 2), bool), disparity={(0, 1): truth}))
    return {"pairs": pairs}


def grid_maker(views: int, side: int) -> Maker:
    """Returns what draws the row, column and diagonals of a grid of `views` by `views`."""
    needed = star(views, (views // 2, views // 2))
    return functools.partial(training_scene, grid=(views, views), size=(side, side), views=needed)


def wide_baseline_maker(side: int) -> Maker:
    """Returns what draws the scenes of stereo pairs and short rows."""
    return functools.partial(wide_baseline_scene, size=(side, side))


class StoredScenes:
    """Holds a fixed set of scenes, each drawn with its own odds."""

    def __init__(self, scenes: Sequence[LightField], odds: Sequence[float]) -> None:
        self._scenes, self._chances = scenes, np.divide(odds, sum(odds))

    def draw(self, random: Generator, batch: int) -> LightField:
        """Returns one of the scenes, whatever the batch."""
        return self._scenes[random.choice(len(self._scenes), p=self._chances)]
