"""Seeded captures, each clean or with one known defect, and a verdict on how epilf reads them.

`python tests/captures.py FIRST_SEED COUNT` prints the counts that docs/data.md gives.
"""

import collections
import functools
import logging
import logging.handlers
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import epilf
from epilf.io.source import as_stored
from epilf.lightfield import LightField, ViewOrder, centre_of
from epilf.synthetic.scenes import varied_scene
from epilf.synthetic.traits import KINDS

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
REAL = {"cotton": "none", "antinous": "none", "lytro_2067": "none", "lego_knights": "both"}
GRIDS = [(1, 2), (1, 5), (1, 9), (7, 1), (2, 2), (3, 3), (3, 4), (5, 5), (5, 5), (4, 6), (7, 7)]
DEFECTS = ["order", "snake", "jitter", "roll", "spacing", "stray", "repeat", "exposure", "jpeg"]


class Capture(NamedTuple):
    defect: str
    scene: str
    stored: np.ndarray  # a grid, or a numbered stack
    right: np.ndarray  # the same views, in our order
    positions: np.ndarray  # (rows, cols, 2): where the cameras were, as (down, right)
    moves: dict  # the homography that each shaken view was moved by
    lacking: tuple = ()  # the views that a stray or a repeat took the place of


@functools.cache
def real(name):
    return epilf.load(DATA / name, flip=REAL[name], check=False).views


def clean_views(random, rows, cols, with_real):
    """Returns a scene's name, and its views at these rows and columns of a denser grid."""
    size = tuple(random.integers(96, 224, 2).tolist())
    if with_real and max(rows[-1], cols[-1]) < 9 and random.random() < 0.4:
        views = real(name := str(random.choice(list(REAL))))
        stride = random.integers(1, 1 + (len(views) - 1) // max(rows[-1], cols[-1]))
        lines = [stride * each for each in (rows, cols)]
        lines = [each + random.integers(len(views) - each[-1]) for each in lines]
        y, x = random.integers(np.subtract(views.shape[2:4], size))
        return name, views[:, :, y : y + size[0], x : x + size[1]][np.ix_(*lines)]
    kind, seed = str(random.choice(list(KINDS))), int(random.integers(2**31))
    step = max(rows[-1] / max(1, len(rows) - 1), cols[-1] / max(1, len(cols) - 1))
    span = random.uniform(1.5, 4) * max(1, 4 / max(len(rows), len(cols))) / step
    low = -span * random.uniform(0.2, 0.8)
    wanted, grid = [(row, col) for row in rows for col in cols], (rows[-1] + 1, cols[-1] + 1)
    made = varied_scene(seed, grid, size, (low, low + span), wanted, kind)
    return kind, made.views[np.ix_(rows, cols)]


def capture(seed, with_real=True):
    """Half of all captures are clean."""
    random = np.random.default_rng(seed)
    defect = "none" if seed % 2 else DEFECTS[seed // 2 % len(DEFECTS)]
    fewest = {"none": 1, "exposure": 1, "jpeg": 1}.get(defect, 5)
    grids = [g for g in GRIDS if g[0] * g[1] >= fewest and (defect != "snake" or min(g) > 2)]
    grid = grids[random.integers(len(grids))]
    rows, cols = map(np.arange, grid)
    if defect == "spacing" and min(grid) > 1 and random.random() < 0.5:
        rows = 2 * rows
    elif defect == "spacing":
        rows, cols = (
            np.cumsum([0, *random.permutation(np.resize([1, 2], count - 1))]).astype(int)
            for count in grid
        )
    scene, right = clean_views(random, rows, cols, with_real)
    positions = np.dstack(np.meshgrid(rows, cols, indexing="ij"))
    views, moves, lacking = list(np.ndindex(grid)), {}, ()
    others = [views[n] for n in random.permutation(len(views)) if views[n] != centre_of(grid)]
    order, stored = ViewOrder(), right.copy()
    if defect == "order":
        flips = ["rows", "cols", "both"] if min(grid) > 1 else ["none", "both"]
        flip = str(random.choice(flips))
        order = ViewOrder(flip, flip == "none" or random.random() < 0.3)
    elif defect == "snake":
        order = ViewOrder(snake=str(random.choice(["rows", "cols"])))
    elif defect in ("jitter", "roll"):
        height, width = right.shape[2:4]
        for view in others[: random.choice([2, len(others) // 2, len(others)])]:
            angle = random.choice([-1, 1]) * random.uniform(1, 2.5) * (defect == "roll")
            move = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
            way = random.uniform(0, 2 * np.pi)
            move[:, 2] += (
                (defect == "jitter") * random.uniform(1.5, 4) * np.sin([way, way + np.pi / 2])
            )
            right[view] = stored[view] = cv2.warpAffine(
                right[view], move, (width, height), None, cv2.INTER_LANCZOS4, cv2.BORDER_REFLECT
            )
            moves[view] = np.vstack([move, [0, 0, 1]])
    elif defect == "exposure":
        gains = random.uniform(0.7, 1.25, (*grid, 1, 1, 1))
        right = stored = np.rint(right * gains).clip(0, 255).astype(np.uint8)
    elif defect == "jpeg":
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 80))]
        for view in views:
            encoded = cv2.imencode(".jpg", right[view], quality)[1]
            right[view] = stored[view] = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    stored = as_stored(LightField(stored, np.ones(grid, bool), order)).copy()
    is_stack = random.random() < 0.3 and grid[1] > 1 and not order.transpose
    if defect in ("stray", "repeat"):
        extra = right[others[1]]
        if defect == "stray":
            extra = varied_scene(seed, (1, 1), right.shape[2:4], kind="rooms").views[0, 0]
        if is_stack:
            stack = stored.reshape(-1, *stored.shape[2:])
            stored = np.insert(stack, random.integers(len(stack) + 1), extra, 0)
        else:
            stored[others[0]], lacking = extra, (others[0],)
    stored = stored.reshape(-1, *stored.shape[-3:]) if is_stack else stored
    return Capture(defect, scene, stored, right, positions, moves, lacking)


def verdict(made):
    """Returns `right`, `refused`, `wrong, with a note` or `wrong`, and what epilf said."""
    heard, notes = logging.handlers.BufferingHandler(100), logging.getLogger("epilf.notes")
    notes.addHandler(heard)
    try:
        loaded = epilf.load(made.stored)
    except epilf.EpilfError as error:
        return "refused", str(error)
    finally:
        notes.removeHandler(heard)
    said = "; ".join(record.getMessage() for record in heard.buffer)
    return "right" if is_right(made, loaded) else "wrong" + ", with a note" * bool(said), said


def is_right(made, loaded):
    if loaded.views.shape != made.right.shape or tuple(loaded.missing) != made.lacking:
        return False
    if loaded.alignment and not made.moves:
        return False
    for view in set(loaded.positions) - loaded.alignment.keys():
        if not np.array_equal(loaded.views[view], made.right[view]):
            return False
    found = np.array([loaded.place(view) for view in loaded.positions], float)
    true = np.array([made.positions[view] for view in loaded.positions], float)
    found, true = found - found.mean(0), true - true.mean(0)
    if made.defect != "spacing":
        return not loaded.cameras and misalignment(made, loaded, true) < 0.75
    return np.abs(found * (found * true).sum() / np.square(found).sum() - true).std() < 0.15


def misalignment(made, loaded, positions):
    """The most that a view is still off, in pixels. Which plane has disparity 0 does not matter."""
    shares = np.array([(x, y) for x in (0.25, 0.75) for y in (0.25, 0.75)])
    points, still = (shares * loaded.size[::-1])[None], np.eye(3)
    left = np.array(
        [
            cv2.perspectiveTransform(points, loaded.alignment.get(view, still))
            - cv2.perspectiveTransform(points, made.moves.get(view, still))
            for view in loaded.positions
        ]
    )[:, 0]
    left, ways = left - left.mean(0), positions[:, None, ::-1]
    plane = (left * ways).sum((0, 2)) / np.square(ways).sum()
    return np.sqrt(np.square(left - plane[:, None] * ways).sum(2).mean(1)).max()


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    counts = collections.Counter()
    for seed in range(first, first + count):
        result, said = verdict(made := capture(seed, DATA.is_dir()))
        counts[made.defect, result] += 1
        if result != "right":
            print(seed, made.defect, made.scene, made.right.shape[:4], result, said, sep=" | ")
    for (defect, result), number in sorted(counts.items()):
        print(f"{defect:10}{result:20}{number}")
