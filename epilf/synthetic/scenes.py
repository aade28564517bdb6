"""Draws procedural light fields of objects in a room, with exact disparity for every view."""

import dataclasses
import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator

from epilf.errors import SettingError
from epilf.geometry.resample import Size
from epilf.lightfield import Array, Grid, LightField, View
from epilf.synthetic import shapes, things
from epilf.synthetic.camera import Camera
from epilf.synthetic.layers import MAX_SQUEEZE, OVERSAMPLING, Layer, draw
from epilf.synthetic.materials import Light, Material, cast_shadows, dress
from epilf.synthetic.textures import PRINTS, log_uniform, man_made_angle, ramp
from epilf.synthetic.traits import Range, Traits

_SIDES, _MAX_GRID, _MAX_DISPARITY = (16, 2048), 64, 32
_USUAL_LIMIT = 3.6  # the benchmark's scenes, and so EPINET, stay within this of zero
_PADDING = 4  # pixels of canvas around a shape

WIDE_STEPS = ((0, 4), (0, -4), (0, 2), (0, -2), (4, 0), (4, 4))
_WIDE_SPANS = (2, 15)  # of disparity a step: 8 to 60 pixels at the rim
# Two views often cannot tell a print from a cut-out. With fewer prints, a network guesses cut-outs.
_PRINTED = 0.45
_WIDE_KINDS = {"rooms": 0.47, "statues": 0.35, "plants": 0.08, "gaps": 0.05, "wire": 0.05}


def varied_scene(
    seed: int | tuple[int, ...],
    grid: Grid = (9, 9),
    size: Size = (128, 128),
    disparity_range: Range | None = None,
    views: Iterable[View] | None = None,
    kind: str | None = None,
) -> LightField:
    """Returns a scene to train on, with random traits and, unless it is given, a random range."""
    random = np.random.default_rng(seed)
    span = random.uniform(0.1, 2) if random.random() < 0.25 else random.uniform(1.5, 6.4)
    middle = random.triangular(-1, 0, 1) * (_USUAL_LIMIT - span / 2)
    ends = disparity_range or (middle - span / 2, middle + span / 2)
    layout, traits = int(random.integers(2**63)), Traits.drawn(random, kind)
    return scene(layout, grid, size, ends, traits, views)


def training_scene(
    seed: tuple[int, ...], grid: Grid, size: Size, views: Iterable[View], kind: str | None = None
) -> LightField:
    """Returns a `varied_scene` with the centre's disparity alone."""
    return _with_centre_map(varied_scene(seed, grid, size, None, views, kind))


def wide_baseline_scene(seed: tuple[int, ...], size: Size) -> LightField:
    """Draws a scene as a stereo camera or a small rig takes it, with the centre's disparity.

    It has the views at `WIDE_STEPS` from the centre of a 9x9 grid, so that surfaces are as steep
    as they are between the centre of a light field and its rim.
    """
    random = np.random.default_rng(seed)
    half = random.uniform(*_WIDE_SPANS) / 2
    traits = Traits.drawn(random, str(random.choice(list(_WIDE_KINDS), p=[*_WIDE_KINDS.values()])))
    camera = Camera.of_a_rig(random) if random.random() < 0.75 else traits.camera
    objects = traits.objects + int(random.integers(5))
    traits = dataclasses.replace(
        traits, camera=camera, objects=objects, thin=0.6 * traits.thin, printed=_PRINTED
    )
    views = [(4 + down, 4 + right) for down, right in ((0, 0), *WIDE_STEPS)]
    layout = int(random.integers(2**63))
    return _with_centre_map(scene(layout, (9, 9), size, (-half, half), traits, views))


def _with_centre_map(whole: LightField) -> LightField:
    return dataclasses.replace(whole, disparity={whole.reference: whole.disparity[whole.reference]})


def scene(
    seed: int = 0,
    grid: Grid = (9, 9),
    size: Size = (128, 128),
    disparity_range: Range = (-2, 2),
    traits: Traits | None = None,
    views: Iterable[View] | None = None,
) -> LightField:
    """Returns a procedural light field, with true disparity for `views` or for all.

    The wall is at the low end of `disparity_range`, and one object at the high.
    """
    low, high = disparity_range
    if not (_SIDES[0] <= min(size) <= max(size) <= _SIDES[1] and max(grid) <= _MAX_GRID):
        raise SettingError(
            f"a procedural scene has {_SIDES[0]} to {_SIDES[1]} pixels "
            f"and at most {_MAX_GRID} views a side"
        )
    if not -_MAX_DISPARITY <= low <= high <= _MAX_DISPARITY:
        raise SettingError(f"disparities must run from low to high, within {_MAX_DISPARITY} of 0")
    traits = traits or Traits()
    layers = _Stage(np.random.default_rng(seed), grid, size, disparity_range, traits).layers()
    return photographed(layers, seed, grid, size, traits.camera, views)


def photographed(
    layers: list[Layer],
    seed: int,
    grid: Grid,
    size: Size,
    camera: Camera,
    views: Iterable[View] | None = None,
) -> LightField:
    """Returns the light field that a grid of such cameras takes of these layers."""
    images, present, disparity = np.zeros((*grid, *size, 3), np.uint8), np.zeros(grid, bool), {}
    for row, col in views or np.ndindex(grid):
        random = np.random.default_rng((seed, row, col))
        step = np.array([col - grid[1] // 2, row - grid[0] // 2])
        offset = random.normal(0, camera.misalignment, 2) * step.any()
        light, disparity[row, col] = draw(layers, step, size, offset)
        images[row, col], present[row, col] = camera.capture(random, light), True
    return LightField(images, present, disparity=disparity)


class _Stage:
    """Lays out one scene."""

    def __init__(
        self, random: Generator, grid: Grid, size: Size, ends: Range, traits: Traits
    ) -> None:
        self._random, self._traits = random, traits
        self._low, self._span = float(ends[0]), float(ends[1] - ends[0])
        self._frame = np.array(size[::-1])
        steps = np.array(grid[::-1]) // 2
        self._margin = np.ceil(max(map(abs, ends)) * steps) + _PADDING
        self._max_slope = MAX_SQUEEZE / max(1, math.hypot(*steps)) / OVERSAMPLING
        self._light = Light.drawn(random)

    def layers(self) -> list[Layer]:
        random, count = self._random, self._traits.objects
        room = [self._plane(floor) for floor in [False] + [True] * self._traits.floors]
        nearness = np.append(random.uniform(0.1, 1, max(0, count - 1)), np.ones(min(1, count)))
        wall = float(room[0].rgba[..., :3].mean())
        parts = [part for share in nearness.tolist() for part in self._object(share, wall)]
        layers = room + sorted(parts, key=lambda layer: sum(layer.ends))
        if self._traits.shadows:
            cast_shadows(random, layers)
        return layers

    def _material(self) -> Material:
        random, traits = self._random, self._traits
        plain, glossy = random.random(2) < (traits.plain, traits.glossy)
        material = Material.drawn(random, bool(plain), bool(glossy))
        unlit = bool(traits.unlit) and random.random() < traits.unlit
        grain = max(material.grain, traits.least_grain)
        if traits.printed and random.random() < traits.printed:
            contrast, patterns = log_uniform(random, 0.2, 0.7), (*PRINTS, *[things.stencil] * 3)
            return dataclasses.replace(material, contrast=contrast, limb=0.1, patterns=patterns)
        return dataclasses.replace(
            material, grain=grain, unlit=unlit, limb=traits.limb, patterns=traits.patterns
        )

    def _canvas(self, start: Array, end: Array) -> tuple[Array, Size]:
        """Returns the origin and size of a canvas for this box, cut to what any view can see."""
        start, end = np.maximum(start, -self._margin), np.minimum(end, self._frame + self._margin)
        width, height = np.ceil((end - start).clip(_PADDING) * OVERSAMPLING).astype(int).tolist()
        # Off the pixel grid, or the centre view alone would escape being resampled.
        return start - self._random.random(2), (height, width)

    def _plane(self, floor: bool) -> Layer:
        random = self._random
        origin, size = self._canvas(-self._margin, self._frame + self._margin)
        mask = np.full(size, 255, np.uint8)
        height = shapes.relief(random, mask) * float(not floor and random.random() < 0.4)
        tilt = ramp(random, size, man_made_angle(random))
        if floor:
            hidden = log_uniform(random, 0.2, 3) * (rise := self._span * random.uniform(0.4, 1))
            disparity = self._depth(tilt, rise + hidden) + self._low - hidden
        else:
            rise = self._span * random.uniform(0, 0.6 if self._traits.objects else 1) ** 2
            disparity = self._depth(height + random.uniform(0, 0.5) * tilt, rise) + self._low
        return dress(random, origin, mask, height, disparity, self._material(), self._light)

    def _object(self, nearness: float, wall: float) -> Iterator[Layer]:
        random, traits = self._random, self._traits
        thin, compound = random.random(2) < (traits.thin, traits.compound)
        radius = log_uniform(random, *traits.radii) * self._frame.min()
        if thin:
            radius = max(radius, random.uniform(0.3, 0.8) * self._frame.min())
        middle = self._frame * (0.5 + random.uniform(-1, 1, 2) * (0.3 + radius / self._frame / 2))
        material = self._material()
        if traits.camouflaged and not thin and random.random() < traits.camouflaged:
            material = dataclasses.replace(material, flank=wall)
        for part in range(random.integers(2, 5) if compound else 1):
            extent = radius * (random.uniform(0.25, 0.9) if part else 1)
            centre = middle + random.uniform(-0.6, 0.6, 2) * radius * (part > 0)
            origin, size = self._canvas(centre - extent - _PADDING, centre + extent + _PADDING)
            place = shapes.Place(size, (centre - origin) * OVERSAMPLING, extent * OVERSAMPLING)
            outlines = traits.thin_outlines if thin else traits.solid_outlines
            mask = outlines[random.integers(len(outlines))](random, place)
            height = shapes.relief(random, mask)
            front = self._span * min(1, nearness * (random.uniform(0.7, 1.3) if part else 1))
            # A thin rod is shaded as if round, but is too slender to vary in depth.
            form = height * float(not thin) + random.normal(0, traits.slant) * ramp(random, size)
            wanted = float(np.ptp(form)) * log_uniform(random, 0.002, 0.04)
            depth = self._depth(form, min(wanted, 0.8 * front))
            disparity = depth + (self._low + front - float(depth.max()))
            yield dress(random, origin, mask, height, disparity, material, self._light)

    def _depth(self, form: Array, rise: float) -> Array:
        """Returns `form` scaled to run from 0 to `rise`, or less if it would then be too steep."""
        steepest = np.hypot(*np.gradient(form)).max()
        scale = min(rise / (np.ptp(form) + 1e-9), self._max_slope / (steepest + 1e-9))
        return ((form - form.min()) * scale).astype(np.float32)
