"""Light fields: style transfer that stays consistent from view to view.

Functions take paths or arrays, and keywords named as the command's flags are. They are imported
on first use, so that `epilf --help` starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

from epilf.errors import EpilfError
from epilf.runtime import set_tensorflow_defaults

if TYPE_CHECKING:
    from epilf.lightfield import LightField
    from epilf.workflows.consistency import consistency
    from epilf.workflows.loading import load, save
    from epilf.workflows.stylize import stylize

__version__ = "0.1.0"
__all__ = ["EpilfError", "LightField", "consistency", "load", "save", "stylize"]

_HOMES = {
    "LightField": "epilf.lightfield",
    "consistency": "epilf.workflows.consistency",
    "load": "epilf.workflows.loading",
    "save": "epilf.workflows.loading",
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
