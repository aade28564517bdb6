"""Draws the outlines of combs, slats, wire, plants and furniture, each as an `Outline` does."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from epilf.geometry.resample import Size
from epilf.lightfield import Array
from epilf.synthetic.shapes import Place, filled, solid, stroked, thin
from epilf.synthetic.textures import log_uniform, man_made_angle


def comb(random: Generator, place: Place) -> Array:
    """Returns the mask of teeth on a spine. Teeth and gaps may both taper to nothing."""
    pitch, root = log_uniform(random, 8, 90) / place.radius, random.uniform(-0.6, 0)
    tip, fill = random.uniform(root + 0.3, 0.7), random.choice((1, 1, random.uniform(0.3, 0.9)))
    bluntness = random.choice((0, 0, random.uniform(0.2, 0.9)))
    base, end = pitch * fill / 2, pitch * fill * bluntness / 2
    teeth = [
        np.array([(root, at - base), (tip, at - end), (tip, at + end), (root, at + base)])
        for at in np.arange(-0.7 + base, 0.7, pitch)
    ]
    return filled([_box(-0.7, -0.7, root, 0.7), *teeth], place, man_made_angle(random))


def slats(random: Generator, place: Place) -> Array:
    """Returns the mask of a fence, a blind or a crate, which is more solid than open."""
    width, gap = log_uniform(random, 3, 40), log_uniform(random, 3, 26)
    starts = np.arange(-0.7, 0.7, (width + gap) / place.radius)
    bars = [_box(at, -0.7, at + width / place.radius, 0.7) for at in starts]
    across = [bar[:, ::-1] for bar in bars[:: random.choice((1, 1, 4, 1000))]]
    return filled(bars + across, place, man_made_angle(random))


def slit(random: Generator, place: Place) -> Array:
    """Returns the mask of a solid with thin cuts through it."""
    return cv2.subtract(solid(random, place), thin(random, place))


def wire(random: Generator, place: Place) -> Array:
    """Returns the mask of cables that sag, or of the spokes of a wheel."""
    count, along = int(random.integers(2, 20)), np.linspace(-0.7, 0.7, 24)
    if random.random() < 0.5:
        bends = random.normal(0, (0.4, 0.3, 0.3), (count, 3))
        strokes = [np.column_stack([along, np.polyval(bend, along)]) for bend in bends]
    else:
        rim = 0.9 * np.exp(1j * np.linspace(0, math.tau, 4 * count + 13))
        strokes = [_points(rim), *(_points(np.array([0, end])) for end in rim[::4])]
    return stroked(strokes, place, man_made_angle(random), round(log_uniform(random, 1, 5)))


def grass(random: Generator, place: Place) -> Array:
    """Returns the mask of a tuft of curved blades."""
    along, blades = np.linspace(0, 1, 8), []
    breadth, disorder = log_uniform(random, 1.2, 8) / place.radius, random.uniform(0.05, 0.5)
    for _ in range(int(min(90, 3 + random.uniform(0.05, 0.5) / breadth))):
        heading = np.exp(1j * (random.normal(0, disorder) * (1 + 1.5 * along) - math.pi / 2))
        spine = heading.cumsum() * random.uniform(0.05, 0.16) + random.uniform(-0.6, 0.6) + 0.65j
        side = 1j * heading * breadth * (1 - along**2)
        blades.append(_points(np.concatenate([spine + side, (spine - side)[::-1]])))
    return filled(blades, place, random.normal(0, 0.3))


def foliage(random: Generator, place: Place) -> Array:
    """Returns the mask of pointed leaves along a few stems."""
    length, along = log_uniform(random, 5, 50) / place.radius, np.linspace(0, 1, 9)
    edge = along + 1j * random.uniform(0.1, 0.4) * np.sin(math.pi * along)
    leaf = length * np.concatenate([edge, edge.conj()[::-1]])
    headings = random.normal(0, 0.15, (random.integers(2, 8), 16)).cumsum(1)
    headings += random.uniform(0, math.tau, (len(headings), 1))
    stems = np.exp(1j * headings).cumsum(1) / 22
    count = int(min(200, 4 + random.uniform(0.1, 1.2) / length**2))
    poses = np.exp(random.normal(0, 0.25, count) + 1j * random.uniform(0, math.tau, count))
    roots = random.choice(stems.ravel(), count) + random.normal(0, 0.05, (count, 2)) @ [1, 1j]
    leaves = filled(_points(roots[:, None] + poses[:, None] * leaf), place, 0)
    return cv2.max(leaves, stroked(_points(stems), place, 0, int(random.integers(1, 5))))


def furniture(random: Generator, place: Place) -> Array:
    """Returns the mask of boards on uprights, as a table or shelves are, perhaps with books."""
    half, top = random.uniform(0.3, 0.7), random.uniform(-0.7, 0)
    post, board = (log_uniform(random, 2.5, 18) / place.radius for _ in "ab")
    parts = [_box(x, top, x + post, 0.7) for x in np.linspace(-half, half, random.integers(2, 6))]
    if random.random() < 0.4:  # a cupboard
        parts.append(_box(-half, top, half + post, random.uniform(top, 0.6)))
    for level in np.linspace(top, 0.5, random.integers(1, 5)):
        parts.append(_box(-half, level, half + post, level + board))
        for x in random.uniform(-half, half, random.choice((0, 3, 9))):
            parts.append(_box(x, level - random.uniform(0.04, 0.25), x + 1.5 * post, level))
    return filled(parts, place, random.normal(0, 0.05))


def panel(random: Generator, place: Place) -> Array:
    """Returns the mask of a picture, a door or a box."""
    x, y = random.uniform(0.2, 0.7, 2)
    corners = _box(-x, -y, x, y) + random.normal(0, 0.02, (4, 2))
    return filled([corners], place, random.normal(0, 0.05))


def _box(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _points(complex_points: Array) -> Array:
    return np.stack([complex_points.real, complex_points.imag], -1)


def stencil(random: Generator, size: Size) -> Array:
    """Returns the outlines of a few things as a flat pattern, `(height, width)`, about zero."""
    pattern = np.zeros(size, np.float32)
    outlines = (solid, solid, panel, furniture, foliage, slats)
    for index in random.integers(len(outlines), size=3):
        place = Place(size, random.random(2) * size[::-1], random.uniform(0.15, 0.5) * min(size))
        pattern += (random.choice((-2, 2)) - pattern) * outlines[index](random, place) / 255
    return pattern
