"""Timing a call, or a whole command."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psutil

from epilf.errors import EpilfError


def seconds_of(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def median_seconds(job: Callable[[], object], runs: int = 3) -> float:
    job()
    return statistics.median(seconds_of(job) for _ in range(runs))


def timed_command(*arguments: object) -> dict[str, float]:
    """The seconds and the peak memory of a whole `epilf` command."""
    started, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "epilf", *map(str, arguments)]
    with psutil.Popen(line, stdout=subprocess.DEVNULL) as process, ThreadPoolExecutor(1) as waiter:
        status = waiter.submit(process.wait)
        while not status.done():
            try:
                peak = max(peak, process.memory_info().rss)
            except psutil.NoSuchProcess:
                break
            time.sleep(0.02)
    if status.result():
        raise EpilfError(f"epilf {arguments[0]} failed while it was being timed")
    return {"seconds": time.perf_counter() - started, "peak_memory_gb": peak / 1e9}
