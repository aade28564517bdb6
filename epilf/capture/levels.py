"""Pixels that do not fill their type's usual range."""

import dataclasses

import numpy as np

from epilf.errors import InputError
from epilf.io.source import Source
from epilf.lightfield import centre_of, nearest

_SENSOR_BITS = (8, 10, 12)
_CLEARLY_NEGATIVE = -0.2  # decoders undershoot black a little


def with_full_range(source: Source) -> Source:
    """Stretches 8, 10 or 12 bits held in 16, and floats from -1 to 1, as the middle view shows."""
    try:
        sample = source.read(nearest(source.labels, centre_of(source.grid)))
    except InputError:  # the job reports it, if it needs this view
        return source
    if sample.dtype == np.uint16 and (
        bits := next((b for b in _SENSOR_BITS if sample.max() < 2**b), 0)
    ):
        levels = (
            np.rint(np.arange(2**16) * (65535 / (2**bits - 1))).clip(0, 65535).astype(np.uint16)
        )
        return dataclasses.replace(source, read=lambda view: levels[source.read(view)])
    if sample.dtype.kind == "f" and sample.min() < _CLEARLY_NEGATIVE:
        return dataclasses.replace(source, read=lambda view: (source.read(view) + 1) / 2)
    return source
