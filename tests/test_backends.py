"""One code on TensorFlow, JAX and PyTorch, and the path that a GPU takes."""

import gc
import json
import os
import weakref

import cv2
import numpy as np
import pytest
import small_jobs
from processes import complaints, python

from epilf.backend import devices
from epilf.backend.framework import compiled, tensors, value_and_gradient, with_gradient
from epilf.backend.precision import choose_precision
from epilf.batches import workers


@pytest.fixture(scope="module")
def on_tensorflow():
    return small_jobs.results(None)


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """NVIDIA's driver with two GPUs, which no framework can use."""
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho GPU-a\necho GPU-b\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv(devices.VISIBLE_GPUS, raising=False)


@pytest.mark.parametrize(("backend", "gpu"), [("jax", ""), ("torch", ""), ("tensorflow", "7.5")])
def test_maps_agree_and_paintings_look_alike(on_tensorflow, tmp_path, backend, gpu):
    line = ["tests/small_jobs.py", tmp_path / "out.npz", *gpu.split()]
    run = python(*line, KERAS_BACKEND=backend, XLA_FLAGS="--xla_backend_optimization_level=0")
    assert (run.returncode, complaints(run)) == (0, [])
    theirs = np.load(tmp_path / "out.npz")
    assert ("tensorflow" in theirs["modules"]) == (backend == "tensorflow")
    for name in ("default", "epinet_g", "epinet_d"):
        assert np.abs(theirs[name] - on_tensorflow[name]).mean() < 0.002 < theirs[name].std()
    assert theirs["loss"] == pytest.approx(on_tensorflow["loss"], rel=1e-3)
    gradient = on_tensorflow["gradient"]
    assert np.linalg.norm(theirs["gradient"] - gradient) < 0.02 * np.linalg.norm(gradient)
    for name in ("fast", "float32", "paper"):  # rounding sends single strokes other ways
        ours, other = (cv2.blur(each[name][0, 0], (5, 5)) for each in (on_tensorflow, theirs))
        assert np.corrcoef(ours.ravel(), other.ravel())[0, 1] > 0.98
    record = json.loads((tmp_path / "out" / "run.json").read_text())
    assert record["device"] == ("Stand-in" if gpu else "CPU")
    assert backend in record["versions"]


@pytest.mark.parametrize(
    ("visible", "expected"), [(None, ["GPU-a", "GPU-b"]), ("1", ["1"]), ("", []), ("-1", [])]
)
@pytest.mark.usefixtures("driver")
def test_the_gpus_are_those_that_the_user_has_not_hidden(monkeypatch, visible, expected):
    if visible is not None:
        monkeypatch.setenv(devices.VISIBLE_GPUS, visible)
    assert devices.nvidia_gpus() == expected


@pytest.mark.usefixtures("driver")
def test_a_gpu_that_cannot_be_used_is_named_once(scene_folder):
    run = python("-m", "epilf", "info", scene_folder, "--json", KERAS_BACKEND="torch")
    assert json.loads(run.stdout)["device"] == "CPU"
    assert run.stderr.count("torch cannot use this machine's GPU") == 1


@pytest.mark.parametrize(("capability", "precision"), [(7.5, "float32"), (9, "bfloat16")])
def test_half_precision_is_for_gpus_that_have_it(monkeypatch, capability, precision):
    monkeypatch.setattr("epilf.backend.precision.gpu", lambda: devices.Gpu("Stand-in", capability))
    assert choose_precision("auto") == precision


def visible_gpus(job, folder):
    return os.environ[devices.VISIBLE_GPUS]


@pytest.mark.usefixtures("driver")
def test_each_worker_has_a_gpu_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "run_job", visible_gpus)
    with workers.workers(2, None) as run:
        assert {gpu for _, gpu in run(["first", "second"], tmp_path)} == {"GPU-a", "GPU-b"}


@pytest.mark.parametrize(
    ("backend", "line", "cause"),
    [
        ("torch", ["flops"], "needs KERAS_BACKEND=tensorflow"),
        ("pytorch", ["flops"], "must be tensorflow, jax or torch"),
    ],
)
def test_a_backend_that_cannot_do_the_job_gets_one_line(backend, line, cause):
    run = python("-m", "epilf", *line, KERAS_BACKEND=backend)
    assert run.returncode
    assert cause in run.stderr
    assert run.stderr.count("\n") == 1


def test_a_trace_with_a_gradient_of_our_own_is_freed():
    graphs = []

    def gradient(at):
        graphs.append(weakref.ref(at.graph))
        return value_and_gradient(with_gradient(lambda x: x + 1, lambda x, up: 3 * x * up), at)[1]

    assert float(compiled(gradient)(tensors(2.0))) == 6
    gc.collect()
    assert graphs[0]() is None
