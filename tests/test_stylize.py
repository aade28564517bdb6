import dataclasses
import logging

import numpy as np
import pytest

import epilf
from epilf.errors import InputError, SettingError
from epilf.geometry.resample import to_grey
from epilf.perceptual import gram as gatys
from epilf.synthetic.scenes import scene

TRAINED = {"backbone": "vgg16", "progress": False}


@pytest.mark.parametrize("method", ["fast", "image"])
def test_the_seed_decides_the_result(small_scene, style, quick, method):
    first, again, other = (
        epilf.stylize(small_scene, style, method=method, seed=seed, **quick).views
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert (first != other).mean() > 0.3


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_a_missing_view_stays_missing_and_spoils_no_other(style, quick, method):
    whole = scene(grid=(3, 3), size=(32, 40))
    present = np.array([[0, 1, 1], [1, 0, 1], [1, 1, 1]], bool)
    results = []
    for junk in (0, 255):
        views = np.where(present[..., None, None, None], whole.views, np.uint8(junk))
        holed = epilf.LightField(views, present)
        results.append(epilf.stylize(holed, style, method=method, **quick))
    assert results[0].missing == [(0, 0), (1, 1)]
    np.testing.assert_array_equal(results[0].views, results[1].views)


def test_fast_never_looks_at_the_true_disparity(small_scene, style, quick):
    blind = epilf.stylize(dataclasses.replace(small_scene, disparity={}), style, **quick)
    np.testing.assert_array_equal(blind.views, epilf.stylize(small_scene, style, **quick).views)


def test_sixteen_bit_views_paint_like_eight_bit_ones(small_scene, style, quick):
    shallow = epilf.stylize(small_scene, style, **quick).views.astype(int)
    deep = epilf.stylize(small_scene.views * np.uint16(257), style, **quick).views
    assert np.abs(shallow - deep).mean() < 2


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_original_colors_changes_brightness_alone(small_scene, style, quick, method):
    options = quick | {"method": method, "original_colors": True}
    change = epilf.stylize(small_scene, style, **options).image((0, 0)) - small_scene.image((0, 0))
    assert np.abs(to_grey(change)).mean() > 3
    assert np.median(np.ptp(change, axis=2)) <= 1


def test_blended_styles_pull_by_their_shares(small_scene, quick):
    red, blue = (np.full((40, 40, 3), colour, np.uint8) for colour in [(220, 0, 0), (0, 0, 220)])

    def redness(blend):
        painted = epilf.stylize(small_scene, [red, blue], style_blend=blend, views="1x1", **quick)
        return painted.views[..., 0].mean() - painted.views[..., 2].mean()

    assert redness((1, 0)) > redness(None) + 20 > redness((0, 1)) + 40


def test_bfloat16_paints_much_as_float32_does(small_scene, style, quick):
    full, half = (
        epilf.stylize(small_scene, style, views="1x1", precision=precision, **quick).image((0, 0))
        for precision in ("float32", "bfloat16")
    )
    assert 0 < np.abs(full - half).mean() < 0.2 * np.abs(full - small_scene.image((1, 1))).mean()


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_vgg19_paints(small_scene, style, quick, random_vgg19, method):
    options = quick | {"weights": random_vgg19, "method": method, "first_iterations": 40}
    painted = epilf.stylize(small_scene, style, **options)
    before, after = (
        epilf.consistency(small_scene, result, style, weights=random_vgg19, progress=False)
        for result in (small_scene, painted)
    )
    assert after["style_loss_mean"] < 0.7 * before["style_loss_mean"]


@pytest.mark.parametrize(
    "option",
    [
        {"method": "best"},
        {"iterations": -1},
        {"style_weight": float("nan")},
        {"style_scale": 0},
        {"style_blend": (1, 2)},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(small_scene, style, option):
    with pytest.raises(SettingError, match=f"--{next(iter(option))}"):
        epilf.stylize(small_scene, style, **option)


@pytest.mark.parametrize(("side", "cause"), [(20, "under 32"), (3600, "past the limit")])
def test_views_of_an_unworkable_size_are_refused(style, side, cause):
    with pytest.raises(InputError, match=cause):
        epilf.stylize(np.zeros((1, 1, side, side, 3), np.uint8), style, size=side)


def test_a_photograph_past_the_limit_is_scaled_to_it_with_a_note(style, quick, monkeypatch, caplog):
    monkeypatch.setattr("epilf.style.inputs.MAX_VIEW_PIXELS", 48 * 36)
    monkeypatch.setattr(logging.getLogger("epilf"), "propagate", True)
    assert epilf.stylize(style[None, None, :72], style, **quick).size == (36, 48)
    assert "is painted at 48 pixels a side" in caplog.text


def test_the_papers_ranking_holds_on_antinous(data):
    antinous = epilf.load(data / "antinous", size=64, stride=2, views="3x3")
    options = {"first_iterations": 50, "iterations": 15, **TRAINED}
    painting = data / "styles" / "starry_night.jpg"
    paper, video, image = (
        epilf.consistency(
            antinous, epilf.stylize(antinous, painting, method=method, warp=warp, **options)
        )
        for method, warp in (("paper", "cubic"), ("video", "cubic"), ("image", None))
    )
    for score in ("lfec", "lfac"):
        assert paper[score] > video[score] > image[score]


def test_fast_is_painted_and_leads_the_paper_on_a_wide_row(style):
    row = scene(seed=1, grid=(1, 5), size=(96, 96), disparity_range=(-8, 4))
    slow = {"method": "paper", "warp": "cubic", "first_iterations": 60, "iterations": 20}
    fast, paper = (
        epilf.consistency(row, epilf.stylize(row, style, **options, **TRAINED), style, **TRAINED)
        for options in ({}, slow)
    )
    assert fast["lfac"] > paper["lfac"]
    assert (
        fast["style_loss_worst"]
        < 0.6 * epilf.consistency(row, row, style, **TRAINED)["style_loss_worst"]
    )


def test_tiles_leave_no_seam(style, monkeypatch):
    plain = np.full((1, 1, 48, 576, 3), 128, np.uint8)

    def contrast_by_column():
        painted = epilf.stylize(plain, style, first_iterations=10, **TRAINED).image((0, 0))
        return np.abs(np.diff(painted, axis=1)).mean((0, 2))

    whole = contrast_by_column()
    monkeypatch.setattr(gatys, "TILE_PIXELS", 48 * 320)
    left, right = (tile.window[1] for tile in gatys.vgg_tiles((48, 576)))
    tiled = contrast_by_column()
    assert tiled[[right.start - 1, left.stop - 1]].max() < 1.1 * whole.max()
    overlap, either_side = (
        tiled[right.start : left.stop],
        (tiled[: right.start], tiled[left.stop :]),
    )
    for side in either_side:
        assert overlap.mean() == pytest.approx(side.mean(), rel=0.25)


def test_outer_views_are_as_bright_and_as_sharp_as_the_first(style, quick):
    row = scene(grid=(1, 15), size=(48, 64), disparity_range=(0.3, 0.7))
    painted = epilf.stylize(row, style, **quick)
    first, last = (to_grey(painted.image((0, col))) for col in (7, 14))
    assert last.mean() == pytest.approx(first.mean(), rel=0.05)
    assert np.abs(np.diff(last)).mean() > 0.9 * np.abs(np.diff(first)).mean()
