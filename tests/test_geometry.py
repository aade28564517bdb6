import importlib.util
import typing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epilf.geometry.canvas import Canvas
from epilf.geometry.flow import deepflow, reliable
from epilf.geometry.surfaces import Surfaces
from epilf.geometry.visibility import HOLE, fill_from_background, project, visible
from epilf.geometry.warp import Warp, parallax, pixel_grid, sample, warp
from epilf.lightfield import step_between
from epilf.synthetic.scenes import scene

IMAGE = np.random.default_rng(0).uniform(0, 255, (20, 24, 3)).astype(np.float32)


def uniform_flow(x, y):
    return np.full((20, 24, 2), (x, y), np.float32)


def bar_before_wall():
    """A bar at disparity 2 over columns 8 to 11, and a wall at 0."""
    disparity = np.zeros((6, 20), np.float32)
    disparity[:, 8:12] = 2
    return disparity


@pytest.mark.parametrize("kernel", typing.get_args(Warp))
@given(x=st.integers(-3, 3), y=st.integers(-3, 3))
def test_a_warp_samples_where_the_flow_points(kernel, x, y):
    warped = warp(IMAGE, uniform_flow(x, y), kernel)
    np.testing.assert_allclose(warped[3:17, 3:21], IMAGE[3 + y : 17 + y, 3 + x : 21 + x], atol=0.01)


@pytest.mark.skipif(
    not importlib.util.find_spec("tensorflow_addons"), reason="Addons is not installed"
)
def test_addons_and_opencv_agree():
    # OpenCV 4 rounds positions to 1/32 of a pixel.
    flow = np.random.default_rng(1).integers(-160, 160, (20, 24, 2)).astype(np.float32) / 32
    np.testing.assert_allclose(warp(IMAGE, flow, "tfa"), warp(IMAGE, flow, "linear"), atol=0.01)


@pytest.mark.parametrize("share", [0, 0.2, 0.9])
def test_warping_some_pixels_equals_warping_all(share):
    wanted, flow = IMAGE[..., 0] < 255 * share, uniform_flow(0.3, -1.6)
    expected = warp(IMAGE, flow, "lanczos")[wanted]
    np.testing.assert_allclose(
        sample(IMAGE, (pixel_grid(*wanted.shape) + flow)[wanted], "lanczos"), expected, atol=1e-3
    )


def test_deepflow_points_from_the_first_image_into_the_second():
    flat = scene(grid=(3, 3), size=(64, 64), disparity_range=(1.5, 1.5))
    flow = deepflow(flat.image((1, 1)), flat.image((0, 2)))
    np.testing.assert_allclose(np.median(flow, axis=(0, 1)), (-1.5, 1.5), atol=0.1)


def test_the_mask_is_zero_outside_the_frame_and_two_pixels_in():
    mask = reliable(uniform_flow(3, 0), uniform_flow(-3, 0))
    assert mask[:, :19].all()
    assert not mask[:, 19:].any()


@pytest.mark.parametrize(("back", "trusted"), [(-2.25, True), (-2.15, False)])
def test_the_mask_follows_the_forward_backward_threshold(back, trusted):
    # 0.75^2 < 0.01 (3^2 + 2.25^2) + 0.5, but 0.85^2 > 0.01 (3^2 + 2.15^2) + 0.5.
    assert reliable(uniform_flow(3, 0), uniform_flow(back, 0))[10, 10] == trusted


@pytest.mark.parametrize(("jump", "masked_rows"), [(0.08, []), (0.1, [7, 8, 9, 10, 11, 12])])
def test_the_mask_drops_motion_edges(jump, masked_rows):
    # Central differences give jump / 2 in rows 9 and 10: 0.04^2 < 0.002 and 0.05^2 > 0.0021.
    forward = uniform_flow(0, 0)
    forward[10:, :, 0] = jump
    assert np.flatnonzero(~reliable(forward, -forward)[:, 5]).tolist() == masked_rows


def test_a_near_bar_moves_against_the_camera_and_opens_a_hole():
    row = project(bar_before_wall(), (0, 1))[3]
    assert np.flatnonzero(row == 2).tolist() == [6, 7, 8, 9]
    assert np.flatnonzero(row == HOLE).tolist() == [10, 11]


def test_a_near_bar_hides_the_wall_it_moves_over():
    disparity = bar_before_wall()
    seen = visible(disparity, project(disparity, (0, 1)), (0, 1))
    assert np.flatnonzero(~seen[3]).tolist() == [6, 7]


@pytest.mark.parametrize("step", [(0, 2), (0, -2)])
def test_holes_are_filled_from_the_background(step):
    moved = project(bar_before_wall(), step)
    holes = moved == HOLE
    image = np.dstack([np.where(moved == 2, 255.0, 40.0) * ~holes] * 3)
    assert holes.sum() == 6 * 4
    assert (fill_from_background(moved, holes, moved, step)[holes] == 0).all()
    assert (fill_from_background(image, holes, moved, step)[holes] == 40).all()


@given(seed=st.integers(0, 1000), view=st.sampled_from([(0, 0), (0, 2), (2, 1), (1, 0)]))
def test_a_procedural_scenes_disparity_warps_its_views_together(seed, view):
    made = scene(seed, (3, 3), (48, 64), (-4, 3))
    own, step = made.disparity[view], step_between(view, (1, 1))
    seen = visible(own, made.disparity[1, 1], step)

    def error(disparity):
        warped = warp(made.image((1, 1)), parallax(disparity, step), "cubic")
        return np.median(np.abs(warped - made.image(view))[seen])

    assert error(own) < 0.7 * min(error(own - 0.5), error(own + 0.5))


def true_disparity(lightfield, view):
    return lightfield.disparity[view]


def test_key_views_grow_in_number_with_the_baseline():
    made = [scene(2, (5, 5), (96, 96), span) for span in [(0, 0), (-0.6, 0.6), (-8, 4)]]
    flat, narrow, wide = (len(Surfaces.covering(m, true_disparity).keys) for m in made)
    assert 1 == flat < narrow < wide


def test_unpainted_key_views_draw_the_other_views():
    made = scene(2, (5, 5), (96, 96), (-6, 3))
    surfaces = Surfaces.covering(made, true_disparity)
    canvas = Canvas(surfaces, "lanczos")
    canvas.paint = [made.image(key.view) for key in surfaces.keys]
    np.testing.assert_allclose(canvas.draw((2, 2)), made.image((2, 2)), atol=0.01)
    for view in made.positions:
        assert (np.abs(canvas.draw(view) - made.image(view)).max(axis=2) > 30).mean() < 0.06
