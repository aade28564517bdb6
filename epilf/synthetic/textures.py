"""Draws procedural surface colours. Lengths are in the pixels of the canvas."""

import math
import string
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from epilf.geometry.resample import Size
from epilf.lightfield import Array

Pattern = Callable[[Generator, Size], Array]  # `(height, width)`, of about unit spread


def log_uniform(random: Generator, low: float, high: float) -> float:
    """Returns a number from `low` to `high` whose logarithm is uniformly random."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def noise(random: Generator, size: Size, cell: float, channels: int = 1) -> Array:
    """Returns smooth noise of unit spread, `(height, width, channels)`, in blobs `cell` wide."""
    coarse = (int(size[0] / cell) + 2, int(size[1] / cell) + 2, channels)
    values = random.standard_normal(coarse, np.float32)
    return np.atleast_3d(cv2.resize(values, size[::-1], interpolation=cv2.INTER_CUBIC))


def fractal(random: Generator, size: Size, finest: float, octaves: int, growth: float) -> Array:
    """Returns `(height, width)` noise of unit spread. Each octave is `growth` times the finer."""
    weights = growth ** np.arange(octaves, dtype=np.float32)
    weights /= np.linalg.norm(weights)
    total = np.zeros(size, np.float32)
    for octave, weight in enumerate(weights):
        total += weight * noise(random, size, finest * 2.2**octave)[..., 0]
    return total


def ramp(random: Generator, size: Size, angle: float | None = None) -> Array:
    """Returns the distance of each pixel from the middle, along a direction."""
    angle = random.uniform(0, math.tau) if angle is None else angle
    y, x = (np.arange(side, dtype=np.float32) - side / 2 for side in size)
    return x * math.cos(angle) + y[:, None] * math.sin(angle)


def man_made_angle(random: Generator) -> float:
    """Returns an angle that is often near an axis or a diagonal, where an edge has no parallax."""
    if random.random() < 0.5:
        return random.uniform(0, math.tau)
    return random.choice((0, 0, 1, 2, 2, 3)) * math.pi / 4 + random.normal(0, 0.04)


def colour(random: Generator) -> Array:
    """Returns a random RGB colour, in about 0 to 1."""
    saturation = random.choice((0.05, 0.2, 0.5))
    tint = 1 + saturation * random.uniform(-1, 1, 3)
    return (random.uniform(0.15, 0.9) * tint).astype(np.float32)


def texture(
    random: Generator,
    base: Array,
    size: Size,
    contrast: float,
    grain: float,
    patterns: Sequence[Pattern],
) -> Array:
    """Returns RGB in about 0 to 1: one or two patterns on a base colour, under a fine grain."""
    relative = np.zeros((*size, 3), np.float32)
    for index in random.integers(len(patterns), size=random.integers(1, 3)):
        tint = contrast * (1 + random.choice((0.1, 0.7)) * random.standard_normal(3, np.float32))
        relative += patterns[index](random, size)[..., None] * tint
    relative += grain * fractal(random, size, log_uniform(random, 1.5, 6), 3, 0.9)[..., None]
    return base * np.exp(relative)


def _clouds(random: Generator, size: Size) -> Array:
    return fractal(random, size, log_uniform(random, 1.5, 24), 5, random.uniform(0.7, 1.7))


def _patches(random: Generator, size: Size) -> Array:
    return np.tanh(log_uniform(random, 2, 40) * (_clouds(random, size) + random.normal(0, 0.8)))


def _veins(random: Generator, size: Size) -> Array:
    field = fractal(random, size, log_uniform(random, 6, 40), 4, 1.8)
    return 2.5 * np.exp(-np.abs(field) * log_uniform(random, 3, 25)) * random.choice((-1, 1)).item()


def _stripes(random: Generator, size: Size, angle: float | None = None) -> Array:
    period = log_uniform(random, 6, 120)
    phase = ramp(random, size, man_made_angle(random) if angle is None else angle)
    phase = phase * (math.tau / period) + random.uniform(0, math.tau)
    phase += random.choice((0, 0.2, 2)).item() * noise(random, size, 40 + 3 * period)[..., 0]
    wave = np.sin(phase) + random.uniform(-0.9, 0.9)
    return np.tanh(log_uniform(random, 0.7, period) * wave)


def _tiles(random: Generator, size: Size) -> Array:
    angle = man_made_angle(random)
    first, second = (_stripes(random, size, angle + turn) for turn in (0, math.pi / 2))
    return first * second if random.random() < 0.4 else np.minimum(first, second)


def _fibres(random: Generator, size: Size) -> Array:
    """Draws wood, hair or brushed metal: noise drawn out along one direction."""
    field = fractal(random, (256, 256), log_uniform(random, 1.5, 5), 3, 1.2)
    transform = cv2.getRotationMatrix2D((0, 0), math.degrees(man_made_angle(random)), 1)
    transform[0] /= log_uniform(random, 4, 40)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(field, transform, size[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)


def _print(random: Generator, size: Size) -> Array:
    """Discs, panels, lines and lettering: edges of colour that are not edges of depth."""
    canvas, largest = np.full(size, 128, np.uint8), log_uniform(random, 8, 120)
    count = min(150, 2 + math.prod(size) / largest**2 * log_uniform(random, 0.2, 4))
    kinds = random.integers(4, size=2)
    for x, y in random.integers(0, size[::-1], (int(count), 2)).tolist():
        tone, extent = int(random.integers(256)), largest * random.uniform(0.1, 1)
        end = (np.array((x, y)) + 2 * extent * random.uniform(-1, 1, 2)).astype(int).tolist()
        match kinds[random.integers(2)]:
            case 0:
                cv2.circle(canvas, (x, y), int(extent), tone, -1, cv2.LINE_AA)
            case 1:
                cv2.rectangle(canvas, (x, y), end, tone, -1)
            case 2:
                cv2.line(canvas, (x, y), end, tone, int(random.integers(1, 5)), cv2.LINE_AA)
            case _:
                word = "".join(random.choice(list(string.ascii_letters), 6))
                cv2.putText(canvas, word, (x, y), 0, 0.3 + extent / 50, tone, 2, cv2.LINE_AA)
    return canvas.astype(np.float32) / 64 - 2


def _wood(random: Generator, size: Size) -> Array:
    """Planks, each with its own tone and growth rings."""
    across = ramp(random, size, man_made_angle(random))
    plank = np.floor(across / log_uniform(random, 15, 200)).astype(np.intp) % 16
    tone = random.standard_normal(16, np.float32)[plank]
    rings = across / log_uniform(random, 3, 25) + 5 * tone + noise(random, size, 90)[..., 0]
    return 0.6 * tone + 2.5 * (rings % 1) ** 3 - 0.6


def _cloth(random: Generator, size: Size) -> Array:
    """Draws a weave so fine and so regular that it matches at several disparities."""
    angle, period = man_made_angle(random), log_uniform(random, 3.5, 14)
    sag = noise(random, size, 70, 2) * random.uniform(0, 3)
    warp, weft = (
        np.sin(
            ramp(random, size, angle + axis * math.pi / 2) * (math.tau / period) + sag[..., axis]
        )
        for axis in (0, 1)
    )
    return warp + weft + 0.4 * noise(random, size, period)[..., 0]


def _speckle(random: Generator, size: Size) -> Array:
    """Draws gravel, foliage from afar, or a test chart: strong, and as fine as the pixels."""
    return 1.5 * fractal(random, size, log_uniform(random, 1.2, 4), 2, 1)


STONE_AND_PRINT: tuple[Pattern, ...] = (
    _clouds, _clouds, _patches, _veins, _stripes, _tiles, _fibres, _print, _print,
)  # fmt: skip
PRINTS: tuple[Pattern, ...] = (_print, _print, _print, _patches, _tiles)
ALL_PATTERNS = (*STONE_AND_PRINT, _wood, _wood, _cloth, _speckle, _speckle)
