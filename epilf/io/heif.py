"""Reads HEIC files: photographs, iPhone portraits with their depth, and spatial photos."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from epilf.errors import InputError
from epilf.io.colour_profiles import to_srgb
from epilf.io.limits import require_pixels
from epilf.io.photographs import DepthImage, Photograph, inverse_depth
from epilf.lightfield import Array, to_float

SUFFIXES = (".heic", ".heif", ".hif")

_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_P3_PRIMARIES = 12  # in ITU-T H.273
_UNIFORM_Z = 2  # in H.265's depth representation; the other types grow with nearness
_MATTE = "portraiteffectsmatte"


def is_heif(path: Path) -> bool:
    """Returns whether a file starts as a HEIC does. Transfers often change a photo's suffix."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return (start := file.read(12))[4:8] == b"ftyp" and start[8:] in _BRANDS
    return False


def read_heif(path: Path) -> Array:
    """Returns the primary image as upright sRGB, `(height, width, 3)` uint8."""
    with _opened(path) as file:
        return _colour(file[file.primary_index])


def read_heif_photograph(path: Path) -> Photograph:
    """Returns a spatial photo's left and right views, or else the primary image and any depth."""
    with _opened(path) as file:
        primary = file[file.primary_index]
        for group in primary.info.get("entity_groups", ()):
            # ISO/IEC 23008-12 lists a stereo pair's left view first.
            if group["type"] == "ster" and len(group["images"]) == 2:
                return Photograph([_colour(file[index]) for index in group["images"]])
        return Photograph([_colour(primary)], _depth(primary))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import pillow_heif
    except ImportError:
        raise InputError(f"{path}: to read HEIC, install epilf with its extra, [photo]") from None
    try:
        file = pillow_heif.open_heif(path)
        for image in file:
            require_pixels(image.size[0] * image.size[1], path)
        yield file
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError) as error:
        raise InputError(f"{path}: not a readable HEIC (cut short, or damaged)") from error


def _colour(image: Any) -> Array:
    is_p3 = image.info.get("nclx_profile", {}).get("color_primaries") == _P3_PRIMARIES
    profile = image.info.get("icc_profile") or (
        imagecodecs.cms_profile("displayp3") if is_p3 else None
    )
    return to_srgb(np.asarray(image.to_pillow().convert("RGB")), profile)


def _depth(image: Any) -> DepthImage | None:
    if not (maps := image.info["depth_images"]):
        return None
    values, stated = _levels(maps[0]), maps[0].info.get("metadata", {})
    if stated.get("representation_type") == _UNIFORM_Z and stated.get("z_far"):
        values = inverse_depth(values, stated.get("z_near", 0), stated["z_far"])
    mattes = [ids[0] for kind, ids in image.info.get("aux", {}).items() if _MATTE in kind]
    return DepthImage(values, matte=_levels(image.get_aux_image(mattes[0])) if mattes else None)


def _levels(image: Any) -> Array:
    return np.atleast_3d(to_float(np.asarray(image)))[..., 0] / 255
