"""Walks the layers within a Keras layer, which Keras lists only for a model."""

from collections.abc import Container

import keras

from epilf.backend.framework import FRAMEWORK


def children(layer: keras.Layer) -> list[keras.Layer]:
    """Returns the layers that lie directly within a layer."""
    if isinstance(layer, keras.Model):
        return layer.layers
    # PyTorch keeps a module's children apart from its other attributes.
    attributes = [*vars(layer).values(), *(layer.children() if FRAMEWORK == "torch" else ())]
    held = (item for a in attributes for item in (a if isinstance(a, list | tuple) else [a]))
    return list(dict.fromkeys(item for item in held if isinstance(item, keras.Layer)))


def compute_in(network: keras.Layer, precision: str, exact: Container[str]) -> None:
    """Sets the precision of the features. Weights, and the layers named `exact`, keep float32."""
    for layer in children(network):
        if layer.name not in exact:
            layer.dtype_policy = precision if precision == "float32" else f"mixed_{precision}"
            compute_in(layer, precision, exact)
