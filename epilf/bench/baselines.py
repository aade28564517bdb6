"""Does each job in the plain way, for the benchmark to measure epilf against."""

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
    """Returns a function that computes the style loss's gradient for one view.

    With Keras's own VGG in float32, its time is the baseline E.
    """
    image = tensors(lightfield.image(lightfield.reference))
    grams = style_grams(extract, fit_style(style, lightfield.size))
    content = extract(image / 2).content

    def loss(image: Tensor) -> Tensor:
        now = extract(image)
        return relative_style_loss(now.style, grams) + relative_error(now.content, content)

    gradient = compiled(lambda image: value_and_gradient(loss, image)[1], extract.weights)
    return lambda: ops.convert_to_numpy(gradient(image))


def plain_prediction(lightfield: LightField) -> Callable[[], object]:
    """Returns a function that runs the standard EPINET by Keras's `predict`, in float32.

    That is how EPINET-tf2's users run it, and its time is the baseline P.
    """
    stacks = np.random.default_rng(0).random((len(STREAMS), 1, *lightfield.size, 9), np.float32)
    network = build("epinet")
    return lambda: network.predict(list(stacks), verbose=0)
