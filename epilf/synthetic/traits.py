"""Describes what a procedural scene holds, and the kinds of scene that training draws."""

import dataclasses
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.random import Generator

from epilf.synthetic import shapes, things
from epilf.synthetic.camera import Camera
from epilf.synthetic.textures import ALL_PATTERNS, STONE_AND_PRINT, Pattern

Range = tuple[float, float]
Kind = Literal["statues", "rooms", "gaps", "plants", "wire", "unlit"]

# The share of each kind in training.
KINDS = {"statues": 0.42, "rooms": 0.2, "gaps": 0.17, "plants": 0.1, "wire": 0.07, "unlit": 0.04}


@dataclass(frozen=True)
class Traits:
    """Says what a scene holds. The defaults make an easy one: solid, textured, matte and clean."""

    objects: int = 6
    radii: Range = (0.15, 0.35)  # shares of the shorter side
    # The chances, for each object:
    thin: float = 0
    plain: float = 0
    glossy: float = 0
    compound: float = 0  # of being several parts of one material, as a statue is
    unlit: float = 0  # of being one exact colour, as in a simple render
    camouflaged: float = 0  # of being about as bright as the wall, just inside its outline
    printed: float = 0  # of bearing bold shapes and letters, which could be taken for objects
    limb: float = 0.8  # of darkening towards its outline
    floors: int = 0  # planes that run from the wall towards the camera
    least_grain: float = 0.06
    solid_outlines: tuple[shapes.Outline, ...] = (shapes.solid,)
    thin_outlines: tuple[shapes.Outline, ...] = (shapes.thin,)
    patterns: tuple[Pattern, ...] = STONE_AND_PRINT
    slant: float = 0.4
    shadows: bool = False
    camera: Camera = field(default_factory=Camera)

    @classmethod
    def drawn(cls, random: Generator, kind: str | None = None) -> Traits:
        """Returns random traits of one of `KINDS`, by default a random one."""
        kind = kind or str(random.choice(list(KINDS), p=list(KINDS.values())))
        if kind == "unlit":
            return cls(int(random.integers(1, 6)), (0.15, 0.7), 0.1, 0.6, unlit=0.6, least_grain=0)
        counts, odds = (0, 1, 2, 3, 5, 8, 11), np.array((1, 4, 6, 8, 7, 4, 2))
        statues = cls(
            objects=int(random.choice(counts, p=odds / odds.sum())),
            radii=(0.08, 1.0),
            thin=random.choice((0, 0.1, 0.4)),
            plain=random.choice((0.1, 0.4, 0.7, 1)),
            glossy=random.choice((0.15, 0.5, 0.9)),
            compound=0.3,
            camouflaged=0.35,
            floors=int(random.choice((0, 1, 1, 2))),
            least_grain=0,
            shadows=random.random() < 0.25,
            camera=Camera.drawn(random),
        )
        if kind == "statues":
            return statues
        most, thin, solids, thins = _EVERYDAY[kind]
        return dataclasses.replace(
            statues,
            objects=int(random.integers(1 + most // 4, most + 1)),
            radii=(0.07, 0.7),
            thin=thin,
            plain=random.choice((0, 0.25, 0.6)),
            glossy=random.choice((0, 0.15, 0.5)),
            compound=0.15,
            camouflaged=0.05,
            limb=0.2,
            least_grain=random.choice((0, 0, 0, 0.12)),
            solid_outlines=solids,
            thin_outlines=thins,
            patterns=ALL_PATTERNS,
            slant=random.choice((0.4, 1.5)),
            shadows=random.random() < 0.6,
        )


# The most objects, the chance that each is thin, and the solid and the thin outlines.
_EVERYDAY = {
    "rooms": (
        13,
        0.25,
        (things.panel, things.panel, things.furniture, shapes.solid, shapes.solid),
        (things.furniture, things.furniture, things.slats, things.foliage, things.wire),
    ),
    "gaps": (3, 0.8, (things.slit,), (things.comb, things.comb, things.slats)),
    "plants": (6, 0.8, (shapes.solid,), (things.grass, things.foliage)),
    "wire": (4, 0.7, (shapes.solid, things.panel), (things.wire, shapes.thin)),
}
