"""Runs many stylisations unattended, and writes their summary."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from epilf.batches.job import WORK_FOLDER, Outcome
from epilf.batches.job_file import SUMMARY_NAME, BatchJob, read_jobs
from epilf.batches.workers import workers
from epilf.io import atomic, lock
from epilf.io.digest import bytes_digest, file_digest
from epilf.io.outputs import Guard
from epilf.io.tables import encode_table
from epilf.options import File, Showing, job
from epilf.progress import progress_bar
from epilf.style.settings import Painting

COLUMNS = ("name", "line", "state", "seconds", "cause")

Row = dict[str, object]

log = logging.getLogger(__name__)


class Batch(Painting, Showing):
    """Holds the options of `batch`. Those of a stylisation fill the rows' empty cells."""

    jobs: File = Field(
        kw_only=False, description="a CSV file: lightfield, style or keyframe, name, and any option"
    )
    output: File = Field(kw_only=False, description="a folder for the results")
    workers: int = Field(default=1, ge=1, kw_only=False, description="processes on this machine")
    scheduler: str | None = Field(
        default=None, kw_only=False, description="the address of a Dask scheduler to run on"
    )

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that have no effect whatever the rows say, each with the reason."""
        return {"workers": "on a cluster, which has its own"} if self.scheduler else {}


@job(Batch)
def batch(options: Batch) -> list[Row]:
    """Stylises each row of a CSV file into `output/<name>/`, and writes `summary.csv`.

    The options of `stylize` fill the cells that are empty. Gives the summary's rows; a job that
    fails is reported there, and raises nothing.
    """
    folder = Path(options.output).resolve()
    summary = _Summary(folder, options)
    listed = read_jobs(Path(options.jobs), folder, options.given(Painting))
    rows: dict[str, Row] = {
        job.name: {"name": job.name, "line": job.line, **Outcome("waiting")._asdict()}
        for job in listed
    }
    # Jobs on one light field follow each other, and so share its geometry.
    queue = sorted(listed, key=lambda job: (job.lightfield, repr(job.request.selection)))
    with workers(min(options.workers, len(queue)), options.scheduler) as run, lock.held(folder):
        summary.write(rows)
        with progress_bar("Jobs", len(queue), options.progress) as advance:
            for done, outcome in run(queue, folder):
                rows[done.name] |= outcome._asdict() | {
                    "cause": _without_folders(outcome, done, folder)
                }
                log.info("%s: %s %s", done.name, outcome.state, outcome.cause)
                summary.write(rows)
                advance(1)
    return list(rows.values())


def _without_folders(outcome: Outcome, job: BatchJob, output: Path) -> str:
    """Returns the cause of a failure with no absolute path, since a summary may be passed on."""
    given = [job.lightfield, *job.request.input_files()]
    folders = {Path(path).parent for path in given if isinstance(path, str | os.PathLike)}
    cause = outcome.cause
    for folder in sorted({output, Path.home(), *folders}, key=str, reverse=True):
        if folder.is_absolute() and folder.name:
            cause = cause.replace(f"{folder}{os.sep}", "")
    return cause


class _Summary:
    """Its last two hashes lie in the work folder, so a kill between two writes is safe."""

    def __init__(self, folder: Path, options: Batch) -> None:
        self._path, self._hashes = folder / SUMMARY_NAME, folder / WORK_FOLDER / ".summary"
        with atomic.writing(folder):
            atomic.contents(folder)
            self._last = file_digest(self._path) if self._path.is_file() else ""
            if self._hashes.exists():
                is_own = self._last in self._hashes.read_text().split()
            else:  # version 1 kept no hashes; a spreadsheet would have dropped the header's quotes
                header = encode_table(COLUMNS, ())
                is_own = bool(self._last) and self._hashes.parent.is_dir()
                is_own = is_own and self._path.read_bytes().startswith(header)
            own = {SUMMARY_NAME: self._last} if is_own else {}
            Guard(folder, own, [options.jobs], options.overwrite).claim(SUMMARY_NAME)

    def write(self, rows: Mapping[str, Row]) -> None:
        table = encode_table(COLUMNS, rows.values())
        before, self._last = self._last, bytes_digest(table)
        atomic.write_bytes(self._hashes, f"{before} {self._last}".encode())
        atomic.write_bytes(self._path, table)
