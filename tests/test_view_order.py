import itertools
import json

import numpy as np
import pytest

import epilf
from epilf.errors import InputError
from epilf.io.source import as_stored
from epilf.lightfield import LightField, ViewOrder
from epilf.synthetic.scenes import scene

ORDERS = [
    ViewOrder(*order)
    for order in itertools.product(("none", "rows", "cols", "both"), (False, True))
]


def stored_in(order, views):
    return as_stored(LightField(views, np.ones(views.shape[:2], bool), order))


@pytest.fixture(scope="module")
def cotton(data):
    return epilf.load(data / "cotton").views


@pytest.mark.parametrize("order", ORDERS, ids=str)
def test_each_order_of_cotton_is_found(cotton, order):
    loaded = epilf.load(stored_in(order, cotton), views="3x3")
    assert loaded.order == order
    np.testing.assert_array_equal(loaded.views, cotton[3:6, 3:6])


@pytest.mark.parametrize("grid", [(4, 6), (1, 9)])
@pytest.mark.parametrize("order", ORDERS, ids=str)
def test_each_order_of_an_even_grid_or_a_row_is_found(grid, order):
    views = scene(2, grid, (96, 128), (-2, 2)).views
    np.testing.assert_array_equal(epilf.load(stored_in(order, views)).views, views)


@pytest.mark.parametrize(
    ("name", "flip"), [("antinous", "none"), ("lytro_2067", "none"), ("lego_knights", "both")]
)
def test_real_sets_get_their_order_and_are_told(command, data, name, flip):
    _, out, error = command("info", data / name, "--json")
    assert (json.loads(out)["flip"], json.loads(out)["transpose"]) == (flip, False)
    assert ("--flip=both" in error) == (flip == "both")


def test_views_without_parallax_pass_as_they_are(caplog):
    still = scene(2, (3, 3), (64, 64), (0, 0)).views
    assert epilf.load(still[::-1].swapaxes(0, 1)).order == ViewOrder()


def test_weak_evidence_asks_for_the_flag():
    views = scene(2, (2, 2), (96, 96), (2, 2)).views[::-1]
    with pytest.raises(InputError, match=r"pass --flip=(rows|cols) or --flip=(rows|cols)"):
        epilf.load(views)
    assert epilf.load(views, flip="rows").order == ViewOrder("rows")


@pytest.fixture(scope="module")
def lytro(data):
    """As it is, and as a decode with black corners and a dim rim."""
    clean = epilf.load(data / "lytro_2067", size=200).views
    distance = np.hypot(*np.mgrid[-4:5, -4:5])
    gain = np.select([distance > 4.9, distance > 3.9], [0.08, 0.78], 1)
    return clean, np.rint(clean * gain[..., None, None, None]).astype(np.uint8)


def test_dark_views_are_missing_and_dim_ones_are_evened_out(lytro):
    clean, dimmed = lytro
    loaded = epilf.load(dimmed)
    assert len(loaded.missing) == 12
    assert np.abs(loaded.evened((4, 0)) - clean[4, 0]).mean() < 2
    change = epilf.estimate_disparity(loaded) - epilf.estimate_disparity(clean)
    assert np.abs(change).mean() < 0.02


def test_dark_views_are_reported_by_every_command(
    lytro, command, tmp_path, style_file, random_vgg16
):
    views, out = epilf.save(lytro[1], tmp_path / "views", size=48), tmp_path / "out"
    quick = [f"--style={style_file}", f"--weights={random_vgg16}", "--first_iterations=2"]
    for line in [
        ["info", views],
        ["disparity", views, f"--output={tmp_path / 'a.pfm'}"],
        ["stylize", views, f"--output={out}", "--iterations=1", *quick],
        ["consistency", views, out],
        ["render", views, f"--output={tmp_path / 'a.gif'}", "--frames=4"],
        ["view", views, out, f"--output={tmp_path / 'a.html'}"],
    ]:
        status, _, error = command(*line)
        assert (status, "missing or dark views: 0,0" in error) == (0, True), error
    assert len(list(out.glob("view_*.png"))) == 81 - 12
