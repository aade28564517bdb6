"""Keeping the last few results of slow work whose inputs are arrays, and so cannot be keys."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value = self._kept.pop(key) if key in self._kept else make()
        self._kept = dict([*self._kept.items(), (key, value)][-self._most :])
        return value
