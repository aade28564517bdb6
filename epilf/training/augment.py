"""Cuts a patch out of a scene, changed in ways that keep its label true."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from epilf.backend.image_ops import LUMA
from epilf.geometry.visibility import HOLE, project
from epilf.lightfield import Array, LightField, View, step_between, to_float

_SCALES, _SCALE_ODDS = (1, 2, 3), np.array((8, 6, 3)) / 17


@dataclass(frozen=True)
class Augmentation:
    """Describes how a patch is changed: in tone, scale, turn and centre view."""

    grey_weights: tuple[float, ...] = LUMA
    gamma: float = 1
    scale: int = 1  # every Nth pixel
    # Together these three give the quarter turns and their mirror images.
    transpose: bool = False
    flip_rows: bool = False
    flip_cols: bool = False
    shift: View = (0, 0)  # of the view that serves as the centre

    @classmethod
    def drawn(cls, random: Generator, rescale: bool, spare: View = (0, 0)) -> Augmentation:
        """Returns a random augmentation.

        `spare` is how many views the grid has on each side beyond those needed.
        """
        weights = random.uniform(0.01, 1, 3)
        transpose, flip_rows, flip_cols = (random.random(3) < 0.5).tolist()
        down, right = (int(random.integers(-room, room + 1)) for room in spare)
        scale = int(random.choice(_SCALES, p=_SCALE_ODDS)) if rescale else 1
        grey, gamma = tuple(weights / weights.sum()), random.uniform(0.8, 1.2)
        return cls(grey, gamma, scale, transpose, flip_rows, flip_cols, (down, right))

    def source_step(self, step: View) -> View:
        """Returns the scene's own step for one in the patch. Views turn as the pixels do."""
        down, right = (
            -step[0] if self.flip_rows else step[0],
            -step[1] if self.flip_cols else step[1],
        )
        return (right, down) if self.transpose else (down, right)

    def turned(self, image: Array) -> Array:
        """Returns an image, `(height, width, ...)`, transposed and flipped."""
        image = image.swapaxes(0, 1) if self.transpose else image
        return image[:: -1 if self.flip_rows else 1, :: -1 if self.flip_cols else 1]


@dataclass(frozen=True)
class Patch:
    """Holds a square of a scene. It may reach beyond the frame."""

    scene: LightField
    corner: tuple[int, int]  # (y, x) in the scene
    side: int
    change: Augmentation

    @property
    def centre(self) -> View:
        """Returns the scene's view that serves as the patch's centre."""
        row, col = self.scene.reference
        return row + self.change.shift[0], col + self.change.shift[1]

    def label(self) -> Array:
        """Returns the centre's disparity, with HOLE where it is unknown or must not be learnt."""
        truth = self.scene.disparity.get(self.centre)
        if truth is None:
            reference = self.scene.reference
            truth = project(self.scene.disparity[reference], step_between(reference, self.centre))
        window, padding = self._window(0)
        inside = truth[*window]
        label = np.where(inside > HOLE, inside / self.change.scale, HOLE)
        return self.change.turned(np.pad(label, padding, constant_values=HOLE))

    def colour(self) -> Array:
        """Returns the centre view, `(side, side, 3)` in 0 to 255."""
        window, padding = self._window(0)
        inside = self.scene.views[self.centre][*window]
        return self.change.turned(np.pad(self._toned(to_float(inside)), (*padding, (0, 0)), "edge"))

    def greys(self, steps: Array, margin: int = 0, outside: float | None = None) -> Array:
        """Returns grey views in 0 to 255, `(len(steps), side + 2 margin, side + 2 margin)`.

        Beyond the frame it is `outside`, or else the edge repeats.
        """
        sources = np.add(list(map(self.change.source_step, steps.tolist())), self.centre)
        places, picks = np.unique(sources, axis=0, return_inverse=True)
        # All the views in each call, which then runs long without the interpreter's lock.
        window, padding = self._window(margin)
        inside = to_float(self.scene.views[*places.T, *window])
        weights = np.array([self.change.grey_weights])
        greys = self._toned(cv2.transform(inside.reshape(-1, *inside.shape[2:]), weights)).reshape(
            inside.shape[:3]
        )
        fill: dict[str, Any] = {"mode": "edge"} if outside is None else {"constant_values": outside}
        whole = np.pad(greys, [(0, 0), *padding], **fill).transpose(1, 2, 0)
        return self.change.turned(whole).transpose(2, 0, 1).take(picks.ravel(), 0)

    def _toned(self, image: Array) -> Array:
        return 255 * np.power(image / 255, np.float32(self.change.gamma))

    def _window(self, margin: int) -> tuple[list[slice], list[tuple[int, int]]]:
        """Returns what lies within the frame, and how much is lacking on each side."""
        scale, side, window, padding = self.change.scale, self.side + 2 * margin, [], []
        for corner, length in zip(self.corner, self.scene.size, strict=True):
            places = corner + scale * np.arange(-margin, side - margin)
            before, after = int((places < 0).sum()), int((places >= length).sum())
            window.append(slice(places[before], places[-after - 1] + 1, scale))
            padding.append((before, after))
        return window, padding
