import dataclasses
import struct
import tempfile
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import epilf
from epilf.capture.loading import Reader
from epilf.capture.selection import Selection
from epilf.errors import InputError, OutputError, SettingError
from epilf.geometry.warp import parallax, warp
from epilf.io.pictures import read_picture


def numbered(rows, cols):
    """Each view is filled with 150 + 10 * row + column."""
    numbers = np.add.outer(10 * np.arange(rows), np.arange(cols)).astype(np.uint8)
    return np.broadcast_to(numbers[..., None, None, None], (rows, cols, 6, 8, 3)) + np.uint8(150)


def numbers_of(lightfield):
    return (lightfield.views[:, :, 0, 0, 0] - 150).tolist()


@given(st.data(), st.sampled_from([np.uint8, np.uint16]), st.sampled_from(["views", "benchmark"]))
def test_saving_and_loading_loses_nothing(data, dtype, layout):
    shape = data.draw(st.tuples(*[st.integers(1, 4)] * 4))
    present = data.draw(arrays(bool, shape[:2]).filter(np.any))
    views = data.draw(arrays(dtype, (*shape, 3))) * present[..., None, None, None]
    with tempfile.TemporaryDirectory() as folder:
        epilf.save(epilf.LightField(views, present), Path(folder, "café lf"), layout)
        loaded = Reader(Path(folder, "café lf"), Selection(), as_is=True).read()
    assert loaded.views.dtype == dtype
    np.testing.assert_array_equal(loaded.present, present)
    np.testing.assert_array_equal(loaded.views, views)


@pytest.mark.parametrize(
    ("grid", "options", "expected"),
    [
        ((9, 9), {"stride": 4}, [[0, 4, 8], [40, 44, 48], [80, 84, 88]]),
        ((9, 9), {"stride": 3, "views": "1x3"}, [[41, 44, 47]]),
        ((4, 6), {"views": (2, 3)}, [[12, 13, 14], [22, 23, 24]]),
        ((2, 3), {"flip": "cols"}, [[2, 1, 0], [12, 11, 10]]),
        ((2, 3), {"flip": "rows", "transpose": True}, [[2, 12], [1, 11], [0, 10]]),
    ],
)
def test_options_choose_the_right_views(grid, options, expected):
    assert numbers_of(epilf.load(numbered(*grid), **options)) == expected


def test_views_are_saved_in_the_order_they_came_in(tmp_path):
    epilf.save(epilf.load(numbered(2, 3), flip="both", transpose=True), tmp_path / "out")
    assert numbers_of(epilf.load(tmp_path / "out")) == [[0, 1, 2], [10, 11, 12]]


def test_true_disparity_still_warps_views_after_stride_crop_and_size(data):
    cotton = epilf.load(data / "cotton", stride=2, crop="100,40,400,300", size=200)
    assert (cotton.grid, cotton.size) == ((5, 5), (150, 200))
    assert cotton.calibration.baseline_mm == 50

    def error(scale):
        warped = warp(cotton.image((0, 4)), parallax(scale * cotton.disparity[2, 2], (-2, 2)))
        return np.abs(warped - cotton.image((2, 2))).mean()

    assert error(1) < 0.7 * min(error(0.7), error(1.4))


@pytest.mark.parametrize(
    ("name", "grid", "size"),
    [("lytro_2067", (9, 9), (383, 552)), ("lego_knights", (17, 17), (256, 256))],
)
def test_real_folders_load_without_flags(data, name, grid, size):
    loaded = epilf.load(data / name)
    assert (loaded.grid, loaded.size, loaded.missing) == (grid, size, [])


@pytest.mark.parametrize(
    "options",
    [{"size": 0}, {"views": "3"}, {"views": "5x5"}, {"crop": "4,0,5,5"}, {"flip": "up"}],
)
def test_impossible_options_are_named(options):
    with pytest.raises(SettingError, match=f"--{next(iter(options))}"):
        epilf.load(numbered(3, 3), **options)


@pytest.mark.parametrize(
    "views",
    [
        np.zeros((8, 8, 3), np.uint8),
        np.zeros((6, 8, 8, 3), np.uint8),
        np.zeros((2, 2, 8, 8, 5), np.uint8),
        np.zeros((2, 2, 8, 8, 3), np.int64),
        np.full((2, 2, 8, 8, 3), np.nan),
        np.full((2, 2, 8, 8, 3), 200.0),
    ],
)
def test_arrays_of_the_wrong_kind_are_refused(views):
    with pytest.raises(InputError, match="array"):
        epilf.load(views)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_truncated_view_is_named(scene_folder, small_scene, suffix):
    (scene_folder / "view_01_01.png").unlink()
    whole = cv2.imencode(suffix, small_scene.views[1, 1])[1].tobytes()
    (scene_folder / f"view_01_01{suffix}").write_bytes(whole[: -len(whole) // 5])
    with pytest.raises(InputError, match=r"view_01_01.* not a readable image"):
        epilf.load(scene_folder)


def test_a_header_that_claims_too_many_pixels_is_refused(scene_folder):
    png = bytearray((scene_folder / "view_00_01.png").read_bytes())
    png[16:24] = struct.pack(">II", 30_000, 30_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (scene_folder / "view_00_01.png").write_bytes(png)
    with pytest.raises(InputError, match=r"view_00_01.*limit"):
        epilf.load(scene_folder)


def test_saving_never_replaces_other_files(scene_folder, small_scene):
    with pytest.raises(OutputError, match="already"):
        epilf.save(dataclasses.replace(small_scene, views=0 * small_scene.views), scene_folder)
    np.testing.assert_array_equal(epilf.load(scene_folder).views, small_scene.views)


@pytest.mark.parametrize(
    ("mode", "stored", "suffix", "expected"),
    [
        ("L", 90, ".png", (90, 90, 90)),
        ("I;16", 90 * 257, ".png", (90, 90, 90)),
        ("P", (200, 10, 30), ".png", (200, 10, 30)),
        ("CMYK", (0, 255, 255, 0), ".jpg", (255, 0, 0)),
        ("RGBA", (255, 0, 0, 51), ".png", (255, 204, 204)),
        ("LA", (0, 0), ".png", (255, 255, 255)),
    ],
)
def test_styles_of_any_colour_type_become_rgb(tmp_path, mode, stored, suffix, expected):
    Image.new(mode, (8, 6), stored).save(tmp_path / f"style{suffix}")
    picture = read_picture(tmp_path / f"style{suffix}")
    np.testing.assert_allclose(picture, np.broadcast_to(expected, (6, 8, 3)), atol=2)


def test_a_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 6)).save(tmp_path / "photo.jpg", exif=exif)
    assert read_picture(tmp_path / "photo.jpg").shape == (8, 6, 3)
