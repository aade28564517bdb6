"""Puts into plain words how a capture was read, and how long a painting still takes."""

import time
from collections.abc import Mapping
from typing import Any

from epilf.lightfield import listed

_LEAST_SHARE = 0.05  # of a job, before which its pace says little


def reading_in_words(name: str, info: Mapping[str, Any]) -> str:
    """Returns how the capture of that name was read, from what `epilf.info` gives."""
    rows, cols, size = info["rows"], info["cols"], f"{info['width']} by {info['height']} pixels"
    if rows * cols > 2:
        kind = f"{rows} by {cols} views of {size}"
    elif rows * cols == 2:
        kind = f"a stereo pair of {size}"
    elif info["layout"] == "rgbd":
        kind = f"a photograph of {size}, with its depth"
    else:
        kind = f"a photograph of {size}. It has no depth: add a depth map to look around in it"
    sentences = [f"{name} is read as {kind}"]
    sentences += [change[0].upper() + change[1:] for change in info["changes"]]
    if missing := [f"{row},{col}" for row, col in info["missing"]]:
        sentences.append(f"These views are missing or dark, and are left out: {listed(missing)}")
    if info["photo_consistency"] is not None:
        sentences.append(f"{info['photo_consistency']:.0%} of its detail matches from view to view")
    return ".\n".join(sentences) + "."


class Pace:
    """Works out a painting's time left. It counts from the first step, since starting is slow."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None

    def time_left(self, share: float) -> str:
        """Returns what to say now that this share of the painting is done."""
        if share:
            self._first = self._first or (time.monotonic(), share)
        if not self._first or share - self._first[1] < _LEAST_SHARE:
            return "Starting to paint"
        started, before = self._first
        seconds = round((time.monotonic() - started) * (1 - share) / (share - before))
        return f"Painting: about {seconds} s left" if seconds > 0 else "Finishing the painting"
