"""What the studio says, in plain words, about a capture and about a painting's progress."""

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


def time_left(started: float, share: float) -> str:
    """Returns what is left of a job that began at that `time.monotonic()` and has done `share`."""
    if share < _LEAST_SHARE:
        return "Starting to paint"
    seconds = round((time.monotonic() - started) * (1 - share) / share)
    return f"Painting: about {seconds} s left" if seconds > 0 else "Making the page"
