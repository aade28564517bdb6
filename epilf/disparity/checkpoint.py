"""Reads and writes weights as safetensors files, which hold arrays and JSON and run no code."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import safetensors
import safetensors.numpy

from epilf.backend.layers import children
from epilf.disparity.spec import Spec
from epilf.errors import EpilfError, InputError
from epilf.io.atomic import write_bytes
from epilf.io.digest import digest
from epilf.lightfield import Array

_KEY = "epilf"
_FORMAT_VERSION = 2  # the first had no revision in its spec


class Checkpoint(NamedTuple):
    """Holds a network's specification, its arrays by name, and notes on its training."""

    spec: Spec
    arrays: Mapping[str, Array]
    notes: dict[str, Any]

    def network(self, source: object) -> keras.Model:
        """Builds the network with these weights; errors name `source`."""
        network = self.spec.build()
        assign(named_weights(network), self.arrays, f"{source}: is not a whole {self.spec.name}")
        return network

    def halved(self, source: object) -> Checkpoint:
        """Returns the weights alone, in float16, with those notes that name no path."""
        weights = values_of(named_weights(self.network(source)))
        notes = {name: self.notes[name] for name in self.notes.keys() & {"settings", "history"}}
        return Checkpoint(
            self.spec, {name: w.astype(np.float16) for name, w in weights.items()}, notes
        )


def named_weights(network: keras.Layer) -> dict[str, keras.Variable]:
    """Returns a network's variables by the names of their layers.

    Unlike Keras's own paths, these do not depend on what built the network.
    """

    def walk(layer: keras.Layer, path: str) -> Iterator[tuple[str, keras.Variable]]:
        inner = children(layer)
        for child in inner:
            yield from walk(child, f"{path}{child.name}/")
        inherited = {id(weight) for child in inner for weight in child.weights}
        yield from ((path + w.name, w) for w in layer.weights if id(w) not in inherited)

    return dict(walk(network, ""))


def values_of(variables: Mapping[str, keras.Variable]) -> dict[str, Array]:
    """Returns the variables' values as NumPy arrays, by name."""
    return {name: np.asarray(variable.numpy()) for name, variable in variables.items()}


def assign(
    variables: Mapping[str, keras.Variable], arrays: Mapping[str, Array], fault: str
) -> None:
    """Sets each variable to the array of its name, or raises `InputError` that starts `fault`."""
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            raise InputError(f"{fault}: {name} is missing or of another shape")
        if not np.isfinite(arrays[name]).all():
            raise InputError(f"{fault}: {name} is not finite")
        variable.assign(arrays[name].astype(variable.dtype))


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Writes a checkpoint atomically, with a hash that shows damage."""
    header = {
        "format_version": _FORMAT_VERSION,
        "spec": dataclasses.asdict(checkpoint.spec),
        "notes": checkpoint.notes,
        "digest": _digest(checkpoint.arrays),
    }
    write_bytes(path, safetensors.numpy.save(dict(checkpoint.arrays), {_KEY: json.dumps(header)}))


def read_checkpoint(path: Path) -> Checkpoint:
    """Returns the checkpoint in a file of any format version so far."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_KEY])
            if header["format_version"] > _FORMAT_VERSION:
                raise InputError("written by a newer epilf; upgrade to open it")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        spec = Spec(**{"revision": 1} | header["spec"])
        if header["digest"] != _digest(arrays):
            raise ValueError
        return Checkpoint(spec, arrays, header["notes"])
    except EpilfError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged, or not an epilf checkpoint") from error


def _digest(arrays: Mapping[str, Array]) -> str:
    return digest([arrays[name] for name in sorted(arrays)], sorted(arrays))
