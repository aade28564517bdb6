"""Running Python, and `epilf`, as a user does."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def python(*arguments, **environment):
    line = [sys.executable, *map(str, arguments)]
    env = os.environ | environment
    return subprocess.run(line, capture_output=True, text=True, cwd=CHECKOUT, env=env)


def complaints(run):
    """Standard error, but for what TensorFlow prints in any program that imports it."""
    return [line for line in run.stderr.splitlines() if not re.search("absl::Init|oneDNN", line)]


def started(*arguments):
    line = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
