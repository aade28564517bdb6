"""Chooses between float32 and bfloat16 for the hardware at hand."""

from pathlib import Path
from typing import Literal

from epilf.backend.devices import gpu
from epilf.backend.startup import start_keras

Precision = Literal["auto", "float32", "bfloat16"]
_FIRST_WITH_BFLOAT16 = 8  # NVIDIA's compute capability


def choose_precision(requested: Precision) -> Precision:
    """Resolves `auto`: bfloat16 only where it is native, since emulation is far slower."""
    if requested != "auto":
        return requested
    if found := gpu():
        return "bfloat16" if found.capability >= _FIRST_WITH_BFLOAT16 else "float32"
    cpu = Path("/proc/cpuinfo")
    native = cpu.exists() and "avx512_bf16" in cpu.read_text()
    return "bfloat16" if native and start_keras() != "jax" else "float32"  # XLA gains nothing
