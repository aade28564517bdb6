"""Runs Adam on a Laplacian pyramid of the change to an image, `(height, width, 3)`."""

import math

import cv2
import numpy as np

from epilf.lightfield import Array

_BETAS = (0.6, 0.9)
_LAST_RATE = 0.2  # of the first
_LEVEL_RATES = (1, 0.8, 0.55, 0.35)  # from the finest level of the pyramid
# Half of each second moment is its level's mean, or a pixel with no gradient would move as noise.
_SHARED_MOMENT = 0.5
# A level's channels are brightness and two axes of hue. Slower hue keeps colour noise out.
_TO_RGB = np.array([[0.87, 0.87, 0.87], [0.42, 0, -0.42], [0.25, -0.5, 0.25]], np.float32)
# Damps only the finest detail, which no resampling can carry to another view.
_SOFTENING = np.array([-1, 4, 18, 4, -1], np.float32) / 24


class PyramidAdam:
    """Takes `steps` steps, at a rate that falls linearly from `rate` grey levels."""

    def __init__(self, rate: float, steps: int) -> None:
        self._rate, self._steps, self._taken = rate, steps, 0
        self._means: dict[int, Array] = {}
        self._squares: dict[int, Array] = {}

    def step(self, gradient: Array) -> Array:
        """Returns the change to make to an image with this gradient."""
        rate = self._rate * (1 - (1 - _LAST_RATE) * self._taken / self._steps)
        self._taken += 1
        rate *= math.sqrt(1 - _BETAS[1] ** self._taken) / (1 - _BETAS[0] ** self._taken)
        slope, moves = _softened(cv2.transform(gradient, _TO_RGB)), []
        for level, share in enumerate(_LEVEL_RATES):
            slope = cv2.pyrDown(slope) if level else slope
            square = slope * slope
            shared = np.multiply(cv2.mean(square), _SHARED_MOMENT / (1 - _SHARED_MOMENT)) + 1e-30
            square = cv2.add(square, tuple(shared))
            mean = self._means.setdefault(level, np.zeros_like(slope))
            second = self._squares.setdefault(level, np.zeros_like(slope))
            cv2.accumulateWeighted(slope, mean, 1 - _BETAS[0])
            cv2.accumulateWeighted(square, second, 1 - _BETAS[1])
            pace = -rate * share / math.sqrt(1 - _SHARED_MOMENT)
            moves.append(cv2.divide(mean, cv2.sqrt(second), scale=pace))
        total = moves.pop()
        for move in moves[::-1]:
            total = move + cv2.pyrUp(total, dstsize=move.shape[1::-1])
        return cv2.transform(_softened(total), _TO_RGB.T)


def _softened(image: Array) -> Array:
    return cv2.sepFilter2D(image, -1, _SOFTENING, _SOFTENING)
