"""Times a call, or a whole command."""

import contextlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import psutil

from epilf.errors import EpilfError
from epilf.lightfield import Array

ROUNDS = 2  # more would steady the figures, and each takes as long again


class Timing(NamedTuple):
    """Holds a job's seconds, other measurements such as its memory, and any map that it gave."""

    seconds: float
    more: dict[str, float]
    disparity: Array | None = None  # if that is what the job gave


def seconds_of(job: Callable[[], object]) -> float:
    """Returns the seconds that one call takes."""
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def median_seconds(job: Callable[[], object], runs: int = 3) -> float:
    """Returns the median seconds of several calls, after one to warm up."""
    job()
    return statistics.median(seconds_of(job) for _ in range(runs))


def alternated(job: Callable[[], Timing], baseline: Callable[[], object]) -> tuple[Timing, float]:
    """Runs a job and its baseline in turn, and returns the least time of each.

    A machine's speed drifts, and other work only ever slows it.
    """
    rounds = [(seconds_of(baseline), job()) for _ in range(ROUNDS)]
    best = min((timing for _, timing in rounds), key=lambda timing: timing.seconds)
    return best, min(seconds for seconds, _ in rounds)


def timed_command(*arguments: object) -> Timing:
    """Returns the seconds and the peak memory of a whole `epilf` command."""
    started = time.perf_counter()
    line = [sys.executable, "-m", "epilf", *map(str, arguments)]
    with (
        subprocess.Popen(line, stdout=subprocess.DEVNULL) as child,
        ThreadPoolExecutor(1) as waiter,
    ):
        peak = _peak_gb(child.pid, status := waiter.submit(child.wait))
    if status.result():
        raise EpilfError(f"epilf {arguments[0]} failed while it was being timed")
    return Timing(time.perf_counter() - started, {"peak_memory_gb": peak})


def timed_call(
    job: Callable[[], object], warm_runs: int, after: Callable[[], object] | None = None
) -> Timing:
    """Returns the seconds and the peak memory of a call in a new process.

    It is cold if `warm_runs` is 0, unless it comes `after` another call.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pid = pool.submit(os.getpid).result()
        if after:
            pool.submit(after).result()
        peak = _peak_gb(pid, timing := pool.submit(_call, job, warm_runs))
        return timing.result()._replace(more={"peak_memory_gb": peak})


def _call(job: Callable[[], object], warm_runs: int) -> Timing:
    started, result = time.perf_counter(), job()
    seconds = [seconds_of(job) for _ in range(warm_runs)] or [time.perf_counter() - started]
    disparity = result if isinstance(result, np.ndarray) else None
    return Timing(min(seconds), {}, disparity)


def _peak_gb(pid: int, work: Future[int] | Future[Timing]) -> float:
    peak = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while not work.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    return peak / 1e9
