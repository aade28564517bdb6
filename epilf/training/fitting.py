"""Runs one training, from its options to its checkpoints."""

import dataclasses
import logging
import math
import time
from pathlib import Path

import numpy as np
from tensorboard.summary import Writer

from epilf.backend.devices import has_gpu
from epilf.disparity.checkpoint import (
    Checkpoint,
    assign,
    named_weights,
    values_of,
    write_checkpoint,
)
from epilf.disparity.epinet.blocks import with_standard_kernels
from epilf.disparity.estimators import load_estimator
from epilf.disparity.options import DEFAULT, PAIR, stack_length
from epilf.disparity.presets import BEST_NAME, find_checkpoint, locate
from epilf.disparity.spec import Spec
from epilf.io import atomic, lock
from epilf.io.digest import digest
from epilf.process import core_count
from epilf.progress import progress_bar
from epilf.training.data import open_data
from epilf.training.datasets import Validation
from epilf.training.folder import HISTORY_NAME, LATEST_NAME, LOGS_NAME, earlier_run, resumable
from epilf.training.options import TYPICAL, RecipeOptions, Training
from epilf.training.recipes import Recipe
from epilf.training.starts import start_near_identity, widened
from epilf.training.trainer import Trainer
from epilf.training.validation import validate

Row = dict[str, float]

_CORES_A_WORKER = 6  # on a CPU, drawing is about a sixth of the work

log = logging.getLogger(__name__)


def fit(options: Training) -> list[Row]:
    """Trains or resumes the run that the options describe, and returns its history."""
    folder, init, data = Path(options.output), options.init, options.data
    model = options.model or options.register_block() or DEFAULT
    options.require_block_used([model])
    inputs, given = [init and locate(init), options.block], options.given(RecipeOptions)
    # The usual rate depends on the steps, which a resumed run may raise.
    begun = earlier_run(folder, options.overwrite)
    # Fine-tuning favours outlines, which would spoil the first pass on plain surfaces.
    given["pairs"] = pairs = model == DEFAULT and options.views == PAIR
    frozen = model == DEFAULT and init is not None and not pairs
    if begun and begun.spec.name == model and not options.overwrite:
        given.setdefault("learning_rate", begun.notes["binding"]["learning_rate"])
        frozen = begun.notes["binding"].get("freeze_sweep", False)
    given["freeze_sweep"] = frozen if options.freeze_sweep is None else options.freeze_sweep
    recipe = Recipe.parse(model, fine_tuning=init is not None, **given)
    start = None if init is None else find_checkpoint(init)
    base = (
        start.spec if start else Spec(input_scaling=recipe.recipe != "paper" and model != DEFAULT)
    )
    length = stack_length(options.views) if options.views and not pairs else base.views
    filters = base.filters if options.filters is None else options.filters
    spec = Spec(model, length, filters, base.input_scaling, base.revision)
    binding = {"model": model, "views": length, "filters": spec.filters, **recipe.binding}
    resumable(folder, binding, inputs, options.overwrite)  # before the slow steps, and the lock
    spare_cores = core_count() - 1 if has_gpu() else core_count() // _CORES_A_WORKER
    workers = spare_cores if options.workers is None else options.workers
    scenes = open_data(data, spec.views, recipe, workers)
    binding |= {"data": scenes.digest, "init": start and digest(list(start.arrays.values()))}

    with lock.held(folder):
        earlier = resumable(folder, binding, inputs, options.overwrite)
        spec = earlier.spec if earlier else spec  # which may be of an earlier revision
        precision = spec.precision(options.precision)
        trainer = Trainer(spec, recipe, scenes.training, precision, workers, scenes.wide_baselines)
        random = np.random.default_rng(recipe.seed)
        if earlier:
            trainer.restore(earlier.arrays, f"{folder / LATEST_NAME}: is damaged")
            log.info("Resuming at step %d of %d", trainer.step, recipe.steps)
        elif start:
            fault = f"{init}: holds {start.spec.name}, which cannot start this {model}"
            arrays = with_standard_kernels(start.arrays)
            if spec.views == base.views and not (spec.filters % 2 or base.filters % 2):
                arrays = widened(arrays, base.filters, trainer.network, random)
            assign(named_weights(trainer.network), arrays, fault)
        elif spec.input_scaling:
            start_near_identity(trainer.network, random)
        history = earlier.notes["history"] if earlier else []
        notes = {"settings": dataclasses.asdict(recipe), "binding": binding, "history": history}
        notes |= {"data": Path(data).name, "init": init and Path(init).name}  # it may be passed on
        _run(trainer, recipe, Checkpoint(spec, {}, notes), scenes.validation, options)
    return history


def _run(
    trainer: Trainer, recipe: Recipe, record: Checkpoint, scenes: Validation, options: Training
) -> None:
    folder, shown, estimator = (
        Path(options.output),
        options.progress,
        load_estimator(trainer.network),
    )
    history: list[Row] = record.notes["history"]
    started = time.monotonic() - (history[-1]["seconds"] if history else 0)

    def save_latest() -> None:
        write_checkpoint(folder / LATEST_NAME, record._replace(arrays=trainer.state()))

    def check(row: Row) -> None:
        row |= validate(estimator, scenes)
        for name, value in row.items():
            logs.add_scalar(name, value, trainer.step)
        logs.flush()
        is_best = all(row[TYPICAL] < before.get(TYPICAL, math.inf) for before in history)
        seconds = round(time.monotonic() - started, 1)
        history.append({"step": trainer.step, "seconds": seconds, **row})
        if is_best:
            weights = values_of(named_weights(trainer.network))
            write_checkpoint(folder / BEST_NAME, record._replace(arrays=weights))
        save_latest()
        atomic.write_json(folder / HISTORY_NAME, history)

    save_latest()  # first, so that the folder is known for a run's whenever this is killed
    logs = Writer(str(folder / LOGS_NAME))
    if recipe.fine_tuning and not history:
        check({})  # so that the best checkpoint is never worse than the one it started from
    with progress_bar("Training", max(1, recipe.steps - trainer.step), shown) as advance:
        while trainer.step < recipe.steps:
            until = min(recipe.steps, trainer.step + recipe.validate_every)
            row = {"learning_rate": trainer.learning_rate, "loss": trainer.fit(until, advance)}
            check(row)
            log.info("Step %d: loss %.4f, validation error %.4f", until, row["loss"], row[TYPICAL])
    logs.close()
