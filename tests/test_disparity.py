import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import epilf
from epilf.disparity.sweep import estimator as sweep_estimator
from epilf.errors import InputError, SettingError
from epilf.geometry.depth import depth_metres
from epilf.geometry.flow import deepflow
from epilf.geometry.resample import enlarged_maps
from epilf.geometry.tiling import tiles
from epilf.io.pfm import read_pfm
from epilf.metrics.benchmark import benchmark_scores, scored
from epilf.synthetic.camera import Camera
from epilf.synthetic.scenes import Traits, scene


def mean_error(disparity, truth):
    return scored(np.abs(disparity - truth)).mean()


@pytest.mark.parametrize(
    ("grid", "view", "span", "traits"),
    [
        ((9, 9), (4, 4), (-8, 4), Traits()),
        ((9, 9), (4, 4), (-2, 2), Traits(thin=1)),
        ((9, 9), (4, 4), (-2, 2), Traits(camera=Camera(noise=15))),
        ((9, 9), (0, 0), (-2, 2), Traits()),
        ((1, 9), (0, 4), (-2, 2), Traits()),
        ((2, 2), (0, 0), (-20, 5), Traits()),
    ],
    ids=["wide", "thin", "noisy", "corner", "row", "pair"],
)
def test_the_default_model_beats_deepflow(grid, view, span, traits):
    made = scene(5, grid, (128, 160), span, traits)
    flow = deepflow(made.image(view), made.image((view[0], view[1] + 1)))
    ours = mean_error(epilf.estimate_disparity(made, view=view), made.disparity[view])
    assert ours < 0.6 * mean_error(-flow[..., 0], made.disparity[view])


@pytest.mark.parametrize(("views", "mse", "badpix"), [("9x9", 0.25, 1), ("3x3", 1, 8)])
def test_the_default_model_on_cotton(data, views, mse, badpix):
    disparity = epilf.estimate_disparity(data / "cotton", views=views)
    scores = benchmark_scores(disparity, read_pfm(data / "cotton" / "gt_disp_lowres.pfm"), {})
    assert scores["mse_x100"] < mse
    assert scores["badpix_0.07"] < badpix


def test_on_a_pair_the_default_model_beats_semi_global_matching(data):
    left, right = (cv2.imread(str(data / "cones" / f"im{n}.png")) for n in (2, 6))
    truth = cv2.imread(str(data / "cones" / "disp2.png"), 0)[:, 64:] / 4
    matcher = cv2.StereoSGBM.create(0, 64, 3, 216, 864, mode=cv2.STEREO_SGBM_MODE_HH)
    ours = epilf.estimate_disparity(np.stack([left, right])[None, ..., ::-1], view=(0, 0))
    bad = [
        np.mean(np.abs(found[:, 64:] - truth)[truth > 0] > 1)
        for found in (ours, matcher.compute(left, right) / 16)
    ]
    assert bad[0] < 0.6 * bad[1]


@pytest.mark.parametrize("grid", [(1, 2), (2, 1)])
def test_a_pair_is_mapped_from_either_view_and_when_it_is_shrunk(grid):
    made = scene(5, grid, (128, 161), (-12, 9))
    for view in made.positions:
        assert mean_error(epilf.estimate_disparity(made, view=view), made.disparity[view]) < 0.7
    small = (
        cv2.resize(
            made.disparity[0, 0][:, :160],
            None,
            fx=0.5,
            fy=0.5,
            interpolation=cv2.INTER_NEAREST_EXACT,
        )
        / 2
    )
    (enlarged,) = enlarged_maps(small[None], made.image((0, 0)).mean(2), 2)
    assert np.mean(np.abs(enlarged - made.disparity[0, 0]) > 1) < 0.02


def test_fine_quality_gives_a_better_map():
    made = scene(4, (5, 5), (64, 80), (-2, 2))
    standard, fine = (
        mean_error(epilf.estimate_disparity(made, quality=quality), made.disparity[2, 2])
        for quality in ("standard", "fine")
    )
    assert fine < 0.95 * standard


def test_the_back_wall_of_lego_knights_comes_out_farthest(data):
    disparity = epilf.estimate_disparity(data / "lego_knights")
    assert np.median(disparity[10:50]) < np.median(disparity[200:]) - 0.5


@pytest.mark.parametrize("contrast", [0, 255])
def test_views_that_are_all_alike_have_no_depth(contrast):
    view = np.random.default_rng(0).integers(0, contrast + 1, (40, 40, 3), np.uint8)
    assert not epilf.estimate_disparity(np.broadcast_to(view, (3, 3, 40, 40, 3))).any()


def test_stripes_along_a_diagonal_of_the_grid_have_their_depth():
    profile = cv2.blur(np.random.default_rng(0).integers(0, 256, (200, 1), np.uint8), (1, 3))[:, 0]
    row, col, y, x = np.ogrid[-1:2, -1:2, :64, :64]
    views = profile[100 + (y + row) - (x + col)]  # the last view is the same as the centre
    assert np.median(epilf.estimate_disparity(views, flip="none")) == pytest.approx(1, abs=0.1)


def test_a_face_of_one_exact_colour_has_no_blotches_of_invented_depth():
    views = np.full((1, 5, 160, 200, 3), 90, np.uint8)
    for col in range(5):
        views[0, col, 30:130, 50 - 3 * col : 150 - 3 * col] = 200
    face = epilf.estimate_disparity(views)[45:115, 60:128]
    assert np.abs(np.gradient(face)).max() < 0.3
    assert np.ptp(face) < 4  # it could be a card at 3, or a window onto anything farther


def test_a_blank_backdrop_lies_behind_what_stands_before_it():
    random, views = np.random.default_rng(0), np.full((1, 5, 96, 200, 3), 90, np.uint8)
    for left, disparity in ((30, 2), (120, -1)):
        card = cv2.blur(random.integers(0, 256, (50, 50, 3), np.uint8), (3, 3))
        for col in range(5):
            start = left - disparity * (col - 2)
            views[0, col, 20:70, start : start + 50] = card
    found = epilf.estimate_disparity(views, flip="none")
    assert np.median(found[20:70, 30:80]) == pytest.approx(2, abs=0.1)
    assert found[(views[0, 2] == 90).all(-1)].mean() < -0.9


def test_a_flat_scene_is_flat():
    disparity = epilf.estimate_disparity(scene(1, (5, 5), (64, 64), (0.7, 0.7)))
    np.testing.assert_allclose(scored(disparity), 0.7, atol=0.07)


@pytest.mark.parametrize("size", [(1, 1), (5, 300), (17, 16)])
def test_any_size_gives_a_finite_map_of_that_size(size):
    views = np.random.default_rng(0).integers(100, 200, (2, 3, *size, 3), np.uint8)
    disparity = epilf.estimate_disparity(views)
    assert disparity.shape == size
    assert np.isfinite(disparity).all()


def test_tiles_leave_no_seam(monkeypatch):
    made = scene(2, (3, 3), (60, 1000), (-2, 2))
    whole = epilf.estimate_disparity(made)
    monkeypatch.setattr(sweep_estimator, "_TILE_PIXEL_LEVELS", 1)
    assert len(tiles((64, 1008), 0, sweep_estimator._HALO, 16)) == 7
    difference = np.abs(epilf.estimate_disparity(made) - whole)
    assert difference.mean() < 1e-4
    assert np.quantile(difference, 0.999) < 0.01


@given(st.tuples(*[st.integers(1, 150)] * 2), st.integers(1, 10**6), st.integers(1, 6))
def test_tiles_own_each_pixel_once_and_a_halo_inside_their_cuts(cells, most, halo_cells):
    size, halo, owners = (
        (8 * cells[0], 8 * cells[1]),
        8 * halo_cells,
        np.zeros(np.multiply(cells, 8)),
    )
    for tile in tiles(size, most, halo, 8):
        owners[tile.owned] += 1
        for window, owned, side in zip(tile.window, tile.owned, size, strict=True):
            assert window.start % 8 == 0 == window.stop % 8
            assert window.start == 0 or owned.start - window.start >= halo
            assert window.stop == side or window.stop - owned.stop >= halo
    assert (owners == 1).all()


def test_the_default_model_exports(exported):
    exported("default", (3, 5))


def test_a_view_is_named_as_it_is_stored():
    made = scene(2, (3, 4), (48, 48))
    stored = made.views.swapaxes(0, 1)[::-1]
    turned = epilf.estimate_disparity(stored, view=(0, 1), transpose=True, flip="cols")
    np.testing.assert_array_equal(turned, epilf.estimate_disparity(made, view="1,3"))
    with pytest.raises(SettingError, match="the last view is 2,3"):
        epilf.estimate_disparity(made, view=(3, 0))
    with pytest.raises(InputError, match="two views"):
        epilf.estimate_disparity(made, views="1x1")


def test_the_command_writes_a_map_a_picture_and_depth(command, data, tmp_path):
    line = [
        "disparity",
        data / "cotton",
        f"--output={tmp_path / 'map.pfm'}",
        "--size=128",
        "--json",
    ]
    written = json.loads(command(*line)[1])
    assert written["view"] == [4, 4]
    assert cv2.imread(written["picture"]).shape == (128, 128, 3)
    truth = read_pfm(data / "cotton" / "gt_depth_lowres.pfm")[2::4, 2::4]
    assert np.median(np.abs(read_pfm(tmp_path / "map_depth.pfm") / truth - 1)) < 0.02


def test_depth_is_the_benchmarks(data):
    cotton = epilf.load(data / "cotton", views="1x1")
    depth = depth_metres(cotton.disparity[0, 0], cotton.calibration)
    error = np.abs(depth / read_pfm(data / "cotton" / "gt_depth_lowres.pfm") - 1)
    assert np.quantile(error, 0.98) < 1e-4  # at outlines the two maps took different samples


@pytest.mark.parametrize("name", ["cotton", "antinous"])
def test_the_least_confident_pixels_hold_most_of_the_error(data, name):
    maps = epilf.estimate_maps(data / name)
    errors = scored(maps.disparity - read_pfm(data / name / "gt_disp_lowres.pfm")) ** 2
    doubtful = scored(maps.confidence) <= np.quantile(scored(maps.confidence), 0.05)
    assert errors[doubtful].sum() > 0.7 * errors.sum()
    assert 0 <= maps.confidence.min() < maps.confidence.max() <= 1


def test_all_views_get_their_own_maps_in_the_stored_order(command, tmp_path):
    made = scene(2, (2, 3), (48, 48))
    folder = epilf.save(made.views[::-1], tmp_path / "scene", flip="none")
    (folder / "view_01_02.png").unlink()
    outputs = [f"--{name}={tmp_path / name}" for name in ("output", "confidence")]
    assert command("disparity", folder, "--view=all", "--flip=rows", *outputs)[0] == 0
    maps = epilf.estimate_maps(folder, view="all", flip="rows", progress=False)
    assert np.isnan(maps.disparity[1, 2]).all()
    assert np.median(np.abs(maps.disparity[0, 0] - made.disparity[1, 0])) < 0.1
    for name, expected in (("output", maps.disparity), ("confidence", maps.confidence)):
        assert len(list((tmp_path / name).glob("*.pfm"))) == 5
        np.testing.assert_array_equal(read_pfm(tmp_path / name / "view_00_01.pfm"), expected[0, 1])


@pytest.mark.parametrize("shift", [50, 100, -70])
def test_a_disparity_of_a_large_share_of_the_view_is_found(shift):
    wide = scene(2, (1, 2), (160, 400), (-3, 3))
    views = np.stack([wide.views[0, 0, :, 100:300], wide.views[0, 1, :, 100 + shift : 300 + shift]])
    truth = wide.disparity[0, 1][:, 100 + shift : 300 + shift] + shift
    error = np.abs(epilf.estimate_disparity(views[None], flip="none") - truth)
    assert np.median(error[:, max(0, -shift) : 200 - max(0, shift)]) < 0.5
