"""Sets the largest inputs that are read. Headers are held to these before anything is decoded."""

import math

from epilf.errors import InputError
from epilf.lightfield import Grid

MAX_VIEWS = 10_000
MAX_IMAGE_PIXELS = 150_000_000  # a view or a style
MAX_WHOLE_PIXELS = 320_000_000  # a file that can only be decoded whole
MAX_FRAMES, MAX_VIDEO_PIXELS = 1000, 1_000_000_000
MAX_TOTAL_PIXELS = 2_000_000_000  # all the chosen views, as stored


def require_grid(grid: Grid, name: object) -> None:
    """Raises `InputError`, naming the input, if a grid has too many views."""
    if math.prod(grid) > MAX_VIEWS:
        raise InputError(f"{name}: {grid[0]}x{grid[1]} is past the limit of {MAX_VIEWS:,} views")


def require_pixels(
    pixels: int, name: object, limit: int = MAX_IMAGE_PIXELS, hint: str = ""
) -> None:
    """Raises `InputError`, naming the input and adding `hint`, if there are too many pixels."""
    if pixels > limit:
        raise InputError(f"{name}: {pixels:,} pixels are past the limit of {limit:,}{hint}")
