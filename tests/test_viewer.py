import browsers
import cv2
import numpy as np
import pytest
from processes import wait_for
from selenium.webdriver import Keys

import epilf
from epilf.render.page import Exhibit, page

SIZE, NEAR, FAR = (120, 160), 4, -2
CARD, WALL = np.s_[48:72, 68:92], np.s_[20:100, 120:145]
NAMES = [
    "</script><b>$style",
    *(f"a_long_name_of_a_garden_in_the_evening_seed_{n}_with_a_long_ending" for n in (1, 2, 3)),
]


def card_before_a_wall(cols=5):
    random = np.random.default_rng(0)
    wall, face = (
        cv2.GaussianBlur(random.uniform(0, 255, SIZE), (0, 0), 1)[..., None] for _ in "ab"
    )
    views, disparity = np.empty((5, cols, *SIZE, 3), np.uint8), np.full(SIZE, FAR, np.float32)
    disparity[40:80, 60:100] = NEAR
    for row, col in np.ndindex(5, cols):
        step = np.array([2 - row, cols // 2 - col])
        near, front = (np.roll(each, NEAR * step, (0, 1)) for each in (disparity == NEAR, face))
        views[row, col] = np.where(near[..., None], front, np.roll(wall, FAR * step, (0, 1)))
    return views, disparity


VIEWS, DISPARITY = card_before_a_wall()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    exhibits = [
        Exhibit(name, epilf.LightField(views, np.ones((5, 5), bool)), DISPARITY)
        for name, views in zip(NAMES, (VIEWS, 255 - VIEWS, VIEWS, VIEWS), strict=True)
    ]
    for count in (2, 4):
        (folder / f"{count}.html").write_text(page(exhibits[:count]), encoding="utf-8")
    return folder


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request, folder):
    with getattr(browsers, request.param)(folder / request.param) as driver:
        driver.set_window_size(1400, 1000)
        yield driver


@pytest.fixture
def screen(driver, folder):
    return browsers.Screen(driver, folder / "2.html")


def likeness(picture, view, part=np.s_[:]):
    return np.corrcoef(picture[part].ravel(), view[part].ravel())[0, 1]


def from_corner(row, col):
    """That view, moved so that the middle of the depth stands still."""
    return np.roll(VIEWS[row, col], (row - 2, col - 2), (0, 1))


def test_a_drag_shows_one_sharp_view_in_every_panel(screen):
    assert likeness(screen.picture(SIZE), VIEWS[2, 2]) > 0.9
    screen.press((0.1, 0.5), (0.3, 0.5), (0.9, 0.52))
    assert likeness(screen.picture(SIZE), from_corner(2, 0), WALL) > 0.9
    assert likeness(screen.picture(SIZE, 1), from_corner(2, 0), WALL) < -0.9


def test_a_click_from_a_corner_focuses_there_and_that_thing_then_stands_still(screen):
    screen.press((0.1, 0.1), (0.9, 0.9))
    screen.press((103 / 160, 83 / 120))  # on the card here, and on the wall in the centre view
    card = np.s_[54:78, 74:98]
    assert "disparity 4.00" in screen.text()
    assert likeness(screen.picture(SIZE), from_corner(0, 0), card) > 0.9
    assert likeness(screen.picture(SIZE), from_corner(0, 0), WALL) < 0.6
    screen.press((0.9, 0.9), (0.1, 0.1))
    assert likeness(screen.picture(SIZE), from_corner(0, 0), card) > 0.9


def test_the_keyboard_alone_looks_aims_focuses_and_resets(screen):
    screen.type(Keys.UP * 8 + Keys.RIGHT * 4)
    assert likeness(screen.picture(SIZE), from_corner(0, 3), WALL) > 0.9
    screen.all("[type=reset]")[0].send_keys(Keys.ENTER)
    screen.type(Keys.SHIFT + Keys.RIGHT * 11 + Keys.NULL + Keys.ENTER)
    picture = screen.picture(SIZE)
    assert likeness(picture, VIEWS[2, 2], np.s_[20:50, 120:145]) > 0.9
    assert likeness(picture, VIEWS[2, 2], CARD) < 0.6
    assert picture[WALL].mean() == pytest.approx(VIEWS[2, 2][WALL].mean(), abs=4)
    screen.all("#focus")[0].send_keys(Keys.END)
    assert likeness(screen.picture(SIZE), VIEWS[2, 2], CARD) > 0.9


def test_the_disparity_and_the_epis_are_labelled_and_hide_no_change(screen):
    before = screen.picture(SIZE)
    screen.click("#disparity")
    screen.click("#epis")
    for words in ("far -2.00", "near 4.00", "Horizontal EPI", "Vertical EPI"):
        assert words in screen.text()
    assert screen.all(".across")[0].is_displayed()
    screen.press((0.8, 0.5))
    screen.press((0.1, 0.1), (0.9, 0.9))
    assert not screen.all("#aperture")[0].is_enabled()
    screen.click("#disparity")
    screen.click("#epis")
    assert likeness(screen.picture(SIZE), before, WALL) > 0.99


def test_other_gestures_keep_their_usual_meaning(screen):
    before = screen.picture(SIZE)
    screen.type(Keys.ALT + Keys.UP * 8)
    screen.press((0.1, 0.1), (0.9, 0.9), button=1)
    assert likeness(screen.picture(SIZE), before, WALL) > 0.99
    assert screen.all(".view")[0].value_of_css_property("touch-action") == "pinch-zoom"
    screen.press((0.5, 0.5), (0.515, 0.5), (0.5, 0.52), kind="touch")
    picture = screen.picture(SIZE)
    assert likeness(picture, before, CARD) > 0.9 > 0.6 > likeness(picture, before, WALL)


def saved(screen, folder, name):
    path = folder / screen.driver.name.replace("chrome", "chromium") / name
    read = wait_for(lambda: path.exists() and path.stat().st_size and [cv2.imread(str(path))], 30)
    return read[0][..., ::-1]


def test_each_panel_saves_its_own_picture_under_its_own_name(driver, folder):
    screen = browsers.Screen(driver, folder / "4.html")
    for panel, sign in ((1, -1), (2, 1)):
        screen.all(".save")[panel].click()
        assert sign * likeness(saved(screen, folder, f"{NAMES[panel]}.png"), VIEWS[2, 2]) > 0.9


def test_the_wipes_handle_moves_the_line_and_a_drag_elsewhere_looks_around(screen):
    screen.click("#wipe")
    screen.settle()
    screen.press((0.5, 0.2), (0.4, 0.2), (0.2, 0.3), panel=1)
    picture = screen.picture(SIZE, 1)
    assert likeness(picture, VIEWS[2, 2], np.s_[:, :28]) > 0.9
    assert likeness(picture, VIEWS[2, 2], np.s_[:, 38:]) < -0.9
    screen.press((0.3, 0.5), (0.5, 0.5), (0.95, 0.5), panel=1)
    picture = screen.picture(SIZE, 1)
    assert likeness(picture, from_corner(2, 0), np.s_[:, 4:28]) > 0.9
    assert likeness(picture, from_corner(2, 0), np.s_[:, 38:150]) < -0.9


def test_a_control_in_focus_has_the_keys_until_escape(screen):
    before = screen.picture(SIZE)
    for control in ("#fullscreen", "#epis", ".save"):
        screen.all(control)[0].send_keys(Keys.LEFT * 8)
    screen.all("#aperture")[0].send_keys(Keys.LEFT * 8 + Keys.ENTER)
    assert likeness(screen.picture(SIZE), before) > 0.99
    screen.driver.switch_to.active_element.send_keys(Keys.ESCAPE)
    screen.driver.switch_to.active_element.send_keys(Keys.LEFT * 8)
    assert likeness(screen.picture(SIZE), from_corner(2, 0), WALL) > 0.9


def test_a_wide_row_focuses_softly_and_stays_in_its_frame(driver, folder):
    row = card_before_a_wall(cols=25)[0][2:3]
    exhibit = Exhibit("row", epilf.LightField(row, np.ones((1, 25), bool)), DISPARITY)
    (folder / "row.html").write_text(page([exhibit]), encoding="utf-8")
    screen = browsers.Screen(driver, folder / "row.html")

    def slopes(picture, part):
        return np.array([np.abs(np.diff(picture[part], axis=axis)).mean() for axis in (0, 1)])

    for spot, sharp, soft in (((0.5, 0.5), CARD, WALL), ((0.85, 0.5), WALL, CARD)):
        screen.press(spot)
        picture = screen.picture(SIZE)
        assert likeness(picture, row[0, 12], sharp) > 0.9
        assert (slopes(picture, soft) < 0.4 * slopes(picture, sharp)).all()  # down, as across
    screen.press((0.5, 0.5))
    screen.press((0.1, 0.5), (0.3, 0.5), (0.95, 0.5))
    assert screen.picture(SIZE)[:, 1:-1].mean((0, 2)).min() > 90  # no bare strip


def test_a_damaged_rim_view_is_not_offered(driver, folder):
    views = VIEWS.copy()
    views[2, 0, ::5, ::5] = 0
    epilf.view(epilf.LightField(views, np.ones((5, 5), bool)), folder / "rim.html", overwrite=True)
    screen = browsers.Screen(driver, folder / "rim.html")
    screen.type(Keys.LEFT * 8)
    picture = screen.picture(SIZE)
    assert likeness(picture, VIEWS[2, 2], WALL) < 0.6
    assert picture.min() > 30


def test_full_screen(screen):
    screen.click("#fullscreen")
    wait_for(lambda: screen.driver.execute_script("return document.fullscreenElement"), 30)
    screen.driver.execute_async_script("document.exitFullscreen().then(arguments[0])")


@pytest.mark.parametrize(("count", "size"), [(2, (360, 640)), (2, (640, 340)), (4, (1280, 680))])
def test_all_of_each_picture_and_every_control_is_on_the_screen(driver, folder, count, size):
    screen = browsers.Screen(driver, folder / f"{count}.html", size)
    screen.click("#epis")
    text = screen.text()
    for element in screen.all("canvas, input, button, .name"):
        box = element.rect
        assert 0 <= box["x"] <= size[0] - box["width"]
        assert 0 <= box["y"] <= size[1] - box["height"]
    assert min(view.rect["width"] for view in screen.all(".view")) > 120
    assert NAMES[0] in text
    assert all(f"seed_{number}_" in text for number in range(1, count))
