"""Exported EPINETs in the runtimes that they are for."""

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter

import epilf
from epilf.disparity.checkpoint import Checkpoint, named_weights, values_of, write_checkpoint
from epilf.disparity.epinet.network import PUBLISHED
from epilf.disparity.epinet.streams import EpiStacks
from epilf.disparity.spec import Spec
from epilf.errors import SettingError
from epilf.synthetic.scenes import scene
from epilf.training.starts import start_near_identity


@pytest.mark.parametrize("name", PUBLISHED)
def test_onnx_runtime_and_litert_give_keras_maps_at_any_size(name, tmp_path):
    spec, model = Spec(name, 3, 4, input_scaling=True), tmp_path / "model.safetensors"
    start_near_identity(network := spec.build(), np.random.default_rng(0))
    write_checkpoint(model, Checkpoint(spec, values_of(named_weights(network)), {}))
    onnx, litert = (str(epilf.export(model, tmp_path / n, 3)) for n in ("a.onnx", "a.tflite"))
    session, runner = onnxruntime.InferenceSession(onnx), Interpreter(litert).get_signature_runner()
    for size, count in (((37, 50), 2), ((64, 30), 1)):
        views = np.stack([scene(seed, (3, 3), size, (-1, 1)).views for seed in range(count)])
        stacks = EpiStacks(3)(np.pad(views, [(0, 0)] * 3 + [(11, 11)] * 2 + [(0, 0)], "edge"))
        expected = np.asarray(network(stacks))[..., 0]
        found = session.run(["disparity"], {"views": views})[0], runner(views=views)["disparity"]
        assert np.abs(np.subtract(found, expected)).max() < 0.01 * expected.std()


def test_the_default_model_is_refused_with_the_reason(tmp_path):
    with pytest.raises(SettingError, match="onnx is for an EPINET"):
        epilf.export("default", tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())
