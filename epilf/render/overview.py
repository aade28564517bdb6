"""A light field at a glance, as a notebook shows it."""

from epilf.geometry.resample import resize, scaled
from epilf.io.images import encode
from epilf.lightfield import LightField
from epilf.render.epis import view_with_epis

_LARGEST_SIDE = 640


def overview_png(lightfield: LightField) -> bytes:
    picture = view_with_epis(lightfield, lightfield.size[0] // 2, lightfield.size[1] // 2)
    shrink = min(1, _LARGEST_SIDE / max(picture.shape))
    return encode(resize(picture, scaled(picture.shape, shrink)))
