"""Draws procedural paintings, to use as styles."""

import cv2
import numpy as np

from epilf.lightfield import Array
from epilf.synthetic.textures import noise

# The colours of each painting, from its shadows to its lights or its accents.
PALETTES = {
    "night_swirls": (
        (18, 28, 84), (24, 78, 160), (50, 160, 180), (240, 232, 200), (248, 186, 50), (206, 70, 40),
    ),
    "autumn": (
        (48, 22, 20), (122, 40, 28), (200, 90, 30), (236, 170, 60), (250, 232, 180), (96, 112, 50),
    ),
    "lily_pond": (
        (22, 52, 60), (40, 110, 96), (130, 176, 120), (150, 150, 214), (240, 190, 206), (246,) * 3,
    ),
    "charcoal": tuple((grey,) * 3 for grey in (20, 70, 140, 200, 236, 250)),
}  # fmt: skip


def painting(side: int = 384, seed: int = 0, colours: str = "night_swirls") -> Array:
    """Returns swirling brush strokes in one of `PALETTES`, as `(side, side, 3)` uint8 RGB."""
    random, palette = np.random.default_rng(seed), np.array(PALETTES[colours])
    heading = 1.6 * noise(random, (side, side), side / 4)[..., 0]
    shade = noise(random, (side, side), side / 5)[..., 0]
    canvas = np.full((side, side, 3), palette[0], np.uint8)
    unit = side / 100
    for point in random.uniform(0, side - 1, (2500, 2)):
        tone = 2.2 + 1.5 * shade[int(point[1]), int(point[0])] + random.normal(0, 0.6)
        colour = palette[int(np.clip(round(tone), 0, len(palette) - 1))] * random.uniform(0.8, 1.1)
        path = [point]
        for _ in range(random.integers(3, 9)):
            x, y = path[-1].clip(0, side - 1).astype(int)
            path.append(path[-1] + unit * np.array([np.cos(heading[y, x]), np.sin(heading[y, x])]))
        stroke, width = [np.rint(path).astype(np.int32)], max(1, round(unit * random.uniform(1, 2)))
        cv2.polylines(canvas, stroke, False, (0.6 * colour).tolist(), width + 1, cv2.LINE_AA)
        cv2.polylines(canvas, stroke, False, colour.tolist(), width, cv2.LINE_AA)
    return canvas
