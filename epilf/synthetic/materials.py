"""Gives an outline its colour, shading, gloss and depth."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from epilf.lightfield import Array
from epilf.synthetic.layers import OVERSAMPLING, Layer
from epilf.synthetic.shapes import distance_inside
from epilf.synthetic.textures import (
    STONE_AND_PRINT,
    Pattern,
    colour,
    fractal,
    log_uniform,
    noise,
    texture,
)

_BACKWARD = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True)
class Material:
    """Describes a surface's colour, patterns and gloss."""

    colour: Array
    contrast: float  # of its patterns, relative to its brightness
    grain: float
    gloss: float
    unlit: bool = False
    flank: float | None = None  # the brightness of a band inside the outline, in linear light
    limb: float = 0.8  # the chance that it darkens towards its outline
    patterns: tuple[Pattern, ...] = STONE_AND_PRINT

    @classmethod
    def drawn(cls, random: Generator, plain: bool, glossy: bool) -> Material:
        """Returns a random material, which is almost without texture if it is `plain`."""
        if plain:
            contrast, grain = log_uniform(random, 0.001, 0.03), log_uniform(random, 0.001, 0.02)
        else:
            contrast, grain = log_uniform(random, 0.04, 0.45), log_uniform(random, 0.005, 0.1)
        return cls(colour(random), contrast, grain, glossy * log_uniform(random, 0.015, 0.6))


@dataclass(frozen=True)
class Light:
    """Describes how a scene is lit, and how much its pixels blur it."""

    direction: Array
    ambient: float
    pixel_blur: float  # the spread of a pixel's footprint, in canvas pixels

    @classmethod
    def drawn(cls, random: Generator) -> Light:
        """Returns a random light from the camera's side."""
        direction = np.append(random.normal(0, 0.8, 2), 1).astype(np.float32)
        blur = OVERSAMPLING * random.uniform(0.28, 0.5)
        return cls(direction / np.linalg.norm(direction), random.uniform(0.08, 0.7), blur)


def dress(
    random: Generator,
    origin: Array,
    mask: Array,
    height: Array,
    disparity: Array,
    material: Material,
    light: Light,
) -> Layer:
    """Returns a layer of that outline and relief, in a material and under a light.

    `mask`, `height` and `disparity` cover one canvas, whose first pixel lies at `origin`.
    """
    size = mask.shape[0], mask.shape[1]
    if random.random() < 0.5:
        cell = log_uniform(random, 3, 12)
        height = height + cell * log_uniform(random, 0.005, 0.15) * fractal(
            random, size, cell, 3, 2
        )
    slope_y, slope_x = np.gradient(height)
    x, y, z = light.direction
    facing = (z - x * slope_x - y * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    lit = facing.clip(0)
    if random.random() < 0.4:
        shadow = noise(random, size, log_uniform(random, 60, 250))[..., 0] + 0.5
        lit *= 0.5 + 0.5 * np.tanh(log_uniform(random, 0.5, 20) * shadow)
    hollow = np.tanh((cv2.blur(height, (25, 25)) - height) / 8)
    shade = light.ambient * (1 - 0.6 * hollow) + (1.15 - light.ambient) * lit
    shade *= np.exp(log_uniform(random, 0.01, 0.3) * noise(random, size, 150)[..., 0])
    if not mask.all() and random.random() < material.limb:
        shade *= _limb(random, mask)
    albedo = texture(
        random, material.colour, size, material.contrast, material.grain, material.patterns
    )
    if material.unlit:
        albedo, shade = np.broadcast_to(material.colour, albedo.shape), np.ones_like(shade)
    if material.flank is not None:
        brightness = cv2.blur(np.square(albedo).mean(-1), (15, 15)) * shade
        shade *= _flank(random, mask, material.flank / cv2.blur(brightness, (5, 5)))
    rgba = np.dstack([np.square(albedo) * shade[..., None], mask * np.float32(1 / 255)])
    rgba = cv2.GaussianBlur(rgba, (0, 0), light.pixel_blur)
    if not material.gloss:
        return Layer(origin, rgba, disparity)
    # A reflection lies behind its surface, the further the flatter that is.
    if random.random() < 0.5:  # highlights
        sheen = np.exp((facing - 1) * log_uniform(random, 3, 80))
        sheen *= np.exp(0.5 * noise(random, size, log_uniform(random, 15, 120))[..., 0] - 0.5)
        depth = log_uniform(random, 0.05, 3) * (-1 if random.random() < 0.8 else 0.3)
    else:  # the room, blurred
        sheen = 0.3 * np.exp(0.7 * noise(random, size, log_uniform(random, 40, 300))[..., 0])
        depth = -log_uniform(random, 0.7, 7)
    gloss = cv2.GaussianBlur(material.gloss * sheen, (0, 0), log_uniform(random, 1.5, 6))
    growth = random.normal(0, log_uniform(random, 0.005, 0.08), 2)
    return Layer(origin, rgba, disparity, gloss, depth, tuple(growth))


def cast_shadows(random: Generator, layers: list[Layer]) -> None:
    """Darkens the layers where others shade them. They come from far to near, the wall first."""
    wall, penumbra = layers[0], log_uniform(random, 0.7, 14)
    darkness, offset = random.uniform(0.2, 0.85), random.normal(0, penumbra + 3, 2)
    height, width = (side // OVERSAMPLING for side in wall.disparity.shape)
    occluders = np.zeros((height, width), np.float32)  # on the wall's canvas, in a view's pixels
    for layer in reversed(layers):
        placement = np.column_stack([np.eye(2) / OVERSAMPLING, layer.origin - wall.origin])
        towards_light = placement + np.column_stack([np.zeros((2, 2)), offset])
        soft, size = cv2.GaussianBlur(occluders, (0, 0), penumbra), layer.disparity.shape[::-1]
        shadow = cv2.warpAffine(soft, towards_light, size, flags=_BACKWARD)
        layer.rgba[..., :3] *= 1 - darkness * shadow[..., None]
        if not (alpha := layer.rgba[..., 3].copy()).all():  # a floor fills its canvas
            occluders = np.maximum(occluders, cv2.warpAffine(alpha, placement, (width, height)))


def _flank(random: Generator, mask: Array, gain: Array) -> Array:
    """Returns about `gain` along parts of the outline: a side in other light, at the same depth."""
    size = mask.shape[0], mask.shape[1]
    width, unevenness = (noise(random, size, log_uniform(random, 20, 120))[..., 0] for _ in "ab")
    width = log_uniform(random, 2, 12) * (width + random.uniform(0, 1))
    band = 0.5 + 0.5 * np.tanh((width - distance_inside(mask)) / log_uniform(random, 0.7, 5))
    return np.exp(band * (np.log(gain) + 0.3 * unevenness + random.normal(0, 0.25)))


def _limb(random: Generator, mask: Array) -> Array:
    """Returns the gain of limb darkening, where a solid turns out of sight."""
    size = mask.shape[0], mask.shape[1]
    inside = distance_inside(mask)
    strength = (
        random.uniform(0.2, 2.6) + 0.7 * noise(random, size, log_uniform(random, 20, 120))[..., 0]
    )
    return np.exp(
        -strength * np.exp(-((inside / log_uniform(random, 1.5, 8)) ** random.uniform(1, 3)))
    )
