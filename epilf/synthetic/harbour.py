"""Draws the demo's scene: a lighthouse, a village and a boat, from behind a fence and a tree."""

import cv2
import numpy as np

from epilf.lightfield import Array, LightField
from epilf.synthetic.camera import Camera
from epilf.synthetic.layers import OVERSAMPLING, Layer
from epilf.synthetic.scenes import photographed
from epilf.synthetic.textures import fractal

Colour = tuple[float, float, float]

_MARGIN = 0.06  # of the side, for what the outer views see
_PARALLAX = 1 / 256  # of the side, for each step, at a nearness of 1
_WHITE, _RED, _SLATE, _WOOD = (245, 240, 228), (200, 55, 45), (52, 60, 82), (150, 105, 62)


def harbour(side: int) -> LightField:
    """Returns 9x9 views of `side` pixels each way, with true disparity."""
    random = np.random.default_rng(0)
    flats = [_Flat(random, side, nearness) for nearness in (-1.1, -0.9, 0, -0.45, 0, 0.4, 1.1)]
    for flat, draw in zip(
        flats, (_sky, _hills, _sea, _village, _lighthouse, _boat, _shore), strict=True
    ):
        draw(flat)
    return photographed(
        [flat.layer() for flat in flats], 0, (9, 9), (side, side), Camera(noise=0.5)
    )


class _Flat:
    """Holds one piece of scenery. Places are (x, y) from 0 to 100 across the centre view."""

    def __init__(self, random: np.random.Generator, side: int, nearness: float) -> None:
        self.random, self._side, self._unit = random, side, side * OVERSAMPLING / 100
        pixels = round(side * OVERSAMPLING * (1 + 2 * _MARGIN))
        self.rgba = np.zeros((pixels, pixels, 4), np.uint8)
        self.y, self.x = np.mgrid[:pixels, :pixels].astype(np.float32) / self._unit - 100 * _MARGIN
        self.nearness = np.full_like(self.x, nearness)

    def noise(self, finest: float) -> Array:
        return fractal(self.random, (len(self.x), len(self.x)), max(1, finest * self._unit), 4, 1.5)

    def fill(self, where: Array, colour: Array | Colour) -> None:
        rgb = np.broadcast_to(colour, (*where.shape, 3))[where].clip(0, 255)
        self.rgba[where] = np.column_stack([rgb, np.full(len(rgb), 255)])

    def polygon(self, colour: Colour, *points: tuple[float, float]) -> None:
        corners = np.rint((np.array(points) + 100 * _MARGIN) * self._unit).astype(np.int32)
        cv2.fillPoly(self.rgba, [corners], (*colour, 255))

    def box(self, colour: Colour, x: float, y: float, width: float, height: float) -> None:
        self.polygon(colour, (x, y), (x + width, y), (x + width, y + height), (x, y + height))

    def disc(self, colour: Colour, x: float, y: float, radius: float) -> None:
        turn = np.linspace(0, 2 * np.pi, 40)
        self.polygon(
            colour, *zip(x + radius * np.cos(turn), y + radius * np.sin(turn), strict=True)
        )

    def layer(self) -> Layer:
        # Colours run on under the outline, which would otherwise be blended with black.
        alpha = self.rgba[..., 3:] / np.float32(255)
        spread = cv2.dilate(self.rgba[..., :3], np.ones((7, 7), np.uint8))
        rgb = np.where(alpha > 0, self.rgba[..., :3], spread) / np.float32(255)
        light = np.square(rgb * (1 + 0.035 * self.noise(0.25)[..., None]))
        rgba = cv2.GaussianBlur(np.dstack([light, alpha]), (0, 0), 0.7)
        return Layer(
            np.full(2, -_MARGIN * self._side), rgba, self.nearness * _PARALLAX * self._side
        )


def _mix(first: Array | Colour, second: Colour, share: Array) -> Array:
    return first + share.clip(0, 1)[..., None] * np.subtract(second, first)


def _sky(flat: _Flat) -> None:
    sky = _mix((60, 110, 185), (250, 205, 150), flat.y / 55)
    clouds = cv2.resize(flat.noise(1.5)[:, : len(flat.x) // 3], flat.x.shape) - 0.5
    glow = 1.5 - np.hypot(flat.x - 47, flat.y - 22) / 11
    flat.fill(flat.x < 200, _mix(_mix(sky, _WHITE, clouds), (255, 225, 130), 0.7 * glow))
    flat.disc((255, 250, 215), 47, 22, 6)


def _hills(flat: _Flat) -> None:
    for height, colour in (41, (120, 125, 165)), (49, (75, 105, 115)):
        ridge = height + 2.6 * flat.noise(1.6)[0] + flat.x / 14
        flat.fill(flat.y > ridge, colour * (1 + 0.07 * flat.noise(1)[..., None]))


def _sea(flat: _Flat) -> None:
    waves = cv2.resize(flat.noise(0.4)[:, : len(flat.x) // 7], flat.x.shape)
    water = _mix((95, 150, 185), (20, 70, 120), (flat.y - 58) / 35 + 0.16 * waves)
    flat.fill(flat.y > 58, _mix(water, (255, 230, 160), 0.5 * waves + 0.6 - abs(flat.x - 47) / 7))
    flat.nearness = np.minimum((flat.y - 58) / 20 - 0.86, 1)


def _village(flat: _Flat) -> None:
    flat.polygon((95, 120, 70), (-7, 57), (20, 58), (38, 63), (43, 66), (-7, 66))
    walls = [(240, 215, 150), _WHITE, (215, 120, 90), (170, 200, 215), _WHITE]
    for number, wall in enumerate(walls):
        x, y = 7.6 * number - 1, 52.0 + 1.3 * number + 1.5 * (number % 2)
        flat.box(wall, x, y, 6.4, 64.5 - y)
        flat.polygon(_RED if number % 2 else _SLATE, (x - 0.7, y), (x + 3.2, y - 4), (x + 7.1, y))
        for right, down in (1, 1.2), (4, 1.2), (4, 4.2), (1, 4.2):
            flat.box(_SLATE, x + right, y + down, 1.3, 1.7)


def _lighthouse(flat: _Flat) -> None:
    across = (flat.x - 78) / (3.6 + (flat.y - 26) / 14).clip(1)
    stripes = _mix(_WHITE, _RED, (flat.y - 26) // 8 % 2) * (0.85 - 0.22 * across[..., None])
    flat.fill((abs(across) < 1) & (flat.y > 26) & (flat.y < 70), stripes)
    flat.box((255, 235, 140), 75, 19, 6, 6)
    for x in 74.8, 76.8, 78.8, 80.8:
        flat.box(_SLATE, x, 19, 0.45, 6)
    flat.box(_SLATE, 72.8, 24.8, 10.4, 1.4)
    flat.polygon(_SLATE, (73.8, 19), (78, 14), (82.2, 19))
    for y in 30, 45, 60:
        flat.box(_SLATE, 77.1, y, 1.8, 3)
    rock = np.hypot((flat.x - 84) / 25, (flat.y - 76) / 11) + 0.07 * flat.noise(1.2) < 1
    flat.fill(rock & (flat.y < 75), (105, 92, 85) * (1 + 0.22 * flat.noise(0.9)[..., None]))


def _boat(flat: _Flat) -> None:
    flat.polygon(_WHITE, (46.6, 50), (58, 76.5), (46.6, 76.5))
    flat.polygon((250, 190, 90), (45.4, 53), (45.4, 76.5), (36, 76.5))
    flat.box(_SLATE, 45.7, 48, 0.6, 31)
    flat.polygon(_RED, (46.3, 48), (49.5, 49), (46.3, 50))
    flat.polygon((125, 45, 40), (33.5, 78), (59.5, 78.5), (56, 83), (38, 83))
    flat.polygon(_WHITE, (34.4, 79), (58.7, 79.5), (58.2, 80.2), (35, 79.7))


def _shore(flat: _Flat) -> None:
    random = flat.random
    flat.fill(
        flat.y > 94 + flat.noise(0.5)[0], (60, 100, 45) * (1 + 0.2 * flat.noise(0.5)[..., None])
    )
    for y in 89, 93.5:
        flat.box((120, 82, 48), 56, y, 51, 1.5)
    for x in np.arange(58, 107, 7.0).tolist():
        flat.polygon(_WOOD, (x, 86), (x + 1.3, 84), (x + 2.6, 86), (x + 2.6, 99), (x, 99))
    flat.polygon((70, 48, 36), (3, 100), (5, 50), (3, 10), (7, 10), (9, 50), (11, 100))
    flat.polygon((70, 48, 36), (6, 34), (22, 14), (23, 15), (7, 39))
    for x, y in random.normal((10, 10), (9, 7.5), (520, 2)).tolist():
        light = random.uniform(0.6, 1.25)
        flat.disc((70 * light, 125 * light, 50 * light), x, y, random.uniform(0.7, 1.7))
    for x, y in random.uniform((10, 94), (56, 100), (36, 2)).tolist():
        flat.disc((250, 215, 70) if x % 2 < 1 else _RED, x, y, 0.7)
