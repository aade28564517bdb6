"""Putting off the imports that Keras makes for features that we do not use."""

import contextlib
import importlib
import sys
import types
from collections.abc import Iterator


class _StandIn(types.ModuleType):
    """Gives way to the real module when anything in it is wanted."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):  # asked by whatever looks through all modules
            raise AttributeError(name)
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


@contextlib.contextmanager
def postponed(*names: str) -> Iterator[None]:
    """Code that imports these modules within gets them on first use.

    `importlib`'s own lazy modules will not do: an import statement loads them.
    """
    stand_ins = [_StandIn(name) for name in names if name not in sys.modules]
    sys.modules.update({each.__name__: each for each in stand_ins})
    try:
        yield
    finally:
        for each in stand_ins:
            each.withdraw()
