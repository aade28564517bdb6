"""Sets the weights that an EPINET starts from, and carries weights between variants."""

from collections.abc import Mapping

import keras
import numpy as np
from numpy.random import Generator

from epilf.disparity.checkpoint import named_weights
from epilf.lightfield import Array
from epilf.training.matching_start import start_as_matcher

_NOISE = 0.15  # of He's scale


def start_near_identity(network: keras.Model, random: Generator) -> None:
    """Lets the input reach the loss. From Keras's defaults, 22 narrow convs learn nothing."""
    for name, weight in named_weights(network).items():
        if len(weight.shape) != 4 or name.startswith("head_conv2"):
            continue
        rows, cols, inputs, outputs = weight.shape
        kernel = random.normal(0, (2 / (rows * cols * inputs)) ** 0.5, weight.shape)
        # A block's convs take opposite corners, so that its output stays centred.
        corner = (-1, -1) if "conv2" in name else (0, 0)
        if outputs == 1:  # depthwise
            kernel = random.normal(0, 0.5 if "cheap" in name else _NOISE, weight.shape)
            kernel[corner] += "cheap" not in name
        elif inputs >= outputs:
            kernel *= _NOISE
            kernel[corner] += np.eye(inputs, outputs)
        weight.assign(kernel.astype(np.float32))
    start_as_matcher(network)


def widened(
    arrays: Mapping[str, Array], filters: int, network: keras.Model, random: Generator
) -> dict[str, Array]:
    """Returns a narrower EPINET's weights, of that many `filters`, in the shapes of `network`.

    Its output stays the same: channels are repeated, and the copies of each share out its effect
    at random, so that training can part them (Chen et al., Net2Net, 2016).
    """
    wide = dict(arrays)
    for name, weight in named_weights(network).items():
        if name not in arrays:
            continue
        for axis in np.flatnonzero(np.greater(weight.shape, arrays[name].shape))[::-1]:
            # By half streams, since streams and a ghost's two halves lie side by side.
            groups = np.arange(arrays[name].shape[axis]).reshape(-1, filters // 2)
            sources = np.hstack([np.resize(g, weight.shape[axis] // len(groups)) for g in groups])
            wide[name] = np.take(wide[name], sources, axis)
            if axis == 2 and not name.endswith(("depthwise_kernel", "cheap/kernel")):
                shares = random.exponential(1, wide[name].shape[2:])
                wide[name] = wide[name] * shares / ((sources[:, None] == sources) @ shares)
    return wide
