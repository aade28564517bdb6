"""Trains a disparity network, or resumes. The output folder then works as --model.

epilf train --model=epinet_d --data=synthetic --output=runs/d --steps=5000
epilf train --model=epinet --init=epinet_d --data=benchmark/ --output=runs/tuned --steps=1000
"""

import math
import sys

from epilf.commands.script import Script
from epilf.training.options import TYPICAL, Training
from epilf.training.run import train


def summary(history: list[dict[str, float]], options: Training) -> dict[str, object]:
    """Returns the folder, the steps taken, and the best row of the history."""
    best = min(history, key=lambda row: row.get(TYPICAL, math.inf))
    return {"output": options.output, "steps": history[-1]["step"], "best": best}


script = Script(__doc__, train, {}, summary=summary)

if __name__ == "__main__":
    script.run(sys.argv[1:])
