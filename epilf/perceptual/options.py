"""Defines the options that choose the VGG."""

from typing import Literal

from pydantic import Field

from epilf.options import File, Options

BackboneName = Literal["auto", "vgg19", "vgg16"]


class BackboneOptions(Options):
    """Holds the options that choose the VGG and its weights."""

    backbone: BackboneName = Field(
        default="auto",
        description="auto is VGG16, but VGG19 for the paper's methods where it can be had",
    )
    weights: File | None = Field(
        default=None, description="a local file of VGG weights (.h5, .safetensors)"
    )
