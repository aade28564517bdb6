import inspect
import json
import pydoc

import keras
import numpy as np
import pytest
from PIL import Image

import epilf
from epilf.errors import InputError, SettingError
from epilf.style.settings import Request
from epilf.synthetic.scenes import scene

BLOCK = """
from keras import layers

def block(features, filters, name):
    return layers.Conv2D(filters, {}, activation="relu", name=name)(features)
"""


def test_help_and_the_signature_show_every_option():
    text, parameters = (
        pydoc.plain(pydoc.render_doc(epilf.stylize)),
        inspect.signature(epilf.stylize).parameters,
    )
    assert list(parameters)[:3] == ["lightfield", "style", "output"]
    assert parameters["style_scale"].default == 1
    assert "style_scale: more gives larger strokes (default 1.0)" in text
    assert all(f"{name}: " in text for name in parameters)


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("crop", [0, 0, 64, 64], (0, 0, 64, 64)),
        ("crop", np.array([0, 0, 64, 64]), (0, 0, 64, 64)),
        ("views", " 3 X 5", (3, 5)),
        ("style_blend", "3,1", (3, 1)),
        ("original_colors", "false", False),
        ("original_colors", "YES", True),
        ("method", "Paper", "paper"),
        ("seed", np.int64(3), 3),
        ("seed", "3.0", 3),
        ("style_scale", np.float32(0.5), 0.5),
        ("size", None, None),
    ],
)
def test_an_option_is_taken_as_people_write_it(name, given, meant):
    assert getattr(Request.parse(style=["a", "b"], **{name: given}), name) == meant


@pytest.mark.parametrize(
    ("option", "line"),
    [
        (
            {"original_colors": "perhaps"},
            "--original_colors is 'perhaps', but must be a valid boolean",
        ),
        ({"crop": [0, 0, 64]}, "--crop is [0, 0, 64], but must be X,Y,W,H, in whole numbers"),
        ({"seed": -1}, "--seed is -1, but must be greater than or equal to 0"),
        ({"style": 3}, "--style is 3, but must be a path, an array or a PIL image"),
        ({"colour": 1}, "there is no option 'colour'"),
        ({"angular_weight": 1}, "--angular_weight does nothing with --method=fast"),
    ],
)
def test_a_bad_option_gets_one_clear_line(option, line):
    with pytest.raises(SettingError) as refusal:
        Request.parse(**{"style": "a"} | option)
    assert str(refusal.value) == line


@pytest.mark.parametrize(("model", "filters"), [("epinet", 0), ("epinet", 10**6), ("epinet_g", 7)])
def test_impossible_filters_are_refused_before_any_work(tmp_path, model, filters):
    with pytest.raises(SettingError, match=f"--filters is {filters}"):
        epilf.train(model, tmp_path / "run", filters=filters)
    assert not list(tmp_path.iterdir())


def test_a_pil_image_is_a_style(small_scene, style, quick):
    painted = (
        epilf.stylize(small_scene, s, views="1x1", **quick) for s in (style, Image.fromarray(style))
    )
    np.testing.assert_array_equal(*(result.views for result in painted))


@pytest.mark.parametrize("name", ["default", "epinet_g"])
def test_a_loaded_keras_model_is_taken_back_and_follows_its_weights(name):
    made, network = scene(1, (9, 9), (32, 40), (-1, 1)), epilf.models.load(name)
    assert isinstance(network, keras.Model)
    usual = epilf.estimate_disparity(made, name, precision="float32")
    np.testing.assert_allclose(epilf.estimate_disparity(made, network), usual, atol=5e-3)
    network.set_weights([0.9 * weight for weight in network.get_weights()])
    assert np.abs(epilf.estimate_disparity(made, network) - usual).mean() > 0.01


def test_a_keras_model_of_another_kind_is_refused(small_scene):
    with pytest.raises(InputError, match="must take four stacks"):
        epilf.estimate_disparity(
            small_scene, keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        )


@pytest.mark.usefixtures("quick_tracing")
def test_a_block_in_ones_own_file_is_trained_profiled_scored_and_exported(
    command, tmp_path, monkeypatch
):
    from epilf.disparity import estimators
    from epilf.disparity.epinet.network import VARIANTS

    monkeypatch.chdir(tmp_path)
    epilf.synth("set", scenes=2, size=48, views="3x3", disparity_range=(-1, 1))
    for name, side in (("mine", 3), ("wide", 5)):
        (tmp_path / f"{name}.py").write_text(BLOCK.format(side))

    def run(line):
        result = command(*line.split())
        VARIANTS.pop("mine", None)  # as in a new process
        estimators._checkpoint.cache_clear()
        return result

    tiny = "--filters=2 --views=3 --steps=2 --batch_size=2 --crop=24 --data=set"
    assert run(f"train --block=mine.py --output=run {tiny}")[0] == 0
    stream, merged = (9 * 3 * 2 + 2) + 2 * (9 * 2 * 2 + 2), 7 * (9 * 8 * 8 + 8)
    row = json.loads(run("score set --model=run --block=mine.py --json")[1])["run"]
    assert row["parameters"] == 4 * stream + merged + (4 * 8 * 8 + 8) + (4 * 8 + 1)
    assert row["mse_x100"] > 0
    assert json.loads(run("flops --block=mine.py --model=mine --json")[1])["mine"]["gflops"] > 1000
    assert run("export --model=run --block=mine.py --views=3x3 --output=saved")[0] == 0
    assert (tmp_path / "saved" / "saved_model.pb").exists()
    assert "pass its file as --block" in run("score set --model=run")[2]
    assert "must take 2 pixels off" in run("flops --block=wide.py")[2]
