"""Starting TensorFlow quietly, and what we ask of the hardware."""

import contextlib
import logging
import os
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from epilf.errors import SettingError

PRECISIONS = ("auto", "float32", "bfloat16")

_TENSORFLOW_DEFAULTS = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    # Reuses freed tensors. Faulting in fresh pages otherwise costs as much as the convolutions.
    "TF_CPU_ALLOCATOR_USE_BFC": "true",
}
# One trace for each size of image is by design, and the profiler calls its own old code.
_NOISE = re.compile("retracing|flops_registry")
_redirecting = threading.RLock()  # or two threads could each put back the other's sink


def set_tensorflow_defaults() -> None:
    """Has effect until TensorFlow runs its first operation. The user's own values win."""
    for name, value in _TENSORFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("tensorflow").addFilter(lambda note: not _NOISE.search(note.getMessage()))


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


def start_tensorflow() -> None:
    with native_stderr_hidden():
        import tensorflow  # noqa: F401


def start_keras() -> None:
    """On whichever backend the user has chosen."""
    with native_stderr_hidden():
        import keras  # noqa: F401


def has_gpu() -> bool:
    import tensorflow as tf

    return bool(tf.config.list_logical_devices("GPU"))


def choose_precision(requested: str) -> str:
    """Resolves `auto`: bfloat16 only on a CPU that has it, since emulation is far slower."""
    if requested not in PRECISIONS:
        raise SettingError(f"--precision is {requested!r}; use one of {', '.join(PRECISIONS)}")
    if requested != "auto":
        return requested
    cpu = Path("/proc/cpuinfo")
    native = cpu.exists() and "avx512_bf16" in cpu.read_text()
    return "bfloat16" if native and not has_gpu() else "float32"


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
