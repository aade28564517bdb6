"""Looping MP4 and GIF files."""

from collections.abc import Iterable
from pathlib import Path

import imageio.v2 as imageio
import numpy as np

from epilf.io import atomic
from epilf.lightfield import Array

SUFFIXES = (".mp4", ".gif")
FRAMES_A_SECOND = 25


def write_video(path: Path, frames: Iterable[Array]) -> None:
    with atomic.replacing(path) as draft:
        if path.suffix.lower() == ".gif":
            imageio.mimwrite(draft, list(frames), duration=1000 / FRAMES_A_SECOND, loop=0)
            return
        with imageio.get_writer(draft, fps=FRAMES_A_SECOND, quality=7, macro_block_size=1) as video:
            for frame in frames:
                # Players need 4:2:0 colour, which needs even sides.
                odd = [(0, side % 2) for side in frame.shape[:2]]
                video.append_data(np.pad(frame, [*odd, (0, 0)], "edge"))
