import csv
import json
import shutil
import signal
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import python, started, wait_for

import epilf
from epilf.backend.framework import compiled
from epilf.backend.startup import graphs_as_traced
from epilf.disparity.checkpoint import read_checkpoint
from epilf.disparity.epinet import network
from epilf.disparity.epinet.streams import stack_steps
from epilf.disparity.estimator import Maps
from epilf.disparity.spec import Spec
from epilf.errors import InputError, OutputError, SettingError
from epilf.geometry.visibility import HOLE
from epilf.geometry.warp import parallax, warp
from epilf.synthetic.scenes import Traits, scene
from epilf.training import recipes
from epilf.training.augment import Augmentation, Patch
from epilf.training.batches import Source, draw_batch
from epilf.training.data import open_data
from epilf.training.datasets import StoredScenes, SyntheticScenes, grid_maker, wide_baseline_maker
from epilf.training.recipes import Recipe
from epilf.training.starts import start_near_identity
from epilf.training.sweep_task import PairTask, SweepTask, WideBaselineTask
from epilf.training.trainer import Trainer
from epilf.training.turns import MIRRORS
from epilf.training.validation import validate

SCENE = scene(4, (7, 7), (120, 120), (0.5, 2))
TINY = {"views": "3x3", "filters": 4, "batch_size": 2, "crop": 26}


@given(st.integers(0, 10**6))
def test_after_any_augmentation_the_label_warps_the_views_onto_the_centre(seed):
    change = Augmentation.drawn(np.random.default_rng(seed), rescale=True, spare=(1, 1))
    patch = Patch(SCENE, (3, 5), 110 // change.scale, change)
    steps, label = stack_steps(5)[:, [0, -1]].reshape(-1, 2), patch.label()
    centre = patch.greys(np.zeros((1, 2), int))[0]
    for step, grey in zip(steps.tolist(), patch.greys(steps), strict=True):

        def error(factor, step=step, grey=grey):
            warped = warp(grey, parallax(factor * label.clip(-9), step))
            return np.median(np.abs(warped - centre)[label > HOLE])

        assert error(1) < min(error(0.4), error(1.7), error(-1))


@pytest.mark.parametrize("task", [SweepTask(48), WideBaselineTask(64), PairTask(64)], ids=type)
def test_in_every_mirror_the_label_warps_each_slots_view_onto_the_reference(task):
    made = SCENE if type(task) is SweepTask else wide_baseline_maker(96)((0, 2))
    batch = draw_batch(Source(task, StoredScenes([made], [1]), 4), 0, 0)
    for mirror in [None] if type(task) is PairTask else MIRRORS:
        seen = {
            k: np.asarray(v) for k, v in (task.mirrored(batch, mirror) if mirror else batch).items()
        }
        errors = np.zeros(3)
        for views, slots, label in zip(seen["views"], seen["geometry"], seen["label"], strict=True):
            margin = (views.shape[1] - task.crop) // 2
            known = np.pad(label, margin, constant_values=HOLE)
            for slot in range(0, len(views) // 2 - 1, 5):
                step = slots[slot, :2] * slots[slot, 2]
                for way, factor in enumerate((1, 0, -1)):
                    warped = warp(views[1 + slot], parallax(factor * known.clip(-9), step.tolist()))
                    errors[way] += np.median(np.abs(warped - views[0])[known > HOLE])
        assert errors[0] < 0.7 * errors[1:].min()


def test_fine_tuning_keeps_the_first_pass_and_never_gives_a_worse_model(benchmark, tmp_path):
    options = {"views": "3x3", "steps": 2, "crop": 32, "batch_size": 1, "learning_rate": 0.05}
    with graphs_as_traced():
        history = epilf.train("default", tmp_path, benchmark, init="default", **options)
    assert history[0]["typical_mae"] < history[-1]["typical_mae"]  # such a rate spoils it
    start = epilf.models.find_checkpoint("default").arrays
    best, latest = (
        read_checkpoint(tmp_path / f"{n}.safetensors").arrays for n in ("best", "latest")
    )
    assert all(np.array_equal(best[name], start[name]) for name in start)
    changed = {
        name.split("_")[0] for name in start if not np.array_equal(latest[name], start[name])
    }
    assert changed == {"choose", "polish"}


def test_camouflage_makes_outlines_faint():
    def contrast(seed, camouflaged):
        made = scene(seed, (1, 1), (96, 96), traits=Traits(1, plain=1, camouflaged=camouflaged))
        brightness = np.log(made.image((0, 0)).mean(-1))
        outline = np.abs(np.diff(made.disparity[0, 0])) > 1
        return np.median(np.abs(np.diff(brightness))[outline])

    usual, faint = (np.mean([contrast(seed, chance) for seed in range(30)]) for chance in (0, 1))
    assert faint < 0.75 * usual


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    root = tmp_path_factory.mktemp("benchmark")
    names = ["additional/kitchen", "additional/tower", "training/dino", "stratified/dots"]
    for seed, name in enumerate(names):
        epilf.save(scene(seed, (3, 3), (80, 80)), root / name, "benchmark")
    mask = np.zeros((80, 80, 4), np.uint8)
    mask[:, :50, 3] = 1
    (folder := root / "additional_invalid_area" / "kitchen").mkdir(parents=True)
    cv2.imwrite(str(folder / "input_Cam040_invalid_ver2.png"), mask)
    return root


def test_the_benchmark_is_split_and_masked_as_the_paper_does(benchmark):
    data, random = open_data(benchmark, 3, Recipe.parse("epinet")), np.random.default_rng(0)
    drawn = [data.training.draw(random, 0).disparity[1, 1] for _ in range(500)]
    masked = [truth for truth in drawn if truth[0, 0] == HOLE]
    assert len(masked) == pytest.approx(100, abs=25)
    assert (masked[0][:, 50:] > HOLE).all()
    unseen = data.validation["all"][0].disparity[1, 1]
    assert not any(np.array_equal(unseen, truth) for truth in drawn)
    recipe = Recipe.parse("epinet", "paper")
    batch = draw_batch(
        Source(recipe.task(Spec("epinet", 3)), data.training, recipe.batch_size), 0, 0
    )
    assert batch["stacks"].shape == (16, 4, 25, 25, 3)
    assert batch["label"].min() > HOLE


def test_a_mask_that_hides_the_whole_scene_is_refused(benchmark, tmp_path):
    root = shutil.copytree(benchmark, tmp_path / "copy")
    mask = root / "training" / "dino" / "input_Cam040_invalid_ver2.png"
    cv2.imwrite(str(mask), np.full((80, 80, 4), 255, np.uint8))
    with pytest.raises(InputError, match=r"invalid_ver2\.png: hides the whole scene"):
        open_data(root, 3, Recipe.parse("epinet"))


def test_a_frozen_sweep_is_all_that_training_leaves_alone():
    recipe = Recipe.parse("default", freeze_sweep=True)
    network = Trainer(Spec(), recipe, StoredScenes([SCENE], [1])).network
    inputs = Spec().example(32)
    inputs["views"] += np.random.default_rng(0).uniform(0, 255, inputs["views"].shape).astype("f4")
    before = network(inputs)
    for weight in network.trainable_weights:
        weight.assign_add(np.full(weight.shape, 0.01, np.float32))
    after = network(inputs)
    np.testing.assert_array_equal(before["level_scores"], after["level_scores"])
    assert not np.allclose(before["disparity"], after["disparity"])
    with pytest.raises(SettingError, match="--freeze_sweep does nothing without --init"):
        epilf.train(freeze_sweep=True)


def test_workers_change_nothing_in_the_batches():
    alone, helped = (
        draw_batch(
            Source(SweepTask(32), SyntheticScenes(grid_maker(3, 48), 0, 1, workers), 2), 0, 300
        )
        for workers in (0, 1)
    )
    np.testing.assert_equal(alone, helped)


def test_validation_is_by_kind_and_one_hopeless_scene_does_not_drown_the_rest():
    errors = iter([0.01, 0.04, 100])
    off = SimpleNamespace(
        estimate=lambda scene, view: Maps(scene.disparity[view] + next(errors), None, None)
    )
    row = validate(off, {"gaps": [SCENE] * 2, "unlit": [SCENE]})
    assert (row["mae"], row["badpix_0.07"]) == pytest.approx((33.35, 33.33), abs=0.01)
    assert (row["typical_mae"], row["typical_mae_gaps"]) == pytest.approx((0.342, 0.02), rel=0.01)


def test_the_papers_rate_falls_tenfold_half_way():
    optimizer = Recipe.parse("epinet", "paper", steps=10).optimizer()
    rates = []
    for step in (0, 4, 5, 9):
        optimizer.iterations.assign(step)
        rates.append(float(optimizer.learning_rate))
    assert type(optimizer).__name__ == "RMSprop"
    assert rates == pytest.approx([1e-5, 1e-5, 1e-6, 1e-6])


def test_the_usual_rate_is_lower_for_long_runs_and_for_fine_tuning():
    def rate(**options):
        return Recipe.parse("epinet_d", **options).learning_rate

    assert [rate(steps=100), rate(steps=4800)] == [0.003, 0.0015]
    assert rate(steps=100, fine_tuning=True) == 0.0003
    assert rate(steps=4800, fine_tuning=True, learning_rate=0.01) == 0.01


def test_crops_that_overhang_repeat_the_edge_and_label_the_frames_own_pixels():
    task, random = (
        Recipe.parse("epinet", fine_tuning=True, crop=30).task(Spec("epinet", 3)),
        np.random.default_rng(0),
    )
    examples = [task.example(random, lambda: SCENE) for _ in range(60)]
    repeated = [e for e in examples if not np.ptp(e["stacks"][:, :12], axis=1).any()]
    assert 0 < len(repeated) < 10
    assert min(example["label"].min() for example in examples) > HOLE


def learns(name):
    """Whether a short run lowers the error on other scenes by a fifth."""
    seen, unseen = (
        StoredScenes([scene(seed, (3, 3), (96, 96)) for seed in seeds], [1] * len(seeds))
        for seeds in (range(20), range(20, 26))
    )
    spec = Spec(name, 3, 12, name != "default")
    crop, steps = (32, 15) if name == "default" else (36, 60)
    trainer = Trainer(spec, Recipe.parse(name, steps=steps, crop=crop, batch_size=4), seen)
    if spec.input_scaling:
        start_near_identity(trainer.network, np.random.default_rng(0))
    check = Recipe.parse(name, crop=48, batch_size=16)
    task, model = check.task(spec), trainer.network
    batch = draw_batch(Source(task, unseen, check.batch_size), 0, 0)
    run = compiled(lambda batch: task.run(model, batch, False)[0], model.weights)

    def error():
        return np.abs(np.asarray(run(batch)) - batch["label"])[batch["label"] > HOLE].mean()

    before = error()
    trainer.fit(steps, lambda amount: None)
    return error() < 0.8 * before


@pytest.mark.parametrize("name", ["epinet_dc", "epinet_g"])
def test_every_kind_of_conv_learns(name):
    with graphs_as_traced():
        assert learns(name)


def test_the_default_model_learns_on_jax_without_tensorflow():
    program = (
        "import sys; sys.modules['tensorflow'] = None; sys.path.append('tests'); "
        "import test_training; assert test_training.learns('default')"
    )
    run = python("-c", program, KERAS_BACKEND="jax", XLA_FLAGS="--xla_backend_optimization_level=0")
    assert run.returncode == 0, run.stderr


def test_two_devices_share_the_papers_recipe(benchmark, tmp_path):
    program = f"""
import sys, epilf, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from epilf.training import trainer
fit = trainer.Trainer.fit
def checked(self, *arguments):
    assert self.network.distribute_strategy.num_replicas_in_sync == 2
    return fit(self, *arguments)
trainer.Trainer.fit = checked
tf.config.optimizer.set_experimental_options(dict(disable_meta_optimizer=True))
epilf.train("epinet_d", *sys.argv[1:], recipe="paper", steps=3, **{TINY})
"""
    run = python("-c", program, tmp_path / "run", benchmark)
    assert run.returncode == 0, run.stderr
    (row,) = json.loads((tmp_path / "run" / "history.json").read_text())
    assert (row["step"], row["loss"] > 0) == (3, True)
    assert np.isfinite(
        epilf.estimate_disparity(benchmark / "training/dino", tmp_path / "run")
    ).all()


def test_a_killed_run_resumes_to_the_result_of_an_unbroken_one(
    benchmark, tmp_path, command, monkeypatch
):
    options = TINY | {"model": "epinet_d", "data": benchmark, "steps": 40, "validate_every": 10}
    line = ["train", *(f"--{name}={value}" for name, value in options.items())]
    process = started("-m", "epilf", *line, f"--output={tmp_path / 'broken'}")
    wait_for((tmp_path / "broken" / "history.json").exists)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    monkeypatch.setitem(recipes._FAST_EPINET, "learning_rate", 1)  # the run keeps its own
    _, out, error = command(*line, f"--output={tmp_path / 'broken'}", "--json")
    monkeypatch.undo()
    assert "Resuming at step" in error
    assert json.loads(out)["steps"] == 40
    epilf.train(output=tmp_path / "whole", progress=False, **options)
    broken, whole = (
        read_checkpoint(tmp_path / n / "latest.safetensors") for n in ("broken", "whole")
    )
    for name, array in whole.arrays.items():
        np.testing.assert_allclose(broken.arrays[name], array, atol=1e-5)
    assert list((tmp_path / "whole" / "logs").glob("events.out.tfevents.*"))
    with pytest.raises(OutputError, match="--crop=26"):
        epilf.train(output=tmp_path / "whole", **options | {"crop": 30})


def test_a_contest_trains_each_alike_and_reports_them(benchmark, tmp_path, command, monkeypatch):
    for name in ("epinet_dc", "epinet_cd", "epinet_g"):  # each takes ten seconds to trace
        monkeypatch.delitem(network.PUBLISHED, name)
    options = TINY | {"data": benchmark, "steps": 2, "validate_every": 1, "output": tmp_path}
    with graphs_as_traced():
        status, out, _ = command("contest", "--json", *(f"--{k}={v}" for k, v in options.items()))
    rows = json.loads(out)
    assert (status, len(rows)) == (0, 2)
    assert rows["epinet_d"]["gflops"] < rows["epinet"]["gflops"]
    assert rows["epinet"]["compression"] == 1 < rows["epinet_d"]["compression"]
    bindings = [read_checkpoint(tmp_path / n / "best.safetensors").notes["binding"] for n in rows]
    assert all(each | {"model": "epinet"} == bindings[0] for each in bindings)
    with (tmp_path / "table.csv").open() as table:
        assert [float(row["mae"]) for row in csv.DictReader(table)] == [
            row["mae"] for row in rows.values()
        ]
    assert cv2.imread(str(tmp_path / "validation.png")).std() > 10
    (tmp_path / "table.csv").write_text("my notes")
    with pytest.raises(OutputError, match="was changed"):
        epilf.contest(**options)
