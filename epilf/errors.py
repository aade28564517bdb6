"""Defines the exceptions for mistakes that a user can put right. Each message is one line."""

import re


class EpilfError(Exception):
    """All of epilf's errors derive from this one, and commands print them without a traceback."""


class InputError(EpilfError):
    """A file or array is missing, damaged or of the wrong kind."""


class SettingError(EpilfError):
    """Options have values that cannot be used. It takes a fault for each, and shows the first."""

    def __str__(self) -> str:
        return str(self.args[0])


class OutputError(EpilfError):
    """A result cannot be written where it was asked for."""


class OtherRunError(OutputError):
    """An output folder holds a run with other inputs or settings."""


class DivergedError(EpilfError):
    """An optimisation reached a loss that is not finite."""


def is_out_of_memory(error: BaseException) -> bool:
    """Returns whether an error is Python's, a framework's or OpenCV's for lack of memory."""
    return (
        isinstance(error, MemoryError)
        or type(error).__name__ in ("ResourceExhaustedError", "OutOfMemoryError")
        or bool(re.search("Insufficient memory|RESOURCE_EXHAUSTED|t allocate memory", str(error)))
    )
