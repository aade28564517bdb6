"""Cuts a large view into overlapping tiles, all of one size."""

import itertools
import math
from typing import NamedTuple

from epilf.geometry.resample import Size

Window = tuple[slice, slice]


class Tile(NamedTuple):
    """Holds the rows and columns of a view that a tile covers, and those that it answers for."""

    window: Window
    owned: Window  # the part of the view that no other tile is further inside

    @property
    def inner(self) -> Window:
        """Returns `owned`, counted from the tile's own corner."""
        rows, cols = (
            slice(own.start - whole.start, own.stop - whole.start)
            for own, whole in zip(self.owned, self.window, strict=True)
        )
        return rows, cols


def tiles(size: Size, most_pixels: int, halo: int, multiple: int = 1) -> list[Tile]:
    """Returns the tiles of at most `most_pixels` that cover a view with the least work.

    They are larger if no tile with a halo is that small.

    Each owns only what is `halo` inside its cuts. If the sides and the halo are multiples of
    `multiple`, so are all windows.
    """

    def length(side: int, count: int) -> int:
        needed = (side + 2 * halo * (count - 1)) / count
        return min(side, multiple * math.ceil(needed / multiple))

    def cost(counts: tuple[int, ...]) -> tuple[int, int]:
        pixels = math.prod(map(length, size, counts, strict=True))
        return max(pixels, most_pixels), pixels * math.prod(counts)

    def cuts(side: int, count: int) -> list[tuple[slice, slice]]:
        extent = length(side, count)
        starts = [
            (side - extent) // multiple * i // max(1, count - 1) * multiple for i in range(count)
        ]
        starts[-1] = side - extent
        middles = [(a + extent + b) // 2 for a, b in itertools.pairwise(starts)]
        owned = itertools.starmap(slice, itertools.pairwise([0, *middles, side]))
        return [(slice(a, a + extent), own) for a, own in zip(starts, owned, strict=True)]

    choices = (range(1, max(1, side // (2 * halo)) + 1) for side in size)
    rows, cols = map(cuts, size, min(itertools.product(*choices), key=cost), strict=True)
    return [Tile((y, x), (own_y, own_x)) for y, own_y in rows for x, own_x in cols]
