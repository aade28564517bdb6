"""Tells whether two calls are the same job on the same inputs."""

import contextlib
import dataclasses
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from epilf.io.digest import digest, file_digest
from epilf.io.folder import scene_files
from epilf.options import Options

# These say where and how results are delivered, and not what they are.
_DELIVERY = {"output", "confidence", "figure", "submission", "overwrite", "progress"}


def job_digest(options: Options, inputs: Sequence[object]) -> str:
    """Returns a hash of a job's kind, its options, and what its inputs hold.

    A path among `inputs` counts by its contents, so it may be spelt in any way.
    """
    paths = {os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)}
    known: dict[int, tuple[object, object]] = {}  # most inputs are options too

    def described(value: object) -> object:
        if id(value) not in known:
            known[id(value)] = value, description(value)
        return known[id(value)][1]

    def description(value: object) -> object:
        match value:
            case str() | os.PathLike() if os.fspath(value) in paths:
                return _contents(Path(value))
            case None | str() | int() | float() | np.generic() | os.PathLike():
                return str(value)
            case np.ndarray() | Image.Image():
                return digest([np.asarray(value)])
            case Mapping():
                return described(list(value.items()))
            case list() | tuple():
                return list(map(described, value))
            case _ if dataclasses.is_dataclass(value):
                return described(vars(value))
            case _ if hasattr(value, "get_weights"):  # a Keras model
                return described(value.get_weights())
        return uuid.uuid4().hex  # it cannot be shown to be the same

    settings = {name: value for name, value in options if name not in _DELIVERY}
    return digest([], [type(options).__name__, described(settings), described(list(inputs))])


def _contents(path: Path) -> object:
    with contextlib.suppress(OSError):  # reading the input reports it
        if path.is_dir():
            files = sorted(filter(Path.is_file, scene_files(path)))
            return [(file.name, file_digest(file)) for file in files]
        if path.is_file():
            return file_digest(path)
    return str(path)
