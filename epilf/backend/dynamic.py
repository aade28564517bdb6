"""Runs code whose shapes depend on the data, on any of Keras's frameworks.

TensorFlow traces it once for every shape, which an exported model needs too. JAX and PyTorch run it
as Python, around the parts that are `compiled`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from keras import ops

from epilf.backend.framework import FRAMEWORK, Tensor

if FRAMEWORK == "tensorflow":
    import tensorflow as tf


class TensorSpec(NamedTuple):
    """Gives the shape and type of a tensor. A length of None stands for any."""

    shape: tuple[int | None, ...]
    dtype: str = "float32"


def traced[Function: Callable[..., Any]](function: Function, *specs: Any) -> Function:
    """Returns the function traced once for all shapes in TensorFlow, and unchanged elsewhere.

    Each argument has a `TensorSpec`, or a tuple or list of them.
    """

    def specified(spec: Any) -> Any:
        if isinstance(spec, TensorSpec):
            return tf.TensorSpec(*spec)
        parts = list(map(specified, spec))
        return spec._make(parts) if hasattr(spec, "_make") else parts

    if FRAMEWORK != "tensorflow":
        return function
    return tf.function(function, specified(specs), autograph=False)


def to_int(number: Tensor) -> Tensor:
    """Returns a computed length or index as an integer to slice or pad by."""
    return ops.cast(number, "int32") if FRAMEWORK == "tensorflow" else int(number)


def cond[Result](
    condition: Tensor, then: Callable[[], Result], other: Callable[[], Result]
) -> Result:
    """Returns what `then` gives if the scalar `condition` is true, and else what `other` gives."""
    if FRAMEWORK == "tensorflow":
        return ops.cond(condition, then, other)
    return then() if condition else other()


def map_fn(function: Callable[[Tensor], Tensor], count: Tensor, dtype: str = "float32") -> Tensor:
    """Stacks the results for 0 to `count - 1`. One at a time, they take little memory."""
    if FRAMEWORK == "tensorflow":
        return tf.map_fn(
            function, tf.range(count), fn_output_signature=dtype, parallel_iterations=1
        )
    return ops.stack([function(index) for index in range(count)])
