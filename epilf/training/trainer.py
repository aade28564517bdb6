"""The fit loop. It runs on any of Keras's backends, and with TensorFlow on several devices."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping

import keras
import numpy as np

from epilf.backend.framework import Tensor
from epilf.backend.layers import compute_in
from epilf.disparity.checkpoint import assign, named_weights, values_of
from epilf.disparity.spec import Spec
from epilf.errors import DivergedError, SettingError
from epilf.lightfield import Array
from epilf.progress import Advance
from epilf.training.datasets import Dataset
from epilf.training.recipes import Recipe, Task

Batch = dict[str, Array]

_MOST_THREADS = 4  # more would wait for the interpreter


def draw_batch(task: Task, recipe: Recipe, scenes: Dataset, step: int) -> Batch:
    """Depends on the seed and the step alone, so a resumed run sees what an unbroken one would."""
    random = np.random.default_rng((recipe.seed, step))
    draw = functools.partial(scenes.draw, random, step)
    examples = [task.example(random, draw) for _ in range(recipe.batch_size)]
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


class _Batches(keras.utils.PyDataset):
    def __init__(self, make: Callable[[int], Batch], steps: range, workers: int) -> None:
        super().__init__(workers=min(1 + workers, _MOST_THREADS))
        self._make, self._steps = make, steps

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: int) -> tuple[Batch]:
        return (self._make(self._steps[index]),)


class _Objective(keras.Model):
    def __init__(self, network: keras.Model, task: Task) -> None:
        super().__init__(name="objective")
        self.network, self._task = network, task
        self.built = True

    def call(self, batch: Tensor, training: bool = False) -> Tensor:
        disparity, loss = self._task.run(self.network, batch, training)
        self.add_loss(loss)
        return disparity


class Trainer:
    def __init__(
        self,
        spec: Spec,
        recipe: Recipe,
        scenes: Dataset,
        precision: str = "float32",
        workers: int = 0,
    ) -> None:
        """With `workers`, threads cut several batches at once."""
        scope, replicas = _devices()
        if recipe.batch_size % replicas:
            raise SettingError(f"--batch_size must be a multiple of the {replicas} devices")
        keras.utils.set_random_seed(recipe.seed)
        with scope:
            self.network = spec.build()
            compute_in(self.network, precision, spec.exact_layers)
            if recipe.freeze_sweep:
                self.network.freeze_sweep()
            self._objective = _Objective(self.network, recipe.task(spec))
            self._optimizer = recipe.optimizer()
            self._optimizer.build(self.network.trainable_weights)
            self._objective.compile(self._optimizer)
        self._batch = functools.partial(draw_batch, recipe.task(spec), recipe, scenes)
        self._workers = workers

    @property
    def step(self) -> int:
        return int(self._optimizer.iterations.numpy())

    @property
    def learning_rate(self) -> float:
        return float(self._optimizer.learning_rate)

    def state(self) -> dict[str, Array]:
        """The weights and the optimiser's variables."""
        return values_of(self._variables())

    def restore(self, state: Mapping[str, Array], fault: str) -> None:
        assign(self._variables(), state, fault)

    def fit(self, until: int, advance: Advance) -> float:
        """Trains up to that step, and gives the mean loss."""
        callbacks = [
            keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: advance(1))
        ]
        batches = _Batches(self._batch, range(self.step, until), self._workers)
        history = self._objective.fit(batches, shuffle=False, verbose=0, callbacks=callbacks)
        loss = float(history.history["loss"][0])
        if not (math.isfinite(loss) and all(np.isfinite(a).all() for a in self.state().values())):
            raise DivergedError(f"the loss is not finite by step {until}; lower --learning_rate")
        return loss

    def _variables(self) -> dict[str, keras.Variable]:
        kept = {f"optimizer/{i}": v for i, v in enumerate(self._optimizer.variables)}
        return named_weights(self.network) | kept


def _devices() -> tuple[contextlib.AbstractContextManager[object], int]:
    """The scope to make variables in, and how many devices share each batch."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        if len(devices) > 1:
            return tf.distribute.MirroredStrategy(devices).scope(), len(devices)
    return contextlib.nullcontext(), 1
