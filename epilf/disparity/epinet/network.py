"""Builds EPINET (Shin et al., 2018) and the four light variants of Hassan et al."""

from dataclasses import dataclass

import keras
from keras import layers

from epilf.disparity.epinet.blocks import Block, Conv, block_of, ghost, separable, standard
from epilf.disparity.epinet.streams import STREAMS, ContrastScaling

STREAM_BLOCKS, MERGED_BLOCKS = 3, 7
BORDER = STREAM_BLOCKS + MERGED_BLOCKS + 1  # pixels that the output lacks on each side
STACK_LENGTHS = (3, 5, 7, 9)
DISPARITY_LIMIT = 4.0  # no training data go beyond it


@dataclass(frozen=True)
class Variant:
    """Names the block and the head conv that make one variant of EPINET."""

    block: Block
    head: Conv = standard  # the conv before the last


PUBLISHED = {
    "epinet": Variant(block_of(standard, standard)),
    "epinet_d": Variant(block_of(separable, separable), separable),
    "epinet_dc": Variant(block_of(separable, standard), separable),
    "epinet_cd": Variant(block_of(standard, separable), separable),
    "epinet_g": Variant(block_of(ghost, ghost), ghost),
}
VARIANTS = dict(PUBLISHED)  # and those that users register


def build_epinet(
    name: str, variant: Variant, views: int, filters: int, input_scaling: bool
) -> keras.Model:
    """Returns a Keras model from four stacks to a map that lacks 11 pixels on each side.

    Each stack is `(batch, height, width, views)`; the map is `(batch, height - 22, width - 22, 1)`.
    """
    stacks = [keras.Input((None, None, views), name=f"input_stack_{line}") for line in STREAMS]
    streams = []
    for line, features in zip(STREAMS, stacks, strict=True):
        if input_scaling:
            features = ContrastScaling(name=f"{line}_scaling")(features)
        for index in range(STREAM_BLOCKS):
            features = variant.block(features, filters, f"{line}_{index}")
        streams.append(features)
    features, filters = layers.Concatenate(name="merge")(streams), len(streams) * filters
    for index in range(MERGED_BLOCKS):
        features = variant.block(features, filters, f"merged_{index}")
    features = layers.ReLU(name="head_relu")(variant.head(filters, "head_conv1")(features))
    return keras.Model(stacks, standard(1, "head_conv2")(features), name=name)
