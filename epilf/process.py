"""This process's cores, and its standard streams below Python."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

_redirecting = threading.RLock()  # or two threads could each put back the other's sink


@contextlib.contextmanager
def native_stderr_hidden() -> Iterator[None]:
    """Hides what C libraries print past Python: start-up notices, decoders' complaints."""
    with _redirecting, open(os.devnull, "w") as sink:
        sys.stderr.flush()
        saved = os.dup(2)
        try:
            os.dup2(sink.fileno(), 2)
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextlib.contextmanager
def ending_on_closed_pipe() -> Iterator[None]:
    """Exits quietly once the reader of the output, such as `head`, has gone."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes again as it exits
        sys.exit(141)  # as a shell reports SIGPIPE
