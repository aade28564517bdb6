"""Draws procedural outlines and their relief on a canvas."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from epilf.geometry.resample import Size
from epilf.lightfield import Array
from epilf.synthetic.textures import fractal, log_uniform, man_made_angle, ramp

_SUBPIXEL_BITS = 4


class Place(NamedTuple):
    """Says where a shape stands on its canvas, in that canvas's pixels."""

    canvas: Size
    centre: Array  # (x, y)
    radius: float


Outline = Callable[[Generator, Place], Array]  # gives a uint8 mask


def solid(random: Generator, place: Place) -> Array:
    """Returns the uint8 mask of a blob or a polygon, perhaps with holes or a ragged rim."""
    if random.random() < 0.6:
        angles = np.linspace(0, math.tau, 200, endpoint=False)
        waves = np.arange(2, 24)[:, None]
        heights = random.normal(size=waves.shape) * waves ** -random.uniform(1, 2.2)
        lobes = (heights * np.sin(waves * angles + random.uniform(0, 7, waves.shape))).sum(axis=0)
        radii = np.exp(random.uniform(0, 0.6) * lobes)
    else:
        sides = random.choice((3, 4, 4, 4, 5, 6))
        angles = (np.arange(sides) + 0.5 + random.normal(0, 0.06, sides)) * math.tau / sides
        radii = np.ones(sides)
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * (radii / radii.max())[:, None]
    points[:, 1] *= random.uniform(0.3, 1)
    mask = filled([points], place, man_made_angle(random))
    if random.random() < 0.2:
        holes = fractal(random, place.canvas, log_uniform(random, 6, 40), 3, 1.5)
        mask[holes > random.uniform(-0.3, 1)] = 0
    return mask


def thin(random: Generator, place: Place) -> Array:
    """Bars, a mesh, twigs or scattered leaves, as a uint8 mask."""
    angle = man_made_angle(random)
    width, kind = round(log_uniform(random, 1.5, 14)), random.integers(4)
    if kind < 2:
        gap = width * log_uniform(random, 2.2, 12) + 4
        offsets = np.arange(-0.7, 0.7, gap / place.radius)
        bars = [np.array([(-0.7, at), (0.7, at + random.normal(0, 0.01))]) for at in offsets]
        strokes = bars + [bar[:, ::-1] for bar in bars] if kind else bars
    elif kind == 2:
        turns = random.normal(0, random.uniform(0, 0.25), (random.integers(1, 9), 24))
        headings = turns.cumsum(axis=1) + random.uniform(0, math.tau, (len(turns), 1))
        paths = np.stack([np.cos(headings), np.sin(headings)], axis=-1).cumsum(axis=1) / 16
        strokes = list(paths - paths[:, 12:13] + random.uniform(-0.2, 0.2, (len(turns), 1, 2)))
    else:
        width, starts = width + 2, random.uniform(-0.6, 0.6, (random.integers(5, 60), 1, 2))
        strokes = list(starts + random.normal(0, width / place.radius, (len(starts), 2, 2)))
    return stroked(strokes, place, angle, width)


def filled(polygons: Iterable[Array], place: Place, angle: float) -> Array:
    """Returns the uint8 mask of polygons whose (x, y) are in radii from the centre."""
    mask = np.zeros(place.canvas, np.uint8)
    for polygon in polygons:  # drawn together, their overlaps would cancel
        cv2.fillPoly(mask, [_placed(polygon, place, angle)], 255, *_DRAWING)
    return mask


def stroked(strokes: Iterable[Array], place: Place, angle: float, width: int) -> Array:
    """Returns the uint8 mask of lines, `width` pixels wide, whose (x, y) are in radii."""
    mask, lines = np.zeros(place.canvas, np.uint8), [_placed(s, place, angle) for s in strokes]
    return cv2.polylines(mask, lines, False, 255, width, *_DRAWING)


def distance_inside(mask: Array, window: int = 3) -> Array:
    """Returns how far each pixel is inside the outline. A `window` of 5 is more exact."""
    return cv2.distanceTransform((mask > 127).astype(np.uint8), cv2.DIST_L2, window)


def relief(random: Generator, mask: Array) -> Array:
    """Returns height towards the camera in canvas pixels: flat, faceted, or rounded with folds."""
    size, kind = (mask.shape[0], mask.shape[1]), random.random()
    if kind < 0.25:
        return np.zeros(size, np.float32)
    if kind < 0.45:
        faces = [
            random.uniform(0.2, 1.2) * ramp(random, size, man_made_angle(random))
            + random.normal(0, 0.1 * max(size))
            for _ in range(random.integers(2, 5))
        ]
        return np.min(faces, axis=0) * random.choice((1, 1, -1)).item()
    height: Array = np.zeros(size, np.float32)
    if not mask.all():
        inside = distance_inside(mask, 5)
        bend = max(1.0, float(inside.max()) * random.uniform(0.3, 1))
        inside = np.minimum(inside, bend)
        dome = np.sqrt(inside * (2 * bend - inside))
        height = cv2.GaussianBlur(dome, (0, 0), min(4, 0.8 + bend / 20))
    if random.random() < 0.7:
        finest = log_uniform(random, 8, 60)
        folds = fractal(random, size, finest, 3, 2.2)
        if random.random() < 0.5:
            folds = np.sqrt(np.square(folds) + 0.002) * random.choice((-1.5, 1.5)).item()
        height += folds * (finest * random.uniform(0.1, 0.8))
    return height


_DRAWING = cv2.LINE_AA, _SUBPIXEL_BITS


def _placed(points: Array, place: Place, angle: float) -> Array:
    turned = points @ [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
    return np.rint((place.centre + place.radius * turned) * 2**_SUBPIXEL_BITS).astype(np.int32)
