"""Reads EPINET-tf2's checkpoints, which are Keras 2 HDF5 files of nested `Sequential`s."""

import re
from pathlib import Path

import h5py
import numpy as np

from epilf.disparity.checkpoint import Checkpoint
from epilf.disparity.epinet.streams import STREAMS
from epilf.disparity.spec import Spec
from epilf.errors import InputError, SettingError
from epilf.lightfield import Array

SUFFIXES = (".hdf5", ".h5")

# Keras numbers the scopes of repeated names: S1_c10_2/kernel:0, or S1_c10/kernel_2:0.
_WEIGHT = re.compile(
    r"S([123])_(c1|c2|BN|last)([0-9]?)(?:_[0-9]+)?/([a-z_]*[a-z])(?:_[0-9]+)?(?::0)?$"
)
_LAYERS = {"c1": "conv1", "c2": "conv2", "BN": "norm", "last": "conv2"}
_MAX_VALUES = 20_000_000  # in one array


def read_legacy(path: Path) -> Checkpoint:
    """Reads the arrays alone. A model's stored configuration could hold code, and is ignored."""
    try:
        with h5py.File(path, "r") as file:
            arrays = _arrays(file.get("model_weights", file))
        _, _, views, filters = arrays["0d_0_conv1/kernel"].shape
        return Checkpoint(Spec("epinet", views, filters), arrays, {})
    except (OSError, KeyError, ValueError, IndexError, TypeError, SettingError) as error:
        raise InputError(f"{path}: damaged, or not a checkpoint of EPINET-tf2") from error


def _arrays(root: h5py.Group) -> dict[str, Array]:
    """Returns the file's weights under our names.

    The streams' layers share their names; the model's order of inputs tells them apart.
    """
    arrays, lines = {}, list(STREAMS)
    for group in (root[name] for name in _listed(root, "layer_names")):
        line = None
        for name in _listed(group, "weight_names"):
            if not (match := _WEIGHT.search(name)) or group[name].size > _MAX_VALUES:
                raise ValueError(name)
            stage, layer, index, weight = match.groups()
            if stage == "1":
                line = line or lines.pop(0)
            block = {"1": f"{line}_{index}", "2": f"merged_{index}", "3": "head"}[stage]
            arrays[f"{block}_{_LAYERS[layer]}/{weight}"] = np.asarray(group[name], np.float32)
    return arrays


def _listed(group: h5py.Group, attribute: str) -> list[str]:
    return np.asarray(group.attrs[attribute]).astype(str).tolist()
