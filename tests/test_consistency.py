import dataclasses

import numpy as np
import pytest

import epilf
from epilf.errors import InputError
from epilf.io.pfm import write_pfm
from epilf.metrics.angular import PERFECT_DB, lfac, lfec
from epilf.synthetic.scenes import scene


def decibels(variance):
    return pytest.approx(10 * np.log10(255**2 / variance), abs=1e-3)


def no_disparity(view):
    return np.zeros((8, 8), np.float32)


def bright_centre():
    views = np.zeros((3, 3, 8, 8, 3), np.uint8)
    views[1, 1] = 90
    return epilf.LightField(views, np.ones((3, 3), bool))


def one_in(count):
    """The variance of `count` samples of which one is 90 and the rest 0."""
    return 90**2 * (count - 1) / count**2


def test_lfec_is_the_variance_over_all_views():
    assert lfec(bright_centre(), no_disparity, False) == decibels(one_in(9))
    assert lfec(bright_centre(), no_disparity, True) == decibels(one_in(9))


def test_lfac_averages_the_variance_around_every_view():
    expected = (one_in(9) + 4 * one_in(6) + 4 * one_in(4)) / 9
    assert lfac(bright_centre(), no_disparity, False) == decibels(expected)


def test_published_lfac_takes_interior_views_and_divides_by_81():
    assert lfac(bright_centre(), no_disparity, True) == decibels(one_in(9) / 9)


def test_too_few_views_give_no_score():
    assert lfac(epilf.load(bright_centre(), views="1x3"), no_disparity, True) is None
    assert lfec(epilf.load(bright_centre(), views="1x1"), no_disparity, False) is None


def test_only_the_published_definition_counts_occluded_samples():
    views, maps = np.zeros((1, 3, 8, 20, 3), np.uint8), np.zeros((1, 3, 8, 20), np.float32)
    for col, start in enumerate((10, 8, 6)):
        views[0, col, :, start : start + 4], maps[0, col, :, start : start + 4] = 90, 2
    bar = epilf.load(views)
    assert lfec(bar, maps.__getitem__, False) == lfac(bar, maps.__getitem__, False) == PERFECT_DB
    assert lfec(bar, maps.__getitem__, True) == decibels(one_in(3) * 4 / 20)


def test_geometry_comes_from_the_original():
    original = scene(grid=(3, 3), size=(64, 64))
    frozen = np.broadcast_to(original.views[1, 1], original.views.shape)
    for known in (original, original.views):
        faithful, flat = epilf.consistency(known, original), epilf.consistency(known, frozen)
        assert faithful["geometry"] == ("true" if known is original else "estimated")
        assert faithful["lfec"] > flat["lfec"] + 3
        assert faithful["disparity_mse_x100"] == 0 < 10 < flat["disparity_mse_x100"]


def test_a_given_map_replaces_the_truth_and_may_lack_a_border(tmp_path, small_scene):
    frozen = np.broadcast_to(small_scene.views[1, 1], small_scene.views.shape)
    write_pfm(tmp_path / "flat.pfm", np.zeros((36 - 22, 48 - 22)))
    scores = epilf.consistency(small_scene, frozen, disparity=tmp_path / "flat.pfm")
    assert (scores["lfec"], scores["geometry"]) == (PERFECT_DB, "given")
    with pytest.raises(InputError, match="the map is 9x9"):
        epilf.consistency(small_scene, frozen, disparity=np.zeros((9, 9)))


def test_a_result_that_does_not_fit_its_original_is_refused(small_scene):
    with pytest.raises(InputError, match="--size"):
        epilf.consistency(small_scene, epilf.load(small_scene, size=40))
    gap = dataclasses.replace(small_scene, present=np.array([[1, 1, 1], [0, 1, 1]], bool))
    with pytest.raises(InputError, match=r"lacks view \(1, 0\)"):
        epilf.consistency(small_scene, gap)


def test_a_result_passes_on_the_options_it_was_made_with(scene_folder, tmp_path, style, quick):
    options = {"views": "1x3", "size": 44, "flip": "both"}
    stylised = epilf.stylize(scene_folder, style, tmp_path / "out", **options, **quick)
    expected = epilf.consistency(epilf.load(scene_folder, **options), stylised)
    assert epilf.consistency(scene_folder, tmp_path / "out") == expected
    assert epilf.consistency(scene_folder, tmp_path / "out", **options) == expected


def test_the_unstylised_antinous_has_the_known_losses(data):
    antinous = epilf.load(data / "antinous", size=128, stride=4)
    painting = data / "styles" / "starry_night.jpg"
    scores = epilf.consistency(antinous, antinous, painting, backbone="vgg16", progress=False)
    assert scores["style_loss_mean"] == pytest.approx(0.833, abs=0.005)
    assert scores["style_loss_worst"] == pytest.approx(0.843, abs=0.005)
    assert scores["content_loss"] == 0


def test_the_content_loss_is_the_relative_error_at_conv4_2(small_scene, style, random_vgg16):
    from epilf.perceptual.weights import load_backbone

    view = small_scene.views[1:, 1:2]
    plain = load_backbone("vgg16", random_vgg16).plain_extractor()
    before, after = (np.float64(plain(np.float32(v[0, 0])).content) for v in (view, 255 - view))
    scores = epilf.consistency(view, 255 - view, style, weights=random_vgg16, progress=False)
    assert before.shape == (1, 4, 6, 512)
    assert scores["content_loss"] == pytest.approx(
        np.sum((after - before) ** 2) / np.sum(before**2), 1e-3
    )


def test_structure_is_blind_to_contrast_and_sees_a_lost_drawing():
    views = scene(grid=(3, 3), size=(64, 64)).views
    faded, negative = (epilf.consistency(views, other) for other in (views // 2 + 40, 255 - views))
    assert (faded["structure"], negative["structure"]) == pytest.approx((1, -1), abs=1e-3)
    spoilt = views.copy()
    spoilt[2, 0] = np.random.default_rng(0).integers(0, 256, (64, 64, 3))
    scores = epilf.consistency(views, spoilt)
    assert (scores["structure"], scores["structure_corner"]) == pytest.approx((1, 0), abs=0.15)
