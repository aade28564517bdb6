"""Gets a backbone's weights: from a download, its cache, or the user's file."""

import contextlib
import functools
import io
import socket
import warnings
from pathlib import Path

import numpy as np
import platformdirs
import safetensors

from epilf.errors import InputError, OutputError
from epilf.options import PathLike
from epilf.perceptual.vgg import ARCHITECTURES, Backbone

_SILENT_HOST_SECONDS = 10
_VGG16_ON_THE_HUB = ("timm/vgg16.tv_in1k", "model.safetensors")
# Where torchvision's convs stand among its ReLUs and pools, and their output channels.
_TORCHVISION_CONVS = {
    0: 64, 2: 64, 5: 128, 7: 128, 10: 256, 12: 256, 14: 256, 17: 512, 19: 512, 21: 512, 24: 512,
}  # fmt: skip


def load_backbone(
    name: str = "auto", weights: PathLike | None = None, prefer_vgg19: bool = False
) -> Backbone:
    """Returns a VGG with its trained weights, from `weights`, the cache or a download.

    `auto` is VGG16, unless VGG19 is preferred and can be had. A named one is never replaced.
    """
    if weights is not None:
        if not (path := Path(weights)).is_file():
            raise InputError(f"{path}: no such file of weights")
        return _from_file(name, path.absolute(), path.stat().st_mtime_ns)
    if name == "auto" and prefer_vgg19:
        return _best_available()
    return _keras_vgg19() if name == "vgg19" else _hub_vgg16()


@functools.cache
def _best_available() -> Backbone:
    try:
        return _keras_vgg19()
    except InputError:
        return _hub_vgg16()


@functools.cache
def _keras_vgg19() -> Backbone:
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_SILENT_HOST_SECONDS)  # Keras sets none, and firewalls stay silent
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # Keras reports downloads there
            return _read_keras("imagenet")
    except Exception as error:  # Keras raises a bare Exception for a failed download
        raise InputError(
            "VGG19's weights are not in Keras's cache and cannot be downloaded; "
            "pass --weights=FILE.h5, or --backbone=vgg16"
        ) from error
    finally:
        socket.setdefaulttimeout(usual_timeout)


@functools.cache
def _hub_vgg16() -> Backbone:
    path = platformdirs.user_cache_path("epilf") / "vgg16_convs.safetensors"
    if path.is_file():
        return _read_torchvision(path)
    import huggingface_hub

    from epilf.perceptual.download import download_tensors

    if isinstance(whole := huggingface_hub.try_to_load_from_cache(*_VGG16_ON_THE_HUB), str):
        return _read_torchvision(Path(whole))
    wanted = [f"features.{n}.{part}" for n in _TORCHVISION_CONVS for part in ("weight", "bias")]
    try:
        download_tensors(*_VGG16_ON_THE_HUB, wanted, path)
    except OutputError:
        raise
    except Exception as error:  # network and hub errors share no base class
        raise InputError(
            f"VGG16's weights ({'/'.join(_VGG16_ON_THE_HUB)} on Hugging Face) are not cached and "
            "cannot be downloaded; pass --weights=FILE.safetensors"
        ) from error
    return _read_torchvision(path)


@functools.lru_cache(2)
def _from_file(name: str, path: Path, modified: int) -> Backbone:
    held = {".safetensors": "vgg16", ".h5": "vgg19", ".hdf5": "vgg19"}.get(path.suffix.lower())
    if held is None or name not in ("auto", held):
        raise InputError(
            f"{path}: weights for vgg19 are Keras's .h5, and for vgg16 torchvision's .safetensors"
        )
    try:
        return _read_torchvision(path) if held == "vgg16" else _read_keras(str(path))
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path}: damaged, or not the weights of VGG19 without its top") from error


def _read_keras(weights: str) -> Backbone:
    """Keras's `load_weights` reads arrays only, so a file can run no code."""
    vgg19 = ARCHITECTURES["vgg19"]
    with warnings.catch_warnings(action="ignore"):
        model = vgg19.build(include_top=False, weights=weights)
    return Backbone("vgg19", {name: model.get_layer(name).get_weights() for name in vgg19.layers})


def _read_torchvision(path: Path) -> Backbone:
    weights, inputs = {}, 3
    layers = zip(ARCHITECTURES["vgg16"].layers, _TORCHVISION_CONVS.items(), strict=True)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            for name, (index, outputs) in layers:
                kernel = file.get_tensor(f"features.{index}.weight").reshape(outputs, inputs, 3, 3)
                bias = file.get_tensor(f"features.{index}.bias").reshape(outputs)
                pair = kernel.transpose(2, 3, 1, 0), bias
                weights[name] = [np.ascontiguousarray(array, np.float32) for array in pair]
                inputs = outputs
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise InputError(f"{path}: damaged, or not the weights of torchvision's VGG16") from error
    return Backbone("vgg16", weights)
