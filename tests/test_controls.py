"""An artist's controls over the fast method."""

import cv2
import numpy as np
import pytest

import epilf
from epilf.errors import InputError, SettingError
from epilf.style.fast.holes import PaintedView, PatchSource
from epilf.synthetic.scenes import Traits, scene

RED, BLUE = (np.full((40, 40, 3), colour, np.uint8) for colour in [(220, 0, 0), (0, 0, 220)])


@pytest.fixture(scope="module")
def card():
    """A card before a wall, and where it is in each view."""
    random = np.random.default_rng(0)
    wall, face = (cv2.blur(random.integers(60, 200, (64, 96, 3), np.uint8), (3, 3)) for _ in "ab")
    near = np.zeros((1, 5, 64, 96), bool)
    views = np.stack([[wall] * 5])
    for col in range(5):
        near[0, col, 16:48, 38 - 3 * col : 70 - 3 * col] = True
        views[0, col, near[0, col]] = face[:32, :32].reshape(-1, 3)
    return epilf.load(views, flip="none"), near


def well_inside(mask):
    return cv2.erode(mask.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0


def test_strength_runs_evenly_from_the_photograph(small_scene, style, quick):
    def change(strength):
        painted = epilf.stylize(small_scene, style, strength=strength, **quick)
        return np.abs(painted.views.astype(int) - small_scene.views).mean()

    none, third, usual = map(change, (0, 0.25, 0.75))
    assert (none, third) == (0, pytest.approx(usual / 3, rel=0.05))


def test_the_subject_survives_and_full_strength_is_bolder(data):
    view, painting = (
        epilf.load(data / "lytro_2067", views="1x1", size=192),
        data / "styles/wave.jpg",
    )
    usual, bold = (
        epilf.consistency(view, epilf.stylize(view, painting, strength=strength), painting)
        for strength in (None, 1)
    )
    assert usual["structure"] > max(0.8, bold["structure"] + 0.05)
    assert bold["style_loss_mean"] < usual["style_loss_mean"]


@pytest.mark.parametrize("region", ["near", "FAR", "mask"])
def test_a_region_is_painted_in_every_view_and_the_rest_is_untouched(card, quick, region):
    views, near = card
    given = np.uint8(255 * near[0, 2]) if region == "mask" else region
    changed = (epilf.stylize(views, RED, region=given, **quick).views != views.views).any(-1)
    for col in range(5):
        inside = ~near[0, col] if region == "FAR" else near[0, col]
        assert changed[0, col][well_inside(inside)].all()
        assert changed[0, col][well_inside(~inside)].mean() < 0.01


def test_the_far_part_gets_its_own_style_also_where_it_was_hidden(card, quick):
    views, near = card
    painted = epilf.stylize(views, RED, far_style=BLUE, **quick).views.astype(int)
    for col in range(5):
        is_red = painted[0, col, ..., 0] > painted[0, col, ..., 2]
        assert is_red[well_inside(near[0, col])].all()
        assert not is_red[well_inside(~near[0, col])].any()


def test_paint_follows_the_users_own_geometry(card):
    views, _ = card
    painted = epilf.stylize(views, keyframe=views.views[0, 2], disparity=np.ones((64, 96), "f4"))
    np.testing.assert_array_equal(painted.views[0, 0, :, 2:], views.views[0, 2, :, :-2])
    assert not painted.disparity


def test_with_a_size_the_geometry_comes_from_the_full_size_views(card, monkeypatch):
    from epilf.disparity.sweep.estimator import SweepEstimator

    sizes, estimate = set(), SweepEstimator.estimate
    monkeypatch.setattr(SweepEstimator, "estimate", lambda *a: sizes.add(a[1].size) or estimate(*a))
    small = epilf.load(card[0], size=48)
    painted = epilf.stylize(card[0], keyframe=small.views[0, 2], size=48)
    assert sizes == {(64, 96)}
    assert cv2.PSNR(painted.views[0, 0], small.views[0, 0]) > 30


def test_a_keyframe_comes_back_and_alone_gives_the_colours(small_scene):
    keyframe = small_scene.views[1, 1] * np.array([0, 1, 0], np.uint8)
    painted = epilf.stylize(small_scene, keyframe=keyframe).views
    np.testing.assert_array_equal(painted[1, 1], keyframe)
    assert painted[..., [0, 2]].mean() < 1
    truth = small_scene.views[0, 0, ..., 1]
    assert cv2.PSNR(painted[0, 0, ..., 1], truth) > cv2.PSNR(keyframe[..., 1], truth) + 2


def test_a_keyframe_may_have_another_resolution_but_not_another_aspect(small_scene):
    large = small_scene.views[1, 1].repeat(3, 0).repeat(3, 1)
    painted = epilf.stylize(small_scene, keyframe=large)
    np.testing.assert_array_equal(painted.views[1, 1], small_scene.views[1, 1])
    with pytest.raises(InputError, match="another aspect"):
        epilf.stylize(small_scene, keyframe=large[:, :108])


@pytest.mark.parametrize("option", [{"method": "paper"}, {"style": "wave.jpg"}], ids=str)
def test_a_keyframe_takes_no_style_and_no_other_method(small_scene, option):
    with pytest.raises(SettingError, match="--keyframe"):
        epilf.stylize(small_scene, keyframe=small_scene.views[1, 1], **option)


def test_a_transparent_keyframe_changes_only_what_is_painted_and_leaves_no_halo(card):
    views, near = card
    layer = np.zeros((64, 96, 4), np.uint8)
    layer[..., 1], layer[near[0, 2]] = 255, (220, 0, 0, 255)  # green that must never show
    painted = epilf.stylize(views, keyframe=layer).views
    for col in range(5):
        assert np.abs(painted[0, col][well_inside(near[0, col])] - RED[0, 0].astype(int)).max() < 9
        outside = well_inside(~near[0, col])
        assert np.abs(painted[0, col][outside].astype(int) - views.views[0, col][outside]).max() < 9
    assert (painted[..., 1].astype(int) - views.views[..., 1]).max() < 9


def test_several_keyframes_each_come_back_and_are_blended_between(card, tmp_path):
    files = [tmp_path / "view_00_00.png", tmp_path / "view_00_04 painted.png"]
    for path, colour in zip(files, (RED, BLUE), strict=True):
        cv2.imwrite(str(path), cv2.resize(colour, (96, 64))[..., ::-1])
    reds = epilf.stylize(card[0], keyframe=files).views[0, :, :8, :, 0].mean((1, 2))
    assert reds == pytest.approx([220, 198, 110, 22, 0], abs=2)
    with pytest.raises(InputError, match="second keyframe of one view"):
        epilf.stylize(card[0], keyframe=[cv2.resize(RED, (96, 64))] * 2)


def test_a_hole_gets_the_strokes_around_it_and_the_photographs_drawing():
    photograph = scene(1, (1, 1), (96, 128), traits=Traits(objects=0)).image((0, 0)) / 2 + 60
    stripes = 30 * np.sin(np.arange(96, dtype=np.float32) * np.pi / 3)[:, None, None]
    paint, flat, hole = photograph + stripes, np.zeros((96, 128), "f4"), np.zeros((96, 128), bool)
    hole[20:70, 90:100] = True
    source = PatchSource(PaintedView(paint[:, :80], photograph[:, :80], flat[:, :80]))
    filled = source.fill(
        PaintedView(np.where(hole[..., None], 0, paint), photograph, flat), hole, 2
    )
    np.testing.assert_array_equal(filled[~hole], paint[~hole])
    assert np.abs(filled - paint)[hole].mean() < 0.25 * np.abs(stripes).mean()


def test_explore_shows_each_style_at_each_strength(small_scene, random_vgg16, tmp_path):
    options = {"strengths": "0,0.4,1", "weights": random_vgg16}
    sheet = cv2.imread(str(epilf.explore(small_scene, [RED, BLUE], tmp_path / "a.png", **options)))
    cells = sheet[:, 8:, ::-1].reshape(2, 68, 5, 56, 3)
    np.testing.assert_array_equal(cells[1, 24:60, 2, :48], small_scene.views[1, 1])
    redness = (cells[:, 24:60, 2:, :48].astype(int) @ [1, 0, -1]).mean((1, 3))
    assert (np.diff(redness[0]) > 20).all()
    assert (np.diff(redness[1]) < -20).all()
    assert cells[:, :24].max((1, 3, 4)).min() > 150  # a label over each
