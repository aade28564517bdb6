"""Draws the batches of a training run, which depend on the seed and the step alone.

A resumed run therefore sees what an unbroken one would.
"""

import functools
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import cachetools
import keras
import numpy as np

from epilf.backend.framework import tensors
from epilf.lightfield import Array
from epilf.training.datasets import Dataset
from epilf.training.recipes import Recipe, Task

TURN = "turn"

_MOST_THREADS = 4  # more would wait for the interpreter
_BATCHES_AHEAD = 10
_ECHO_GAP = 3  # new batches between two showings of one. More take more of the device's memory


class Source(NamedTuple):
    """Describes one part of each batch: `size` examples that `task` cuts from `scenes`."""

    task: Task
    scenes: Dataset
    size: int
    weight: float = 1  # of its loss


def draw_batch(source: Source, seed: int, number: int) -> dict[str, Array]:
    """Returns the batch of that number, with the examples along the first axis of each array."""
    random = np.random.default_rng((seed, number))
    draw = functools.partial(source.scenes.draw, random, number)
    examples = [source.task.example(random, draw) for _ in range(source.size)]
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


class Batches(keras.utils.PyDataset):
    """Gives each of `steps` a batch from every source, and its `TURN` if the recipe has turns."""

    def __init__(
        self, sources: Mapping[str, Source], recipe: Recipe, workers: int, steps: range
    ) -> None:
        # With one thread, Keras turns on tf.data's autotuner, which idles for seconds as it ends.
        threads = min(2 + workers, _MOST_THREADS)
        super().__init__(workers=threads, max_queue_size=_BATCHES_AHEAD * recipe.turns)
        self._sources, self._recipe, self._steps = sources, recipe, steps
        kept = cachetools.LRUCache[Any, Any](2 * recipe.turns * _ECHO_GAP)
        remembered = cachetools.cached(kept, condition=threading.Condition())
        self._on_device = remembered(lambda number: tensors(self._drawn(number)))

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: int) -> tuple[dict[str, Any]]:
        step, turns = self._steps[index], self._recipe.turns
        if turns == 1:
            return (self._drawn(step),)
        newest, turn = divmod(step, turns)
        batch = self._on_device(newest + (turns - 1 - turn) * _ECHO_GAP)
        return (batch | {TURN: np.full(self._recipe.batch_size, turn, np.int32)},)

    def _drawn(self, number: int) -> dict[str, dict[str, Array]]:
        seed = self._recipe.seed
        return {name: draw_batch(source, seed, number) for name, source in self._sources.items()}
