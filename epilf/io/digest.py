"""Computes the hashes that tell whether stored work was made from the same inputs."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from epilf.lightfield import Array, LightField


def digest(arrays: Sequence[Array], note: object = None) -> str:
    """Returns the SHA-256 of arrays, their shapes and a `note` that JSON can hold."""
    hashed = hashlib.sha256(json.dumps([note, *(a.shape for a in arrays)], sort_keys=True).encode())
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()


def views_digest(lightfield: LightField) -> str:
    """Returns the hash of a light field's views as they were read, which `run.json` holds."""
    order = {k: v for k, v in lightfield.order.flags.items() if (k, v) != ("snake", "none")}
    return digest([lightfield.views, lightfield.present], order)


def file_digest(path: Path) -> str:
    """Returns the SHA-256 of a file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def bytes_digest(data: bytes) -> str:
    """Returns what `file_digest` gives for a file of these bytes."""
    return hashlib.sha256(data).hexdigest()
