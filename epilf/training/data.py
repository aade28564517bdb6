"""Opens what `--data` names: the generator, a copy of the benchmark, or any folder of scenes."""

import dataclasses
import logging
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from epilf.capture.loading import load
from epilf.disparity.epinet.streams import star
from epilf.errors import InputError, SettingError
from epilf.geometry.visibility import HOLE
from epilf.io.benchmark import find_scenes
from epilf.io.digest import digest
from epilf.io.images import read_stored
from epilf.lightfield import LightField, centre_of
from epilf.metrics.benchmark import scored
from epilf.options import PathLike
from epilf.training.datasets import (
    Dataset,
    StoredScenes,
    SyntheticScenes,
    Validation,
    grid_maker,
    validation_pairs,
    validation_scenes,
    wide_baseline_maker,
)
from epilf.training.options import SYNTHETIC
from epilf.training.recipes import Recipe

_SYNTHETIC_SIDE, _ROOM_FOR_CROPS = 128, 48
_TRAINING_FOLDERS, _VALIDATION_FOLDERS = {"additional"}, {"training", "stratified"}
_HELD_OUT = 8  # one scene in this many, where the folder has no split of its own
_MASKS, _MASK_NAME = "additional_invalid_area", "input_Cam040_invalid_ver2.png"
_MASKED_ODDS = 0.25

log = logging.getLogger(__name__)


class Data(NamedTuple):
    """Holds the scenes to train on and to validate on, and a hash that tells them from others."""

    training: Dataset
    validation: Validation
    digest: str
    wide_baselines: Dataset | None = None  # pairs and short rows, for the default model


def open_data(data: PathLike, views: int, recipe: Recipe, workers: int = 0) -> Data:
    """Returns the scenes to train and to validate on, for a grid of `views` by `views`."""
    if recipe.pairs:
        if data != SYNTHETIC:
            raise SettingError("--views=1x2 trains on --data=synthetic alone")
        make = wide_baseline_maker(recipe.crop + 2 * _ROOM_FOR_CROPS)
        pairs = SyntheticScenes(make, recipe.seed, recipe.scenes_a_batch, workers)
        return Data(pairs, validation_pairs(), SYNTHETIC)
    if data == SYNTHETIC:
        make = grid_maker(views, max(_SYNTHETIC_SIDE, recipe.crop + _ROOM_FOR_CROPS))
        grids = SyntheticScenes(make, recipe.seed, recipe.scenes_a_batch, workers)
        make = wide_baseline_maker(recipe.wide_crop + _ROOM_FOR_CROPS)
        share = recipe.wide_batch_size / recipe.batch_size
        wide = SyntheticScenes(make, recipe.seed, share * recipe.scenes_a_batch, workers)
        return Data(grids, validation_scenes(views), SYNTHETIC, wide)
    root = Path(data)
    sets, held = [], []
    for folders in _split(root):
        masks = [_mask_file(root, folder) for folder in folders]
        scenes = [_scene(folder, mask, views) for folder, mask in zip(folders, masks, strict=True)]
        sets.append((scenes, [_MASKED_ODDS if mask else 1 for mask in masks]))
        held += [array for s in scenes for array in (s.views, s.disparity[s.reference])]
        log.info("%d scenes, %d of them with masks", len(scenes), sum(map(bool, masks)))
    return Data(StoredScenes(*sets[0]), {"all": sets[1][0]}, digest(held))


def _split(root: Path) -> tuple[list[Path], list[Path]]:
    scenes = find_scenes(root)
    training = [scene for scene in scenes if scene.parent.name.lower() in _TRAINING_FOLDERS]
    validation = [scene for scene in scenes if scene.parent.name.lower() in _VALIDATION_FOLDERS]
    if training and validation:
        return training, validation
    if len(scenes) < 2:
        raise InputError(f"{root}: needs two scenes with true disparity, to train and to validate")
    validation = scenes[::-_HELD_OUT]
    return [scene for scene in scenes if scene not in validation], validation


def _mask_file(root: Path, scene: Path) -> Path | None:
    places = (scene, root / _MASKS / scene.name, scene.parent.parent / _MASKS / scene.name)
    return next((place / _MASK_NAME for place in places if (place / _MASK_NAME).is_file()), None)


def _scene(folder: Path, mask: Path | None, views: int) -> LightField:
    scene = load(folder, flip="none", align=False)  # true disparity fixes the order
    centre = centre_of(scene.grid)
    if not star(views, centre) <= set(scene.positions) or centre not in scene.disparity:
        raise InputError(
            f"{folder}: training needs the centre's true disparity, and the row, column and "
            f"diagonals of {views}x{views} views; see --views"
        )
    if mask is None:
        return scene
    marks = read_stored(mask)
    if marks.shape != (*scene.size, 4):
        raise InputError(f"{mask}: a mask must have an alpha channel, and the views' size")
    hidden = cv2.extractChannel(marks, 3) > 0
    if scored(hidden).all():
        raise InputError(
            f"{mask}: hides the whole scene; its alpha must be 0 where the truth holds"
        )
    truth = np.where(hidden, HOLE, scene.disparity[centre])
    return dataclasses.replace(scene, disparity={centre: truth})
