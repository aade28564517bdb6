"""Packs views into the interactive page, whose code is in `viewer/`."""

import base64
import json
import string
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import NamedTuple

import numpy as np

from epilf.io.colour_maps import coloured, grey_levels, shown_range
from epilf.io.image_writing import encode
from epilf.lightfield import Array, LightField, to_uint8
from epilf.process import core_count

_BYTES_A_LIGHT_FIELD = 9_500_000  # of JPEG; base64 adds a third
_QUALITIES = range(90, 0, -5)


class Exhibit(NamedTuple):
    """Holds one light field of a page, with its name and its reference view's disparity."""

    name: str
    lightfield: LightField
    disparity: Array


def page(exhibits: Sequence[Exhibit]) -> str:
    """Returns the HTML of a page that holds these light fields and needs no other file."""
    folder = resources.files("epilf.render") / "viewer"
    html, style = ((folder / f"viewer.{end}").read_text("utf-8") for end in ("html", "css"))
    scripts = sorted((file for file in folder.iterdir() if file.name.endswith(".js")), key=str)
    imports = {
        s.name.removesuffix(".js"): _address("text/javascript", s.read_bytes()) for s in scripts
    }
    # With no "<" in it, nothing in the data can end its element.
    data = json.dumps([_packed(exhibit) for exhibit in exhibits]).replace("<", "\\u003c")
    return string.Template(html).substitute(
        style=style, modules=json.dumps({"imports": imports}), data=data
    )


def _packed(exhibit: Exhibit) -> dict[str, object]:
    lightfield, ends = exhibit.lightfield, shown_range(exhibit.disparity)
    positions = lightfield.positions

    def jpeg(view: tuple[int, int], quality: int) -> bytes:
        return encode(to_uint8(lightfield.evened(view)), ".jpg", quality)

    allowed = _BYTES_A_LIGHT_FIELD / len(positions)
    quality = next(
        (q for q in _QUALITIES if len(jpeg(lightfield.reference, q)) <= allowed), _QUALITIES[-1]
    )
    with ThreadPoolExecutor(core_count()) as pool:
        images = list(pool.map(lambda view: _address("image/jpeg", jpeg(view, quality)), positions))
    whole = (
        min(ends[0], float(exhibit.disparity.min())),
        max(ends[1], float(exhibit.disparity.max())),
    )
    levels = np.dstack([grey_levels(exhibit.disparity, whole)] * 3)
    return {
        "name": exhibit.name,
        "grid": lightfield.grid,
        "size": lightfield.size,
        "reference": lightfield.reference,
        "positions": positions,
        "cameras": list(map(lightfield.place, positions)),
        "images": images,
        "range": whole,
        "shown": ends,
        "levels": _address("image/png", encode(levels)),
        "coloured": _address("image/jpeg", encode(coloured(exhibit.disparity, ends), ".jpg")),
    }


def _address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
