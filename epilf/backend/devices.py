"""Finds the GPUs that a machine has, and the one that Keras computes on."""

import functools
import os
import shutil
import subprocess
from typing import NamedTuple

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


class Gpu(NamedTuple):
    """Describes the GPU that Keras computes on."""

    name: str
    capability: float = 0  # NVIDIA's


def nvidia_gpus() -> list[str]:
    """Returns the NVIDIA GPUs that the user has not hidden, as `VISIBLE_GPUS` names them."""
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
    """Returns the GPU that the framework computes on, or None for the CPU."""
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
    """Returns whether the framework computes on a GPU."""
    return gpu() is not None
