import pickle
import struct
import tempfile
import zlib
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from processes import python

import epilf
from epilf.errors import InputError, OutputError
from epilf.synthetic.scenes import scene

FILES = ["lf.npy", "lf.NPZ", "lf.h5", "é lf.mat"]


@pytest.fixture(scope="module")
def made():
    return scene(2, (5, 5), (60, 80), (-2, 2))


@given(st.data(), st.sampled_from([np.uint8, np.uint16]), st.permutations(FILES))
def test_converting_between_files_loses_nothing(data, dtype, names):
    shape = data.draw(st.tuples(*[st.integers(1, 4)] * 3, st.integers(5, 6)))
    views = source = data.draw(arrays(dtype, (*shape, 3)))
    with tempfile.TemporaryDirectory() as folder:
        for name in [*names, "folder", "last.npy"]:
            source = epilf.save(source, Path(folder, name))
        last = np.load(source)
    assert last.dtype == dtype
    np.testing.assert_array_equal(last, views)


@pytest.mark.parametrize("pitch", [(14, 14), (15, 15), (5, 3)])
def test_a_lenslet_image_needs_no_flag_and_stays_sixteen_bit(tmp_path, pitch):
    views = scene(1, pitch, (42, 60), (-0.6, 0.6)).views * np.uint16(257)
    image = cv2.imread(str(epilf.save(views, tmp_path / "eslf.png")), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(
        image[7 * pitch[0] + 2, 9 * pitch[1] + 1, ::-1], views[2, 1, 7, 9]
    )
    np.testing.assert_array_equal(epilf.load(tmp_path / "eslf.png", flip="none").views, views)


def test_a_quilt_starts_at_the_bottom_left_and_is_named_for_looking_glass(tmp_path):
    row = scene(1, (1, 6), (64, 48), (-1, 1))
    path = epilf.save(row, tmp_path / "garden", "quilt")
    assert path.name == "garden_qs3x2a0.75.png"
    image = cv2.imread(str(path))
    np.testing.assert_array_equal(image[64:, :48, ::-1], row.views[0, 0])
    np.testing.assert_array_equal(image[:64, 96:, ::-1], row.views[0, 5])
    np.testing.assert_array_equal(epilf.load(path, flip="none").views, row.views)
    assert epilf.load(path.rename(tmp_path / "wide_QS3x2a1.5.PNG")).size == (32, 48)


def test_a_quilt_comes_back_as_a_quilt(tmp_path, style, quick):
    path = epilf.save(scene(1, (1, 6), (48, 48), (-1, 1)), tmp_path / "in_qs2x3a1.png")
    stylised = epilf.stylize(path, style, tmp_path / "out", **quick)
    back = epilf.load(tmp_path / "out" / "stylised_qs2x3a1.png", flip="none")
    np.testing.assert_array_equal(back.views, stylised.views)
    assert epilf.load(tmp_path / "out").grid == (1, 6)


def test_real_quilts_load_and_a_wrong_grid_is_named(data):
    valley = epilf.load(data / "quilts" / "valley_qs8x6a0.75.jpg", size=200)
    assert (valley.grid, valley.size, valley.order.flip) == ((1, 48), (200, 150), "none")
    unnamed = data / "quilts" / "example02.png"
    assert epilf.load(unnamed, grid="8x4", size=64).grid == (1, 32)
    for grid, cause in [("4x8", "use --grid=8x4"), ("5x5", "neither")]:
        with pytest.raises(InputError, match=cause):
            epilf.load(unnamed, grid=grid)
    for photo in [data / "cotton" / "input_Cam040.png", data / "styles" / "market.jpg"]:
        assert epilf.load(photo).grid == (1, 1)


def test_the_toolboxs_files_load_and_weightless_views_are_missing(tmp_path, made):
    weighted = np.concatenate([made.views, np.full((5, 5, 60, 80, 1), 200, np.uint8)], -1)
    weighted[0, 4, ..., 3] = 0
    scipy.io.savemat(tmp_path / "old.mat", {"LF": weighted, "RectOptions": np.eye(5)})
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        file["LF"] = weighted.T
    for name in ("old.mat", "new.mat"):
        loaded = epilf.load(tmp_path / name)
        assert loaded.missing == [(0, 4)]
        np.testing.assert_array_equal(loaded.views[1:], made.views[1:])


def test_the_old_hci_file_has_its_columns_reversed(tmp_path, made):
    with h5py.File(tmp_path / "lf.h5", "w") as file:
        file["LF"], file["GT_DEPTH"] = made.views[:, ::-1], np.zeros((5, 5, 60, 80))
    np.testing.assert_array_equal(epilf.load(tmp_path / "lf.h5").views, made.views)


def test_grey_and_stacked_arrays_load(made):
    assert epilf.load(made.views[..., 0]).views.shape == made.views.shape
    stacked = epilf.load(made.views.reshape(25, 60, 80, 3), grid="5x5")
    np.testing.assert_array_equal(stacked.views, made.views)


def test_stray_files_and_upper_case_change_nothing(tmp_path, made):
    folder = tmp_path / "mon jardin é"
    folder.mkdir()
    for row, col in np.ndindex(5, 5):
        data = cv2.imencode(".png", made.views[row, col, ..., ::-1])[1].tobytes()
        (folder / f"LF_{row + 1}_{col + 1}.PNG").write_bytes(data)
        (folder / f"._LF_{row + 1}_{col + 1}.PNG").write_bytes(b"\0")
    for name in ("Thumbs.db", ".DS_Store", "thumbnail.png", "mask_1.png"):
        (folder / name).write_bytes(data)
    np.testing.assert_array_equal(epilf.load(folder).views, made.views)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle ran",)


def test_bad_files_are_refused_in_one_line_that_names_them(command, tmp_path, made):
    np.save(tmp_path / "objects.npy", np.array([Trap()]))
    np.savez(tmp_path / "objects.npz", LF=np.array([Trap()]))
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(Trap()))
    np.save(tmp_path / "flat.npy", np.zeros((9, 9)))
    np.save(tmp_path / "turned.npy", made.views.transpose(2, 3, 0, 1, 4))
    np.save(tmp_path / "nan.npy", np.full((2, 2, 8, 8, 3), np.nan))
    np.savez(tmp_path / "two.npz", a=made.views, b=made.views)
    (tmp_path / "IMG_0001.LFR").write_bytes(b"\x89LFP")
    (tmp_path / "empty").mkdir()
    causes = {
        "objects.npy": "pickled", "objects.npz": "pickled", "pickle.npy": "not a plain",
        "flat.npy": "shape", "turned.npy": "axes", "nan.npy": "finite", "two.npz": "a or b",
        "IMG_0001.LFR": "PlenoptiCam", "empty": "no numbered images",
    }  # fmt: skip
    for name in ["lf.npy", "lf.npz", "lf.h5", "lf.mat", "lf.png"]:
        whole = epilf.save(made, tmp_path / name).read_bytes()
        for size in (0, 100, len(whole) // 2):
            (tmp_path / f"{size}{name}").write_bytes(whole[:size])
            causes[f"{size}{name}"] = "damaged" if "png" in name else "cut short"
    for name, cause in causes.items():
        status, _, error = command("info", tmp_path / name)
        assert (status, error.count("\n"), name in error, cause in error) == (1, 1, True, True), (
            error
        )


def test_huge_headers_are_refused_under_a_cap_on_memory(tmp_path):
    def claiming(side):
        png = bytearray(cv2.imencode(".png", np.zeros((4, 4, 3), np.uint8))[1])
        png[16:24] = struct.pack(">II", side, side)
        png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
        return png

    (tmp_path / "big_qs8x6.png").write_bytes(claiming(30_000))
    (tmp_path / "many").mkdir()
    for index in range(81):
        (tmp_path / "many" / f"{index}.png").write_bytes(claiming(10_000))
    shape = (17, 17, 9000, 9000, 3)
    with (tmp_path / "big.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    for name, axes in (("big.h5", shape), ("big.mat", shape[::-1])):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("LF", axes, np.uint8, chunks=True)
    program = """
import resource, sys, pathlib
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
import epilf
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        epilf.load(path)
    except epilf.EpilfError as error:
        print(error)
"""
    refusals = python("-c", program, tmp_path).stdout
    assert (refusals.count("past the limit"), refusals.count("big.npy: cut short")) == (4, 1)


def test_convert_never_replaces_a_file(tmp_path, made):
    path = epilf.save(made, tmp_path / "lf.npy")
    with pytest.raises(OutputError, match="belongs to the input"):
        epilf.save(path, path, size=10)
    assert np.load(path).shape == made.views.shape


def test_convert_writes_out_the_view_to_paint_on(command, scene_folder, small_scene, tmp_path):
    command("convert", scene_folder, tmp_path / "centre.png", "--views=1x1")
    centre = cv2.imread(str(tmp_path / "centre.png"))[..., ::-1]
    np.testing.assert_array_equal(centre, small_scene.views[1, 1])
