"""Reads and writes PFM files: one channel of floats, with the bottom row first."""

import re
from pathlib import Path

import cv2
import numpy as np

from epilf.errors import InputError
from epilf.io.atomic import write_bytes
from epilf.io.images import HEADER_GAP, decode, file_bytes
from epilf.lightfield import Array
from epilf.process import native_stderr_hidden

_NUMBER = rb"[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?"
_HEADER = re.compile(
    HEADER_GAP.join(
        [rb"(P[fF])", rb"([0-9]+)", rb"([0-9]+)", rb"([-+]?)(%s)\.?[ \t\r]*\n" % _NUMBER]
    )
)


def read_pfm(path: Path) -> Array:
    """Returns a `(height, width)` float32 map, top row first.

    The values are multiplied by the size of the header's scale, as the 4D Light Field Benchmark's
    toolkit does. OpenCV would divide by it, and takes no comments, so it gets a plain header.
    """
    data, scale = file_bytes(path), 1.0
    if header := _HEADER.match(data):
        data = b"%s\n%s %s\n%s1\n" % header.group(1, 2, 3, 4) + data[header.end() :]
        scale = float(header[5])
    with native_stderr_hidden():
        values = decode(data, cv2.IMREAD_UNCHANGED, path)
    if values.ndim != 2 or values.dtype != np.float32 or not scale:
        raise InputError(f"{path}: not a one-channel map of floats (PFM)")
    return values * np.float32(scale)


def write_pfm(path: Path, values: Array) -> None:
    """Writes a `(height, width)` map."""
    write_bytes(path, encode_pfm(values))


def encode_pfm(values: Array) -> bytes:
    """Returns the bytes of a PFM file that holds a `(height, width)` map."""
    return cv2.imencode(".pfm", values.astype(np.float32))[1].tobytes()
