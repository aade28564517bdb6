"""Reads and writes Looking Glass quilts: a row of views, tiled from the bottom left.

The name `garden_qs8x6a0.75.png` gives the columns, the rows, and a view's true width over height.
"""

import logging
import math
import re
from pathlib import Path

import cv2
import numpy as np

from epilf.errors import InputError, OutputError
from epilf.io import source
from epilf.io.image_writing import write_image
from epilf.io.limits import require_grid, require_pixels
from epilf.lightfield import Array, Grid, Layout, LightField, View, nearest

_TAG = re.compile(r"[_ -]?qs([0-9]+)x([0-9]+)(?:a([0-9]+(?:[.,][0-9]+)?))?", re.IGNORECASE)
_ASPECTS = (0.1, 10)

log = logging.getLogger(__name__)


def named_tiles(path: Path) -> Grid | None:
    """Returns the (rows, cols) of tiles that a quilt's name states, as `_qs8x6` does, or None."""
    tag = _TAG.search(path.stem)
    return (int(tag[2]), int(tag[1])) if tag else None


def named_aspect(path: Path) -> float | None:
    """Returns the views' aspect that a quilt's name states, as `a0.75` does, or None."""
    if not (tag := _TAG.search(path.stem)) or not tag[3]:
        return None
    if not _ASPECTS[0] <= (aspect := float(tag[3].replace(",", "."))) <= _ASPECTS[1]:
        raise InputError(f"{path}: the aspect in its name, {aspect:g}, is not a display's")
    return aspect


def tagged(path: Path, layout: Layout) -> Path:
    """Returns `path` with the tag that Looking Glass software reads the layout from."""
    (rows, cols), aspect = layout.tiles, float(f"{layout.aspect:.8g}")
    if (named_tiles(path), named_aspect(path)) == (layout.tiles, aspect):
        return path
    return path.with_name(f"{_TAG.sub('', path.stem)}_qs{cols}x{rows}a{aspect:.8g}{path.suffix}")


def open_quilt(path: Path, image: Array, tiles: Grid) -> source.Source:
    """Returns a quilt's tiles as a row of views, at the aspect that its name states."""
    require_grid(tiles, path)
    if not 0 < tiles[0] <= image.shape[0] or not 0 < tiles[1] <= image.shape[1]:
        raise InputError(f"{path}: cannot be cut into {tiles[0]} rows of {tiles[1]} tiles")
    views = _cut(image, tiles)
    (height, width), aspect = views[0].shape[:2], named_aspect(path)
    if aspect and not _has_aspect((height, width), aspect):
        height = max(1, round(width / aspect))
    require_pixels(height * width, path)

    def read(view: View) -> Array:
        return _stretched(views[view[1]][..., :3], height, width)

    labels = {(0, index): f"tile {index} of {path}" for index in range(len(views))}
    grid, layout = (
        (1, len(views)),
        Layout("quilt", tiles, aspect or 0, (len(image), image.shape[1])),
    )
    return source.Source(str(path), grid, height * width, labels, read, layout, is_ordered=True)


def _cut(image: Array, tiles: Grid) -> list[Array]:
    """Pixels that are left over lie at the top and the right."""
    height, width = image.shape[0] // tiles[0], image.shape[1] // tiles[1]
    return [
        image[len(image) - (row + 1) * height :][:height, col * width : (col + 1) * width]
        for row, col in np.ndindex(tiles)
    ]


def quilt_path(path: Path, lightfield: LightField) -> Path:
    """Returns `path` with the tag for a light field, keeping any stated aspect that still fits."""
    height, width = lightfield.size
    stated = filter(None, (named_aspect(path), lightfield.layout.aspect))
    aspect = next((a for a in stated if _has_aspect(lightfield.size, a)), round(width / height, 5))
    return tagged(path, Layout("quilt", _tiles_for(lightfield, path), aspect))


def _has_aspect(size: tuple[int, int], aspect: float) -> bool:
    """Returns whether a size has that aspect, but for the rounding of pixels and of the name."""
    return abs(size[1] / aspect - size[0]) <= max(1, 0.005 * size[0])


def _tiles_for(lightfield: LightField, path: Path) -> Grid:
    """Returns the tiles that the name asks for, or that it came in, or the squarest quilt."""
    count, (height, width) = lightfield.grid[1], lightfield.size
    if (named := named_tiles(path)) and math.prod(named) != count:
        raise OutputError(
            f"{path}: its name asks for {math.prod(named)} views, but a row has {count}; "
            "epilf render --kind=quilt draws new ones"
        )
    known = named or lightfield.layout.tiles
    if math.prod(known) == count:
        return known
    choices = [(count // cols, cols) for cols in range(1, count + 1) if not count % cols]
    return min(choices, key=lambda tiles: abs(math.log(tiles[0] * height / tiles[1] / width)))


def write_quilt(lightfield: LightField, path: Path) -> None:
    """Writes the middle row of views as a quilt.

    A display cannot skip a view, so the nearest stands in for a missing one.
    """
    (rows, cols), (height, width) = _tiles_for(lightfield, path), lightfield.size
    row, positions = lightfield.reference[0], lightfield.positions
    if lightfield.grid[0] > 1:
        log.info("A quilt holds one row of views: this is the middle one of %d", lightfield.grid[0])
    views = [lightfield.views[nearest(positions, (row, col))] for col in range(rows * cols)]
    if lightfield.layout.name == "quilt" and lightfield.order.flip in ("cols", "both"):
        views.reverse()
    kept = lightfield.layout.pixels if lightfield.layout.tiles == (rows, cols) else None
    image = np.zeros((*(kept or (rows * height, cols * width)), 3), lightfield.views.dtype)
    for tile, view in zip(_cut(image, (rows, cols)), views, strict=True):
        tile[:] = _stretched(view, len(tile), tile.shape[1])
    write_image(path, image)


def _stretched(view: Array, height: int, width: int) -> Array:
    """Resizes a view one axis at a time, since one may shrink while the other grows."""
    for size in (len(view), width), (height, width):
        kernel = cv2.INTER_AREA if math.prod(size) < view[..., 0].size else cv2.INTER_CUBIC
        view = cv2.resize(view, size[::-1], interpolation=kernel)
    return view
