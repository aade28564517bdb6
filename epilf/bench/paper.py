"""Times the paper's method without running its whole schedule."""

import time

import numpy as np

from epilf.bench.baselines import plain_evaluation
from epilf.bench.timing import Timing, median_seconds
from epilf.lightfield import Array, LightField
from epilf.perceptual.vgg import Backbone
from epilf.style.job import Job
from epilf.style.paper.lbfgs import HISTORY
from epilf.style.paper.method import SequentialMethod
from epilf.style.settings import PAPER_ITERATIONS, Painting

_TIMED_STEPS = 15


def paper_evaluation(backbone: Backbone, lightfield: LightField, style: Array) -> Timing:
    """Times one evaluation of the paper's method, with its share of a view's flows and warps.

    L-BFGS's history is full by then, as it is for most of the real schedule.
    """
    settings = Painting(
        method="paper", first_iterations=HISTORY + _TIMED_STEPS, iterations=1, precision="float32"
    )
    few = lightfield.views[:2, :2]
    job = Job(LightField(few, np.ones(few.shape[:2], bool)), [style], backbone, settings)
    ticks: list[float] = []
    list(SequentialMethod(job, {}).paint(lambda _: ticks.append(time.perf_counter())))
    steps, views = np.split(np.diff(ticks[HISTORY - 1 :]), [_TIMED_STEPS])
    seconds = float(np.median(steps) + max(views, default=0) / PAPER_ITERATIONS)
    network = median_seconds(plain_evaluation(job.extract, lightfield, style), _TIMED_STEPS)
    return Timing(seconds, {"outside_network": 1 - network / seconds})
