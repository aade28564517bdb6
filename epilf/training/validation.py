"""Judges a network in training on whole scenes, as users will run it."""

import numpy as np

from epilf.disparity.estimator import Estimator
from epilf.geometry.visibility import HOLE
from epilf.lightfield import LightField
from epilf.metrics.benchmark import THRESHOLDS, badpix_of, mse_x100_of, scored
from epilf.training.datasets import Validation
from epilf.training.options import MEANS, TYPICAL

_LEAST_ERROR = 1e-4


def validate(estimator: Estimator, scenes: Validation) -> dict[str, float]:
    """Returns the mean errors over scenes, and the geometric mean of `mae`, also for each kind.

    A checkpoint is chosen by the latter, in which one hopeless scene cannot drown the rest.
    """
    scores = {kind: [_scores(estimator, scene) for scene in some] for kind, some in scenes.items()}
    every = [each for some in scores.values() for each in some]
    row = dict(zip(MEANS, np.mean(every, 0).tolist(), strict=True))
    kinds = {f"{TYPICAL}_{kind}": some for kind, some in scores.items() if len(scores) > 1}
    for name, some in ({TYPICAL: every} | kinds).items():
        row[name] = float(np.exp(np.log(np.array(some)[:, 0] + _LEAST_ERROR).mean()))
    return row


def _scores(estimator: Estimator, scene: LightField) -> tuple[float, float, float]:
    truth, disparity = scene.disparity[scene.reference], estimator.estimate(scene, scene.reference)
    errors = np.abs(scored(disparity.disparity - truth))[scored(truth) > HOLE]
    return errors.mean(dtype=float), mse_x100_of(errors), badpix_of(errors, THRESHOLDS[0])
