"""Hashes that tell whether stored work was made from the same inputs."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from epilf.lightfield import Array


def digest(arrays: Sequence[Array], note: Any = None) -> str:
    hashed = hashlib.sha256(json.dumps([note, *(a.shape for a in arrays)], sort_keys=True).encode())
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()
