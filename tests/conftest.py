import gc
import importlib
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings
from processes import python
from safetensors.numpy import save_file

import epilf
from epilf.backend.startup import graphs_as_traced
from epilf.commands import COMMANDS, main
from epilf.synthetic.painting import painting
from epilf.synthetic.scenes import scene

gc.set_threshold(100_000)  # as the command does; tracing is much of the tests' time
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# The real light fields may not be passed on, so a checkout can lack them. All else can be had.
NO_DATA = "the real light fields in ../shared/data are absent"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and NO_DATA not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def scripts():
    return {
        name: importlib.import_module(f"epilf.commands.{module}").script
        for name, (module, _) in COMMANDS.items()
    }


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(NO_DATA)
    return folder


@pytest.fixture(scope="session")
def random_vgg16(tmp_path_factory):
    """A file in torchvision's layout, for tests that need a network but not a trained one."""
    random, tensors, inputs = np.random.default_rng(0), {}, 3
    widths = (64, 64, 128, 128, 256, 256, 256, 512, 512, 512, 512)
    for index, width in zip((0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24), widths, strict=True):
        kernel = random.standard_normal((width, inputs, 3, 3), np.float32)
        tensors[f"features.{index}.weight"] = kernel * (2 / 9 / inputs) ** 0.5
        tensors[f"features.{index}.bias"] = 0.1 * random.standard_normal(width, np.float32)
        inputs = width
    path = tmp_path_factory.mktemp("weights") / "vgg16.safetensors"
    save_file(tensors, path)
    return path


@pytest.fixture(scope="session")
def random_vgg19(tmp_path_factory):
    import keras

    model = keras.applications.VGG19(include_top=False, weights=None)
    random = np.random.default_rng(1)
    scales = [(2 / w[..., 0].size) ** 0.5 if w.ndim > 1 else 0.1 for w in model.get_weights()]
    pairs = zip(model.get_weights(), scales, strict=True)
    model.set_weights([random.normal(0, scale, w.shape) for w, scale in pairs])
    path = tmp_path_factory.mktemp("weights") / "vgg19.weights.h5"
    model.save_weights(path)
    return path


@pytest.fixture(scope="session")
def small_scene():
    return scene(seed=3, grid=(2, 3), size=(36, 48), disparity_range=(-1.5, 1.5))


@pytest.fixture(scope="session")
def style():
    return painting(96)


@pytest.fixture
def quick(random_vgg16):
    """Options for a stylisation that takes a moment."""
    return {"weights": random_vgg16, "first_iterations": 3, "iterations": 2, "progress": False}


@pytest.fixture
def quick_tracing():
    """Spares a training of a few steps the seconds that TensorFlow takes to optimise its graph."""
    with graphs_as_traced():
        yield


@pytest.fixture
def scene_folder(tmp_path, small_scene):
    epilf.save(small_scene, tmp_path / "scene")
    return tmp_path / "scene"


@pytest.fixture
def style_file(tmp_path, style):
    cv2.imwrite(str(tmp_path / "style.png"), style[..., ::-1])
    return tmp_path / "style.png"


@pytest.fixture
def command(capfd):
    """Runs `epilf` in this process, and gives its status, standard output and standard error."""

    def run(*arguments):
        capfd.readouterr()
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def exported(tmp_path):
    """Exports a model, runs it where epilf and Keras cannot be imported, and compares the maps."""
    program = """
import sys
import numpy as np, tensorflow as tf
assert "epilf" not in sys.modules
sys.modules["epilf"] = sys.modules["keras"] = None
serve = tf.saved_model.load(sys.argv[1]).signatures["serving_default"]
maps = [serve(views=views)["disparity"] for views in np.load(sys.argv[2]).values()]
np.savez(sys.argv[3], *maps)
"""

    as_exported = {"flip": "none", "precision": "float32"}

    def check(model, grid):
        saved, inputs, outputs = (tmp_path / name for name in ("saved", "in.npz", "out.npz"))
        epilf.export(model, saved, grid)
        batches = [
            np.stack([scene(seed, grid, size, (-1, 1)).views for seed in range(count)])
            for count, size in ((2, (37, 50)), (1, (110, 64)))
        ]
        np.savez(inputs, *batches)
        run = python("-c", program, saved, inputs, outputs)
        assert run.returncode == 0, run.stderr
        for batch, maps in zip(batches, np.load(outputs).values(), strict=True):
            expected = [epilf.estimate_disparity(views, model, **as_exported) for views in batch]
            assert np.quantile(np.abs(maps - expected), 0.995) < 1e-3 < np.std(expected)

    return check
