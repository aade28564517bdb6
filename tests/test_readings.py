"""What a file states is checked against its pictures, and only overruled by them."""

import json

import captures
import cv2
import numpy as np
import pytest
from test_cameras import SIZE, by_hand, made

import epilf
from epilf.errors import InputError
from epilf.io.image_writing import write_image
from epilf.io.images import read_view
from epilf.io.video import write_video
from epilf.lightfield import ViewOrder
from epilf.synthetic.scenes import scene


def shifted(view, right, down=0):
    move = np.float32([[1, 0, right], [0, 1, down]])
    return cv2.warpAffine(view, move, view.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("seed", [386, 656])
def test_uneven_spacing_is_found_in_a_scene_with_little_depth(seed):
    made = captures.capture(seed)
    assert (made.defect, captures.verdict(made)[0]) == ("spacing", "right")


def test_a_sample_of_generated_captures():
    results = [
        (c.defect, captures.verdict(c)[0]) for c in (captures.capture(s, False) for s in range(36))
    ]
    assert {verdict for defect, verdict in results if defect == "none"} == {"right"}
    assert sum(verdict != "right" for _, verdict in results) <= 2


@pytest.mark.parametrize(
    ("name", "grid", "flip"),
    [
        ("lytro_rim", (14, 14), "none"),
        ("dice", (5, 5), "rows"),
        ("bounce.mp4", (1, 9), "none"),
        ("plain.jpg", (1, 1), "none"),
        ("stripes", (5, 5), "none"),
        ("slanted_stripes", (5, 5), "none"),
    ],
)
def test_the_traps_are_read_with_no_flag_and_no_resampling(data, name, grid, flip):
    loaded = epilf.load(data / "traps" / name)
    assert (loaded.grid, loaded.order.flip, loaded.alignment, loaded.cameras) == (
        grid,
        flip,
        {},
        {},
    )
    assert len(loaded.missing) in (range(32, 38) if name == "lytro_rim" else [0])


def test_a_quilt_from_a_drone_has_its_cameras_measured(data):
    info = epilf.info(data / "quilts" / "valley_qs8x6a0.75.jpg")
    assert info["photo_consistency"] > 0.45
    assert (info["alignment"]["evenly_spaced"], info["flip"]) == (False, "none")


@pytest.mark.parametrize("quality", [5, 30])
def test_a_jpegs_blocks_are_not_lenslets(tmp_path, quality):
    picture = cv2.resize(made((1, 2)).views[0, 0], (640, 512), interpolation=cv2.INTER_CUBIC)
    cv2.imwrite(str(tmp_path / "a.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
    assert epilf.load(tmp_path / "a.jpg").grid == (1, 1)


@pytest.mark.parametrize(
    "off", [[(1, 2), (3, 3)], [(r, c) for r, c in np.ndindex(5, 5) if {r, c} & {0, 4}]]
)
def test_only_the_views_that_are_off_are_aligned(off, command, tmp_path):
    views = made((5, 5)).views.copy()
    for number, view in enumerate(off):
        views[view] = shifted(views[view], *[(3, 0), (0, -2), (-2, 2)][number % 3])
    loaded = epilf.load(views)
    assert sorted(loaded.alignment) == off
    assert np.abs(loaded.views.astype(int) - made((5, 5)).views)[..., 4:-4, 4:-4, :].mean() < 1
    info = json.loads(command("info", epilf.save(views, tmp_path / "a.npy"), "--json")[1])
    assert info["changes"] == [f"{len(off)} of its views were not aligned, and are aligned first"]
    assert max(info["residuals"].values()) < 0.3 < 0.85 < info["photo_consistency"]
    assert epilf.info(views, align=False)["residuals"]["{},{}".format(*off[0])] > 0.4


def test_swapped_rows_are_put_right_and_go_back_as_they_came(tmp_path):
    clean = made((5, 5)).views
    folder = epilf.save(stored := clean[[4, 1, 2, 3, 0]], tmp_path / "in")
    np.testing.assert_array_equal(epilf.load(folder).views, clean)
    epilf.stylize(folder, output=tmp_path / "out", keyframe=clean[2, 2], layout="npy")
    assert cv2.PSNR(read_view(tmp_path / "out" / "view_00_01.png"), stored[0, 1]) > 28
    for result in ("out", "out/stylised.npy"):
        assert epilf.consistency(folder, tmp_path / result)["lfec"] > 30


def test_a_rig_with_rows_twice_as_far_apart_gets_a_right_map():
    dense = scene(2, (9, 5), SIZE, (-1, 1))
    loaded = epilf.load(dense.views[::2])
    down, right = np.subtract(loaded.place((3, 3)), loaded.place((2, 2)))
    assert down / right == pytest.approx(2, abs=0.1)
    error = epilf.estimate_disparity(loaded) * right - dense.disparity[4, 2]
    assert np.mean(np.abs(error) > 0.07) < 0.1


def test_a_camera_slid_by_hand_is_one_row():
    random = np.random.default_rng(0)
    steps = np.sort(random.choice(40, 24, replace=False))
    row = scene(2, (1, 40), SIZE, (-0.6, 0.6), views=[(0, step) for step in steps]).views[:, steps]
    loaded = epilf.load(by_hand(row)[0])
    assert (loaded.grid, loaded.order, loaded.missing) == ((1, 24), ViewOrder(), [])
    assert np.corrcoef([loaded.place(view)[1] for view in loaded.positions], steps)[0, 1] > 0.997


@pytest.mark.parametrize("suffix", ["mp4", "gif"])
@pytest.mark.parametrize("frames", [[0, 1, 2, 3] * 4, [1, 2, 3, 2, 1, 0] * 2])
def test_a_noisy_loop_shows_each_view_once(tmp_path, frames, suffix):
    row, random = made((1, 4)).views, np.random.default_rng(0)
    noisy = random.normal(row[0, frames], 2).clip(0, 255).astype(np.uint8)
    write_video(path := tmp_path / f"loop.{suffix}", noisy)
    errors = np.abs(epilf.load(path).views[0, :, None] - row.astype(int)).mean((2, 3, 4))
    assert errors.argmin(1).tolist() == [0, 1, 2, 3]


def test_a_stated_order_stands_but_is_still_checked(caplog):
    clean = made((3, 3)).views
    np.testing.assert_array_equal(epilf.load(clean[::-1], flip="none").views, clean[::-1])
    assert "though its views show --flip=cols or --flip=rows" in caplog.text
    assert epilf.load(by_hand(clean), flip="none").alignment
    assert not epilf.load(by_hand(clean), check=False).alignment
    others = np.stack([scene(seed, (1, 1), SIZE).views[0] for seed in range(4)])
    with pytest.raises(InputError, match="no light field"):
        epilf.load(others, flip="none")


def test_a_keyframe_is_aligned_as_its_view_is(tmp_path):
    views = by_hand(made((1, 5)).views)
    for col in (0, 2):
        write_image(tmp_path / f"key_0_{col}.png", views[0, col])
    epilf.stylize(views, output=tmp_path / "out", keyframe=sorted(tmp_path.glob("key*")))
    written = read_view(tmp_path / "out" / "view_00_00.png")
    assert np.abs(written.astype(int) - views[0, 0])[8:-8, 8:-8].mean() < 1.5


def test_a_dark_capture_of_16_bits_is_noted_and_goes_back_to_its_range(tmp_path, caplog):
    dark = made((1, 4)).views * np.uint16(16)
    dark[0, 0] //= 5  # alone, it would pass for 10 bits
    loaded = epilf.load(dark[:, 1:])
    assert "lie within 0 to 4095" in caplog.text
    np.testing.assert_array_equal(np.load(epilf.save(loaded, tmp_path / "a.npy")), dark[:, 1:])
    assert epilf.load(dark, check=False).levels == loaded.levels
    painted = epilf.stylize(dark[:, 1:], output=tmp_path / "out", keyframe=made((1, 4)).views[0, 2])
    assert np.abs(
        read_view(tmp_path / "out" / "view_00_01.png") / dark[0, 2].mean()
    ).mean() == pytest.approx(1, abs=0.01)
    assert np.abs(epilf.load(tmp_path / "out").views / 257 - painted.views).max() < 0.5
