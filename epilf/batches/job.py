"""Runs one job of a batch, on any worker. A result replaces another only once it is whole."""

import threading
import time
from pathlib import Path
from typing import Literal, NamedTuple

import filelock

from epilf.batches.job_file import BatchJob
from epilf.errors import EpilfError, OtherRunError, is_out_of_memory
from epilf.io.locations import possible_places
from epilf.io.outputs import Guard
from epilf.io.run_record import RECORD_NAME, Record, read_record
from epilf.style.stylisation import Stylisation

WORK_FOLDER = ".work"

State = Literal["waiting", "done", "skipped", "failed"]

_one_at_a_time = threading.Lock()  # a job uses all cores, and a worker may have many threads


class Outcome(NamedTuple):
    """Says how a job ended, how long it took, and why it failed if it did."""

    state: State
    seconds: float = 0
    cause: str = ""


def run_job(job: BatchJob, output: Path) -> Outcome:
    """Brings one job's result in `output` up to date. A failure is returned, not raised."""
    work = output / WORK_FOLDER / job.name
    # A worker may still be at this job for a batch that was killed, so this lock waits.
    with _one_at_a_time:
        started = time.monotonic()
        try:
            work.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(work / "lock"):
                outcome = Outcome(_bring_up_to_date(job, output / job.name, work))
        except Exception as error:  # whatever it is, the other jobs go on
            outcome = failure(error)
    return outcome._replace(seconds=round(time.monotonic() - started, 2))


def failure(error: BaseException) -> Outcome:
    """Returns the outcome of a job that raised that error, with its cause in one line."""
    if is_out_of_memory(error):
        return Outcome("failed", 0, "out of memory; use size, views or crop, or fewer workers")
    kind = "" if isinstance(error, EpilfError) else f"{type(error).__name__}: "
    return Outcome("failed", 0, kind + " ".join(str(error).split())[:400])


def _bring_up_to_date(job: BatchJob, result: Path, work: Path) -> State:
    _undo_swap_of_version_1(work / "old", result)
    stylisation = Stylisation(job.lightfield, job.request, False, result, job.file)
    run = stylisation.folder(result)
    difference = stylisation.difference(run)
    if run.is_finished() and not difference and not (job.request.overwrite and run.is_retouched()):
        if not stylisation.has_work_in(run):
            return "skipped"
        stylisation.complete(run)
        return "done"
    if difference and run.earlier and not job.request.overwrite:
        is_own = _is_own(run.earlier, job, result)
        # From inputs that have changed, the earlier result could not be made again.
        if not is_own or stylisation.inputs.changed_input(run.earlier):
            raise OtherRunError(
                f"{result}: holds a result{'' if is_own else ' from elsewhere,'} made with "
                f"{difference}; choose another name, or pass --overwrite"
            )
    stylisation.replace(run, work / "draft")
    return "done"


def _is_own(record: Record, job: BatchJob, result: Path) -> bool:
    """Returns whether a result was made from this job file.

    A record that names no job file counts, since it must be of the same inputs anyway.
    """
    return record.job_file is None or possible_places(record.job_file, result)[:1] == [job.file]


def _undo_swap_of_version_1(old: Path, result: Path) -> None:
    """Recovers a result that format 1 had set aside, with the user's files, when it was killed."""
    if not old.is_dir():
        return
    if result.exists():
        guard = Guard(old, record.files if (record := read_record(old)) else {}, (), False)
        guard.discard(guard.own)
        (old / RECORD_NAME).unlink(missing_ok=True)
    result.mkdir(exist_ok=True)
    for path in old.iterdir():
        if not (result / path.name).exists():
            path.rename(result / path.name)
