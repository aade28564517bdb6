"""Areas of one exact colour, such as a burnt-out sky or a render's backdrop.

They match at every disparity, so they take theirs from the pixels around them.
"""

import tensorflow as tf

from epilf.models.image_ops import Tensor

_WINDOW = 7
_LEVELS = 6  # each a third the size of the last
_ALIKE_GREY_LEVELS = 0.01


def blank(grey: Tensor) -> Tensor:
    """`(height, width)` of bool."""
    extremes = tf.stack([grey, -grey], -1)[None]
    for window in ((_WINDOW, 1), (1, _WINDOW)):
        extremes = tf.nn.max_pool2d(extremes, window, 1, "SAME")
    return extremes[0, ..., 0] + extremes[0, ..., 1] < _ALIKE_GREY_LEVELS


def with_blanks_filled(disparity: Tensor, grey: Tensor) -> Tensor:
    def filled() -> Tensor:
        known = tf.cast(~blanks, tf.float32)
        pyramid = [tf.stack([disparity * known, known], -1)[None]]
        for _ in range(_LEVELS):
            pyramid.append(tf.nn.avg_pool2d(pyramid[-1], 5, 3, "SAME"))
        sums = tf.reduce_sum(pyramid[-1], (1, 2), keepdims=True)
        values = tf.math.divide_no_nan(sums[..., :1], sums[..., 1:])
        for level in reversed(pyramid):
            values = tf.image.resize(values, tf.shape(level)[1:3])
            values = level[..., :1] + (1 - level[..., 1:]) * values
        return values[0, ..., 0]

    blanks = blank(grey)
    return tf.cond(tf.reduce_any(blanks), filled, lambda: disparity)
