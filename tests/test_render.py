import csv
import json

import cv2
import imageio.v2 as imageio
import numpy as np
import pytest

import epilf
from epilf.disparity.scene import surface_disparity
from epilf.geometry.surfaces import Surfaces
from epilf.render.aperture import shift_and_sum
from epilf.render.epis import stacked_epi
from epilf.render.new_views import NewViews
from epilf.synthetic.scenes import scene


@pytest.fixture(scope="module")
def made():
    return scene(2, (5, 5), (63, 85), (-1.5, 1.5))


@pytest.mark.parametrize("point", [(130, 250), (60, 60), (380, 200)])
def test_refocusing_at_a_points_true_disparity_is_sharpest_there(data, point):
    y, x = point
    cotton = epilf.load(data / "cotton", crop=(x - 30, y - 30, 60, 60), flip="none")

    def sharpness(offset):
        picture = shift_and_sum(cotton, (4, 4), cotton.disparity[4, 4][30, 30] + offset, 4.5)
        return cv2.Laplacian(picture, cv2.CV_32F)[20:40, 20:40].std()

    assert sharpness(0) > max(sharpness(-0.4), sharpness(0.4))


def test_new_views_between_and_beyond_real_ones_reach_36_db(data):
    whole = epilf.load(data / "cotton")
    central = epilf.load(whole, views="3x3", stride=2)
    new = NewViews(central, Surfaces.covering(central, surface_disparity))
    for row, col in [(3, 5), (4, 3), (4, 8), (1, 1)]:
        drawn = new.at((row / 2 - 1, col / 2 - 1))
        assert cv2.PSNR(drawn, whole.views[row, col]) > 36


@pytest.mark.parametrize(
    ("kind", "name"),
    [("orbit", "a.mp4"), ("wiggle", "a.gif"), ("dolly", "a.mp4"), ("focal_stack", "a.GIF")],
)
def test_videos_of_odd_sized_views_play(made, tmp_path, kind, name):
    frames = imageio.mimread(epilf.draw(made, tmp_path / name, kind, frames=8))
    assert len(frames) == 8
    assert frames[0].shape[:2] == ((64, 86) if "mp4" in name else (63, 85))
    assert np.abs(frames[0].astype(int) - frames[3]).mean() > 3
    *steps, back = (cv2.norm(a, b) for a, b in zip(frames, [*frames[1:], frames[0]], strict=True))
    assert back < 1.2 * max(steps)
    data = (tmp_path / name).read_bytes()
    assert data.find(b"moov") <= data.find(b"mdat")  # or it would not play until it has arrived


def test_a_dolly_zoom_enlarges_what_is_nearer_than_the_focus():
    disparity, views = np.zeros((60, 60), np.float32), np.zeros((1, 1, 60, 60, 3), np.uint8)
    disparity[20:40, 20:40], views[..., 20:40, 20:40, 0], views[..., 5:8, :, 1] = 2, 255, 255
    new = NewViews(epilf.load(views), Surfaces.from_maps({(0, 0): disparity}, (0, 0)))
    picture = new.dollied(5, 0) > 127
    assert picture[30, :, 0].sum() == pytest.approx(20 / (1 - 5 * 2 / 30), abs=1)
    assert np.flatnonzero(picture[:, 30, 1]).tolist() == [5, 6, 7]


def test_a_before_and_after_shows_each_in_turn(scene_folder, small_scene, quick, tmp_path):
    green = small_scene.views[1, 1] * np.array([0, 1, 0], np.uint8)
    epilf.stylize(
        scene_folder, output=tmp_path / "out", keyframe=green, iterations=0, progress=False
    )
    frames = imageio.mimread(
        epilf.draw(tmp_path / "out", tmp_path / "a.gif", "before_after", frames=4)
    )
    red = [frame[..., 0].mean() / small_scene.views[..., 0].mean() for frame in frames]
    assert (red[1], red[3]) == pytest.approx((1, 0), abs=0.15)


def test_refocus_gives_the_picture(made):
    picture = epilf.refocus(made, focus=0, aperture=0)
    np.testing.assert_array_equal(picture, made.views[2, 2])


def test_a_display_gets_exactly_its_quilt(made, tmp_path):
    path = epilf.quilt(made, tmp_path / "q.jpg", display="go")
    assert (path.name, cv2.imread(str(path)).shape) == ("q_qs11x6a0.5625.jpg", (4092, 4092, 3))


@pytest.mark.parametrize("tag", ["qs3x2a1.77778", "qs3x2a0.5625"])
def test_a_quilt_comes_back_at_its_own_size_and_with_its_own_tag(style, quick, tmp_path, tag):
    cv2.imwrite(
        str(path := tmp_path / f"a_{tag}.png"), cv2.resize(np.tile(style, (2, 3, 1)), (200, 131))
    )
    epilf.stylize(path, style, tmp_path / "out", **quick)
    for result in (epilf.save(path, tmp_path / "b.png"), tmp_path / "out" / f"stylised_{tag}.png"):
        assert (result.stem.endswith(tag), cv2.imread(str(result)).shape) == (True, (131, 200, 3))


def test_a_quilt_has_the_asked_depth_and_its_focus_stands_still(made, tmp_path):
    options = {"tiles": "3x3", "aspect": 1, "focus": 1.5, "depth_gain": 2}
    path = epilf.draw(made, tmp_path / "q.png", "quilt", **options)
    assert path.name == "q_qs3x3a1.png"
    row = epilf.load(path, flip="none")
    expected = made.disparity[2, 2][:, 11:74] - 1.5
    assert np.median(np.abs(epilf.estimate_disparity(row) - expected)) < 0.1


def test_points_and_rgbd_put_near_things_near(made, tmp_path):
    header, body = (
        epilf.draw(made, tmp_path / "a.ply", "points").read_bytes().split(b"end_header\n")
    )
    points = np.frombuffer(body, [("place", "<f4", 3), ("colour", "u1", 3)])
    kept = epilf.estimate_maps(made).confidence.ravel() >= 0.3
    assert 0.7 < kept.mean() < 1
    assert f"element vertex {kept.sum()}".encode() in header
    np.testing.assert_array_equal(points["colour"], made.views[2, 2].reshape(-1, 3)[kept])
    depth = cv2.imread(str(epilf.draw(made, tmp_path / "a.png", "rgbd")))[:, 85:, 0]
    for nearness in (points["place"][:, 2], depth.ravel()[kept]):
        assert np.corrcoef(nearness, made.disparity[2, 2].ravel()[kept])[0, 1] > 0.9


def test_the_stacked_epi_runs_over_all_views_row_by_row(made):
    np.testing.assert_array_equal(stacked_epi(made, 9)[:, 7], made.views[1, 2, :, 9])


def test_a_notebook_shows_a_picture(made):
    picture = cv2.imdecode(np.frombuffer(made._repr_png_(), np.uint8), cv2.IMREAD_COLOR)
    np.testing.assert_array_equal(picture[:30, :40, ::-1], made.views[2, 2, :30, :40])


def test_compare_tabulates_what_consistency_gives(
    command, scene_folder, style_file, quick, tmp_path
):
    results = [tmp_path / "=fast", tmp_path / "$image$"]
    for folder, method in zip(results, ("fast", "image"), strict=True):
        epilf.stylize(scene_folder, style_file, folder, method=method, **quick)
    flags = [f"--output={tmp_path / 'both'}", f"--weights={quick['weights']}", "--json"]
    rows = json.loads(command("compare", scene_folder, *results, *flags)[1])
    alone = epilf.consistency(scene_folder, results[1], style_file, weights=quick["weights"])
    assert rows["$image$"].pop("seconds") > 0
    assert rows["$image$"].items() <= alone.items()
    table = list(csv.DictReader((tmp_path / "both" / "table.csv").read_text().splitlines()))
    assert [row["result"] for row in table] == ["'=fast", "$image$"]
    assert cv2.imread(str(tmp_path / "both" / "figure.png")).std() > 10
