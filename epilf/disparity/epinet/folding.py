"""Runs a trained EPINET quickly, with batch norm folded into its convs."""

import functools
from collections.abc import Callable, Sequence

import keras
from keras import ops

from epilf.backend.convs import Step, valid_conv
from epilf.backend.framework import Tensor
from epilf.backend.shortcuts import biased
from epilf.disparity.epinet.blocks import GhostConv2D
from epilf.disparity.epinet.network import MERGED_BLOCKS, STREAM_BLOCKS
from epilf.disparity.epinet.streams import STREAMS


def folded(network: keras.Model, precision: str) -> Callable[[Sequence[Tensor]], Tensor]:
    """Returns a quick function that equals one of the papers' five networks, for a batch of one.

    The last conv is in float32 at any `precision`: in bfloat16, a map would come in steps.
    """

    def blocks(name: str, count: int) -> list[Step]:
        layers = (
            [network.get_layer(f"{name}_{index}_{part}") for part in parts]
            for index in range(count)
            for parts in (["conv1"], ["conv2", "norm"])
        )
        return [_rectified(cast, *each) for each in layers]

    cast: Step = functools.partial(ops.cast, dtype=precision)
    streams = [[cast, *blocks(line, STREAM_BLOCKS)] for line in STREAMS]
    merged = [*blocks("merged", MERGED_BLOCKS), _rectified(cast, network.get_layer("head_conv1"))]
    merged.append(functools.partial(_last, network.get_layer("head_conv2")))
    return lambda stacks: _through(
        merged, ops.concatenate(list(map(_through, streams, stacks, strict=True)), -1)
    )


def _through(steps: Sequence[Step], features: Tensor) -> Tensor:
    return functools.reduce(lambda held, step: step(held), steps, features)


def _rectified(cast: Step, conv: keras.Layer, norm: keras.Layer | None = None) -> Step:
    """Returns the conv, any batch norm and the ReLU as one step."""
    scale, bias = ops.ones(conv.filters), ops.add(ops.zeros(conv.filters), getattr(conv, "bias", 0))
    if norm is not None:
        scale = norm.gamma * ops.rsqrt(norm.moving_variance + norm.epsilon)
        bias = (bias - norm.moving_mean.value) * scale + norm.beta.value
    linear, bias = _scaled(cast, conv, scale), cast(bias)
    return lambda features: ops.relu(biased(linear(features), bias))


def _scaled(cast: Step, conv: keras.Layer, scale: Tensor) -> Step:
    """Returns the conv without its bias, with each output channel multiplied by its scale."""
    if isinstance(conv, keras.layers.SeparableConv2D):
        mix = valid_conv(cast(conv.pointwise_kernel * scale))
        return lambda features: mix(ops.depthwise_conv(features, cast(conv.depthwise_kernel.value)))
    if isinstance(conv, GhostConv2D):
        primary, (own, cheap) = valid_conv(cast(conv.primary.kernel.value)), ops.split(scale, 2)

        def ghost(features: Tensor) -> Tensor:
            half = primary(features)
            rest = ops.depthwise_conv(
                half, cast(conv.cheap.kernel * cheap[:, None]), padding="same"
            )
            return ops.concatenate([half * cast(own), rest], -1)

        return ghost
    return valid_conv(cast(conv.kernel * scale))


def _last(conv: keras.Layer, features: Tensor) -> Tensor:
    return valid_conv(conv.kernel.value)(ops.cast(features, "float32")) + conv.bias.value
