"""What users stored opens and resumes.

86047aa wrote `stored/`, but for the default model's first revision, which is from 6b32e3c, and the
folder `3721d5d`, which that commit wrote.
"""

import json
import os
import shutil

import numpy as np
import pytest
from processes import CHECKOUT

import epilf
from epilf.errors import OutputError

QUICK = {"first_iterations": 2, "iterations": 0, "progress": False}


@pytest.fixture(autouse=True, params=["86047aa", "3721d5d"])
def here(request, tmp_path, monkeypatch):
    shutil.copytree(CHECKOUT / "tests" / "stored", tmp_path, dirs_exist_ok=True)
    if request.param == "3721d5d":
        shutil.copytree(tmp_path / request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def only(commit):
    return pytest.mark.parametrize("here", [commit], indirect=True)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_finished_run_is_neither_redone_nor_refused_though_defaults_changed(here):
    before = files(here)
    again = epilf.stylize("scene", "style.png", "run", layout="npy")
    assert files(here) == before
    np.testing.assert_array_equal(again.views, np.load("run/stylised.npy"))
    np.testing.assert_array_equal(epilf.load("run").views, again.views)
    with pytest.raises(OutputError, match="made with --seed=0"):
        epilf.stylize("scene", "style.png", "run", seed=1)


def test_a_run_on_the_backbone_that_auto_chose_then_is_finished_too(here):
    path = here / "run" / "run.json"
    path.write_text(path.read_text().replace("vgg16", "vgg19").replace("6acd95", "000000"))
    before = files(here)
    epilf.stylize("scene", "style.png", "run")
    assert files(here) == before


def test_an_unfinished_run_keeps_its_views_and_paints_the_rest(here):
    before = {
        path: data for path, data in files(here / "unfinished").items() if path.suffix == ".png"
    }
    epilf.stylize(
        "scene", "style.png", "unfinished", method="paper", first_iterations=4, iterations=3
    )
    assert epilf.load("unfinished").missing == []
    assert before.items() < files(here).items()


def test_a_batch_skips_what_is_finished_and_redoes_what_is_asked_anew(here):
    (here / "batch" / "first" / "stylised.xcf").write_text("mine")
    before = files(here / "batch" / "first")
    assert epilf.batch("jobs.csv", "batch", progress=False)[0]["state"] == "skipped"
    assert files(here / "batch" / "first") == before
    assert epilf.batch("jobs.csv", "batch", overwrite=True, **QUICK)[0]["state"] == "done"
    assert json.loads((here / "batch/first/run.json").read_text())["settings"]["iterations"] == 0
    assert (here / "batch" / "first" / "stylised.xcf").read_text() == "mine"


@only("86047aa")
def test_a_view_without_a_hash_is_kept_whatever_its_time(here):
    (view := here / "batch" / "first" / "view_00_01.png").write_bytes(b"retouched")
    os.utime(view, (0, 0))
    assert "pass --overwrite" in epilf.batch("jobs.csv", "batch", **QUICK)[0]["cause"]
    assert view.read_bytes() == b"retouched"
    before = (here / "run" / "stylised.npy").read_bytes()
    epilf.stylize("scene", "style.png", "run", overwrite=True, **QUICK)
    assert (here / "run" / "stylised.npy").read_bytes() == before


@only("3721d5d")
def test_an_unfinished_run_on_views_that_were_aligned_resumes(here):
    before = {path: data for path, data in files(here / "aligned").items() if path.suffix == ".png"}
    epilf.stylize(
        "by_hand", "style.png", "aligned", method="paper", first_iterations=4, iterations=3
    )
    assert (len(before), epilf.load("aligned").grid, epilf.load("aligned").missing) == (
        2,
        (1, 4),
        [],
    )
    assert before.items() < files(here).items()


@only("3721d5d")
def test_a_training_folder_gives_the_map_that_it_gave():
    views, stored = np.load("checkpoint_map.npz")["views"], np.load("training_map.npy")
    found = epilf.estimate_disparity(views, "training", precision="float32")
    assert np.abs(found - stored).max() < 1e-4 < stored.std()


@only("86047aa")
@pytest.mark.parametrize("arrived", [False, True])
def test_a_batch_that_was_killed_in_the_middle_of_a_swap_loses_nothing(here, arrived):
    result, old = here / "batch" / "first", here / "batch" / ".work" / "first" / "old"
    (shutil.copytree if arrived else shutil.move)(result, old)
    (old / "notes.txt").write_text("mine")
    assert epilf.batch("jobs.csv", "batch", progress=False)[0]["state"] == "skipped"
    assert (result / "notes.txt").read_text() == "mine"


def test_compare_finds_a_style_that_was_named_from_another_folder(here, monkeypatch):
    monkeypatch.chdir(here / "training")
    rows = epilf.compare(here / "scene", [here / "run"], "both", progress=False)
    assert rows["run"]["style_loss_mean"] > 0


@pytest.mark.usefixtures("quick_tracing")
def test_a_training_folder_goes_on(here):
    options = {"filters": 2, "views": 3, "batch_size": 2, "crop": 26, "progress": False}
    earlier = json.loads((here / "training" / "history.json").read_text())
    history = epilf.train("epinet_d", "training", steps=3, **options)
    assert (history[:-1], history[-1]["step"]) == (earlier, 3)


@only("86047aa")
def test_a_checkpoint_gives_the_map_that_it_gave():
    stored = np.load("checkpoint_map.npz")
    found = epilf.estimate_disparity(stored["views"], "checkpoint.safetensors", precision="float32")
    assert stored["map"].std() > 1e-3
    np.testing.assert_allclose(found, stored["map"], atol=1e-4)


@only("86047aa")
def test_the_default_models_first_revision_gives_the_map_that_it_gave():
    views, stored = np.load("checkpoint_map.npz")["views"], np.load("default_revision_1_map.npy")
    found = epilf.estimate_disparity(views, "default_revision_1.safetensors")
    assert np.abs(found - stored).mean() < 1e-4 < 0.1 < stored.std()
