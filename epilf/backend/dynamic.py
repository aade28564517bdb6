"""Code whose shapes depend on the data.

TensorFlow traces it once for every shape, which an exported model needs too. JAX and PyTorch run it
as Python, around the parts that are `compiled`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from keras import ops

from epilf.backend.framework import FRAMEWORK, Tensor

if FRAMEWORK == "tensorflow":
    import tensorflow as tf


class Form(NamedTuple):
    """Of a tensor. A length of None is any."""

    shape: tuple[int | None, ...]
    dtype: str = "float32"


def graph[Function: Callable[..., Any]](function: Function, *forms: Any) -> Function:
    """Each argument has a `Form`, or a tuple or list of them."""

    def specified(form: Any) -> Any:
        if isinstance(form, Form):
            return tf.TensorSpec(*form)
        parts = list(map(specified, form))
        return form._make(parts) if hasattr(form, "_make") else parts

    if FRAMEWORK != "tensorflow":
        return function
    return tf.function(function, specified(forms), autograph=False)


def whole(number: Tensor) -> Tensor:
    """A length or a place that was computed, to cut or pad by."""
    return ops.cast(number, "int32") if FRAMEWORK == "tensorflow" else int(number)


def branch[Result](
    condition: Tensor, then: Callable[[], Result], other: Callable[[], Result]
) -> Result:
    if FRAMEWORK == "tensorflow":
        return ops.cond(condition, then, other)
    return then() if condition else other()


def in_turn(function: Callable[[Tensor], Tensor], count: Tensor, dtype: str = "float32") -> Tensor:
    """Stacks the results for 0 to `count - 1`. One at a time, they take little memory."""
    if FRAMEWORK == "tensorflow":
        return tf.map_fn(
            function, tf.range(count), fn_output_signature=dtype, parallel_iterations=1
        )
    return ops.stack([function(index) for index in range(count)])
