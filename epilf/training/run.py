"""Trains a disparity network into a folder, from which it can resume."""

from epilf.backend.startup import start_keras
from epilf.options import job
from epilf.training.options import Training


@job(Training)
def train(options: Training) -> list[dict[str, float]]:
    """Trains a disparity network, or resumes. `output` then serves as a `model` elsewhere.

    Gives the step, the seconds so far, the training loss and the validation errors, at each check.
    """
    start_keras()
    from epilf.training.fitting import fit

    return fit(options)
