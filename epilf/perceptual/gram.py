"""Computes the parts of the loss of Gatys et al. that the optimisers and the scores share."""

from collections.abc import Sequence

from keras import ops

from epilf.backend.framework import Tensor, with_gradient
from epilf.backend.shortcuts import column_products, gather, sum_of_squares
from epilf.geometry.resample import Size, resize, scaled
from epilf.geometry.tiling import Tile, tiles
from epilf.lightfield import Array
from epilf.perceptual.vgg import Extractor

SMALLEST_SIDE = 16  # VGG pools four times before the last style layer
TILE_PIXELS, TILE_HALO = 380_000, 32  # a gradient of that many takes about 2 GB
_SAMPLED_PIXELS = 60_000


def gram(features: Tensor, sampled: bool = False) -> Tensor:
    """Returns the Gram matrix, Eq. 3 of Gatys et al., over the layer's height times width.

    From `(1, height, width, channels)` to `(channels, channels)` float32.
    If `sampled`, some rows of a large layer stand for it. Every pixel still has its gradient.
    """
    _, height, width, channels = features.shape
    stride = 1 + sampled * (height * width // _SAMPLED_PIXELS)

    def products(features: Tensor) -> Tensor:
        if stride > 1:
            rows = ops.reshape(features, (height, -1))
            features = gather(rows, ops.arange(0, height, stride))
        flat = ops.reshape(features, (-1, channels))
        return ops.cast(column_products(flat), "float32") / flat.shape[0]

    def gradient(features: Tensor, upstream: Tensor) -> Tensor:
        # One product where automatic differentiation takes two.
        symmetric = (upstream + ops.transpose(upstream)) / (height * width)
        return ops.tensordot(features, ops.cast(symmetric, features.dtype), 1)

    return with_gradient(products, gradient)(features)


def relative_error(value: Tensor, target: Tensor) -> Tensor:
    """Returns `|value - target|^2 / |target|^2`, summed in float32."""
    value, target = ops.cast(value, "float32"), ops.cast(target, "float32")
    return sum_of_squares(value - target) / (sum_of_squares(target) + 1e-12)


def relative_style_loss(
    layers: Sequence[Tensor],
    grams: Sequence[Tensor],
    emphasis: Sequence[float] = (1,) * 5,
    sampled: bool = False,
) -> Tensor:
    """Returns the mean relative error of the layers' Gram matrices, each times its `emphasis`."""
    terms = zip(emphasis, layers, grams, strict=True)
    errors = [weight * relative_error(gram(now, sampled), goal) for weight, now, goal in terms]
    return sum(errors) / len(errors)


def fit_style(style: Array, size: Size, scale: float = 1) -> Array:
    """Gives a style the longer side of a view, times `scale`, and keeps its aspect."""
    height, width = scaled(style.shape, scale * max(size) / max(style.shape[:2]))
    return resize(style, (max(height, SMALLEST_SIDE), max(width, SMALLEST_SIDE)))


def style_grams(extract: Extractor, style: Array) -> list[Tensor]:
    """Returns a style image's Gram matrices. A large image's are the mean of its tiles'."""
    parts = [style[tile.window] for tile in vgg_tiles((len(style), style.shape[1]))]
    each = [[gram(layer) for layer in extract(part).style] for part in parts]
    return blended(each, [1 / len(each)] * len(each))


def blended(each: Sequence[Sequence[Tensor]], shares: Sequence[float]) -> list[Tensor]:
    """Returns the weighted sum of several images' Gram matrices, layer by layer."""
    layers = zip(*each, strict=True)
    return [sum(float(s) * part for s, part in zip(shares, parts, strict=True)) for parts in layers]


def vgg_tiles(size: Size) -> list[Tile]:
    """Returns tiles of an image of that size, each small enough for VGG's gradient in memory."""
    return tiles(size, TILE_PIXELS, TILE_HALO)
