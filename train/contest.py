"""Trains the five EPINETs alike, and writes Hassan et al.'s Table I and Figure 3. It resumes.

epilf contest --output=runs/contest --steps=1000
epilf contest --output=runs/long --data=benchmark/ --recipe=paper
"""

import sys

from epilf.commands.printing import print_table
from epilf.commands.script import Script
from epilf.training.contest import contest

script = Script(__doc__, contest, {}, print_table)

if __name__ == "__main__":
    script.run(sys.argv[1:])
