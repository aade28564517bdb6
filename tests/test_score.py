import configparser
import csv
import json
import zipfile

import cv2
import numpy as np
import pytest
import scipy.ndimage

import epilf
from epilf.errors import InputError
from epilf.io import benchmark
from epilf.io.pfm import read_pfm, write_pfm
from epilf.metrics.benchmark import benchmark_scores
from epilf.synthetic.scenes import scene


@pytest.mark.parametrize(
    ("name", "right"),
    [("spo", (1.313, 2.594, 13.708, 69.057)), ("epinet", (0.266, 0.510, 2.786, 30.954))],
)
def test_published_maps_get_their_published_scores(command, data, name, right):
    out = command("score", data / "published" / f"{name}_cotton.pfm", data / "cotton", "--json")[1]
    scores = json.loads(out)
    assert list(scores.values())[:4] == pytest.approx(right, abs=6e-4)
    assert scores["discontinuities_badpix_0.07"] > scores["badpix_0.07"]


def test_scores_follow_their_definitions():
    disparity = np.full((70, 70), 9.0)
    disparity[15:-15, 15:-15] = np.repeat([0.005, 0.01, 0.05, -0.2], 10)
    scores = benchmark_scores(disparity, np.zeros((70, 70)), {})
    expected = [25 * (0.005**2 + 0.01**2 + 0.05**2 + 0.2**2), 25, 50, 50, 1]
    assert list(scores.values()) == pytest.approx(expected)
    disparity[15:-15, 15:25] = np.nan
    scores = benchmark_scores(disparity, np.zeros((70, 70)), {})
    assert (scores["mse_x100"], scores["badpix_0.07"]) == (None, 50)


def test_a_map_of_another_size_is_refused(command, scene_folder, tmp_path):
    write_pfm(tmp_path / "map.pfm", np.zeros((30, 30)))
    assert "map.pfm: the map is 30x30" in command("score", tmp_path / "map.pfm", scene_folder)[2]


@pytest.fixture
def downloaded(tmp_path):
    """The benchmark's folders, tiny. Its test scenes have no truth."""
    names = [f"training/{name}" for name in benchmark.SUBMISSION_SCENES] + ["additional/tower"]
    for seed, name in enumerate(names):
        made = scene(seed, (2, 2), (32, 32))
        epilf.save(made.views if "herbs" in name else made, tmp_path / "set" / name, "benchmark")
    return tmp_path / "set"


def test_the_means_leave_out_the_additional_scenes(downloaded, tmp_path):
    options = {"model": "default", "flip": "none", "progress": False}
    row = epilf.score(scene=downloaded, figure=tmp_path / "a.svg", **options)["default"]
    errors = {name: scores["mse_x100"] for name, scores in row["scenes"].items()}
    assert errors.pop("tower") > 0
    assert row["mse_x100"] == pytest.approx(np.mean(list(errors.values())))
    assert "sideboard: truth" in (tmp_path / "a.svg").read_text()


def test_a_submission_has_what_the_toolkit_checks_for(downloaded, tmp_path, monkeypatch):
    options = {"model": "default", "flip": "none", "submission": tmp_path / "a.zip"}
    with pytest.raises(InputError, match="lacks backgammon, dots"):
        epilf.score(scene=downloaded / "additional", **options)
    with pytest.raises(InputError, match="maps of 512x512"):
        epilf.score(scene=downloaded, **options)
    monkeypatch.setattr(benchmark, "SUBMISSION_SIZE", (32, 32))
    epilf.score(scene=downloaded, **options)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert len(archive.namelist()) == 24
        assert float(archive.read("runtimes/herbs.txt")) > 0
        assert archive.read("disp_maps/herbs.pfm").split(b"\n")[:2] == [b"Pf", b"32 32"]
        archive.extractall(tmp_path)
    expected = epilf.estimate_disparity(downloaded / "training" / "herbs", flip="none")
    np.testing.assert_array_equal(read_pfm(tmp_path / "disp_maps" / "herbs.pfm"), expected)


@pytest.mark.parametrize(("name", "is_fine"), [("backgammon", True), ("pyramids", False)])
def test_the_high_resolution_truth_serves_where_the_toolkit_takes_it(tmp_path, name, is_fine):
    folder, random = tmp_path / name, np.random.default_rng(0)
    disparity, fine = (random.normal(0, 0.05, (side, side)).astype("f4") for side in (70, 700))
    write_pfm(folder / "gt_disp_lowres.pfm", disparity)
    write_pfm(folder / "gt_disp_highres.pfm", fine)
    for resolution, side in (("lowres", 70), ("highres", 700)):
        cv2.imwrite(
            str(folder / f"mask_discontinuities_{resolution}.png"), np.eye(side, dtype="u1")
        )
    (scores,) = epilf.score(maps=[folder / "gt_disp_lowres.pfm"], scene=folder).values()
    error = (scipy.ndimage.zoom(disparity, 10, order=0) - fine)[150:-150, 150:-150]
    assert scores["mse_x100"] == pytest.approx(100 * np.mean(error**2) * is_fine)
    assert scores["discontinuities_badpix_0.07"] == pytest.approx(
        100 * np.mean(abs(error.diagonal()) > 0.07)
    )


def test_the_parameters_hold_all_that_the_toolkit_reads(small_scene, tmp_path):
    parser = configparser.ConfigParser()
    parser.read(epilf.save(small_scene, tmp_path / "a", "benchmark") / "parameters.cfg")
    assert [parser.getint("intrinsics", f"image_resolution_{a}_px") for a in "xy"] == [48, 36]
    assert parser.getfloat("meta", "disp_max") == pytest.approx(1.5, abs=0.11)
    assert {"disp_min", "depth_map_scale"} < parser["meta"].keys()
    assert {"focal_length_mm", "sensor_size_mm"} < parser["intrinsics"].keys()
    assert {"baseline_mm", "focus_distance_m"} < parser["extrinsics"].keys()


@pytest.fixture
def maps_and_scenes(tmp_path):
    """Three scenes, and maps that are off by 0.1 for the first and by 0.3 for the second."""
    (maps := tmp_path / "maps" / "Run 1" / "R&D_2").mkdir(parents=True)
    for seed, name in enumerate(("dino", "r&d_02", "dino_2")):
        made = scene(seed, (1, 2), (40, 40))
        epilf.save(made, tmp_path / "scenes" / name, "benchmark")
        if path := (maps.parent / "ours_Dino-disp.PFM", maps / "disp.pfm", None)[seed]:
            write_pfm(path, made.disparity[0, 1] + 0.1 + 0.2 * seed)
    for name in ("ours_Dino-disp_depth.pfm", "dinosaur.pfm"):
        write_pfm(maps.parent / name, np.zeros((40, 40)))
    return tmp_path / "maps", tmp_path / "scenes"


def test_a_folder_of_maps_is_matched_by_name_and_tabulated(maps_and_scenes, tmp_path, command):
    status, _, error = command("score", *maps_and_scenes, f"--table={tmp_path / 'a.csv'}")
    assert status == 0
    assert "no scene is named like dinosaur.pfm" in error
    assert "has no map of dino_2" in error
    with (tmp_path / "a.csv").open() as table:
        found = {row["scene"]: float(row["mse_x100"]) for row in csv.DictReader(table)}
    assert found == pytest.approx({"dino": 1, "r&d_02": 9, "mean": 5}, rel=1e-3)
    command("score", *maps_and_scenes, f"--table={tmp_path / 'a.tex'}")
    assert r"r\&d\_02 & 9.000 & 100.000" in (tmp_path / "a.tex").read_text()


def test_two_maps_of_one_scene_are_refused(maps_and_scenes, command):
    write_pfm(maps_and_scenes[0] / "dino.pfm", np.zeros((40, 40)))
    status, _, error = command("score", *maps_and_scenes)
    assert (status, "both maps of dino" in error) == (1, True)
