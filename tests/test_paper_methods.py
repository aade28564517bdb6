"""The paper's definitions, against values worked out from them."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import epilf
from epilf.backend.framework import tensors
from epilf.errors import DivergedError
from epilf.io.run_record import read_record
from epilf.perceptual.gram import style_grams
from epilf.perceptual.vgg import Features
from epilf.perceptual.weights import load_backbone
from epilf.style.paper import losses, orders
from epilf.style.paper.curvature import History, Pairs
from epilf.style.paper.lbfgs import Lbfgs
from epilf.style.settings import StyleSettings
from epilf.synthetic.scenes import scene


def blank(present):
    return epilf.LightField(np.zeros((*present.shape, 1, 1, 3), np.uint8), present)


def turns(method, grid):
    """When each view of a full grid is painted."""
    table = np.zeros(grid, int)
    for turn, view in enumerate(orders.plan(method, blank(np.ones(grid, bool)))):
        table[view] = turn
    return table.tolist()


def test_rings_go_from_the_middle_of_each_side_to_the_corners():
    assert turns("paper", (5, 5)) == [
        [21, 13, 9, 14, 22],
        [20, 5, 1, 6, 15],
        [12, 4, 0, 2, 10],
        [19, 8, 3, 7, 16],
        [24, 18, 11, 17, 23],
    ]
    assert turns("paper", (1, 4)) == [[3, 2, 0, 1]]


def test_video_snakes_and_follows_the_previous_frame_alone():
    assert turns("video", (3, 3)) == [[0, 1, 2], [5, 4, 3], [6, 7, 8]]
    assert orders.plan("video", blank(np.ones((3, 3), bool)))[1, 2] == {(0, 2): 1}


def test_neighbours_weigh_one_over_their_distance():
    guides = orders.plan("paper", blank(np.ones((5, 5), bool)))[0, 2]
    side, diagonal = 1 / (1 + 2**0.5), 2**-0.5 / (1 + 2**0.5)
    assert guides == pytest.approx({(1, 2): side, (1, 1): diagonal, (1, 3): diagonal})


@given(
    arrays(bool, st.tuples(st.integers(1, 6), st.integers(1, 6))).filter(np.any),
    st.sampled_from(["paper", "video", "image"]),
)
def test_every_view_is_painted_once_and_after_its_guides(present, method):
    plan = orders.plan(method, blank(present))
    assert sorted(plan) == blank(present).positions
    for turn, guides in enumerate(plan.values()):
        assert set(guides) <= set(list(plan)[:turn])
        assert sum(guides.values()) == pytest.approx(int(turn > 0 and method != "image"))


def two_neighbours():
    return [
        losses.Neighbour(0.75, np.full((1, 2, 3), 100, np.float32), np.array([[True, True]])),
        losses.Neighbour(0.25, np.full((1, 2, 3), 20, np.float32), np.array([[True, False]])),
    ]


def test_the_initial_image_is_the_weighted_mean_without_masks():
    np.testing.assert_allclose(losses.initial_image(two_neighbours()), np.full((1, 2, 3), 80))


def test_the_angular_loss_is_a_weighted_sum_of_masked_means():
    view = tf.constant([[[90.0] * 3, [60.0] * 3]])
    loss = losses.angular_loss(view, losses.angular_target(two_neighbours(), (1, 2, 3)))
    assert float(loss) == pytest.approx(0.75 * (10**2 + 40**2) / 2 + 0.25 * 70**2 / 2)
    assert float(losses.angular_loss(view, losses.angular_target([], (1, 2, 3)))) == 0


@pytest.mark.parametrize(
    ("backbone", "expected"),
    [
        ("vgg19", 5 * (1e3 / 5) / 2**2 * (9 - 1) ** 2 + 50 * (3 - 2) ** 2 + 4e5 * 0.01),
        ("vgg16", 0.1 * (9 - 1) ** 2 + 0.02 * 10 * (3 - 2) ** 2 / 2**2 + 0.001 * 2 * 0.01),
    ],
)
def test_the_terms_have_the_stated_weights(backbone, expected):
    layer = tf.fill((1, 4, 4, 2), 3.0)
    settings = StyleSettings.parse(
        method="paper", content_weight=50, style_weight=1e3, angular_weight=4e5
    )
    features, grams = Features([layer] * 5, layer), [tf.ones((2, 2))] * 5
    loss = losses.paper_loss(backbone, settings, features, grams, layer - 1, tf.constant(0.01))
    assert float(loss) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("weights", ["random_vgg16", "random_vgg19"])
@pytest.mark.parametrize("term", ["style_weight", "content_weight", "angular_weight"])
def test_gradients_match_finite_differences(request, weights, term):
    backbone = load_backbone("auto", request.getfixturevalue(weights))
    extract, random = backbone.extractor(), np.random.default_rng(0)
    image, other, style = random.uniform(0, 255, (3, 33, 36, 3)).astype(np.float32)
    grams, content = style_grams(extract, style / 2), extract(other).content
    target = losses.angular_target([losses.Neighbour(1, other, other[..., 0] > 90)], image.shape)
    only = {"style_weight": 0, "content_weight": 0, "angular_weight": 0, term: 100}
    settings = StyleSettings.parse(method="paper", **only)

    def loss(image):
        angular = losses.angular_loss(image, target)
        return losses.paper_loss(backbone.name, settings, extract(image), grams, content, angular)

    image = tf.constant(image)
    with tf.GradientTape() as tape:
        tape.watch(image)
        value = loss(image)
    gradient = tape.gradient(value, image).numpy()
    nudge = (0.05 * (np.sign(gradient) + random.normal(size=gradient.shape))).astype(np.float32)
    measured = float(loss(image + nudge) - loss(image - nudge)) / 2
    assert measured == pytest.approx((gradient * nudge).sum(), rel=0.03)


def test_the_history_gives_the_bfgs_update_of_its_last_pairs():
    random, history, pairs = np.random.default_rng(0), History(20), []
    for step in range(44):
        move, vector = random.normal(size=(2, 1, 30)).astype(np.float32)
        change = move * random.uniform(0.2, 3, 30).astype(np.float32)
        curvature = move @ change.T
        rho = (step % 7 > 0) / curvature
        history.add(tensors(Pairs(move, change, curvature, rho)))
        pairs.append((move, change, rho))
        inverse = 0.5 * np.eye(30)
        for move, change, rho in pairs[-20:]:
            turn = np.eye(30) - rho * change.T @ move
            inverse = turn.T @ inverse @ turn + rho * move.T @ move
        ours = history.inverse_hessian_times(tensors(vector), 0.5)
        np.testing.assert_allclose(ours, vector @ inverse, atol=1e-4)


def test_lbfgs_solves_an_ill_conditioned_problem():
    stiffness = np.geomspace(1e-3, 1, 48, dtype=np.float32).reshape(4, 4, 3)
    solver = Lbfgs(lambda x, goal: tf.reduce_sum(stiffness * (x - goal) ** 2))
    for goal in (100.0, 30.0):
        solved = solver.minimise(np.zeros((4, 4, 3), np.float32), tf.constant(goal), 150)
        np.testing.assert_allclose(solved, goal, atol=0.1)


def test_lbfgs_fails_on_a_loss_that_is_not_finite():
    solver = Lbfgs(lambda x, _: tf.reduce_sum(tf.math.log(x)))
    with pytest.raises(DivergedError):
        solver.minimise(-np.ones((2, 2, 3), np.float32), (), 3)


@pytest.mark.parametrize("has_addons", [True, False])
def test_the_record_names_the_warp_that_ran(
    small_scene, style, quick, tmp_path, monkeypatch, has_addons
):
    pytest.importorskip("tensorflow_addons")
    monkeypatch.setattr("epilf.geometry.warp.find_spec", lambda name: has_addons)
    for _ in ("paints", "finds it finished"):
        epilf.stylize(
            small_scene, style, tmp_path, method="paper", warp="tfa", views="1x2", **quick
        )
    assert read_record(tmp_path).settings["warp"] == ("tfa" if has_addons else "linear")


@pytest.mark.parametrize("warp", ["tfa", "cubic"])
def test_a_view_starts_from_its_neighbour_moved_by_the_parallax(style, quick, warp):
    flat = scene(grid=(1, 3), size=(40, 48), disparity_range=(2, 2))
    options = quick | {"method": "paper", "iterations": 0, "init": "noise", "warp": warp}
    left, centre, _ = epilf.stylize(flat, style, **options).views[0].astype(int)
    assert np.abs(left[:, 6:-4] - centre[:, 4:-6]).mean() < 0.1 * np.abs(left - centre).mean()
