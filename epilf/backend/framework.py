"""Provides gradients and compilation, which `keras.ops` leaves to each framework."""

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

    _GIVEN_GRADIENT = "EpilfGivenGradient"

    @tf.RegisterGradient(_GIVEN_GRADIENT)
    def _given_gradient(op: tf.Operation, upstream: Tensor, _: Tensor) -> list[Tensor]:
        (backward,) = op.graph.get_collection(f"{_GIVEN_GRADIENT}/{op.name}")
        return [None, backward(op.inputs[1], upstream)]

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
    """Returns a function of tensors, compiled for each set of shapes that it is called with.

    It reads `weights` at each call.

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
    """Returns a scalar function's value at a tensor or a list of them, and its gradient there."""
    if FRAMEWORK == "tensorflow" and tf.inside_function():
        value = function(at)
        return value, tree.pack_sequence_as(at, tf.gradients(value, tree.flatten(at)))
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
    """Returns `forward` with a custom gradient.

    `backward` takes the input and the gradient of the output, and gives that of the input.
    """

    # `tf.custom_gradient` does the same in a trace, but keeps that graph in memory for good.
    def in_graph(at: Tensor) -> Tensor:
        result = forward(at)
        with result.graph.gradient_override_map({"IdentityN": _GIVEN_GRADIENT}):
            result = tf.identity_n([result, at])[0]
        result.graph.add_to_collection(f"{_GIVEN_GRADIENT}/{result.op.name}", backward)
        return result

    if FRAMEWORK == "tensorflow" and tf.inside_function():
        return in_graph

    def gradient(at: Tensor, *given: Tensor, upstream: Tensor = None) -> Tensor:
        return backward(at, given[0] if upstream is None else upstream)  # PyTorch names it

    return ops.custom_gradient(lambda at: (forward(at), functools.partial(gradient, at)))


def aliases(variable: keras.Variable) -> list[object]:
    """Returns the objects that Keras may hand an optimiser in place of a variable."""
    if FRAMEWORK != "tensorflow":
        return [variable]
    copies = tf.distribute.get_strategy().experimental_local_results(variable.value)
    return [variable, variable.value, *copies]
