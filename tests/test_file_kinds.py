"""One scene, in the kinds of file that people have it in."""

import os

import cv2
import h5py
import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms

import epilf
from epilf.errors import InputError, OutputError
from epilf.io import frames
from epilf.io.image_writing import write_image
from epilf.io.images import read_packed, read_view
from epilf.io.pfm import read_pfm
from epilf.io.pictures import read_picture
from epilf.io.video import write_video
from epilf.synthetic.scenes import scene

GRID, ROW = (scene(2, grid, (96, 128), (-2, 2)).views for grid in ((3, 3), (1, 4)))


def assert_loads_as(source, views, error=0.0):
    loaded = epilf.load(source)
    assert loaded.views.shape == views.shape
    assert (
        np.abs(
            np.stack([loaded.image(v) for v in loaded.positions]).reshape(views.shape) - views
        ).mean()
        <= error
    )


def test_a_video_a_wigglegram_and_a_stereo_cameras_file(tmp_path):
    write_video(tmp_path / "sweep.MP4", GRID.reshape(9, 96, 128, 3))
    assert_loads_as(tmp_path / "sweep.MP4", GRID, 4)
    write_video(tmp_path / "wiggle.gif", ROW[0, [0, 1, 2, 3, 2, 1]])
    assert_loads_as(tmp_path / "wiggle.gif", ROW, 4)
    left, right = map(Image.fromarray, ROW[0, :2])
    left.save(tmp_path / "pair.mpo", save_all=True, append_images=[right], quality=95)
    assert_loads_as(tmp_path / "pair.mpo", ROW[:, :2], 4)


def test_a_long_or_damaged_video_is_refused(tmp_path, monkeypatch):
    write_video(path := tmp_path / "a.mp4", GRID.reshape(9, 96, 128, 3))
    (tmp_path / "b.mp4").write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"b\.mp4: cut short"):
        epilf.load(tmp_path / "b.mp4")
    monkeypatch.setattr(frames, "MAX_FRAMES", 8)
    with pytest.raises(InputError, match="limit of 8 frames"):
        epilf.load(path)


@pytest.mark.parametrize(("views", "tiles"), [(GRID, (3, 3)), (ROW, (1, 4)), (ROW, (2, 2))])
def test_a_mosaic_needs_no_flag_and_comes_back_as_it_was(tmp_path, views, tiles):
    image = np.vstack([np.hstack(row) for row in views.reshape(*tiles, 96, 128, 3)])
    write_image(tmp_path / "a.png", image)
    assert_loads_as(tmp_path / "a.png", views)
    assert (read_picture(epilf.save(tmp_path / "a.png", tmp_path / "b.png")) == image).all()


@pytest.mark.parametrize("names", [("Left.png", "Right.png"), ("IMG_7_L.png", "IMG_7_R.png")])
def test_a_left_and_a_right_picture(tmp_path, names):
    for name, view in zip(names, ROW[0], strict=False):
        write_image(tmp_path / name, view)
    assert_loads_as(tmp_path, ROW[:, :2])


@pytest.mark.parametrize("other", ["mask_{}.png", "b{}.png", "view_{}_0.png"])
def test_masks_and_maps_beside_the_views_are_not_taken_for_them(tmp_path, other):
    for number, view in enumerate(GRID.reshape(9, 96, 128, 3)):
        write_image(tmp_path / f"a{number}.png", view)
    for number in range(12):
        cv2.imwrite(
            str(tmp_path / other.format(number)),
            GRID[0, 0] if "mask" in other else GRID[0, 0, ..., 0],
        )
    assert_loads_as(tmp_path, GRID)


def test_ten_bits_in_a_ppm(tmp_path):
    for row, col in np.ndindex(3, 3):
        values = np.rint(GRID[row, col] * (1023 / 255)).astype(">u2")
        (tmp_path / f"{row:03d}_{col:03d}.ppm").write_bytes(
            b"P6\n128 96\n1023\n" + values.tobytes()
        )
    assert_loads_as(tmp_path, GRID, 0.1)


@pytest.mark.parametrize(
    "array",
    [
        np.rint(GRID * (1023 / 255)).astype(np.uint16),
        GRID / 127.5 - 1,
        GRID.reshape(9, 96, 128, 3).transpose(0, 3, 1, 2),
        GRID.transpose(0, 1, 4, 2, 3),
    ],
    ids=["ten bits", "-1 to 1", "a stack with colours first", "a grid with colours first"],
)
def test_arrays_as_other_programs_hold_them(array):
    assert_loads_as(array, GRID, 0.1)


def test_grey_with_a_weight():
    weighted = np.stack([GRID[..., 1], np.full(GRID.shape[:4], 200, np.uint8)], -1)
    weighted[0, 2, ..., 1] = 0
    loaded = epilf.load(weighted)
    assert loaded.missing == [(0, 2)]
    np.testing.assert_array_equal(loaded.views[1:, ..., 2], GRID[1:, ..., 1])


@pytest.mark.parametrize("views", [GRID, GRID[:2, :2]], ids=["3x3", "2x2"])
def test_a_dataset_named_lf_is_not_reversed_for_its_name(tmp_path, views):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["LF"] = views
    assert_loads_as(tmp_path / "a.h5", views)


def test_basiclfsrs_file(tmp_path):
    rgb = np.vstack([np.hstack(row) for row in GRID]) / 255
    matrix = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    planes = ((rgb @ np.transpose(matrix) + (16, 128, 128)) / 255).T.astype(np.float32)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(Hr_SAI_y=planes[0], Lr_SAI_y=planes[0, ::2, ::2], Sr_SAI_cbcr=planes[1:])
    assert_loads_as(tmp_path / "a.h5", GRID, 0.1)


def test_a_lenslet_image_that_is_no_multiple_of_its_pitch(tmp_path):
    views = scene(1, (7, 7), (42, 60), (-0.6, 0.6)).views
    write_image(tmp_path / "a.png", views.transpose(2, 0, 3, 1, 4).reshape(294, 420, 3)[3:-1, :-2])
    np.testing.assert_array_equal(
        epilf.load(tmp_path / "a.png", flip="none").views, views[:, :, 1:-1, :-1]
    )


def test_a_picture_with_depth_becomes_a_light_field(tmp_path):
    made = scene(2, (1, 1), (128, 192), (-2, 2))
    depth = np.uint8(cv2.normalize(made.disparity[0, 0], None, 0, 255, cv2.NORM_MINMAX))
    write_image(tmp_path / "a.png", np.hstack([made.views[0, 0], np.dstack([depth] * 3)]))
    loaded = epilf.load(tmp_path / "a.png", views="9x9")
    np.testing.assert_array_equal(loaded.views[4, 4], made.views[0, 0])
    assert np.corrcoef(epilf.estimate_disparity(loaded).ravel(), depth.ravel())[0, 1] > 0.9
    epilf.stylize(
        tmp_path / "a.png", output=tmp_path / "out", keyframe=made.views[0, 0], views="1x3"
    )
    assert epilf.load(tmp_path / "out").grid == (1, 3)


def test_a_map_with_a_comment(tmp_path):
    (tmp_path / "a.pfm").write_bytes(
        b"Pf\n# made by hand\n2 1\n-1.0\n" + np.array([3, 4], "<f4").tobytes()
    )
    assert read_pfm(tmp_path / "a.pfm").tolist() == [[3, 4]]


def test_a_colour_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    for profile, expected in ((srgb, GRID[0, 0]), (swapped, GRID[0, 0, ..., ::-1])):
        Image.fromarray(GRID[0, 0]).save(tmp_path / "a.png", icc_profile=profile)
        assert np.abs(read_picture(tmp_path / "a.png") - expected).max() <= 1


def test_transparency_turns_with_its_picture(tmp_path):
    rgba, exif = np.zeros((8, 12, 4), np.uint8), Image.Exif()
    rgba[:, :3, 3], exif[0x0112] = 255, 6
    Image.fromarray(rgba).save(tmp_path / "a.png", exif=exif)
    assert read_picture(tmp_path / "a.png")[:, 0, 0].tolist() == [0] * 3 + [255] * 9


@pytest.mark.parametrize("scale", [-2, 0.5])
def test_a_maps_scale_multiplies_it_as_in_the_benchmarks_toolkit(tmp_path, scale):
    values = np.array([3, 4], "<f4" if scale < 0 else ">f4")
    (tmp_path / "a.pfm").write_bytes(b"Pf\n2 1\n%g\n" % scale + values.tobytes())
    assert read_pfm(tmp_path / "a.pfm").tolist() == [(values * abs(scale)).tolist()]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_half_transparent_picture_keeps_its_colour(tmp_path, suffix):
    Image.new("RGBA", (8, 6), (200, 200, 200, 128)).save(path := tmp_path / f"a{suffix}")
    assert read_picture(path).round().mean() == 227
    assert read_view(path).mean() == read_packed(path)[..., :3].mean() == 200


def test_sixteen_bits_outlast_a_colour_profile(tmp_path):
    linear = imagecodecs.cms_profile(
        "rgb", whitepoint=[0.3127, 0.329, 1], primaries=[0.64, 0.33, 0.3, 0.6, 0.15, 0.06], gamma=1
    )
    ramp = np.arange(0, 2**16, 16, np.uint16).reshape(64, 64, 1).repeat(3, 2)
    (tmp_path / "a.tif").write_bytes(imagecodecs.tiff_encode(ramp, iccprofile=linear))
    light = ramp / 65535
    expected = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    view = read_view(tmp_path / "a.tif")
    assert len(np.unique(view)) > 4000
    assert np.abs(view / 65535 - expected).max() < 0.002


def test_a_pillow_image_is_read_as_its_array_is():
    grey = GRID[0, 0, ..., 0]
    for array in (grey / np.float32(255), grey * np.uint16(257)):
        np.testing.assert_allclose(read_picture(Image.fromarray(array))[..., 0], grey, atol=0.01)
    for picture in (array.astype(np.int32), Image.fromarray(array.astype(np.int32))):
        with pytest.raises(InputError, match="pixels are int32"):
            read_picture(picture)


def test_a_pgm_takes_grey_and_says_why_it_takes_no_colour(tmp_path):
    grey = GRID[:1, :1, ..., :1].repeat(3, -1) * np.uint16(257)
    np.testing.assert_array_equal(read_view(epilf.save(grey, tmp_path / "a.pgm")), grey[0, 0])
    with pytest.raises(OutputError, match=r"b\.pgm: a PGM file holds no colour"):
        epilf.save(GRID[:1, :1], tmp_path / "b.pgm")


def test_a_library_call_leaves_standard_error_where_it_is(tmp_path, monkeypatch):
    folder = epilf.save(GRID, tmp_path / "views")
    monkeypatch.setattr(os, "dup2", lambda *_: pytest.fail("a stream was redirected"))
    assert epilf.estimate_disparity(folder).std() > 0
    monkeypatch.undo()
