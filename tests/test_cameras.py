"""Captures as people make them, against the same views saved cleanly."""

import dataclasses
import functools
import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import epilf
from epilf.errors import InputError
from epilf.io.source import as_stored
from epilf.lightfield import LightField, ViewOrder
from epilf.metrics.benchmark import mse_x100
from epilf.synthetic.scenes import scene

SIZE = (128, 160)


@functools.cache
def made(grid, seed=2):
    return scene(seed, grid, SIZE, (-2, 2))


def saved(folder, views, first=0):
    folder.mkdir(exist_ok=True)
    for number, view in enumerate(views.reshape(-1, *views.shape[-3:]), first):
        cv2.imwrite(str(folder / f"IMG_{number:04d}.png"), view[..., ::-1])
    return folder


def by_hand(views, seed=0):
    """Each view but the reference is moved by about 2 pixels, and turned by a third of a degree."""
    random, moved = np.random.default_rng(seed), views.copy()
    for view in set(np.ndindex(views.shape[:2])) - {tuple(n // 2 for n in views.shape[:2])}:
        turn = cv2.getRotationMatrix2D((80, 64), random.normal(0, 0.33), 1)
        turn[:, 2] += random.normal(0, 2, 2)
        moved[view] = cv2.warpAffine(
            views[view], turn, SIZE[::-1], None, cv2.INTER_LANCZOS4, cv2.BORDER_REFLECT
        )
    return moved


def error_but_for_a_plane(disparity, truth):
    """MSE and median. Views that are not aligned leave open which plane has disparity 0."""
    y, x = np.indices(SIZE).reshape(2, -1)
    planes, error = np.column_stack([x, y, 1 + 0 * x]), (disparity - truth).ravel()
    right = np.abs(error - np.median(error)) < 0.5
    plane = planes @ np.linalg.lstsq(planes[right], error[right])[0]
    return mse_x100(disparity - plane.reshape(SIZE), truth), np.median(np.abs(error - plane))


@settings(max_examples=15)
@given(
    st.sampled_from([(1, 4), (1, 9), (1, 16), (2, 2), (3, 4), (4, 4), (5, 3), (5, 5)]),
    st.sampled_from(["none", "rows", "cols"]),
    st.sampled_from([np.uint8, np.uint16, np.float32]),
    st.integers(2, 3),
)
def test_a_stack_shows_its_grid_and_its_snake_and_is_not_resampled(grid, snake, kind, seed):
    clean = made(grid, seed)
    order = ViewOrder(snake=snake if min(grid) > 2 else "none")
    views = {np.uint8: clean.views, np.uint16: clean.views * np.uint16(257)}.get(
        kind, clean.views / np.float32(255)
    )
    stored = as_stored(LightField(views, clean.present, order))
    loaded = epilf.load(stored.reshape(-1, *SIZE, 3))
    assert (loaded.order, loaded.alignment, loaded.cameras) == (order, {}, {})
    np.testing.assert_array_equal(loaded.views, views)
    np.testing.assert_array_equal(as_stored(loaded), stored)


def test_a_missing_last_view_and_a_stray_frame_leave_the_grid_as_it_is(tmp_path, caplog):
    views = made((5, 5)).views
    (saved(tmp_path / "short", views, first=1) / "IMG_0025.png").unlink()
    for grid in (None, "5x5"):
        short = epilf.load(tmp_path / "short", grid=grid)
        assert short.missing == [(4, 4)]
        np.testing.assert_array_equal(short.views[:4], views[:4])
    for number in (0, 26):
        folder = saved(tmp_path / f"stray{number}", views, first=1)
        saved(folder, made((1, 4), 9).views[0, 0], first=number)
        np.testing.assert_array_equal(epilf.load(folder).views, views)


@pytest.mark.parametrize("grid", [(5, 5), (1, 5)])
def test_views_taken_by_hand_are_aligned(grid):
    clean = made(grid)
    truth, moved = clean.disparity[clean.reference], by_hand(clean.views)
    usual, aligned, as_they_are = (
        error_but_for_a_plane(epilf.estimate_disparity(views, align=align), truth)
        for views, align in ((clean.views, True), (moved, True), (moved, False))
    )
    assert aligned[0] < 1.5 * usual[0]
    assert aligned[1] < as_they_are[1] / 2


@pytest.mark.parametrize(
    ("rows", "cols"), [([7], [1, 5, 7, 8, 13]), ([2, 4, 7, 11, 12], [0, 5, 7, 9, 13])]
)
def test_uneven_cameras_are_measured_and_used(rows, cols):
    dense = scene(
        2,
        (15, 15),
        SIZE,
        (-0.8, 0.8),
        views=[(r, c) for r in {*rows, 1, 4, 7, 10, 13} for c in {*cols, 1, 4, 10, 13}],
    )
    even = dense.views[1::3, 1::3] if len(rows) > 1 else dense.views[7:8, 1::3]
    uneven, truth = epilf.load(dense.views[np.ix_(rows, cols)]), dense.disparity[7, 7]
    step = (cols[-1] - 7) / (uneven.place((len(rows) // 2, 4))[1] - 2)
    assert [step * (uneven.place((0, c))[1] - 2) + 7 for c in range(5)] == pytest.approx(
        cols, abs=0.2
    )
    usual = mse_x100(epilf.estimate_disparity(even) / 3, truth)
    assert mse_x100(epilf.estimate_disparity(uneven) / step, truth) < 1.5 * usual
    spread = epilf.stylize(uneven, keyframe=uneven.views[uneven.reference], iterations=0)
    trusting = epilf.stylize(
        dataclasses.replace(uneven, cameras={}),
        keyframe=uneven.views[uneven.reference],
        iterations=0,
        size=160,
    )
    assert (
        cv2.PSNR(spread.views[0, 3], uneven.views[0, 3])
        > cv2.PSNR(trusting.views[0, 3], uneven.views[0, 3]) + 2
    )


def test_results_go_back_in_the_users_order_and_framing(tmp_path, command):
    clean = made((3, 4))
    stored = as_stored(LightField(by_hand(clean.views), clean.present, ViewOrder(snake="rows")))
    folder, out = saved(tmp_path / "shots", stored), tmp_path / "out"
    info = json.loads(command("info", folder, "--json")[1])
    assert (info["rows"], info["snake"], info["alignment"]["resampled"]) == (3, "rows", True)
    painted = epilf.stylize(folder, output=out, keyframe=clean.views[1, 2])
    for row, col in np.ndindex(3, 4):
        written = cv2.imread(str(out / f"view_0{row}_0{col}.png"))[8:-8, 8:-8, ::-1]
        assert cv2.PSNR(written.copy(), stored[row, col, 8:-8, 8:-8].copy()) > 29
    assert np.abs(epilf.load(out).views.astype(int) - painted.views).mean() < 1.5
    assert epilf.consistency(folder, out)["lfec"] > 30


def test_photographs_from_all_round_are_no_light_field(tmp_path):
    views = np.stack([scene(seed, (1, 1), SIZE).views[0, 0] for seed in range(9)])
    with pytest.raises(InputError, match="this is no light field"):
        epilf.estimate_disparity(saved(tmp_path, views))
    assert epilf.load(tmp_path, check=False).grid == (3, 3)


def test_rim_views_that_are_black_in_part_are_missing():
    views = made((5, 5)).views.copy()
    views[0, 0, :, :24] = views[4, 2, -20:] = 0
    assert epilf.load(views).missing == [(0, 0), (4, 2)]


@pytest.mark.parametrize("grid", [(1, 2), (1, 4), (2, 2), (3, 3)])
def test_a_clean_capture_gets_no_note(tmp_path, command, grid):
    assert command("info", saved(tmp_path, made(grid).views))[::2] == (0, "")


@pytest.mark.parametrize(
    ("name", "grid", "near", "far"),
    [
        ("flowers", (10, 10), (150, 150), (230, 40)),
        ("flowers.mp4", (10, 10), (150, 150), (230, 40)),
        ("flowers_mosaic.png", (5, 5), (150, 150), (230, 40)),
        ("street_pair", (1, 2), (620, 1000), (100, 700)),
    ],
)
def test_real_captures_put_near_things_near(data, name, grid, near, far):
    loaded = epilf.load(data / "captures" / name)
    disparity = cv2.medianBlur(epilf.estimate_disparity(loaded), 5)
    assert loaded.grid == grid
    assert disparity[near] > disparity[far] + 0.03


def test_a_quilt_and_a_microscopes_lenslets_need_no_flag(data):
    quilt, lenslets = (
        epilf.load(data / "captures" / name) for name in ("example01.png", "microscope.jpg")
    )
    assert (quilt.layout.tiles, quilt.order, lenslets.grid) == ((8, 4), ViewOrder(), (20, 20))
