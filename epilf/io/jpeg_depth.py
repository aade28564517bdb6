"""Reads JPEG files with more than one picture: iPhone portraits, Google depth photos and MPO."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from PIL import ExifTags, Image, ImageOps

from epilf.errors import InputError
from epilf.io import xmp
from epilf.io.colour_profiles import to_srgb
from epilf.io.images import file_bytes, opened, read_view
from epilf.io.limits import MAX_FRAMES, MAX_VIDEO_PIXELS, require_pixels
from epilf.io.photographs import DepthImage, Photograph, inverse_depth
from epilf.lightfield import Array, to_float

_END_OF_IMAGE = b"\xff\xd9"
# Core Video's codes for disparity and for depth, in half and in full floats.
_APPLE_FORMATS = {
    str(int.from_bytes(width + code)): kind
    for code, kind in ((b"dis", "disparity"), (b"dep", "depth"))
    for width in (b"h", b"f")
}


def read_jpeg_photograph(path: Path) -> Photograph | None:
    """Returns a JPEG's several views, or its photograph and depth; or None for a plain picture."""
    with opened(path) as file:
        if file.format not in ("JPEG", "MPO"):
            return None
        orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
        try:
            depth = _google_depth(file, path, orientation) or _apple_depth(file, path, orientation)
            views = [] if depth else _views(file, path, orientation)
        except (OSError, ValueError, KeyError, EOFError, SyntaxError) as error:
            raise InputError(
                f"{path}: its depth or its other views are cut short, or damaged"
            ) from error
    if depth:
        return Photograph([read_view(path)], depth)
    return Photograph(views) if len(views) > 1 else None


def _views(file: Any, path: Path, orientation: int) -> list[Array]:
    """Returns an MPO's frames of full size, but for gain maps. Smaller ones are previews."""
    count, views = getattr(file, "n_frames", 1), []
    file.seek(0)
    size, mode, profile = file.size, file.mode, file.info.get("icc_profile")
    if count > MAX_FRAMES:
        raise InputError(f"{path}: has over the limit of {MAX_FRAMES:,} frames")
    require_pixels(count * size[0] * size[1], path, MAX_VIDEO_PIXELS, " in all its frames")
    numbers = []
    for number in range(count):
        file.seek(number)
        is_gain_map = any(b"gainmap" in d.lower() or b"21496" in d[:40] for _, d in file.applist)
        if (file.size, file.mode) == (size, mode) and not (number and is_gain_map):
            numbers.append(number)
    for number in numbers if len(numbers) > 1 else ():
        file.seek(number)
        views.append(to_srgb(np.asarray(_upright(file.convert("RGB"), orientation)), profile))
    return views


def _apple_depth(file: Any, path: Path, orientation: int) -> DepthImage | None:
    """Returns an iPhone portrait's depth, or None.

    Each extra frame's own XMP says whether it is disparity, depth, a matte or a gain map.
    """
    values = matte = None
    for number in range(1, min(getattr(file, "n_frames", 1), MAX_FRAMES)):
        file.seek(number)
        packets = xmp.jpeg_packets(file.applist)
        stated = xmp.properties(packets, "ns.apple.com/pixeldatainfo")
        kind = _APPLE_FORMATS.get(stated.get("NativeFormat", "")) or stated.get(
            "AuxiliaryImageType"
        )
        if kind is None and xmp.properties(packets, "ns.apple.com/depthData"):
            kind = "disparity"
        if kind in ("disparity", "depth") and values is None:
            values = _levels(file, path, orientation)
            if kind == "depth":
                ends = float(stated.get("FloatMinValue", 1)), float(stated.get("FloatMaxValue", 2))
                values = inverse_depth(values, *ends)
        elif kind and kind.endswith("portraiteffectsmatte"):
            matte = _levels(file, path, orientation)
    return None if values is None else DepthImage(values, matte=matte)


def _google_depth(file: Any, path: Path, orientation: int) -> DepthImage | None:
    """Returns a Google depth photo's map, or None.

    GDepth has the map in the XMP itself. Dynamic Depth 1.0 appends it to the photograph.
    """
    packets = xmp.jpeg_packets(file.applist)
    stated = xmp.properties(packets, "depthmap")
    if "Data" in stated:
        data = base64.b64decode(stated["Data"])
    elif "DepthURI" in stated:
        data = _container_items(packets, file_bytes(path), file.fp.tell())[stated["DepthURI"]]
    else:
        return None  # an editor may keep the description, and drop the map
    with Image.open(io.BytesIO(data)) as picture:
        levels = _levels(picture, path, orientation)
    if stated.get("Format") == "RangeLinear":
        return DepthImage(inverse_depth(levels, float(stated["Near"]), float(stated["Far"])))
    return DepthImage(1 - levels)  # RangeInverse is even in disparity, from black for near


def _container_items(packets: Sequence[Element], data: bytes, scan: int) -> Mapping[str, bytes]:
    """Returns by URI the files that follow the primary image, whose pixels start at `scan`."""
    lists = (each for packet in packets for each in packet.iterfind(".//{*}Directory"))
    entries = [entry for each in lists if "/dd/" in each.tag for entry in each.iterfind(".//{*}li")]
    start, items = data.index(_END_OF_IMAGE, scan) + len(_END_OF_IMAGE), {}
    for number, entry in enumerate(entries):
        stated = xmp.properties([entry])
        length = int(stated.get("Length", 0)) if number else int(stated.get("Padding", 0))
        items[stated.get("DataURI", "")], start = data[start : start + length], start + length
    return items


def _levels(picture: Image.Image, path: Path, orientation: int) -> Array:
    """Returns a stored map as `(height, width)` from 0 to 1, turned as its photograph is."""
    require_pixels(picture.width * picture.height, path)
    grey = picture.convert("I;16" if picture.mode.startswith("I") else "L")
    return to_float(np.asarray(_upright(grey, orientation))) / 255


def _upright(picture: Image.Image, orientation: int) -> Image.Image:
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(picture)
