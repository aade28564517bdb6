"""The plain ways of doing each job, which the benchmark measures epilf against."""

from collections.abc import Callable

import numpy as np
from keras import ops

from epilf.backend.framework import Tensor, compiled, tensors, value_and_gradient
from epilf.disparity.epinet.streams import STREAMS
from epilf.disparity.spec import build
from epilf.lightfield import Array, LightField
from epilf.perceptual.gram import fit_style, relative_error, relative_style_loss, style_grams
from epilf.perceptual.vgg import Extractor


def plain_evaluation(
    extract: Extractor, lightfield: LightField, style: Array
) -> Callable[[], object]:
    """The loss and its gradient for one view. With Keras's own VGG in float32, this is E."""
    image = tensors(lightfield.image(lightfield.reference))
    grams = style_grams(extract, fit_style(style, lightfield.size))
    content = extract(image / 2).content

    def loss(image: Tensor) -> Tensor:
        now = extract(image)
        return relative_style_loss(now.style, grams) + relative_error(now.content, content)

    gradient = compiled(lambda image: value_and_gradient(loss, image)[1], extract.weights)
    return lambda: ops.convert_to_numpy(gradient(image))


def plain_prediction(lightfield: LightField) -> Callable[[], object]:
    """P: Keras's `predict` of the standard EPINET in float32, as EPINET-tf2's users run it."""
    stacks = np.random.default_rng(0).random((len(STREAMS), 1, *lightfield.size, 9), np.float32)
    network = build("epinet")
    return lambda: network.predict(list(stacks), verbose=0)
