"""Reads and decodes the image files that hold views."""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from epilf.errors import InputError
from epilf.io.colour_profiles import to_srgb
from epilf.io.heif import is_heif, read_heif
from epilf.io.limits import MAX_IMAGE_PIXELS, MAX_WHOLE_PIXELS, require_pixels
from epilf.lightfield import Array
from epilf.process import native_stderr_hidden

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
HEADER_GAP = rb"(?:\s|#[^\n]*\n)+"  # between the fields of a Netpbm header
_NETPBM_WHITE = re.compile(HEADER_GAP.join([rb"P[2356]", rb"[0-9]+", rb"[0-9]+", rb"([0-9]+)"]))
_pillow_limit = threading.Lock()


def checked_pixels(image: Array, name: str) -> Array:
    """Gives a grey, RGB or RGBA image as `(height, width, 3)`, in its own type."""
    if image.ndim == 2:
        image = image[..., None]
    if image.ndim != 3 or image.shape[2] > 4 or not image.size:
        raise InputError(f"{name}: shape {image.shape} is not a grey, RGB or RGBA image")
    image = image.astype(image.dtype.newbyteorder("="), copy=False)
    if image.dtype.kind == "f":
        # Renderers and decoders overshoot white a little; 0 to 255 is another convention.
        if not (np.isfinite(image[..., :3]).all() and image[..., :3].max() <= 2):
            raise InputError(f"{name}: float pixels must be finite and in 0 to 1")
    elif image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name}: pixels are {image.dtype}; use uint8, uint16 or floats in 0 to 1")
    return np.repeat(image[..., :1], 3, axis=2) if image.shape[2] < 3 else image[..., :3]


def file_bytes(path: Path) -> bytes:
    """Returns a file's contents, or raises `InputError` with the system's reason."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def decode(data: bytes, mode: int, name: object) -> Array:
    """Returns the pixels of an encoded image, as OpenCV's `IMREAD_` flags in `mode` ask."""
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), mode)
    except cv2.error:
        image = None
    if image is None:
        raise unreadable(name)
    if image.dtype == np.uint16 and (white := _NETPBM_WHITE.match(data)):  # OpenCV ignores it
        return np.rint(image * (65535 / int(white[1]))).clip(0, 65535).astype(np.uint16)
    return image


def unreadable(name: object) -> InputError:
    """Returns the error for a file that no decoder takes."""
    return InputError(f"{name}: not a readable image (damaged, or of an unknown format)")


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Opens an image with Pillow, without its limit on pixels, which is lower than ours."""
    try:
        with _pillow_limit, warnings.catch_warnings(action="ignore"):
            usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            try:
                file = Image.open(path)
            finally:
                Image.MAX_IMAGE_PIXELS = usual
        with file:
            yield file
    except (OSError, ValueError, EOFError, IndexError, SyntaxError) as error:
        raise unreadable(path) from error


class Header(NamedTuple):
    """Holds what an image file states before its pixels."""

    pixels: int = 0
    is_colour: bool = True
    has_alpha: bool = False
    profile: bytes | None = None
    format: str | None = None


def read_header(path: Path, limit: int = MAX_IMAGE_PIXELS) -> Header:
    """Returns an image's header, and checks its size before memory is spent on the pixels."""
    try:
        with opened(path) as file:
            header = Header(
                file.width * file.height,
                Image.getmodebase(file.mode) != "L",
                file.has_transparency_data,
                file.info.get("icc_profile"),
                file.format,
            )
    except InputError:
        return Header()  # OpenCV reads more kinds, and reports those that it cannot
    require_pixels(header.pixels, path, limit)
    return header


def read_view(path: Path, limit: int = MAX_IMAGE_PIXELS) -> Array:
    """Returns `(height, width, 3)` sRGB at the file's bit depth, upright by its EXIF tag."""
    if is_heif(path):
        return read_heif(path)
    header = read_header(path, limit)
    bgr = decode(file_bytes(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH, path)
    rgb = checked_pixels(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, bgr), str(path))
    if header.format == "TIFF" and header.has_alpha and rgb.dtype == np.uint8:
        with opened(path) as file:  # OpenCV has multiplied these colours by their opacity
            rgb = upright_rgba(file)[..., :3]
    return to_srgb(rgb, header.profile)


def upright_rgba(picture: Image.Image) -> Array:
    """Returns a Pillow image as uint8 RGBA, turned as its EXIF tag says."""
    return np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))


def read_stored(path: Path, limit: int = MAX_IMAGE_PIXELS) -> Array:
    """Returns an image's channels as OpenCV finds them: grey, BGR or BGRA."""
    read_header(path, limit)
    with native_stderr_hidden():
        return decode(file_bytes(path), cv2.IMREAD_UNCHANGED, path)


def read_packed(path: Path) -> Array:
    """Returns an image that holds many views, as RGB or RGBA at the file's bit depth."""
    with native_stderr_hidden():
        rgb = read_view(path, MAX_WHOLE_PIXELS)
    if not read_header(path, MAX_WHOLE_PIXELS).has_alpha:
        return rgb
    stored = read_stored(path, MAX_WHOLE_PIXELS)
    return np.dstack([rgb, stored[..., 3]]) if stored.shape == (*rgb.shape[:2], 4) else rgb
