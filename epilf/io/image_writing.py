"""Encodes images, and writes them atomically."""

from pathlib import Path

import cv2
import numpy as np

from epilf.errors import OutputError
from epilf.io.atomic import write_bytes
from epilf.lightfield import Array, to_float, to_uint8

_SIXTEEN_BIT_SUFFIXES = (".png", ".tif", ".tiff", ".ppm", ".pgm")
_LOSSY_QUALITY = {".jpg": cv2.IMWRITE_JPEG_QUALITY, ".jpeg": cv2.IMWRITE_JPEG_QUALITY}


def encode(image: Array, suffix: str = ".png", quality: int = 95) -> bytes:
    """Returns an RGB image as the bytes of a file with that suffix.

    It has 8 bits, or 16 where the image and the format have them. Floats in 0 to 1 count as 16.
    """
    if image.dtype != np.uint8 and suffix not in _SIXTEEN_BIT_SUFFIXES:
        image = to_uint8(to_float(image))
    elif image.dtype.kind == "f":
        image = np.rint(np.clip(image, 0, 1, dtype=np.float32) * 65535).astype(np.uint16)
    options = [_LOSSY_QUALITY[suffix], quality] if suffix in _LOSSY_QUALITY else []
    order = cv2.COLOR_RGB2GRAY if suffix == ".pgm" else cv2.COLOR_RGB2BGR
    done, data = cv2.imencode(suffix, cv2.cvtColor(image, order), options)
    return data.tobytes() if done else b""


def write_image(path: Path, image: Array) -> None:
    """Writes `(height, width, 3)` RGB in the format that the name's suffix asks for."""
    if path.suffix.lower() == ".pgm" and np.ptp(image, axis=2).any():
        raise OutputError(f"{path}: a PGM file holds no colour; name it .ppm or .png")
    if not (data := encode(image, path.suffix.lower())):
        raise OutputError(f"{path}: this format cannot hold {image.shape[1]}x{len(image)} pixels")
    write_bytes(path, data)
