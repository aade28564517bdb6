"""Loads the `Estimator` that `--model` names. Only this module knows which kinds there are."""

import dataclasses
import functools
import os
from collections.abc import Iterable
from pathlib import Path

import keras

from epilf.backend.devices import has_gpu
from epilf.backend.layers import compute_in
from epilf.backend.precision import Precision
from epilf.disparity.checkpoint import Checkpoint, read_checkpoint
from epilf.disparity.epinet.estimator import EpinetEstimator
from epilf.disparity.epinet.network import PUBLISHED, VARIANTS, Variant
from epilf.disparity.estimator import Estimator
from epilf.disparity.options import DEFAULT, ModelLike, OneModel
from epilf.disparity.presets import PAIR_WEIGHTS, find_checkpoint, locate
from epilf.disparity.spec import names
from epilf.disparity.sweep.estimator import SweepEstimator
from epilf.disparity.sweep.fine import FineEstimator
from epilf.disparity.sweep.network import SweepNet
from epilf.errors import SettingError
from epilf.lightfield import LightField, View

_KEPT_MODELS = 8


def chosen_estimator(options: OneModel, precision: Precision = "auto") -> Estimator:
    """Returns the estimator that the options name, after checking that all of them are used."""
    options.register_block()
    estimator = load_estimator(options.model, precision)
    options.require_block_used([estimator.name])
    require_precision([estimator], precision)
    return estimator


def at_quality(estimator: Estimator, quality: str) -> Estimator:
    """Returns the estimator as it is for `standard`, and its slower, better form for `fine`."""
    if quality == "standard":
        return estimator
    if not isinstance(estimator, SweepEstimator):
        raise SettingError(f"--quality=fine is for the default model, and not {estimator.name}")
    return FineEstimator(estimator)


def require_precision(estimators: Iterable[Estimator], precision: Precision) -> None:
    """Raises `SettingError` if none of the estimators runs in a precision that was asked for."""
    if precision not in ("auto", *(estimator.precision for estimator in estimators)):
        raise SettingError("--precision does nothing for this model, which runs in float32")


def load_estimator(model: ModelLike = DEFAULT, precision: Precision = "auto") -> Estimator:
    """Returns the estimator for a preset's name, a path or a Keras model.

    It is built and traced once, for as long as its file stays the same.
    """
    if not isinstance(model, str | os.PathLike):
        return _of_keras_model(model)
    file = locate(model)
    path, modified = str(model) if model in names() else file.resolve(), file.stat().st_mtime_ns
    spec = _checkpoint(path, modified).spec
    if precision == "auto" and spec.name == DEFAULT and not has_gpu():
        precision = "float32"  # bfloat16 would gain it under a tenth
    return _of_file(path, modified, spec.precision(precision), VARIANTS.get(spec.name))


@functools.lru_cache(_KEPT_MODELS)
def _checkpoint(path: str | Path, modified: int) -> Checkpoint:
    return find_checkpoint(path)


@functools.lru_cache(_KEPT_MODELS)
def _of_file(path: str | Path, modified: int, precision: str, variant: Variant | None) -> Estimator:
    checkpoint = _checkpoint(path, modified)
    spec = checkpoint.spec
    if variant is None:

        def built(checkpoint: Checkpoint) -> SweepNet:
            network = checkpoint.network(path)
            compute_in(network, precision, spec.exact_layers)
            return network

        for_pairs = (lambda: built(read_checkpoint(PAIR_WEIGHTS))) if path == DEFAULT else None
        return SweepEstimator(built(checkpoint), precision, for_pairs)
    bare = checkpoint._replace(spec=dataclasses.replace(spec, input_scaling=False)).network(path)
    folded_in = precision if variant is PUBLISHED.get(spec.name) else None
    return EpinetEstimator(bare, _disparity_range, spec.input_scaling, folded_in)


@functools.lru_cache(1)
def _of_keras_model(network: keras.Model) -> Estimator:
    """Returns an estimator that reads the model's own variables, and so follows its training."""
    if isinstance(network, SweepNet):
        return SweepEstimator(network)
    return EpinetEstimator(network, _disparity_range)


def _disparity_range(lightfield: LightField, view: View) -> tuple[float, float]:
    judge = load_estimator()
    assert isinstance(judge, SweepEstimator)
    return judge.disparity_range(lightfield, view)
