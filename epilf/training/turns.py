"""Turns and mirrors whole batches on the device, so that each is shown eight ways.

A GPU trains faster than the cores can cut new patches. Showing each batch again is data echoing
(Choi et al., 2019); turned, a patch is nearly as good as a new one.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from keras import ops, tree

from epilf.backend.framework import Tensor
from epilf.lightfield import Array

Mirror = Literal["rows", "cols", "diagonal"]
MIRRORS: tuple[Mirror, ...] = ("rows", "cols", "diagonal")
TURNS = 2 ** len(MIRRORS)

_MATRICES = {"rows": [[-1, 0], [0, 1]], "cols": [[1, 0], [0, -1]], "diagonal": [[0, 1], [1, 0]]}


def turned(
    batch: Tensor, turn: Tensor, mirrored: Callable[[Tensor, Mirror], Tensor]
) -> dict[str, Tensor]:
    """Applies to `batch` each of `MIRRORS` whose bit is set in the whole number `turn`."""
    for bit, mirror in enumerate(MIRRORS):
        is_set = turn // 2**bit % 2 > 0
        batch = tree.map_structure(
            lambda new, old, is_set=is_set: ops.where(is_set, new, old),
            mirrored(batch, mirror),
            batch,
        )
    return batch


def mirrored_images(images: Tensor, mirror: Mirror, row_axis: int) -> Tensor:
    """Mirrors square images whose rows are along `row_axis`, and columns along the next."""
    if mirror == "diagonal":
        return ops.swapaxes(images, row_axis, row_axis + 1)
    return ops.flip(images, row_axis + (mirror == "cols"))


def mirrored_steps(steps: Tensor, mirror: Mirror) -> Tensor:
    """Mirrors steps between views, `(..., 2)` as (down, right), as the pixels are mirrored."""
    rows = _MATRICES[mirror]
    return ops.stack([steps[..., 0] * down + steps[..., 1] * right for down, right in rows], -1)


def mirrored_order(steps: Array, mirror: Mirror) -> Sequence[int]:
    """Returns, for each of `steps` `(count, 2)`, the place of the one that is mirrored onto it."""
    return np.isclose((steps @ _MATRICES[mirror])[:, None], steps).all(-1).argmax(1).tolist()
