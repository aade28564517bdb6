"""Reads views that are the frames of a video, a GIF or an MPO file."""

import contextlib
import math
from collections.abc import Generator, Iterator
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageOps

from epilf.errors import InputError
from epilf.io import source
from epilf.io.digest import digest
from epilf.io.limits import MAX_FRAMES, MAX_VIDEO_PIXELS, require_pixels
from epilf.lightfield import Array, Grid, Layout

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v")
SUFFIXES = (*VIDEO_SUFFIXES, ".gif")


def open_frames(path: Path, grid: Grid | None) -> source.Source:
    """Returns the frames of a video or a GIF as views."""
    frames = _of_video(path) if path.suffix.lower() in VIDEO_SUFFIXES else _of_picture(path)
    return of_images(path, list(frames), grid, Layout("frames"))


def video_frame(path: Path, number: int) -> Array:
    """Returns one frame of a video, counting from 0, as `(height, width, 3)` uint8."""
    with contextlib.closing(_of_video(path, number)) as frames:
        if (frame := next(frames, None)) is None:
            raise InputError(f"{path}: ends before frame {number}, counting from 0")
    return frame


def of_images(path: Path, frames: list[Array], grid: Grid | None, layout: Layout) -> source.Source:
    """Returns a file's decoded frames as views."""
    # A loop that goes there and back shows each view twice, and a pause many times.
    if not grid or math.prod(grid) != len(frames):
        frames = list({digest([frame]): frame for frame in frames}.values())
    if len(frames) < 2:
        raise InputError(f"{path}: holds fewer than two different frames, and so no light field")
    labels = [f"frame {number} of {path}" for number in range(len(frames))]
    pixels = math.prod(frames[0].shape[:2])
    return source.from_sequence(str(path), labels, frames.__getitem__, pixels, layout, grid)


def _of_video(path: Path, only: int | None = None) -> Generator[Array]:
    """Yields every frame, or `only` the one of that number, from a video of any length."""
    chosen = [] if only is None else ["-vf", rf"select=eq(n\,{only})", "-frames:v", "1"]
    # The format is stated, since a playlist under this name could have FFmpeg open other files.
    reader = imageio_ffmpeg.read_frames(
        f"file:{path}",
        input_params=["-f", "mov"],
        output_params=["-fps_mode", "passthrough", *chosen],
    )
    try:
        with contextlib.closing(reader):
            header = next(reader)
            width, height = header["size"]
            _require_frames(
                1 if chosen else round(header["duration"] * header["fps"]), width * height, path
            )
            for count, frame in enumerate(reader, 1):
                _require_frames(count, width * height, path)
                yield np.frombuffer(frame, np.uint8).reshape(height, width, 3)
    except (OSError, RuntimeError, IndexError) as error:
        raise InputError(f"{path}: cut short, or not a video") from error


def _of_picture(path: Path) -> Iterator[Array]:
    try:
        with Image.open(path) as picture:
            count = getattr(picture, "n_frames", 1)
            _require_frames(count, picture.width * picture.height, path)
            for number in range(count):
                picture.seek(number)
                yield np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
    except (OSError, ValueError, EOFError, IndexError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path}: not a readable image (damaged, or of an unknown format)"
        ) from error


def _require_frames(count: int, pixels: int, path: Path) -> None:
    if count > MAX_FRAMES:
        raise InputError(f"{path}: has over the limit of {MAX_FRAMES:,} frames; cut out the sweep")
    require_pixels(count * pixels, path, MAX_VIDEO_PIXELS, " in all its frames; cut or shrink it")
