"""Single images: views, styles and disparity maps."""

import os
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from epilf.errors import InputError
from epilf.io.atomic import write_bytes
from epilf.lightfield import Array, to_float
from epilf.runtime import native_stderr_hidden

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MAX_IMAGE_PIXELS = 150_000_000


def checked_pixels(image: Array, name: str) -> Array:
    """Gives a grey, RGB or RGBA image as `(height, width, 3)`, in its own type."""
    if image.ndim == 2:
        image = image[..., None]
    if image.ndim != 3 or image.shape[2] not in (1, 3, 4) or not image.size:
        raise InputError(f"{name}: shape {image.shape} is not a grey, RGB or RGBA image")
    if image.dtype.kind == "f":
        # Renderers and decoders overshoot white a little; 0 to 255 is another convention.
        if not (np.isfinite(image).all() and image.max() <= 2):
            raise InputError(f"{name}: float pixels must be finite and in 0 to 1")
    elif image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name}: pixels are {image.dtype}; use uint8, uint16 or floats in 0 to 1")
    return np.repeat(image, 3, axis=2) if image.shape[2] == 1 else image[..., :3]


def _decode(path: Path, mode: int) -> Array:
    try:
        data = np.fromfile(path, np.uint8)
        image = cv2.imdecode(data, mode) if data.size else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: not a readable image (damaged, or of an unknown format)")
    return image


def refuse_huge(path: Path) -> None:
    """Checks the size in the header, before any memory is spent on the pixels."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as header:
            huge = header.width * header.height > MAX_IMAGE_PIXELS
    except Image.DecompressionBombError:
        huge = True
    except OSError:
        return  # the decoder reports it
    if huge:
        raise InputError(f"{path}: larger than the limit of {MAX_IMAGE_PIXELS:,} pixels an image")


def read_view(path: Path) -> Array:
    """`(height, width, 3)` RGB at the file's bit depth, upright by its EXIF tag."""
    bgr = _decode(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    return checked_pixels(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), str(path))


def read_stored(path: Path) -> Array:
    """The channels as OpenCV finds them: grey, BGR or BGRA."""
    refuse_huge(path)
    with native_stderr_hidden():
        return _decode(path, cv2.IMREAD_UNCHANGED)


def read_picture(source: PathLike | Array) -> Array:
    """A style or other picture as float32 RGB in 0 to 255, with white behind any transparency."""
    if isinstance(source, np.ndarray):
        stored, colour = source, checked_pixels(source, "the image array")
    else:
        with native_stderr_hidden():
            stored, colour = read_stored(Path(source)), read_view(Path(source))
    if stored.shape != (*colour.shape[:2], 4):
        return to_float(colour)
    return 255 - (255 - to_float(colour)) * (to_float(stored[..., 3:]) / 255)


def write_png(path: Path, image: Array) -> None:
    """Writes RGB of 8 or 16 bits as it is, and floats in 0 to 1 as 16 bits."""
    if image.dtype.kind == "f":
        image = np.rint(np.clip(image, 0, 1, dtype=np.float32) * 65535).astype(np.uint16)
    write_bytes(path, cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes())


def read_pfm(path: Path) -> Array:
    """A `(height, width)` float32 map, top row first."""
    with native_stderr_hidden():
        values = _decode(path, cv2.IMREAD_UNCHANGED)
    if values.ndim != 2 or values.dtype != np.float32:
        raise InputError(f"{path}: not a one-channel map of floats (PFM)")
    return values


def write_pfm(path: Path, values: Array) -> None:
    write_bytes(path, cv2.imencode(".pfm", values.astype(np.float32))[1].tobytes())
