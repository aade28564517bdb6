"""Light fields: disparity, and style transfer that stays consistent from view to view.

Functions take paths or arrays, and keywords named as the command's flags are. They are imported
on first use, so that `epilf --help` starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

from epilf import models
from epilf.errors import EpilfError
from epilf.runtime import set_tensorflow_defaults

if TYPE_CHECKING:
    from epilf.lightfield import LightField
    from epilf.workflows.batch import batch
    from epilf.workflows.consistency import consistency
    from epilf.workflows.disparity import estimate_disparity
    from epilf.workflows.loading import load
    from epilf.workflows.networks import export
    from epilf.workflows.saving import save
    from epilf.workflows.stylize import stylize
    from epilf.workflows.train import train

__version__ = "0.1.0"
__all__ = [
    "EpilfError",
    "LightField",
    "batch",
    "consistency",
    "estimate_disparity",
    "export",
    "load",
    "models",
    "save",
    "stylize",
    "train",
]

_HOMES = {
    "LightField": "epilf.lightfield",
    "batch": "epilf.workflows.batch",
    "consistency": "epilf.workflows.consistency",
    "estimate_disparity": "epilf.workflows.disparity",
    "export": "epilf.workflows.networks",
    "load": "epilf.workflows.loading",
    "save": "epilf.workflows.saving",
    "stylize": "epilf.workflows.stylize",
    "train": "epilf.workflows.train",
}

set_tensorflow_defaults()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'epilf' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
