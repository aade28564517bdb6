"""Starting Keras quietly, and what we ask of the hardware. Importing this starts nothing."""

import contextlib
import functools
import logging
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from epilf.backend.postponed import postponed
from epilf.errors import SettingError
from epilf.process import native_stderr_hidden

Precision = Literal["auto", "float32", "bfloat16"]

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"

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
_UNUSED_OF_KERAS = ("scipy.signal", "matplotlib.pyplot")  # a quarter of its start
_FIRST_WITH_BFLOAT16 = 8  # NVIDIA's compute capability
_TORCH_REMEDY = "install PyTorch's build for CUDA, from pytorch.org"
_REMEDIES = {
    "tensorflow": "install epilf with its extra, [cuda]",
    "jax": "install epilf with its extra, [jax]",
    "torch": _TORCH_REMEDY,
}

log = logging.getLogger(__name__)


class Gpu(NamedTuple):
    name: str
    capability: float = 0  # NVIDIA's


def set_framework_defaults() -> None:
    """Has effect until the framework runs its first operation. The user's own values win."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("tensorflow").addFilter(lambda note: not _NOISE.search(note.getMessage()))


@functools.cache
def start_keras() -> str:
    """On whichever framework the user has chosen, whose name it gives."""
    if (asked := os.environ.get("KERAS_BACKEND")) and asked not in _REMEDIES:
        raise SettingError(f"KERAS_BACKEND is {asked!r}, but must be tensorflow, jax or torch")
    try:
        with native_stderr_hidden(), postponed(*_UNUSED_OF_KERAS):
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
    if (name := start_keras()) != "tensorflow":
        raise SettingError(f"{purpose} needs KERAS_BACKEND=tensorflow, and Keras is on {name}")


def nvidia_gpus() -> list[str]:
    """Those that the driver has and the user has not hidden, as `VISIBLE_GPUS` would name them."""
    found = _listed_by(program) if (program := shutil.which("nvidia-smi")) else []
    chosen = os.environ.get(VISIBLE_GPUS, ",".join(found)).split(",")
    return [name for name in map(str.strip, chosen) if found and name not in ("", "-1")]


@functools.cache
def _listed_by(program: str) -> list[str]:
    line = [program, "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(line, capture_output=True, text=True, check=False)
    return listing.stdout.split() if listing.returncode == 0 else []


@functools.cache
def gpu() -> Gpu | None:
    """The one that the framework computes on."""
    import keras

    if keras.backend.backend() == "jax":
        import jax

        device = jax.devices()[0]
        if device.platform == "cpu":
            return None
        return Gpu(device.device_kind, float(device.compute_capability) if nvidia_gpus() else 0)
    if keras.backend.backend() == "torch":
        import torch

        place = keras.ops.zeros(1).device
        if place.type == "cuda":
            return Gpu(torch.cuda.get_device_name(), torch.cuda.get_device_capability()[0])
        return None if place.type == "cpu" else Gpu(place.type.upper())
    import tensorflow as tf

    if not (visible := tf.config.get_visible_devices("GPU")):
        return None
    details = tf.config.experimental.get_device_details(visible[0])
    return Gpu(details.get("device_name", "GPU"), details.get("compute_capability", (0,))[0])


def has_gpu() -> bool:
    return gpu() is not None


def device_name() -> str:
    """Where no driver for a GPU is in sight, it answers without the seconds that Keras takes."""
    is_apple = (sys.platform, platform.machine()) == ("darwin", "arm64")
    if not ("keras" in sys.modules or nvidia_gpus() or is_apple or Path("/dev/kfd").exists()):
        return "CPU"
    start_keras()
    return found.name if (found := gpu()) else "CPU"


def choose_precision(requested: Precision) -> Precision:
    """Resolves `auto`: bfloat16 only where it is native, since emulation is far slower."""
    if requested != "auto":
        return requested
    if found := gpu():
        return "bfloat16" if found.capability >= _FIRST_WITH_BFLOAT16 else "float32"
    cpu = Path("/proc/cpuinfo")
    native = cpu.exists() and "avx512_bf16" in cpu.read_text()
    return "bfloat16" if native and start_keras() != "jax" else "float32"  # XLA gains nothing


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


def is_out_of_memory(error: BaseException) -> bool:
    """Python's, a framework's or OpenCV's way of saying so, told without importing any."""
    return (
        isinstance(error, MemoryError)
        or type(error).__name__ in ("ResourceExhaustedError", "OutOfMemoryError")
        or bool(re.search("Insufficient memory|RESOURCE_EXHAUSTED|t allocate memory", str(error)))
    )
