"""Reads and writes mosaics, whose views lie side by side from the top left."""

import math
from pathlib import Path

import cv2
import numpy as np

from epilf.io import source
from epilf.io.image_writing import write_image
from epilf.io.limits import require_grid
from epilf.lightfield import Array, Grid, Layout, LightField

_MOST_TILES_A_SIDE, _LEAST_TILE = 20, 24
_THUMBNAIL, _SKETCH = 12, 24  # pixels a side
_ALIKE, _ALIKE_IN_DETAIL = 0.8, 0.45  # correlations between neighbouring tiles


def open_mosaic(name: str, image: Array, tiles: Grid) -> source.Source:
    """Returns a mosaic's tiles as views. They may yet turn out to be one long row."""
    require_grid(tiles, name)
    views = [tile[..., :3] for row in _cut(image, tiles) for tile in row]
    labels = [f"tile {number} of {name}" for number in range(len(views))]
    pixels, layout = math.prod(views[0].shape[:2]), Layout("mosaic", tiles)
    return source.from_sequence(name, labels, views.__getitem__, pixels, layout, None, tiles)


def write_mosaic(lightfield: LightField, path: Path) -> None:
    """Writes the views side by side in one image."""
    views, tiles = source.as_stored(lightfield), lightfield.layout.tiles
    if lightfield.layout.name == "mosaic" and math.prod(tiles) == math.prod(lightfield.grid):
        views = views.reshape(*tiles, *views.shape[2:])
    write_image(path, views.swapaxes(1, 2).reshape(len(views) * views.shape[2], -1, 3))


def find_tiles(image: Array) -> Grid | None:
    """Returns the finest grid whose tiles are each like the next in their details, or None."""
    side = _MOST_TILES_A_SIDE * _SKETCH
    small = _grey(cv2.resize(image[..., :3], (2 * side, 2 * side), interpolation=cv2.INTER_AREA))
    counts = [
        [n for n in range(1, _MOST_TILES_A_SIDE + 1) if length // n >= _LEAST_TILE]
        for length in image.shape[:2]
    ]
    grids = [(rows, cols) for rows in counts[0] for cols in counts[1] if rows * cols > 1]

    def likeness(tiles: Grid) -> float:
        sketch = cv2.resize(
            small, (tiles[1] * _SKETCH, tiles[0] * _SKETCH), interpolation=cv2.INTER_AREA
        )
        detail = _cut(sketch - cv2.GaussianBlur(sketch, (0, 0), 2), tiles)[..., 3:-3, 3:-3]
        # Stripes are alike along any cut, so both slopes of the detail must match.
        return min(_likeness(np.diff(detail, axis=axis), both_ways=True) for axis in (2, 3))

    plausible = [g for g in grids if 0.2 < (image.shape[1] / g[1]) / (len(image) / g[0]) < 5]
    scores = {tiles: likeness(tiles) for tiles in plausible}
    least = max(_ALIKE_IN_DETAIL, 0.8 * max(scores.values(), default=0))
    return max((tiles for tiles in scores if scores[tiles] >= least), key=math.prod, default=None)


def looks_tiled(image: Array, tiles: Grid) -> bool:
    """Returns whether each tile of that grid is much like the next."""
    if math.prod(tiles) < 2 or image.shape[0] < tiles[0] or image.shape[1] < tiles[1]:
        return False
    return _likeness(_thumbnails(image, tiles, _THUMBNAIL), both_ways=False) > _ALIKE


def runs_upward(image: Array, tiles: Grid) -> bool:
    """Returns whether each row of tiles goes on in the row above, as a quilt's does."""
    if min(tiles) < 2:
        return False
    small = _thumbnails(image, tiles, 4 * _SKETCH)
    pairs = (small[1:, -1], small[:-1, 0]), (small[:-1, -1], small[1:, 0]), (small[1:], small[:-1])
    upward, downward, in_columns = (np.abs(first - second).mean() for first, second in pairs)
    return bool(upward < min(downward, in_columns))


def _thumbnails(image: Array, tiles: Grid, side: int) -> Array:
    small = [
        [
            _grey(cv2.resize(tile[..., :3], (side, side), interpolation=cv2.INTER_AREA))
            for tile in row
        ]
        for row in _cut(image, tiles)
    ]
    return np.array(small)


def _likeness(tiles: Array, both_ways: bool) -> float:
    """Returns a low quantile of the correlations of neighbours in `(rows, cols, height, width)`."""
    shapes = (tiles - tiles.mean((2, 3), keepdims=True)).reshape(*tiles.shape[:2], -1)
    shapes /= np.linalg.norm(shapes, axis=2, keepdims=True) + 1e-9
    across, down = (shapes[:, 1:] * shapes[:, :-1]).sum(2), (shapes[1:] * shapes[:-1]).sum(2)
    along_rows = np.quantile(across if across.size else down, 0.2)
    # From row to row a quilt's views are far apart, but never unlike.
    return float(min(along_rows, 2 * np.median(down)) if both_ways and down.size else along_rows)


def _cut(image: Array, tiles: Grid) -> Array:
    """Returns the tiles, `(rows, cols, height, width, ...)`, without spare pixels at the ends."""
    height, width = image.shape[0] // tiles[0], image.shape[1] // tiles[1]
    kept = image[: tiles[0] * height, : tiles[1] * width]
    return kept.reshape(tiles[0], height, tiles[1], width, *image.shape[2:]).swapaxes(1, 2)


def _grey(image: Array) -> Array:
    return image.astype(np.float32).mean(2)
