"""Finds the weights that `--model` names: a preset, a training folder, or a file."""

import dataclasses
from pathlib import Path

from epilf.disparity.checkpoint import Checkpoint, read_checkpoint
from epilf.disparity.epinet import legacy
from epilf.disparity.epinet.blocks import with_standard_kernels
from epilf.disparity.spec import names
from epilf.errors import InputError
from epilf.options import PathLike

BEST_NAME = "best.safetensors"
_PRESETS = Path(__file__).with_name("weights")
PAIR_WEIGHTS = _PRESETS / "default_pairs.safetensors"  # the default model's, for two views
# A separable conv is a special standard one, so these are stored as the network they follow from.
_DERIVED = dict.fromkeys(("epinet", "epinet_dc", "epinet_cd"), "epinet_d")


def preset_names() -> list[str]:
    """Returns the names of the models whose weights come with epilf."""
    return [name for name in names() if _stored(name).is_file()]


def locate(model: PathLike) -> Path:
    """Returns the file of weights for a preset, a training folder or a checkpoint.

    A preset's name wins over a file of that name; `./default` names the file.
    """
    if model in names():
        path = _stored(str(model))
        if not path.is_file():
            raise InputError(f"{model} has no trained weights; make some with epilf train")
        return path
    path = Path(model)
    if path.is_dir() and not (path / BEST_NAME).is_file():
        raise InputError(f"{path}: holds no {BEST_NAME}, as a folder from epilf train does")
    if not path.exists():
        raise InputError(f"{path}: no such checkpoint, nor one of the models {', '.join(names())}")
    return path / BEST_NAME if path.is_dir() else path


def find_checkpoint(model: PathLike) -> Checkpoint:
    """Returns the checkpoint of a preset, a training folder, or a file of ours or EPINET-tf2's."""
    path = locate(model)
    is_legacy = path.suffix.lower() in legacy.SUFFIXES
    checkpoint = legacy.read_legacy(path) if is_legacy else read_checkpoint(path)
    if model not in _DERIVED:
        return checkpoint
    spec = dataclasses.replace(checkpoint.spec, name=str(model))
    return Checkpoint(spec, with_standard_kernels(checkpoint.arrays), checkpoint.notes)


def _stored(preset: str) -> Path:
    return _PRESETS / f"{_DERIVED.get(preset, preset)}.safetensors"
