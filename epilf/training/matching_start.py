"""Starts each of an EPINET's streams as a comparison of views at trial disparities.

A 2x2 conv moves a channel by half a pixel at most, so a comparison needs all six of a stream's
to work together, which gradient descent is slow to find.
"""

from collections.abc import Mapping

import keras
import numpy as np

from epilf.disparity.checkpoint import named_weights
from epilf.disparity.epinet.network import STREAM_BLOCKS
from epilf.disparity.epinet.streams import STREAMS
from epilf.lightfield import Array

_CONVS = [f"{block}_conv{conv}" for block in range(STREAM_BLOCKS) for conv in (1, 2)]
_MIXERS = ("pointwise_kernel", "kernel", "primary/kernel")
_REACH = (len(_CONVS) - 1) / 2  # pixels: the first conv only picks the views
_WIDEST_TRIAL = 3.3
_LIFT = 2.0  # keeps scaled views clear of the ReLUs


def start_as_matcher(network: keras.Model) -> None:
    """Leaves blocks of the user's own as they are."""
    weights = named_weights(network)
    for index, (line, direction) in enumerate(STREAMS.items()):
        names = [f"{line}_{conv}" for conv in _CONVS]
        mixers = [weights[key] for n in names for m in _MIXERS if (key := f"{n}/{m}") in weights]
        if len(mixers) != len(names):
            return
        views, width = mixers[0].shape[2:]
        steps, shifts = _comparisons(width // 2, views // 2, index / len(STREAMS))
        count, travel = len(steps), _REACH + np.outer(shifts, direction)
        for place, (name, mixer) in enumerate(zip(names, mixers, strict=True)):
            mixing, offsets = np.zeros(mixer.shape[2:]), np.full((mixer.shape[2], 2), 0.5)
            if place == 0:
                mixing[steps + views // 2, np.arange(count)] = 1
                if f"{name}/bias" in weights:
                    weights[f"{name}/bias"].assign(np.full(width, _LIFT))
            else:
                # Whole pixels in all convs but one, since each fraction blurs.
                offsets[:count] = (travel - (place - 1)).clip(0, 1)
                pair = [[1, -1], [-1, 1]] if name == names[-1] else np.eye(2)
                mixing[:count, :count] = np.kron(np.eye(count // 2), pair)
            _assign(weights, name, mixer, offsets, mixing)


def _comparisons(count: int, radius: int, phase: float) -> tuple[Array, Array]:
    """Returns the view and the shift of each channel. Each pair matches at one disparity."""
    evenly = 2 * (np.arange(count) + phase) / count - 1
    disparities = _WIDEST_TRIAL * evenly * (0.6 + 0.4 * evenly**2)
    sides = (-1) ** np.arange(count)
    steps = sides * np.clip(_REACH // (np.abs(disparities) + 1e-6), 1, radius).astype(int)
    shifts = (-disparities * steps).clip(-_REACH, _REACH)
    pairs = np.stack([steps, 0 * steps], 1), np.stack([shifts, shifts + disparities * steps], 1)
    return pairs[0].ravel(), pairs[1].ravel()


def _assign(
    weights: Mapping[str, keras.Variable],
    name: str,
    mixer: keras.Variable,
    offsets: Array,
    mixing: Array,
) -> None:
    """Makes a conv sample each input at its (down, right) offset, and then mix them."""
    down, right = (np.stack([1 - offset, offset]) for offset in offsets.T)
    taps = (down[:, None] * right)[..., None]
    if f"{name}/depthwise_kernel" in weights:
        weights[f"{name}/depthwise_kernel"].assign(taps)
        mixer.assign(mixing[None, None])
    else:
        mixer.assign(taps * mixing)
