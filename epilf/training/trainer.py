"""Runs the fit loop, on any of Keras's frameworks, and with TensorFlow on several devices."""

import contextlib
import functools
import math
from collections.abc import Mapping

import keras
import numpy as np

from epilf.backend.framework import Tensor
from epilf.backend.layers import compute_in
from epilf.disparity.checkpoint import assign, named_weights, values_of
from epilf.disparity.options import DEFAULT
from epilf.disparity.spec import Spec
from epilf.errors import DivergedError, SettingError
from epilf.lightfield import Array
from epilf.progress import Advance
from epilf.training.batches import TURN, Batches, Source
from epilf.training.datasets import Dataset
from epilf.training.recipes import Recipe
from epilf.training.sweep_task import WideBaselineTask
from epilf.training.turns import turned

_WIDE_WEIGHT = 0.45  # of the loss on pairs and short rows, where that on grids has 1


class _Objective(keras.Model):
    def __init__(self, network: keras.Model, sources: Mapping[str, Source]) -> None:
        super().__init__(name="objective")
        self.network = network
        self._tasks = {name: (each.task, each.weight) for name, each in sources.items()}
        self.built = True

    def call(self, batches: Tensor, training: bool = False) -> Tensor:
        for name, (task, weight) in self._tasks.items():
            batch = batches[name]
            if TURN in batches:
                batch = turned(batch, batches[TURN][0], task.mirrored)
            disparity, loss = task.run(self.network, batch, training)
            self.add_loss(weight * loss)
        return disparity


class Trainer:
    """Holds a network and its optimiser, and trains them step by step."""

    def __init__(
        self,
        spec: Spec,
        recipe: Recipe,
        scenes: Dataset,
        precision: str = "float32",
        workers: int = 0,
        wide_baselines: Dataset | None = None,
    ) -> None:
        """Builds an untrained network. With `workers`, threads cut several batches at once."""
        scope, replicas = _devices()
        sources = {"grids": Source(recipe.task(spec), scenes, recipe.batch_size)}
        if wide_baselines and spec.name == DEFAULT and recipe.wide_batch_size:
            count = math.ceil(recipe.wide_batch_size / replicas) * replicas
            task = WideBaselineTask(recipe.wide_crop)
            sources["wide"] = Source(task, wide_baselines, count, _WIDE_WEIGHT)
        if recipe.batch_size % replicas:
            raise SettingError(f"--batch_size must be a multiple of the {replicas} devices")
        keras.utils.set_random_seed(recipe.seed)
        with scope:
            self.network = spec.build()
            compute_in(self.network, precision, spec.exact_layers)
            if recipe.freeze_sweep:
                self.network.freeze_sweep()
            self._objective = _Objective(self.network, sources)
            self._optimizer = recipe.optimizer()
            self._optimizer.build(self.network.trainable_weights)
            self._objective.compile(self._optimizer)
        self._batches = functools.partial(Batches, sources, recipe, workers)

    @property
    def step(self) -> int:
        """Returns the number of steps taken so far."""
        return int(self._optimizer.iterations.numpy())

    @property
    def learning_rate(self) -> float:
        """Returns the rate of the next step."""
        return float(self._optimizer.learning_rate)

    def state(self) -> dict[str, Array]:
        """Returns the weights and the optimiser's variables, by name."""
        return values_of(self._variables())

    def restore(self, state: Mapping[str, Array], fault: str) -> None:
        """Sets what `state` gave, or raises `InputError` that starts with `fault`."""
        assign(self._variables(), state, fault)

    def fit(self, until: int, advance: Advance) -> float:
        """Trains up to that step, and gives the mean loss."""
        callbacks = [
            keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: advance(1))
        ]
        batches = self._batches(range(self.step, until))
        history = self._objective.fit(batches, shuffle=False, verbose=0, callbacks=callbacks)
        loss = float(history.history["loss"][0])
        if not (math.isfinite(loss) and all(np.isfinite(a).all() for a in self.state().values())):
            raise DivergedError(f"the loss is not finite by step {until}; lower --learning_rate")
        return loss

    def _variables(self) -> dict[str, keras.Variable]:
        kept = {f"optimizer/{i}": v for i, v in enumerate(self._optimizer.variables)}
        return named_weights(self.network) | kept


def _devices() -> tuple[contextlib.AbstractContextManager[object], int]:
    """Returns the scope to make variables in, and how many devices share each batch."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        if len(devices) > 1:
            return tf.distribute.MirroredStrategy(devices).scope(), len(devices)
    return contextlib.nullcontext(), 1
