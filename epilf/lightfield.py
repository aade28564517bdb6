"""Defines the `LightField` value, and the conventions that the whole package follows.

Views are `(rows, cols, height, width, 3)`, RGB. Row 0 is the top camera, column 0 the left one.
Disparity is in pixels per view step, and larger is nearer:

    centre[y, x] == view[r, c][y - d * (r - r0), x - d * (c - c0)]

Images that code computes on are float32 in 0 to 255.
"""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]
View = tuple[int, int]  # (row, column)
Place = tuple[float, float]  # of a view, or anywhere between and beyond them
Grid = tuple[int, int]  # (rows, cols)

FULL_RANGE = (0.0, 1.0)

_NOTEBOOK_SIDE, _EPI_PIXELS = 640, 48


def to_float(image: Array) -> Array:
    """Scales stored pixels (8 bits, 16 bits, or floats in 0 to 1) to float32 in 0 to 255."""
    white = np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1
    return np.multiply(image, np.float32(255 / white), dtype=np.float32)


def to_uint8(image: Array) -> Array:
    """Rounds and clips an image in 0 to 255."""
    return np.rint(np.clip(image, 0, 255)).astype(np.uint8)


def reframed(image: Array, homography: Array, is_map: bool = False) -> Array:
    """Samples an image where a homography takes each pixel. A map is not interpolated."""
    kernel = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if is_map else cv2.INTER_LANCZOS4)
    size = image.shape[1], len(image)
    return cv2.warpPerspective(
        image, homography, size, flags=kernel, borderMode=cv2.BORDER_REPLICATE
    )


def step_between[Number: (int, float)](
    start: tuple[Number, Number], end: tuple[Number, Number]
) -> tuple[Number, Number]:
    """Returns the (down, right) from one view or place to another."""
    return end[0] - start[0], end[1] - start[1]


def centre_of(grid: Grid) -> View:
    """Returns a grid's centre view. With an even count, it is the later of the middle two."""
    return grid[0] // 2, grid[1] // 2


def nearest(views: Iterable[View], target: Place) -> View:
    """Returns the one of `views` that is nearest to a place."""
    return min(views, key=lambda view: math.dist(view, target))


def listed(names: Sequence[str], most: int = 6) -> str:
    """Returns the first few names, for a message."""
    return " ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


@dataclass(frozen=True)
class ViewOrder:
    """Says how stored views map to our convention.

    First the odd rows or columns of a `snake` are turned round, then the grid is transposed, and
    then the axes in `flip` are reversed. Before all that, any single views that were out of order
    are `moved`.
    """

    flip: str = "none"
    transpose: bool = False
    snake: str = "none"
    moved: tuple[tuple[View, View], ...] = ()  # where such a view would be stored, and where it is

    @property
    def flags(self) -> dict[str, object]:
        """Returns the options that state this order."""
        return {"flip": self.flip, "transpose": self.transpose, "snake": self.snake}

    @property
    def reversed_axes(self) -> tuple[bool, bool]:
        """Returns whether the rows, and whether the columns, run backwards."""
        return self.flip in ("rows", "both"), self.flip in ("cols", "both")

    def turn(self, grid: Grid) -> Grid:
        """Returns the shape of a stored grid in our convention, or the other way round."""
        return (grid[1], grid[0]) if self.transpose else grid

    def stored(self, view: View, grid: Grid) -> View:
        """Returns where the user keeps `view`. Both arguments are in our convention."""
        place = self._unsnaked(self.turn(self._flipped(view, grid)), self.turn(grid))
        return next((actual for usual, actual in self.moved if usual == place), place)

    def ours(self, stored: View, grid: Grid) -> View:
        """Returns our place for a view that the user keeps at `stored`, on our `grid`."""
        place = next((usual for usual, actual in self.moved if actual == stored), stored)
        return self._flipped(self.turn(self._unsnaked(place, self.turn(grid))), grid)

    def stored_indices(self, grid: Grid) -> Array:
        """Returns each view's running number in the stored grid, `(rows, cols)` in our order."""
        places = [self.stored((row, col), grid) for row, col in np.ndindex(grid)]
        return np.ravel_multi_index(tuple(np.transpose(places)), self.turn(grid)).reshape(grid)

    def _flipped(self, view: View, grid: Grid) -> View:
        (row, col), (down, right) = view, self.reversed_axes
        return grid[0] - 1 - row if down else row, grid[1] - 1 - col if right else col

    def _unsnaked(self, view: View, grid: Grid) -> View:
        row, col = view
        if self.snake == "cols" and col % 2:
            return grid[0] - 1 - row, col
        return row, grid[1] - 1 - col if self.snake == "rows" and row % 2 else col

    def __str__(self) -> str:
        snake = f" --snake={self.snake}" * (self.snake != "none")
        return f"--flip={self.flip}" + " --transpose" * self.transpose + snake


@dataclass(frozen=True)
class Layout:
    """Says how a light field was stored, so that a result can be stored alike."""

    name: str = "views"
    # Of a quilt or a mosaic:
    tiles: Grid = (0, 0)
    aspect: float = 0  # of its views, as its name states it
    pixels: tuple[int, int] | None = None  # (height, width), for tiles that are stretched or padded


@dataclass(frozen=True)
class Calibration:
    """Holds the cameras, as the 4D Light Field Benchmark describes them."""

    focal_length_mm: float
    sensor_size_mm: float  # along the longer side of a view
    baseline_mm: float
    focus_distance_m: float


@dataclass(frozen=True, eq=False, repr=False)
class LightField:
    """Holds a grid of views of one scene. Make one with `epilf.load`."""

    views: Array  # uint8, uint16, or floats in 0 to 1; black where absent
    present: Array  # (rows, cols) of bool
    order: ViewOrder = field(default_factory=ViewOrder)
    calibration: Calibration | None = None
    disparity: Mapping[View, Array] = field(default_factory=dict)  # the truth, where known
    gains: Mapping[View, float] = field(default_factory=dict)  # that even out a dim view
    layout: Layout = field(default_factory=Layout)
    cameras: Mapping[View, Place] = field(default_factory=dict)  # where they are not evenly spaced
    # Where the views had to be aligned: the homography from their pixels to those as captured.
    alignment: Mapping[View, Array] = field(default_factory=dict)
    # Where the views were stretched: their black and white as stored, as shares of the full range.
    levels: tuple[float, float] = FULL_RANGE

    @property
    def grid(self) -> Grid:
        """Returns the (rows, cols) of views."""
        return self.views.shape[0], self.views.shape[1]

    @property
    def size(self) -> tuple[int, int]:
        """Returns the (height, width) of a view."""
        return self.views.shape[2], self.views.shape[3]

    @property
    def positions(self) -> list[View]:
        """Returns the views that are present, row by row."""
        return [(int(row), int(col)) for row, col in np.argwhere(self.present)]

    @property
    def missing(self) -> list[View]:
        """Returns the views that are absent or were left out, row by row."""
        return [(int(row), int(col)) for row, col in np.argwhere(~self.present)]

    @property
    def reference(self) -> View:
        """Returns the centre, `(rows // 2, cols // 2)`, or the nearest view if that is missing."""
        centre = centre_of(self.grid)
        return centre if self.present[centre] else nearest(self.positions, centre)

    def has_own_depth(self) -> bool:
        """Returns whether this is one photograph with a map, which is `disparity[0, 0]`."""
        return self.grid == (1, 1) and self.layout.name == "rgbd" and bool(self.disparity)

    def place(self, view: View) -> Place:
        """Returns where a view's camera is, as (row, column) in view steps."""
        return self.cameras.get(view, view)

    def as_captured(self, view: View, image: Array, is_map: bool = False) -> Array:
        """Returns an image of an aligned view in the framing that the view was captured with."""
        if view not in self.alignment:
            return image
        return reframed(image, np.linalg.inv(self.alignment[view]), is_map)

    def spread(self, per_axis: int) -> list[View]:
        """Returns up to `per_axis` squared views, evenly spread from corner to corner."""
        rows, cols = (np.linspace(0, count - 1, per_axis).round() for count in self.grid)
        positions = self.positions
        return sorted({nearest(positions, (row, col)) for row in rows for col in cols})

    def image(self, view: View) -> Array:
        """Returns one view as `(height, width, 3)` float32 in 0 to 255."""
        return to_float(self.views[view])

    def evened(self, view: View) -> Array:
        """Returns `image(view)` with its gain applied, as bright as the central views."""
        image = self.image(view)
        return (
            np.minimum(image * np.float32(self.gains[view]), 255) if view in self.gains else image
        )

    def epis(self, y: int, x: int) -> tuple[Array, Array]:
        """Returns the epipolar plane images through a pixel of the reference view, in uint8.

        The horizontal one is `(cols, width, 3)`, and the vertical one `(height, rows, 3)`.
        """
        row, col = self.reference
        across, down = self.views[row, :, y], self.views[:, col, :, x].swapaxes(0, 1)
        return to_uint8(to_float(across)), to_uint8(to_float(down))

    def _repr_png_(self) -> bytes:
        """Returns what a notebook shows: the reference view, and the EPIs through its middle."""
        view = Image.fromarray(to_uint8(self.image(self.reference)))
        view.thumbnail((_NOTEBOOK_SIDE, _NOTEBOOK_SIDE))
        across, down = map(Image.fromarray, self.epis(self.size[0] // 2, self.size[1] // 2))
        sheet = view.crop((0, 0, view.width + _EPI_PIXELS, view.height + _EPI_PIXELS))
        sheet.paste(across.resize((view.width, _EPI_PIXELS)), (0, view.height + 2))
        sheet.paste(down.resize((_EPI_PIXELS, view.height)), (view.width + 2, 0))
        sheet.save(png := io.BytesIO(), "png")
        return png.getvalue()

    def __repr__(self) -> str:
        (rows, cols), (height, width) = self.grid, self.size
        missing = f", {len(self.missing)} missing" if self.missing else ""
        return f"LightField({rows}x{cols} views of {width}x{height} pixels{missing})"
