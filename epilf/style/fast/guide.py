"""Recolours a view as a style would: where painting starts, and whose edges it keeps."""

import cv2
import numpy as np

from epilf.geometry.resample import guided_filter, resize, scaled, to_grey
from epilf.lightfield import Array
from epilf.perceptual.structure import structure
from epilf.style.fast.medium import Medium
from epilf.style.fast.palette import Palette

_USUAL_SIDE = 512  # lengths in pixels are for views of this size
_LEVELS = 16
_SAMPLE_SIZE = (128, 128)
_LOCAL_RADIUS = 1 / 24  # of the longer side
_GREY_EDGE, _DEPTH_EDGE = 50, 0.05  # grey levels, and a share of the range of disparity
_DETAIL_GAIN, _SURFACE_GAIN, _DEPTH_GAIN = 0.3, 0.5, 0.4
_LEAST_DEPTH = 0.3  # pixels a step, or a flat scene's noise would count as outlines
_LEAST_VARIANCE = 30  # of each colour, or a grey view's noise would become its hues
_TEXTURE, _TEXTURE_RADIUS, _FLATTENINGS = 18, 2.5, 2  # grey levels and pixels that are flattened
_OUTLINE_JUMPS = (0.06, 0.16)  # of the range of disparity, from no ink to all
_INK, _INK_SHARE = 0.7, 0.004  # its opacity, and the darkest share of the colours that it is
_PROPORTIONS, _PROPORTIONS_SIDE = 0.25, 128  # more of the painting's proportions lose the subject
_LINE_WIDTH, _LINE_SHARE = 0.9, 0.13  # pixels, and how much of a drawing is lines
_STRUCTURE, _SHADE_TRIALS = 0.91, 9  # painting then loses about a tenth of the guide's structure
_SHADE_GAIN, _SHADE_REPLACED = 2.0, 0.7  # of the view's shading, and of the guide's own
_BROAD, _BROAD_SHARE = 1 / 10, 0.65  # of the longer side; less of a share darkens a drawing
_BROAD_EDGE = 0.25  # of the range of tones; more leaves halos
_HEADROOM = 0.7  # more keeps highlights, and greys the paper around them
_FAINTEST_LINE, _SHORTEST_LINE = 0.006, 14  # of the range of tones, and pixels: the rest is noise
_MOST_EQUALISING = 1.5  # how much the contrast of the commonest tones may grow
_SHADING = 0.3  # the opacity of a drawing's darkest shade


def guide_for(view: Array, disparity: Array, palette: Palette, medium: Medium) -> Array:
    """Returns an RGB view in a palette's colours, without its own texture, and with outlines inked.

    For a style that is a drawing, it is a drawing too.
    """
    unit = max(view.shape) / _USUAL_SIDE
    grey = _raised_contrast(to_grey(view), disparity)
    raised = view + (grey - to_grey(view))[..., None]
    # Half a palette by brightness, and half a linear transfer, which keeps hues apart.
    guide = (_by_brightness(grey, palette.colours) + _transferred(raised, palette.colours)) / 2
    for _ in range(_FLATTENINGS):
        guide = cv2.bilateralFilter(guide, -1, _TEXTURE, _TEXTURE_RADIUS * unit)
    small = resize(guide, scaled(guide.shape, min(1, _PROPORTIONS_SIDE / max(guide.shape))))
    guide += _PROPORTIONS * resize(palette.transferred(small) - small, guide.shape[:2])
    ink = palette.darkest(_INK_SHARE)
    if medium.drawing:
        paper = np.quantile(palette.colours, 0.6, 0).astype(np.float32)
        guide += medium.drawing * (paper + _drawn(grey, unit)[..., None] * (ink - paper) - guide)
    guide += max(_INK, medium.drawing) * _outlines(disparity, unit)[..., None] * (ink - guide)
    return _legible(guide, view, ink, palette.lightest(_INK_SHARE))


def _legible(guide: Array, view: Array, dark: Array, light: Array) -> Array:
    """Gives a guide as much of the view's own light and shade as its subject needs to be plain."""
    grey = cv2.bilateralFilter(to_grey(view), -1, _TEXTURE, _TEXTURE_RADIUS)
    low, high = np.quantile(_sampled(grey), (0.002, 0.998)).tolist()
    grey = (grey - np.float32(low)) / np.float32(high - low + 1)
    span = light - dark
    own = cv2.transform(guide - dark, (span / (span @ span + 1))[None])
    # Broad differences are left out: they would darken a whole drawing, and show no form.
    lacking = _SHADE_GAIN * grey - _SHADE_REPLACED * own
    radius = round(_BROAD * max(grey.shape))
    lacking -= _BROAD_SHARE * guided_filter(grey, lacking, radius, _BROAD_EDGE**2)
    lacking -= np.median(_sampled(lacking))
    for share in np.linspace(0, 1, _SHADE_TRIALS, dtype=np.float32):
        tone = own + share * lacking
        # What would be lighter than the lightest colour is shown by darkening all the rest.
        tone -= _HEADROOM * np.quantile(_sampled(tone - np.maximum(own, 1)), 0.95).clip(0)
        shaded = guide + (tone.clip(np.minimum(own, 0), np.maximum(own, 1)) - own)[..., None] * span
        if (structure(view, shaded) or 1) >= _STRUCTURE:
            break
    return shaded


def _outlines(disparity: Array, unit: float) -> Array:
    """Returns lines from 0 to 1 on the near side of each jump, which so move with their object."""
    depth, width = cv2.medianBlur(disparity, 5), 2 * max(1, round(2 * unit)) + 1
    jump = (depth - cv2.erode(depth, np.ones((width, width)))) / np.float32(
        np.ptp(depth) + _LEAST_DEPTH
    )
    low, high = _OUTLINE_JUMPS
    return cv2.GaussianBlur(((jump - low) / (high - low)).clip(0, 1), (0, 0), 0.7) * min(
        1, 2 * unit
    )


def _drawn(grey: Array, unit: float) -> Array:
    """Returns the ink of a line drawing from 0 to 1, after Winnemöller et al.'s XDoG (2012)."""
    ranks = np.quantile(_sampled(grey), np.linspace(0, 1, _LEVELS))
    # Equalising brings out faint forms. It is limited, or a plain wall's noise would be drawn.
    rises = np.minimum(np.diff(ranks), np.ptp(ranks) / _LEVELS / _MOST_EQUALISING)
    ramp = np.append(0, np.cumsum(rises)) / (rises.sum() + 1e-6)
    even = np.interp(grey, ranks, ramp).astype(np.float32)
    tone = (even + (grey - ranks[0]) / (np.ptp(ranks) + 1)).astype(np.float32) / 2
    tone = cv2.bilateralFilter(tone, -1, 0.1, 2 * unit)
    sigma = max(0.6, _LINE_WIDTH * unit)
    valleys = cv2.GaussianBlur(tone, (0, 0), 2 * sigma) - cv2.GaussianBlur(tone, (0, 0), sigma)
    least = max(float(np.quantile(_sampled(valleys), 1 - _LINE_SHARE)), _FAINTEST_LINE)
    lines = np.tanh((valleys / least - 0.6).clip(0))
    _, strokes, boxes, _ = cv2.connectedComponentsWithStats((lines > 0.15).view(np.uint8))
    lengths = boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
    lines *= (
        np.square(lengths / np.float32(_SHORTEST_LINE * unit))
        .clip(0, 1)
        .astype(np.float32)[strokes]
    )
    return 1 - (1 - lines) * (1 - _SHADING * (1 - tone.clip(0, 1)) ** 2)


def _raised_contrast(grey: Array, disparity: Array) -> Array:
    """Raises local contrast, so that a face outlasts the strokes and a dark subject stands out.

    Local means stop at edges: a halo would stay behind when its object moves.
    """
    radius = max(1, round(_LOCAL_RADIUS * max(grey.shape)))
    depth = (disparity - np.median(disparity)) / np.float32(np.ptp(disparity) + _LEAST_DEPTH)
    grey = cv2.GaussianBlur(grey, (0, 0), 0.5)
    detail = grey - guided_filter(grey, grey, radius, _GREY_EDGE**2)
    surface = cv2.GaussianBlur(grey, (0, 0), 1.5) - guided_filter(
        depth, grey, radius, _DEPTH_EDGE**2
    )
    nearness = grey.std() * cv2.GaussianBlur(depth, (0, 0), 0.7)
    return grey + _DETAIL_GAIN * detail + _SURFACE_GAIN * surface + _DEPTH_GAIN * nearness


def _by_brightness(grey: Array, palette: Array) -> Array:
    """Maps each rank of brightness in a view to the palette's mean colour at that rank."""
    ranks = (np.arange(_LEVELS) + 0.5) / _LEVELS
    darkest, *ranked, lightest = np.quantile(_sampled(grey), [0.005, *ranks, 0.995])
    ordered = palette[np.argsort(palette.sum(1), kind="stable")]
    colours = np.array([part.mean(0) for part in np.array_split(ordered, _LEVELS)])
    # Both scales go half-way to an even ramp: ranks alone would flatten the shading where the
    # view or the style is mostly of one tone.
    greys = (ranked + np.linspace(darkest, lightest, _LEVELS)) / 2
    ramp = np.linspace(colours[0], colours[-1], _LEVELS)
    colours = ((colours + ramp - ramp.mean(0) + colours.mean(0)) / 2).clip(0, 255)
    return np.dstack([np.interp(grey, greys, channel) for channel in colours.T]).astype(np.float32)


def _transferred(view: Array, palette: Array) -> Array:
    """Gives a view the mean and the covariance of the palette's colours."""

    def power(covariance: Array, exponent: float) -> Array:
        values, axes = np.linalg.eigh(covariance + _LEAST_VARIANCE * np.eye(3))
        return (axes * values**exponent) @ axes.T

    own = _sampled(view)
    matrix = power(np.cov(own.T), -0.5) @ power(np.cov(palette.T), 0.5)
    centred = cv2.transform(view, np.column_stack([matrix.T, -own.mean(0) @ matrix]))
    # The ends are compressed, not cut, or a bright subject would lose its shading.
    mean = palette.mean(0)
    room = np.where(centred > 0, 256 - mean, mean + 1)
    return mean + room * np.tanh(centred / room)


def _sampled(image: Array) -> Array:
    """Returns an even sample of an image's pixels, `(pixels, channels)`."""
    sample = cv2.resize(image, _SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST)
    return sample.reshape(np.prod(_SAMPLE_SIZE), -1)
