"""Starts Keras quietly, with settings that suit our jobs. Importing this starts nothing."""

import contextlib
import functools
import logging
import os
import platform
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from epilf.backend.devices import gpu, has_gpu, nvidia_gpus
from epilf.errors import SettingError
from epilf.process import native_stderr_hidden

_DEFAULTS = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # Several processes may share a GPU.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # Reuses freed tensors. Faulting in fresh pages otherwise costs as much as the convolutions.
    "TF_CPU_ALLOCATOR_USE_BFC": "true",
}
# One trace for each size of image is by design, and the profiler calls its own old code.
_NOISE = re.compile("retracing|tensor_shape_from_node_def_name")
_TORCH_REMEDY = "install PyTorch's build for CUDA, from pytorch.org"
_REMEDIES = {
    "tensorflow": "install epilf with its extra, [cuda]",
    "jax": "install epilf with its extra, [jax]",
    "torch": _TORCH_REMEDY,
}
log = logging.getLogger(__name__)


def set_framework_defaults() -> None:
    """Has effect until the framework runs its first operation. The user's own values win."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("tensorflow").addFilter(lambda note: not _NOISE.search(note.getMessage()))


@functools.cache
def start_keras() -> str:
    """Imports Keras quietly, and returns the name of the framework that it runs on."""
    if (asked := os.environ.get("KERAS_BACKEND")) and asked not in _REMEDIES:
        raise SettingError(f"KERAS_BACKEND is {asked!r}, but must be tensorflow, jax or torch")
    try:
        with native_stderr_hidden():
            import keras

            # Asked here in any case: without a driver, JAX's CUDA plug-in prints a traceback.
            name, is_unused = keras.backend.backend(), not has_gpu() and nvidia_gpus()
    except ModuleNotFoundError as error:
        if error.name not in ("jax", "torch"):
            raise
        raise SettingError(
            f"Keras is set to run on {error.name}: install epilf with its extra, [{error.name}]"
        ) from error
    if is_unused:
        remedy = _REMEDIES[name]
        if sys.platform == "win32" and name != "torch":
            remedy = f"{_TORCH_REMEDY}, and set KERAS_BACKEND=torch"
        log.warning("Running on the CPU: %s cannot use this machine's GPU; %s", name, remedy)
    return name


def require_tensorflow(purpose: str) -> None:
    """Raises `SettingError`, naming `purpose`, unless Keras runs on TensorFlow."""
    if (name := start_keras()) != "tensorflow":
        raise SettingError(f"{purpose} needs KERAS_BACKEND=tensorflow, and Keras is on {name}")


def device_name() -> str:
    """Returns the name of the GPU that epilf would compute on, or `CPU`.

    Where there is no driver for a GPU, it answers without the seconds that Keras takes to start.
    """
    is_apple = (sys.platform, platform.machine()) == ("darwin", "arm64")
    if not ("keras" in sys.modules or nvidia_gpus() or is_apple or Path("/dev/kfd").exists()):
        return "CPU"
    start_keras()
    return found.name if (found := gpu()) else "CPU"


@contextlib.contextmanager
def graphs_as_traced() -> Iterator[None]:
    """Runs without Grappler on a CPU, where it takes seconds and gains our graphs nothing."""
    if start_keras() != "tensorflow" or has_gpu():
        yield
        return
    import tensorflow as tf

    optimizer = tf.config.optimizer
    usual = optimizer.get_experimental_options()["disable_meta_optimizer"]
    optimizer.set_experimental_options({"disable_meta_optimizer": True})
    try:
        yield
    finally:
        optimizer.set_experimental_options({"disable_meta_optimizer": usual})
