"""Tells from a style image what it was made with: oil, flat ink on a block, or a pencil."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from epilf.geometry.resample import resize, scaled, to_grey, to_lab
from epilf.lightfield import Array

_SIDE = 640  # styles are judged at this size
_FLAT = 1.5  # CIELAB units by which a flat area's pixels differ from those around them
_PAPER = 8  # CIELAB units from the commonest colour
_STROKE = np.ones((7, 7), np.uint8)  # a line is thinner than this


class Medium(NamedTuple):
    """Says how much a style is like each kind of picture, from 0 to 1. Oil has little of either."""

    flatness: float  # areas of one colour between sharp edges, as in a print
    drawing: float  # dark lines on bare paper


def medium_of(styles: Sequence[Array], shares: Sequence[float]) -> Medium:
    """Returns the weighted mean of the media of RGB style images."""
    return Medium(*np.average([_measured(style) for style in styles], 0, shares).tolist())


def _measured(style: Array) -> Medium:
    small = resize(style, scaled(style.shape, min(1, _SIDE / max(style.shape))))
    lab = to_lab(small)
    roughness = cv2.blur(np.linalg.norm(lab - cv2.blur(lab, (5, 5)), axis=2), (5, 5))
    # With the lines closed over, a drawing is bare paper nearly everywhere.
    closed = to_lab(cv2.morphologyEx(small, cv2.MORPH_CLOSE, _STROKE))
    paper = np.median(closed, (0, 1))
    is_paper = np.linalg.norm(closed - paper, axis=2) < _PAPER
    has_lines = np.quantile(closed[..., 0] - lab[..., 0], 0.98) > _PAPER
    is_light = paper[0] > 60 and np.median(to_grey(small)) >= np.mean(to_grey(small))
    return Medium(
        float(np.interp(np.mean(roughness < _FLAT), (0.1, 0.4), (0, 1))),
        float(np.interp(is_paper.mean(), (0.55, 0.8), (0, 1)) * (has_lines and is_light)),
    )
