"""Counts a network's work with the TensorFlow profiler. A multiply-add counts as two."""

import time

import keras
import tensorflow as tf

from epilf.backend.devices import has_gpu
from epilf.disparity.spec import Spec

_SIDE = 512


def profiled(network: keras.Model, spec: Spec, timed: bool) -> dict[str, float]:
    """Returns the `gflops` of one pass at 512x512 and, if `timed`, its `seconds`."""
    inputs = tf.nest.map_structure(tf.constant, spec.example(_SIDE))
    traced = tf.function(lambda inputs: network(inputs), autograph=False)
    function = traced.get_concrete_function(inputs)
    builder = tf.compat.v1.profiler.ProfileOptionBuilder
    options = builder(builder.float_operation()).with_empty_output().build()
    count = tf.compat.v1.profiler.profile(function.graph, options=options).total_float_ops
    if not timed:
        return {"gflops": count / 1e9}
    for _ in range(1 + has_gpu()):  # on a GPU the first pass tries out cuDNN's algorithms
        started = time.perf_counter()
        tf.nest.flatten(function(inputs))[0].numpy()
    return {"gflops": count / 1e9, "seconds": time.perf_counter() - started}
