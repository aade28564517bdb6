"""Gradients and compilation, which `keras.ops` leaves to each framework."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import keras
from keras import ops, tree

from epilf.backend.devices import has_gpu

Tensor = Any

FRAMEWORK: str = keras.backend.backend()

if FRAMEWORK == "tensorflow":
    import tensorflow as tf
    from tensorflow.python.eager import record
elif FRAMEWORK == "jax":
    import jax
else:
    import torch


def tensors(nest: Any) -> Any:
    """Puts arrays, or tuples and lists of them, on the device."""
    return tree.map_structure(ops.convert_to_tensor, nest)


def compiled[Function: Callable[..., Any]](
    function: Function, weights: Sequence[keras.Variable] = ()
) -> Function:
    """For a function of tensors whose shapes fix all its own. It reads `weights` at each call.

    XLA compiles it on JAX, and on TensorFlow with a GPU; on a CPU, TensorFlow's graph is quicker.
    PyTorch runs it as it is, since its compiler takes minutes and needs tools that Windows lacks.
    """
    if FRAMEWORK == "tensorflow":
        traced = tf.function(function, autograph=False, jit_compile=has_gpu())
        return cast(Function, lambda *args: (function if tf.inside_function() else traced)(*args))
    if FRAMEWORK == "torch":
        return cast(Function, torch.no_grad()(lambda *args: function(*tensors(args))))

    @jax.jit
    def pure(values: list[Tensor], *args: Tensor) -> Tensor:
        with keras.StatelessScope(list(zip(weights, values, strict=True))):
            return function(*args)

    return cast(Function, lambda *args: pure([weight.value for weight in weights], *args))


def value_and_gradient(function: Callable[[Any], Tensor], at: Any) -> tuple[Tensor, Any]:
    """`at` is a tensor or a list of them, and so is the gradient."""
    if FRAMEWORK == "tensorflow":
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(at)
            value = function(at)
        return value, tape.gradient(value, at)
    if FRAMEWORK == "jax":
        return jax.value_and_grad(function)(at)
    leaves = [leaf.detach().requires_grad_() for leaf in tree.flatten(at)]
    with torch.enable_grad():
        value = function(tree.pack_sequence_as(at, leaves))
    return value.detach(), tree.pack_sequence_as(at, torch.autograd.grad(value, leaves))


def with_gradient(
    forward: Callable[[Tensor], Tensor], backward: Callable[[Tensor, Tensor], Tensor]
) -> Callable[[Tensor], Tensor]:
    """`backward` takes the input, and the gradient of the output."""

    def on_tape(at: Tensor) -> Tensor:
        with record.stop_recording():
            result = forward(at)
        record.record_operation("Given", [result], [at], lambda upstream: [backward(at, upstream)])
        return result

    # `tf.custom_gradient` does the same, but also keeps every graph that it is in for good.
    if FRAMEWORK == "tensorflow":
        return on_tape

    def gradient(at: Tensor, *given: Tensor, upstream: Tensor = None) -> Tensor:
        return backward(at, given[0] if upstream is None else upstream)  # PyTorch names it

    return ops.custom_gradient(lambda at: (forward(at), functools.partial(gradient, at)))
