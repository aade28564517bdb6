"""Counts this process's cores, and handles its standard streams below Python."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

_redirecting = threading.RLock()  # or two threads could each put back the other's sink
_is_ours = threading.Event()


@contextlib.contextmanager
def owning_stderr() -> Iterator[None]:
    """Lets `native_stderr_hidden` act, in a process that runs nothing but epilf.

    Python's `sys.stderr` moves to a descriptor of its own, so that no message is hidden too.
    """
    with contextlib.ExitStack() as stack:
        if sys.stderr is sys.__stderr__:
            copy = open(os.dup(2), "w", 1, errors="backslashreplace")  # noqa: SIM115
            stack.enter_context(contextlib.redirect_stderr(stack.enter_context(copy)))
        _is_ours.set()
        stack.callback(_is_ours.clear)
        yield


@contextlib.contextmanager
def native_stderr_hidden() -> Iterator[None]:
    """Hides what C libraries print past Python: start-up notices, decoders' complaints.

    In a user's own program it does nothing, since the descriptor is shared with all their threads.
    """
    if not _is_ours.is_set():
        yield
        return
    with _redirecting, open(os.devnull, "w") as sink:
        saved = os.dup(2)
        try:
            os.dup2(sink.fileno(), 2)
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def core_count() -> int:
    """Returns how many cores this process may use."""
    return os.process_cpu_count() or 1


@contextlib.contextmanager
def ending_on_closed_pipe() -> Iterator[None]:
    """Exits quietly once the reader of the output, such as `head`, has gone."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes again as it exits
        sys.exit(141)  # as a shell reports SIGPIPE
