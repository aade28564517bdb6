"""Reports on standard error: a progress bar with the time left, and notes on the input."""

import contextlib
import contextvars
import logging
import time
from collections.abc import Callable, Iterator

Advance = Callable[[float], None]
Watcher = Callable[[float], None]  # takes the share of a job that is done, from 0 to 1

# A command holds these back until its checks have passed, so that a refusal is one line.
notes = logging.getLogger("epilf.notes")

_SECONDS_BETWEEN_LOG_LINES = 15


_watcher = contextvars.ContextVar[Watcher | None]("watcher", default=None)


@contextlib.contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    """Tells `watcher` of the progress of jobs within, in place of a bar. It may raise to stop."""
    with _watcher.set(watcher):
        yield


def no_progress(amount: float) -> None:
    """Does nothing, as the `Advance` of callers that show no progress."""


@contextlib.contextmanager
def progress_bar(label: str, total: float, shown: bool = True) -> Iterator[Advance]:
    """Yields a function to call with each amount of work done, out of `total`."""
    if watcher := _watcher.get():
        done = 0.0

        def report(amount: float) -> None:
            nonlocal done
            done += amount
            watcher(done / total)

        yield report
        return
    if not shown:
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        label,
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        "elapsed,",
        progress.TimeRemainingColumn(),
        "left",
        console=console,
        speed_estimate_period=3600,
        redirect_stdout=False,
    )
    task = bar.add_task(label, total=total)
    last_line = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal last_line
        bar.advance(task, amount)
        # In a log file rich would show nothing until the end.
        if not console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            console.print(bar.get_renderable())
            last_line = time.monotonic()

    with bar:
        yield advance
        bar.update(task, completed=total)
