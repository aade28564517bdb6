"""Scores disparity maps, or models, as the 4D Light Field Benchmark does.

epilf score MAP.pfm SCENE --json
epilf score ours.pfm theirs.pfm benchmark/training/cotton --figure=errors.png
epilf score maps/ benchmark/ --table=scores.tex
epilf score benchmark/ --model=epinet,epinet_d
epilf score benchmark/ --model=default --submission=default.zip
"""

import sys

from epilf.commands.printing import print_table, report
from epilf.commands.script import Script
from epilf.metrics.score import Rows, Scoring, is_folder_of_maps, score


def summary(rows: Rows, options: Scoring) -> object:
    """Returns the scores of a single map by themselves, and any others by name."""
    is_one = len(options.maps) == 1 and not is_folder_of_maps(options)
    return next(iter(rows.values())) if is_one else rows


def show(scores: Rows) -> None:
    """Prints one map's scores as a list, or several as a table."""
    (print_table if all(isinstance(row, dict) for row in scores.values()) else report)(scores)


script = Script(__doc__, score, {"[MAP.pfm...]": "maps", "SCENE": "scene"}, show, summary)

if __name__ == "__main__":
    script.run(sys.argv[1:])
