"""Draws the row of new views that a Looking Glass display takes."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from epilf.io import quilt
from epilf.io.colour_maps import shown_range
from epilf.io.displays import DISPLAYS
from epilf.io.limits import MAX_WHOLE_PIXELS, require_grid, require_pixels
from epilf.lightfield import Layout, LightField
from epilf.process import core_count
from epilf.render.new_views import NewViews
from epilf.render.shot import Rendering, Shot

_DISPLAY_SHIFT = 0.03  # of the width: how far the deepest point moves by the last view
_MOST_GAIN = 4


def layout_of(options: Rendering) -> Layout:
    """Returns the display's layout; or what the options or the name say; or a Portrait's."""
    if options.display:
        return DISPLAYS[options.display]
    path, usual = Path(options.output), DISPLAYS["portrait"]
    tiles = options.tiles[::-1] if options.tiles else quilt.named_tiles(path) or usual.tiles
    require_grid(tiles, path)
    return Layout("quilt", tiles, options.aspect or quilt.named_aspect(path) or usual.aspect)


def display_row(shot: Shot) -> LightField:
    """Returns a quilt's views from left to right, cut to the display's aspect about the middle."""
    views, layout = shot.lightfield, layout_of(shot.options)
    count, window = math.prod(layout.tiles), shot.window(layout.aspect)
    require_pixels(
        count * math.prod(views.size), shot.options.output, MAX_WHOLE_PIXELS, "; use --size"
    )
    low, high = shown_range(shot.maps.most_likely[window])
    focus, captured = shot.plane(lambda: (low + high) / 2), max(shot.reach)
    if (gain := shot.options.depth_gain) is None:
        wanted = _DISPLAY_SHIFT * views.size[1] / ((high - low) / 2 * captured)
        gain = min(max(wanted, 1), _MOST_GAIN)
    new, columns = NewViews(views, shot.surfaces), gain * captured * np.linspace(-1, 1, count)
    places = [(views.reference[0], (views.grid[1] - 1) / 2 + col) for col in columns.tolist()]
    with ThreadPoolExecutor(core_count()) as pool:
        row = np.stack(list(pool.map(lambda place: new.at(place, focus)[window], places)))
    return LightField(row[None], np.ones((1, count), bool), layout=layout)
