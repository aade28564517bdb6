"""Stretches pixels that do not fill their type: 8, 10 or 12 bits in 16, or floats from -1 to 1.

Levels are the stored black and white, as shares of the full range.
"""

import numpy as np

from epilf.lightfield import FULL_RANGE, Array, to_float

Levels = tuple[float, float]

_SENSOR_BITS = (8, 10, 12, 16)
_CLEARLY_NEGATIVE = -0.2  # decoders undershoot black a little


def levels_of(image: Array) -> Levels:
    """Returns the narrowest of the usual levels that holds an image's stored values."""
    if image.dtype == np.uint16:
        brightest = image.max()
        return 0, next((2**bits - 1) / 65535 for bits in _SENSOR_BITS if brightest < 2**bits)
    return (-1, 1) if image.dtype.kind == "f" and image.min() < _CLEARLY_NEGATIVE else FULL_RANGE


def stretched(image: Array, levels: Levels) -> Array:
    """Returns stored pixels on the full range of their type."""
    black, white = levels
    if image.dtype == np.uint16 and white < 1:
        return np.rint(np.arange(2**16) / white).clip(0, 65535).astype(np.uint16)[image]
    return (image - black) / (white - black) if black and image.dtype.kind == "f" else image


def restored(image: Array, levels: Levels, as_floats: bool = False) -> Array:
    """Returns pixels of any type at those levels. Negative ones need a format that has floats."""
    black, white = levels
    if white < 1:
        return np.rint(to_float(image) * np.float32(257 * white)).astype(np.uint16)
    return (
        to_float(image) * np.float32((white - black) / 255) + black
        if black and as_floats
        else image
    )


def described(levels: Levels) -> str:
    """Returns a note on what was stretched."""
    span = "-1 to 1" if levels[0] else f"0 to {round(65535 * levels[1])}"
    return (
        f"its values lie within {span}, which is taken as black to white; results go back to that"
    )
