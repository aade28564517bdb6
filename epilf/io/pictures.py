"""Reads styles, keyframes and masks, which may be paths, arrays or Pillow images."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image, ImageOps
from pydantic import GetPydanticSchema

from epilf.io.colour_profiles import to_srgb
from epilf.io.images import checked_pixels, opened, read_header, read_view, upright_rgba
from epilf.lightfield import Array, to_float
from epilf.options import ONE_OR_MORE, PathLike, instance_of
from epilf.process import native_stderr_hidden

PictureLike = PathLike | Array | Image.Image
Picture = Annotated[
    PictureLike,
    instance_of("a path, an array or a PIL image", str, os.PathLike, np.ndarray, Image.Image),
]
Pictures = Annotated[
    Sequence[PictureLike] | PictureLike,
    GetPydanticSchema(lambda _, handle: handle(list[Picture])),
    ONE_OR_MORE,
]
Map = Annotated[PathLike | Array, instance_of("a path or an array", str, os.PathLike, np.ndarray)]


def read_picture(source: PictureLike) -> Array:
    """Returns a picture as float32 RGB in 0 to 255, with white behind any transparency."""
    colour, alpha = read_layer(source)
    return colour if alpha is None else 255 - (255 - colour) * alpha[..., None]


def read_layer(source: PictureLike) -> tuple[Array, Array | None]:
    """Returns a picture as float32 RGB in 0 to 255, and its opacity in 0 to 1 if it has one."""
    if isinstance(source, Image.Image):
        is_deep = Image.getmodetype(source.mode) != "L" or source.mode.startswith("I;16")
        stored = np.asarray(ImageOps.exif_transpose(source)) if is_deep else upright_rgba(source)
        colour = to_srgb(checked_pixels(stored, "the image"), source.info.get("icc_profile"))
    elif isinstance(source, np.ndarray):
        stored, colour = source, checked_pixels(source, "the image array")
    else:
        with native_stderr_hidden():
            stored = colour = read_view(Path(source))
        if read_header(Path(source)).has_alpha:
            with opened(Path(source)) as file:  # OpenCV turns no image that it reads with alpha
                stored = upright_rgba(file)
    if stored.shape[:2] != colour.shape[:2] or stored.shape[2:] not in ((2,), (4,)):
        return to_float(colour), None
    return to_float(colour), to_float(stored[..., -1]) / 255
