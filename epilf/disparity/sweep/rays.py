"""Chooses which views the default model compares with a reference view.

It has a slot for each of four distances along each of eight rays. A slot whose view is absent takes
the most similar one that is there, so one network serves corners, rows and grids with gaps.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from epilf.lightfield import Array, View

RAYS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
# Shares of the reach. The first two rings are matched as they are, the others on detail alone.
_RINGS = (0.5, 1, 0.25, 0.75)
IDEAL_SLOTS = np.array([np.multiply(ray, ring) for ring in _RINGS for ray in RAYS], np.float32)
GROUP = len(IDEAL_SLOTS) // 2
MAX_REACH = 8


def distance(step: View) -> int:
    """Returns the length of a step between views, along its longer axis."""
    return max(abs(step[0]), abs(step[1]))


def usable(steps: Iterable[View]) -> list[View]:
    """Returns the steps that lie on the eight rays or, if none do, the shortest."""
    others = [step for step in steps if any(step)]
    on_rays = [step for step in others if math.gcd(*step) == distance(step)]
    chosen = on_rays or others
    limit = max(MAX_REACH if on_rays else 0, min(map(distance, chosen)))
    return [step for step in chosen if distance(step) <= limit]


def fill_slots(steps: Iterable[View], reach: int) -> Array:
    """Returns the step for each slot, `(32, 2)`, from those within `reach`."""
    near = np.array([step for step in steps if 0 < distance(step) <= reach], np.int32)
    # The slight turn and stretch settle ties evenly.
    turn = np.arctan2(*near.T) - np.arctan2(*IDEAL_SLOTS.T)[:, None] + 0.01
    stretch = np.abs(near).max(axis=1) / reach - 1.01 * np.abs(IDEAL_SLOTS).max(axis=1)[:, None]
    return near[np.argmin(10 * np.arccos(np.cos(turn)) + np.abs(stretch), axis=1)]


def with_reference(slots: Array) -> Array:
    """Returns the steps of the 34 views that the network takes; the reference leads each group."""
    return np.insert(slots, (0, GROUP), 0, axis=0)


def geometry(slots: Array) -> Array:
    """Returns each step as the shortest whole (down, right) along it and their count, `(32, 3)`."""
    count = np.gcd(slots[:, :1], slots[:, 1:])
    return np.hstack([slots // count, count]).astype(np.int32)


def is_pair(steps: Sequence[View]) -> bool:
    """Returns whether these steps lead to one other view, which lies to the left."""
    return len(steps) == 1 and steps[0][0] == 0 > steps[0][1]
