import functools
import json

import h5py
import numpy as np
import pytest
from keras import layers
from numpy.lib.stride_tricks import sliding_window_view

import epilf
from epilf.disparity.checkpoint import Checkpoint, named_weights, values_of, write_checkpoint
from epilf.disparity.epinet import estimator as epinet_estimator
from epilf.disparity.epinet.blocks import with_standard_kernels
from epilf.disparity.epinet.folding import folded
from epilf.disparity.epinet.streams import EpiStacks
from epilf.disparity.spec import Spec
from epilf.errors import InputError
from epilf.synthetic.scenes import scene
from epilf.training.starts import start_near_identity, widened

TABLE_I = {
    "epinet": (5_124_281, 2544.41),
    "epinet_g": (2_577_121, 1278.34),
    "epinet_dc": (3_128_865, 1552.07),
    "epinet_cd": (3_078_601, 1529.44),
    "epinet_d": (1_317_265, 649.97),
}
PAPERS_ERRORS = {  # MSE x 100 and BadPix 0.07
    "epinet": (0.9249, 7.50),
    "epinet_g": (1.4444, 26.48),
    "epinet_dc": (0.8467, 8.63),
    "epinet_cd": (0.8286, 7.17),
    "epinet_d": (0.8777, 8.25),
}
PUBLIC_STACKS = [range(76, 0, -9), range(36, 45), range(72, 0, -8), range(0, 81, 10)]


@pytest.fixture(scope="module")
def nine_by_nine():
    return scene(1, (9, 9), (40, 52), (-1, 1))


def test_parameters_and_flops_are_the_papers(command):
    table = json.loads(command("flops", f"--model={','.join(TABLE_I)}", "--json")[1])
    for name, (parameters, gflops) in TABLE_I.items():
        assert table[name]["parameters"] == parameters
        assert table[name]["gflops"] == pytest.approx(gflops, rel=0.005)
    assert table["epinet_d"]["compression"] == pytest.approx(3.8901, abs=1e-4)


def test_on_cotton_each_preset_is_no_worse_than_its_row_in_the_paper(command, data):
    table = json.loads(command("score", data / "cotton", "--model=epinet_d,epinet_g", "--json")[1])
    for name, (mse, badpix) in PAPERS_ERRORS.items():
        row = table.get(name, table["epinet_d"])
        assert row["mse_x100"] <= mse
        assert row["badpix_0.07"] <= badpix


@pytest.mark.parametrize("name", ["epinet", "epinet_dc", "epinet_cd"])
def test_a_preset_that_is_derived_from_epinet_d_gives_its_map(name):
    stacks = list(np.random.default_rng(0).random((4, 1, 26, 26, 9), np.float32))
    derived, stored = map(epilf.models.load, (name, "epinet_d"))
    assert derived.count_params() == TABLE_I[name][0]
    np.testing.assert_allclose(derived(stacks), stored(stacks), atol=0.01)


def test_a_preset_maps_a_procedural_scene(nine_by_nine):
    error = epilf.estimate_disparity(nine_by_nine, "epinet_d") - nine_by_nine.disparity[4, 4]
    assert np.median(np.abs(error)) < 0.07


def test_the_stacks_hold_the_views_that_the_public_code_takes():
    numbers = np.broadcast_to(np.arange(81).reshape(1, 9, 9, 1, 1, 1), (1, 9, 9, 2, 2, 3))
    stacks = [np.rint(255 * stack[0, 0, 0]).tolist() for stack in EpiStacks()(numbers)]
    assert stacks == [list(stack) for stack in PUBLIC_STACKS]


def test_a_block_of_ones_own_takes_the_place_of_each():
    def block(features, filters, name):
        return layers.Conv2D(filters, 3, activation="relu", name=name)(features)

    network = epilf.models.build("epinet", views=5, block=block, filters=2)
    assert network([np.zeros((1, 25, 30, 5))] * 4).shape == (1, 3, 8, 1)
    assert sum(getattr(layer, "kernel_size", None) == (3, 3) for layer in network.layers) == 19


@pytest.mark.parametrize("name", ["epinet_dc", "epinet_cd", "epinet"])
def test_epinet_d_initialises_the_others_exactly(name):
    source, random = Spec("epinet_d", 3, 4).build(), np.random.default_rng(0)
    start_near_identity(source, random)
    arrays = with_standard_kernels(values_of(named_weights(source)))
    stacks = list(random.random((4, 1, 26, 26, 3), np.float32))
    target = Checkpoint(Spec(name, 3, 4), arrays, {}).network("the test")
    assert np.ptp(source(stacks)) > 1e-3
    np.testing.assert_allclose(target(stacks), source(stacks), atol=1e-4)


def as_if_trained(spec):
    network, random = spec.build(), np.random.default_rng(0)
    start_near_identity(network, random)
    for weight in network.weights:
        if len(weight.shape) == 1:
            weight.assign(weight + random.normal(0, 0.1, weight.shape))
    return network


@pytest.mark.parametrize("name", ["epinet", "epinet_d", "epinet_g"])
def test_widening_keeps_the_output_and_lets_the_copies_differ(name):
    narrow, random, spec = (
        as_if_trained(Spec(name, 3, 6)),
        np.random.default_rng(0),
        Spec(name, 3, 14),
    )
    arrays = widened(values_of(named_weights(narrow)), 6, spec.build(), random)
    stacks = list(random.random((4, 1, 26, 27, 3), np.float32))
    wide = Checkpoint(spec, arrays, {}).network("the test")
    assert np.ptp(narrow(stacks)) > 1e-3
    np.testing.assert_allclose(wide(stacks), narrow(stacks), atol=1e-5)
    assert len(np.unique(arrays["head_conv2/kernel"][0, 0])) == 4 * 14


@pytest.mark.parametrize("name", TABLE_I)
def test_folding_keeps_the_output(name):
    network = as_if_trained(Spec(name, 3, 64))  # wide enough for Winograd's convs
    stacks = list(np.random.default_rng(0).random((4, 1, 29, 35, 3), np.float32))
    expected = network(stacks).numpy()
    result = folded(network, "float32")(stacks)
    np.testing.assert_allclose(result, expected, atol=1e-3 * expected.std())


@pytest.mark.parametrize("name", ["epinet_cd", "epinet_g"])  # between them, every kind of conv
def test_bfloat16_hardly_changes_a_presets_map(nine_by_nine, name):
    exact, quick = (
        epilf.estimate_disparity(nine_by_nine, name, precision=precision, crop=(10, 8, 24, 20))
        for precision in ("float32", "bfloat16")
    )
    assert quick.dtype == np.float32
    assert 0 < np.median(np.abs(quick - exact)) < 0.005


def legacy_file(path, filters=3):
    """As Keras 2 saved EPINET-tf2. Gives each `Sequential` as a list of layers' weights."""
    random = np.random.default_rng(0)

    def conv(inputs, outputs):
        kernel = random.normal(0, (0.6 / inputs) ** 0.5, (2, 2, inputs, outputs))
        return {"kernel": kernel, "bias": random.normal(0.05, 0.05, outputs)}

    def blocks(stage, count, inputs, width):
        made = {}
        for i in range(count):
            made[f"{stage}_c1{i}"] = conv(width if i else inputs, width)
            made[f"{stage}_c2{i}"] = conv(width, width)
            scales, shifts = random.uniform(0.7, 1.3, (2, width)), random.normal(0, 0.1, (2, width))
            values = scales[0], shifts[0] + 0.3, shifts[1], scales[1]
            names = "gamma", "beta", "moving_mean", "moving_variance"
            made[f"{stage}_BN{i}"] = dict(zip(names, values, strict=True))
        return made

    wide = 4 * filters
    parts = [blocks("S1", 3, 9, filters) for _ in range(4)] + [blocks("S2", 7, wide, wide)]
    parts.append({"S3_c10": conv(wide, wide), "S3_last": conv(wide, 1)})
    with h5py.File(path, "w") as file:
        root = file.create_group("model_weights")
        root.attrs["layer_names"] = np.array([f"sequential_{9 + i}" for i in range(6)], "S")
        for i, part in enumerate(parts):
            scope = f"_{i}" if 0 < i < 4 else ""
            group = root.create_group(f"sequential_{9 + i}")
            named = {f"{n}{scope}/{k}:0": w for n in part for k, w in part[n].items()}
            group.attrs["weight_names"] = np.array(list(named), "S")
            group.update(named)
    return parts


def numpy_forward(part, features):
    for name, layer in part.items():
        if "BN" in name:
            spread = np.sqrt(layer["moving_variance"] + 1e-3)
            features = (features - layer["moving_mean"]) / spread * layer["gamma"] + layer["beta"]
        else:
            windows = sliding_window_view(features, (2, 2), (0, 1))
            features = np.einsum("yxcij,ijco->yxo", windows, layer["kernel"]) + layer["bias"]
        if "c1" in name or "BN" in name:
            features = features.clip(0)
    return features


def test_a_legacy_checkpoint_agrees_with_plain_numpy(tmp_path, nine_by_nine):
    *streams, merged, head = legacy_file(tmp_path / "pretrained_9x9.hdf5")
    greys = nine_by_nine.views.reshape(81, 40, 52, 3) @ [0.299, 0.587, 0.114] / 255
    stacks = [np.dstack(greys[stack]) for stack in PUBLIC_STACKS]
    features = np.dstack(list(map(numpy_forward, streams, stacks, strict=True)))
    expected = numpy_forward(head, numpy_forward(merged, features))[..., 0]
    disparity = epilf.estimate_disparity(nine_by_nine, tmp_path / "pretrained_9x9.hdf5")
    assert disparity.shape == (40, 52)
    np.testing.assert_allclose(disparity[11:-11, 11:-11], expected, atol=0.01 * expected.std())


@pytest.fixture(scope="module")
def five_view_model(tmp_path_factory):
    spec = Spec("epinet_g", 5, 8, True)
    start_near_identity(network := spec.build(), np.random.default_rng(0))
    path = tmp_path_factory.mktemp("model") / "five.safetensors"
    write_checkpoint(path, Checkpoint(spec, values_of(named_weights(network)), {}))
    return path


def test_a_larger_grid_gives_its_central_views(nine_by_nine, five_view_model):
    whole = epilf.estimate_disparity(nine_by_nine, five_view_model)
    central = epilf.estimate_disparity(nine_by_nine, five_view_model, views="5x5")
    assert whole.std() > 1e-3
    np.testing.assert_array_equal(whole, central)


def test_strips_equal_the_whole(nine_by_nine, five_view_model, tmp_path, monkeypatch):
    estimate = functools.partial(epilf.estimate_disparity, nine_by_nine, precision="float32")
    whole = estimate(five_view_model)
    monkeypatch.setattr(epinet_estimator, "_STRIP_PIXELS", 1)
    monkeypatch.setattr(epinet_estimator, "_FEWEST_STRIP_ROWS", 7)
    (tmp_path / "again.safetensors").write_bytes(five_view_model.read_bytes())
    strips = estimate(tmp_path / "again.safetensors")
    np.testing.assert_allclose(strips, whole, atol=1e-4)


@pytest.mark.parametrize(
    ("grid", "span", "cause"),
    [
        ((3, 3), (-1, 1), "needs the row"),
        ((1, 9), (0, 1), "needs the row"),
        ((5, 5), (-8, 2), "beyond"),
    ],
)
def test_what_epinet_cannot_take_is_refused(five_view_model, grid, span, cause):
    with pytest.raises(InputError, match=f"{cause}.*--model=default"):
        epilf.estimate_disparity(scene(0, grid, (96, 96), span), five_view_model)


@pytest.mark.parametrize("name", ["cut.safetensors", "flipped.safetensors", "cut.hdf5"])
def test_a_damaged_checkpoint_is_named(nine_by_nine, five_view_model, tmp_path, name):
    whole = five_view_model.read_bytes()
    damaged = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:] if "flip" in name else whole[:-100]
    (tmp_path / name).write_bytes(damaged)
    with pytest.raises(InputError, match=f"{name}: damaged"):
        epilf.estimate_disparity(nine_by_nine, tmp_path / name)


def test_a_checkpoint_of_another_variant_is_refused(five_view_model, tmp_path):
    with pytest.raises(InputError, match="holds epinet_g, which cannot start this epinet_d"):
        epilf.train("epinet_d", tmp_path / "run", init=five_view_model)
    assert not (tmp_path / "run").exists()


def test_an_export_runs_with_tensorflow_alone_at_any_size(five_view_model, tmp_path, exported):
    epilf.export(five_view_model, tmp_path / "half.safetensors")
    exported(tmp_path / "half.safetensors", (5, 5))
