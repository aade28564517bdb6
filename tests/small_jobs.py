"""Small jobs of every kind, for any Keras backend: `python small_jobs.py OUTPUT.npz [CAPABILITY]`.

With a compute capability, a CPU takes the path of such a GPU.
"""

import sys
from pathlib import Path

import numpy as np

import epilf
from epilf.backend import devices, precision, startup
from epilf.synthetic.painting import painting
from epilf.synthetic.scenes import scene


def loss_and_gradient(image, style):
    from keras import ops

    from epilf.backend.framework import compiled, tensors, value_and_gradient
    from epilf.perceptual.gram import relative_style_loss, style_grams
    from epilf.perceptual.weights import load_backbone

    extract = load_backbone().extractor()
    grams = style_grams(extract, style.astype(np.float32))

    def evaluated(image):
        return value_and_gradient(lambda at: relative_style_loss(extract(at).style, grams), image)

    return map(ops.convert_to_numpy, compiled(evaluated, extract.weights)(tensors(image)))


def results(folder):
    grid = scene(seed=3, size=(48, 64), disparity_range=(-1.5, 1.5))
    views = grid.views.copy()
    views[:, :, :14] = 255  # a burnt-out sky, which takes a path of its own
    few, style = epilf.LightField(views[4:5, 3:6], np.ones((1, 3), bool)), painting(64)
    short = {"backbone": "vgg16", "progress": False, "flip": "none"}
    paper = {"method": "paper", "first_iterations": 13, "iterations": 2}
    maps = {
        name: epilf.estimate_disparity(views, name, flip="none", precision="float32")
        for name in ("default", "epinet_g", "epinet_d")
    }
    loss, gradient = loss_and_gradient(grid.image((4, 4)), style)
    return maps | {
        "loss": loss,
        "gradient": gradient,
        "fast": epilf.stylize(few, style, folder, first_iterations=6, **short).views,
        "float32": epilf.stylize(
            few, style, first_iterations=6, precision="float32", **short
        ).views,
        "paper": epilf.stylize(few, style, **paper, **short).views,
    }


def refuse_numpy_on_tensors():
    """NumPy can read PyTorch's tensors on a CPU alone. Keras knows to move them first."""
    import torch

    def guarded(method):
        def read(*arguments, **keywords):
            assert "keras" in Path(sys._getframe(1).f_code.co_filename).parts
            return method(*arguments, **keywords)

        return read

    torch.Tensor.__array__ = guarded(torch.Tensor.__array__)


if __name__ == "__main__":
    output, *asked = sys.argv[1:]
    if asked:
        devices.gpu = precision.gpu = startup.gpu = lambda: devices.Gpu("Stand-in", float(asked[0]))
    if startup.start_keras() == "torch":
        refuse_numpy_on_tensors()
    np.savez(output, **results(Path(output).with_suffix("")), modules=list(sys.modules))
