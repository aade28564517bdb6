"""Draws validation errors against steps, as Figure 3 of Hassan et al. does."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from epilf.io import atomic

_PANELS = {"mse_x100": "MSE x100", "badpix_0.07": "BadPix 0.07 (%)"}


def write_curves(path: Path, histories: Mapping[str, Sequence[Mapping[str, float]]]) -> None:
    """Writes a figure of each network's validation errors against its steps."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, (score, label) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
        for name, rows in histories.items():
            axes.plot([r["step"] for r in rows], [r[score] for r in rows], ".-", label=name)
        axes.set(xlabel="step", ylabel=f"validation {label}")
        axes.grid(alpha=0.3)
    axes.legend()
    with atomic.writing(path):
        figure.savefig(path, dpi=110)
