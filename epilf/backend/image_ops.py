"""Provides small operations on `(batch, height, width, channels)` tensors, on any framework."""

from keras import ops

from epilf.backend.framework import Tensor

LUMA = (0.299, 0.587, 0.114)


def luma(rgb: Tensor) -> Tensor:
    """Returns the brightness of `(..., 3)` RGB as float32 `(...)`, on the same scale."""
    pixels = ops.reshape(ops.cast(rgb, "float32"), (-1, 3))
    grey = ops.matmul(pixels, ops.convert_to_tensor([[weight] for weight in LUMA]))
    return ops.reshape(grey, ops.shape(rgb)[:-1])


def span(tensor: Tensor, axis: int, start: Tensor, length: Tensor) -> Tensor:
    """Returns `length` items of one axis from `start`. Beyond its ends, they repeat."""
    places = ops.clip(start + ops.arange(length, dtype="int32"), 0, ops.shape(tensor)[axis] - 1)
    return ops.take(tensor, places, axis)


def bordered(image: Tensor, width: int) -> Tensor:
    """Returns the image with a mirrored border of that many pixels."""
    return ops.pad(image, [(0, 0), (width, width), (width, width), (0, 0)], "symmetric")


def smoothed(image: Tensor, *gaps: int) -> Tensor:
    """Returns the image blurred, for each gap, by the mean of 3x3 pixels that far apart.

    Gaps of 1 and 3 make a 9x9 box.
    """
    for gap in gaps:
        wide = bordered(image, gap)
        rows = wide[:, : -2 * gap] + wide[:, gap:-gap] + wide[:, 2 * gap :]
        image = (rows[:, :, : -2 * gap] + rows[:, :, gap:-gap] + rows[:, :, 2 * gap :]) / 9
    return image


def slopes(image: Tensor) -> Tensor:
    """Returns the central differences of one channel, as the two channels (down, right)."""
    wide = bordered(image, 1)
    down, right = wide[:, 2:, 1:-1] - wide[:, :-2, 1:-1], wide[:, 1:-1, 2:] - wide[:, 1:-1, :-2]
    return ops.concatenate([down, right], -1) / 2


def interleaved(even_rows: Tensor, odd_rows: Tensor) -> Tensor:
    """Doubles the size. Each argument has the channels of two pixels, left and right."""
    batch, height, width, channels = ops.shape(even_rows)
    rows = ops.concatenate([even_rows, odd_rows], 2)
    return ops.reshape(rows, (batch, 2 * height, 2 * width, channels // 2))


def doubled(image: Tensor) -> Tensor:
    """Returns the image at twice the size, with each pixel repeated."""
    pairs = ops.concatenate([image, image], -1)
    return interleaved(pairs, pairs)


def enlarged(planes: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """Returns `(..., height, width)` planes resized bilinearly.

    Unlike Keras's own, it takes traced sizes, and XLA has its gradient.
    """

    def weights(before: Tensor, after: Tensor) -> Tensor:
        ratio = ops.cast(before, "float32") / ops.cast(after, "float32")
        places = (ops.arange(after, dtype="float32") + 0.5) * ratio - 0.5
        places = ops.minimum(ops.relu(places), ops.cast(before - 1, "float32"))
        return ops.relu(1 - ops.abs(places[:, None] - ops.arange(before, dtype="float32")))

    rows, cols = map(weights, ops.shape(planes)[-2:], (height, width), strict=True)
    return ops.matmul(ops.matmul(rows, planes), ops.transpose(cols))
