"""Runs a batch's jobs in this process, in several, or on a Dask cluster."""

import contextlib
import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import loky
import psutil

from epilf.backend.devices import VISIBLE_GPUS, nvidia_gpus
from epilf.batches.job import Outcome, failure, run_job
from epilf.batches.job_file import BatchJob
from epilf.errors import SettingError
from epilf.process import owning_stderr

if TYPE_CHECKING:
    from distributed import Client

Outcomes = Iterator[tuple[BatchJob, Outcome]]
Workers = Callable[[Sequence[BatchJob], Path], Outcomes]

_CONNECT_SECONDS, _LOOK_SECONDS, _STALLED_SECONDS = 10, 1, 10
_KILLED = Outcome("failed", 0, "its worker was killed, as happens when memory runs out")
_NO_ROOM = "start the workers with --memory-limit=0"

_for_life = contextlib.ExitStack()  # of a worker process

log = logging.getLogger(__name__)


@contextlib.contextmanager
def workers(count: int, scheduler: str | None) -> Iterator[Workers]:
    """Yields a function that runs jobs, on the scheduler's cluster or in `count` processes."""
    if scheduler:
        with _client(scheduler) as client:
            yield partial(_on_cluster, client)
    elif count > 1:
        yield partial(_in_processes, count)
    else:
        yield lambda jobs, folder: ((job, run_job(job, folder)) for job in jobs)


def _in_processes(count: int, jobs: Sequence[BatchJob], folder: Path) -> Outcomes:
    """Runs jobs in `count` processes.

    Each is a pool of its own, since a pool fails all its work when one process dies.
    """
    gpus = nvidia_gpus()
    started: list[loky.ProcessPoolExecutor] = []

    def process(slot: int) -> loky.ProcessPoolExecutor:
        # Unlike multiprocessing, loky does not run the user's script again in each process.
        env = {VISIBLE_GPUS: gpus[slot % len(gpus)]} if gpus else None
        started.append(loky.ProcessPoolExecutor(1, initializer=_start_worker, env=env))
        return started[-1]

    idle: queue.SimpleQueue[tuple[int, loky.ProcessPoolExecutor]] = queue.SimpleQueue()
    for slot in range(min(count, len(jobs))):
        idle.put((slot, process(slot)))

    def run(job: BatchJob) -> Outcome:
        slot, worker = idle.get()
        try:
            return worker.submit(run_job, job, folder).result()
        except BrokenProcessPool:
            worker = process(slot)
            return _KILLED
        finally:
            idle.put((slot, worker))

    threads = ThreadPoolExecutor(count)
    try:
        futures = {threads.submit(run, job): job for job in jobs}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in started:  # after an interrupt, some are still painting
            worker.shutdown(kill_workers=True)


def _on_cluster(client: Client, jobs: Sequence[BatchJob], folder: Path) -> Outcomes:
    executor = client.get_executor(pure=False)
    pending: dict[Future[Outcome], BatchJob] = {
        executor.submit(run_job, j, folder): j for j in jobs
    }
    if not client.nthreads():
        log.info("The scheduler has no workers yet; waiting for one")
    last_able = time.monotonic()
    while pending:
        for future in wait(pending, _LOOK_SECONDS, "FIRST_COMPLETED").done:
            error = future.exception()  # the worker died each time, or cannot import epilf
            if type(error).__name__ == "KilledWorker":
                yield pending.pop(future), _KILLED._replace(cause=f"{_KILLED.cause}; {_NO_ROOM}")
            else:
                yield pending.pop(future), failure(error) if error else future.result()
        if (limit := _stalled_at(client)) is None:
            last_able = time.monotonic()
        elif time.monotonic() - last_able > _STALLED_SECONDS:
            cause = f"no worker can hold a job within its limit of {limit / 1e9:.1f} GB; {_NO_ROOM}"
            yield from ((job, Outcome("failed", 0, cause)) for job in pending.values())
            return


def _stalled_at(client: Client) -> int | None:
    """Returns the memory limit, if Dask has paused every worker for nearing it, and else None.

    TensorFlow keeps what it has taken, so such a worker never goes on.
    """
    found = client.scheduler_info(n_workers=-1)["workers"].values()
    stalled = all(
        worker["status"] == "paused" and not worker["metrics"]["task_counts"].get("executing")
        for worker in found
    )
    return max(worker["memory_limit"] for worker in found) if found and stalled else None


def _client(address: str) -> Client:
    try:
        from distributed import Client
    except ImportError as error:
        raise SettingError(
            "--scheduler needs Dask: install epilf with its extra, [cluster]"
        ) from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SettingError(
            f"--scheduler: cannot connect to {address}: {failure(error).cause}"
        ) from error


def _start_worker() -> None:
    _for_life.enter_context(owning_stderr())
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Waits for the parent to end and then exits, so as not to outlive a killed command."""
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(os.getppid())
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_LOOK_SECONDS)
    os._exit(1)
