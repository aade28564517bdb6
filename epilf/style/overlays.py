"""Reads pictures that the user drew over a view: keyframes and masks."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from epilf.capture.loading import describe
from epilf.errors import InputError
from epilf.geometry.resample import Size, resize, to_grey
from epilf.io.pictures import PictureLike, read_layer
from epilf.lightfield import Array, LightField, View, reframed

_ASPECT_TOLERANCE = 0.025  # tools round sizes to multiples of 8 or so
_PLACE = re.compile(r"(?:^|\D)([0-9]{1,3})_([0-9]{1,3})\D*$")


def read_keyframes(sources: Sequence[PictureLike], lightfield: LightField) -> dict[View, Array]:
    """Returns each keyframe by its view, as RGB and, unless it is opaque, an opacity from 0 to 1.

    One alone is the centre view. Of several, each name but the centre's ends in `ROW_COL`.
    """

    def aligned(image: Array, view: View, source: PictureLike) -> Array:
        """Aligns a picture as its view was, since the user drew over the captured view."""
        image = _fitted(image, lightfield.size, source)
        return (
            reframed(image, lightfield.alignment[view]) if view in lightfield.alignment else image
        )

    keyframes: dict[View, Array] = {}
    for source in sources:
        view = _named_view(source, lightfield) if len(sources) > 1 else lightfield.reference
        if view in keyframes:
            raise InputError(
                f"{describe(source)}: is the second keyframe of one view; "
                "name each after its view, as in view_00_08.png"
            )
        colour, alpha = read_layer(source)
        if alpha is None or alpha.min() == 1:
            keyframes[view] = aligned(colour, view, source).clip(0, 255)
            continue
        # What a tool leaves in transparent pixels must not bleed into the paint.
        layer = np.dstack([colour * alpha[..., None], alpha])
        paint, cover = np.dsplit(aligned(layer, view, source), [3])
        colour = np.where(cover > 1e-3, paint / cover.clip(1e-3), lightfield.evened(view))
        keyframes[view] = np.dstack([colour.clip(0, 255), cover.clip(0, 1)])
    return dict(sorted(keyframes.items()))


def read_mask(source: PictureLike, size: Size) -> Array:
    """Returns a mask, `(height, width)` in 0 to 1: what is white or, with transparency, opaque."""
    colour, alpha = read_layer(source)
    mask = to_grey(colour) / 255 if alpha is None or alpha.min() == 1 else alpha
    if not mask.any():
        raise InputError(f"{describe(source)}: the mask is empty; white marks what to paint")
    return _fitted(mask / mask.max(), size, source).clip(0, 1)


def _named_view(source: PictureLike, lightfield: LightField) -> View:
    named = _PLACE.search(Path(source).stem) if isinstance(source, str | os.PathLike) else None
    if not named:
        return lightfield.reference
    stored = {lightfield.order.stored(v, lightfield.grid): v for v in lightfield.positions}
    if (place := (int(named[1]), int(named[2]))) not in stored:
        raise InputError(
            f"{describe(source)}: there is no view {place[0]},{place[1]}, counting from 0"
        )
    return stored[place]


def _fitted(image: Array, size: Size, source: PictureLike) -> Array:
    height, width = image.shape[:2]
    if abs(math.log(width / height * size[0] / size[1])) > _ASPECT_TOLERANCE:
        raise InputError(
            f"{describe(source)}: at {width}x{height} it has another aspect than views of "
            f"{size[1]}x{size[0]}; draw on what epilf convert --views=1x1 writes"
        )
    return resize(image, size)
