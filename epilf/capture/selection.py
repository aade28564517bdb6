"""Defines the options with which every command chooses views and pixels."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from epilf.errors import InputError, SettingError
from epilf.geometry.resample import Size, resize, resize_disparity, scaled
from epilf.io.pictures import Map
from epilf.lightfield import Array, Calibration, Grid, ViewOrder
from epilf.options import GridOption, Options, whole_numbers

_MAX_MAP_SHORTFALL = 30  # EPINET's maps lack 22 px; such a map is centred


class Selection(Options):
    """Chooses views and pixels, in this order: view order, stride, central views, crop, size."""

    size: int | None = Field(default=None, ge=1, description="N: scale the longer side to N pixels")
    views: GridOption | None = Field(
        default=None,
        description="RxC: use only the central views; of a photograph with depth, draw so many",
    )
    stride: int = Field(default=1, ge=1, description="N: use every Nth view")
    crop: Annotated[tuple[int, int, int, int], whole_numbers("X,Y,W,H", 0, 0, 1, 1)] | None = Field(
        default=None, description="X,Y,W,H: use only this part of each view"
    )
    grid: GridOption | None = Field(
        default=None, description="RxC: the stored rows and columns, in place of those found"
    )
    flip: Literal["auto", "none", "rows", "cols", "both"] = Field(
        default="auto", description="the axes of the grid that run backwards"
    )
    transpose: bool | None = Field(
        default=None, description="rows and columns of views are swapped"
    )
    snake: Literal["none", "rows", "cols"] | None = Field(
        default=None, description="the stored lines of which every second one runs backwards"
    )
    align: bool = Field(
        default=True, description="align views and measure cameras; --noalign only finds the order"
    )
    check: bool = Field(
        default=True, description="check the names against the pictures; --nocheck trusts them"
    )
    depth: Map | None = Field(
        default=None, description="a depth map for a single photograph: a picture, PFM or NPY"
    )
    near: Literal["auto", "white", "black"] = Field(
        default="auto", description="which end of a depth map is near"
    )
    frame: int | None = Field(
        default=None, ge=0, description="N: the frame of a quilt video, from 0 (default 0)"
    )

    @property
    def selection(self) -> Selection:
        """Returns these options alone, out of a job's."""
        return Selection(**self.given(Selection))

    def is_whole(self) -> bool:
        """Returns whether these options leave a light field as it is."""
        return self.depth is None and vars(self.selection) == vars(Selection())

    def order(self, usual: ViewOrder) -> ViewOrder:
        """Returns `usual`, with what these options state in its place.

        With `flip` stated, rows and columns are swapped only if that is stated too.
        """
        is_stated = self.flip != "auto"
        transpose = usual.transpose and not is_stated if self.transpose is None else self.transpose
        flip = self.flip if is_stated else usual.flip
        return ViewOrder(flip, transpose, self.snake or usual.snake, usual.moved)

    def indices(self, grid: Grid, name: str) -> tuple[range, range]:
        """Returns the chosen rows and columns of a grid. The centre view stays the centre."""
        rows, cols = (range(count // 2 % self.stride, count, self.stride) for count in grid)
        wanted = self.views or (len(rows), len(cols))
        if wanted[0] > len(rows) or wanted[1] > len(cols):
            raise SettingError(
                f"{name}: --views={wanted[0]}x{wanted[1]} asks for more than "
                f"the {len(rows)}x{len(cols)} views there are"
            )
        return _central(rows, wanted[0]), _central(cols, wanted[1])

    def framing(self, stored: Size, name: str) -> Framing:
        """Returns what the crop and the size do to views of that (height, width)."""
        x, y, width, height = self.crop or (0, 0, stored[1], stored[0])
        if x + width > stored[1] or y + height > stored[0]:
            raise SettingError(f"{name}: --crop reaches outside views of {stored[1]}x{stored[0]}")
        size = scaled((height, width), self.size / max(height, width) if self.size else 1)
        return Framing(stored, (slice(y, y + height), slice(x, x + width)), size, self.stride)


@dataclass(frozen=True)
class Framing:
    """Applies a selection to the pixels of one light field, and to what describes them."""

    stored: Size
    window: tuple[slice, slice]
    size: Size
    stride: int

    def view(self, image: Array) -> Array:
        """Returns a stored view, cropped and resized."""
        return resize(image[self.window], self.size)

    def disparity(self, disparity: Array, name: str) -> Array:
        """Takes a map of the stored views, or one of the chosen size, which is left as it is."""
        if disparity.shape == self.size != self.stored:
            return disparity
        whole = centred(disparity, self.stored, name)
        return resize_disparity(whole[self.window], self.size) * self.stride

    def homography(self, stored: Array, inverse: bool = False) -> Array:
        """Returns a homography of stored views for views in this framing, or the `inverse`."""
        rows, cols = self.window
        scale = (cols.stop - cols.start) / self.size[1], (rows.stop - rows.start) / self.size[0]
        to_stored = np.diag([*scale, 1.0])
        to_stored[:2, 2] = np.add((cols.start, rows.start), (np.array(scale) - 1) / 2)
        to_framed = np.linalg.inv(to_stored)
        return to_stored @ stored @ to_framed if inverse else to_framed @ stored @ to_stored

    def calibration(self, stored: Calibration) -> Calibration:
        """Returns the cameras' calibration after the stride and the crop."""
        kept = max(part.stop - part.start for part in self.window) / max(self.stored)
        return dataclasses.replace(
            stored,
            baseline_mm=stored.baseline_mm * self.stride,
            sensor_size_mm=stored.sensor_size_mm * kept,
        )


def centred(disparity: Array, size: tuple[int, ...], name: str) -> Array:
    """Returns a map at the views' size, from one that may lack an even border."""
    short_y, short_x = np.subtract(size, disparity.shape)
    if short_y != short_x or short_y % 2 or not 0 <= short_y <= _MAX_MAP_SHORTFALL:
        raise InputError(
            f"{name}: the map is {disparity.shape[1]}x{disparity.shape[0]}, "
            f"but the views are {size[1]}x{size[0]}"
        )
    return np.pad(disparity, short_y // 2, "edge")


def _central(indices: range, count: int) -> range:
    start = len(indices) // 2 - count // 2
    return indices[start : start + count]
