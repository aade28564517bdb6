"""Chooses the truth and the scenes as the 4D Light Field Benchmark's toolkit does."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from epilf.capture.selection import Selection
from epilf.errors import InputError
from epilf.io import benchmark
from epilf.lightfield import Array
from epilf.metrics.benchmark import BORDER, Scores, benchmark_scores
from epilf.progress import notes

# The toolkit enlarges a map to the high-resolution truth for these scenes, and for these regions.
_FINE_SCENES = ("backgammon", "dots", "stripes")
_FINE_REGIONS = ("discontinuities", "fine", "fine_surrounding")
_ADDITIONAL_SCENES = (
    "antinous", "boardgames", "dishes", "greek", "kitchen", "medieval2", "museum", "pens",
    "pillows", "platonic", "rosemary", "table", "tomb", "tower", "town", "vinyl",
)  # fmt: skip


class SceneTruth:
    """Holds a scene's true disparity and masks, framed as a selection frames its views."""

    def __init__(self, scene: Path, selection: Selection) -> None:
        stored = benchmark.read_truth(scene)
        if not np.isfinite(stored.disparity).all():
            raise InputError(f"{scene}: the true disparity is not finite everywhere")
        framing = selection.framing((len(stored.disparity), stored.disparity.shape[1]), str(scene))
        self.disparity = framing.disparity(stored.disparity, str(scene))
        self._regions = {
            name: framing.disparity(mask.astype(np.float32), name) > 0
            for name, mask in stored.regions.items()
        }
        self._is_fine = scene.resolve().name in _FINE_SCENES
        self._fine: benchmark.Truth | None = None
        fine_name = benchmark.truth_name("highres")
        if np.array_equal(self.disparity, stored.disparity) and (scene / fine_name).is_file():
            self._fine = benchmark.read_truth(scene, "highres")
        elif self._is_fine:
            notes.warning("%s: without %s, these are not the toolkit's scores", scene, fine_name)

    def scores(self, disparity: Array) -> Scores:
        """Returns a map's scores, against the high-resolution truth where the toolkit uses that."""
        scores = benchmark_scores(disparity, self.disparity, self._regions)
        if self._fine is None:
            return scores
        truth, masks = self._fine
        regions = {name: mask for name, mask in masks.items() if name in _FINE_REGIONS}
        if not (regions or self._is_fine):
            return scores
        # As SciPy's `zoom` of order 0, which the toolkit calls: it aligns the corner pixels.
        rows, cols = (
            np.floor(np.linspace(0, side - 1, fine) + 0.5).astype(int)
            for side, fine in zip(disparity.shape, truth.shape, strict=True)
        )
        border = BORDER * len(truth) // len(disparity)
        fine = benchmark_scores(disparity[np.ix_(rows, cols)], truth, regions, border)
        return scores | {
            name: value
            for name, value in fine.items()
            if self._is_fine or name.startswith(_FINE_REGIONS)
        }


def counts_towards_means(scenes: Mapping[str, Path]) -> list[str]:
    """Returns the names of the scenes that a model's mean scores are over.

    The `additional` scenes are training data, and count only where there is nothing else.
    """
    proper = [
        name
        for name, folder in scenes.items()
        if name not in _ADDITIONAL_SCENES and folder.resolve().parent.name.lower() != "additional"
    ]
    return proper or list(scenes)
