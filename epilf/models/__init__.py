"""Networks and their weights. Keras is imported on first use."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from epilf.models.spec import build, register

__all__ = ["build", "register"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'epilf.models' has no attribute {name!r}")
    return getattr(importlib.import_module("epilf.models.spec"), name)
