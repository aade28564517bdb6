"""Writes looping MP4 and GIF files."""

import contextlib
import itertools
import subprocess
from collections.abc import Iterable
from pathlib import Path

import imageio.v3 as imageio
import imageio_ffmpeg
import numpy as np

from epilf.errors import OutputError
from epilf.io import atomic
from epilf.lightfield import Array

SUFFIXES = (".mp4", ".gif")
FRAMES_A_SECOND = 25

# What phones and browsers play: H.264 in 4:2:0, with stated colours and the index at the start.
_ENCODING = (
    "-vf scale=out_color_matrix=bt709 -c:v libx264 -crf 18 -preset fast -pix_fmt yuv420p "
    "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -movflags +faststart"
)


def write_video(path: Path, frames: Iterable[Array]) -> None:
    """Writes uint8 RGB frames as a GIF or an MP4, by the path's suffix."""
    if path.suffix.lower() == ".gif":
        duration = 1000 / FRAMES_A_SECOND
        gif = imageio.imwrite("<bytes>", list(frames), extension=".gif", duration=duration, loop=0)
        atomic.write_bytes(path, gif)
        return
    even = (np.pad(f, [(0, len(f) % 2), (0, f.shape[1] % 2), (0, 0)], "edge") for f in frames)
    height, width, _ = (first := next(even)).shape
    raw = f"-v error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {FRAMES_A_SECOND} -i -"
    # imageio's own writer does not look at how FFmpeg ended, so a cut file would pass for whole.
    with atomic.replacing(path) as draft:
        line = [imageio_ffmpeg.get_ffmpeg_exe(), *raw.split(), *_ENCODING.split(), f"file:{draft}"]
        with subprocess.Popen(line, 0, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
            assert ffmpeg.stdin
            with contextlib.suppress(BrokenPipeError):
                ffmpeg.stdin.writelines(f.tobytes() for f in itertools.chain([first], even))
            complaint = ffmpeg.communicate()[1].decode(errors="replace").strip()
        if ffmpeg.returncode or complaint:
            cause = complaint.rpartition(": ")[2] or "FFmpeg was stopped"
            raise OutputError(f"{path}: cannot be written: {' '.join(cause.split())}")
