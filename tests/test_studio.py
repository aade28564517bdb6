import io
import re
import shlex
import signal
import sys
import zipfile
from pathlib import Path
from subprocess import PIPE, Popen

import browsers
import cv2
import httpx
import numpy as np
import pytest
from processes import wait_for
from selenium.common import StaleElementReferenceException
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

import epilf
from epilf.errors import InputError
from epilf.io.quilt import named_tiles
from epilf.studio import uploads
from epilf.synthetic.scenes import scene


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return path


def test_a_zip_stays_in_its_folder_and_within_the_limits(tmp_path, monkeypatch):
    (folder := tmp_path / "a" / "b").mkdir(parents=True)
    names = ["../../up.png", str(tmp_path / "root.png"), "__MACOSX/._x"]
    found = uploads.unpacked(zipped(folder / "x.zip", dict.fromkeys(names, "0")))
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".zip"]
    assert len(written) == 2
    assert all(path.is_relative_to(found) for path in written)
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 10**6)
    with pytest.raises(InputError, match=r"big\.zip: unpacks past the limit"):
        uploads.unpacked(zipped(folder / "big.zip", {"a": bytes(10**6 + 1)}))
    assert not (folder / "big").exists()
    (folder / "cut.zip").write_bytes((folder / "big.zip").read_bytes()[:-30])
    with pytest.raises(InputError, match=r"cut\.zip: not a readable ZIP"):
        uploads.unpacked(folder / "cut.zip")


class Tab:
    def __init__(self, driver, address):
        self.driver = driver
        driver.get(address)
        self.until(lambda: len(self.all("#styles img")) == 4)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def until(self, condition):
        waiting = WebDriverWait(
            self.driver,
            120,
            0.1,
            [StaleElementReferenceException],
        )
        return waiting.until(lambda _: condition())

    def press(self, selector, index=0, keys=Keys.ENTER):
        def pressed():
            found = self.all(selector)
            return len(found) > index and found[index].send_keys(keys) is None

        self.until(pressed)

    def drop(self, selector, path):
        self.press(selector, keys=str(path))

    def value(self, name):
        return self.all(f"#{name} textarea")[0].get_property("value")

    def message(self):
        return self.all("#message")[0].get_property("textContent").strip()

    def take(self, what):
        before = [link.get_property("href") for link in self.all("#download a")]
        self.press(f"#what input[value='{what}']", keys=Keys.SPACE)
        self.press("#make")
        links = self.until(
            lambda: [a for a in self.all("#download a") if a.get_property("href") not in before]
        )
        return links[0].get_attribute("download"), httpx.get(links[0].get_property("href")).content


def test_the_studio_from_an_empty_page_to_a_quilt(
    tmp_path, random_vgg16, style_file, command, monkeypatch
):
    """One test, since each new studio takes long to warm its models."""
    made = scene(3, (3, 3), (48, 64), (-1.5, 1.5))
    folder = epilf.save(made, tmp_path / "my garden")
    archive = zipped(
        tmp_path / "my garden.zip", {p.name: p.read_bytes() for p in folder.glob("*.png")}
    )
    (bad := tmp_path / "<b>cut.png").write_bytes(style_file.read_bytes()[:200])
    line = [sys.executable, "-m", "epilf", "studio", "--port=0", "--nobrowser"]
    with (
        Popen([*line, f"--weights={random_vgg16}"], stderr=PIPE, text=True) as server,
        browsers.chromium(tmp_path) as driver,
    ):
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
            driver.set_window_size(420, 900)
            tab = Tab(driver, address)
            check_opening(tab, bad, archive)
            check_trying(tab, style_file)
            check_painting(tab)
            check_tabs(tab, address)
            name, data = tab.take("quilt")
            assert named_tiles(Path(name)) == (6, 8)
            assert cv2.imdecode(np.frombuffer(data, np.uint8), 1).shape == (3360, 3360, 3)
            views = zipfile.ZipFile(io.BytesIO(tab.take("views")[1]))
            shown = shlex.split(tab.value("commands"))
            served = check_guards(tab, address, style_file)
        finally:
            server.send_signal(signal.SIGINT)
    assert not served.exists()
    monkeypatch.chdir(tmp_path)
    assert command(*shown[1:], f"--weights={random_vgg16}")[0] == 0
    corner = "my garden_style/view_00_00.png"
    assert views.read(corner) == (tmp_path / corner).read_bytes()


def check_opening(tab, bad, archive):
    tab.drop("#files input[type=file]", bad)
    assert re.fullmatch(r".{0,3}cut\.png: not a readable image.*", tab.until(tab.message))
    assert not tab.all("#message b")
    tab.drop("#files input[type=file]", archive)
    tab.until(lambda: "my garden is read as 3 by 3 views" in tab.value("description"))
    assert tab.until(lambda: tab.all("#depth img"))
    assert not tab.message()


def check_trying(tab, style_file):
    tab.drop("input[data-testid*='own styles']", style_file)
    tab.until(lambda: len(tab.all("#tries img")) == 1)
    tab.all("#region input[value=near]")[0].send_keys(Keys.SPACE)
    tab.until(lambda: len(tab.all("#tries img")) == 2 and "--region=near" in tab.value("commands"))
    tab.press("#tries .thumbnail-item", 1)
    tab.until(lambda: not tab.all("#region input[value=near]")[0].is_selected())
    assert "--region" not in tab.value("commands")


def check_painting(tab):
    tab.press("#paint")
    tab.until(lambda: "aint" in tab.all("#viewer")[0].text)
    tab.press("#cancel")
    assert "cancelled" in tab.until(tab.message)
    assert not tab.all("#viewer iframe")
    tab.press("#paint")
    tab.driver.switch_to.frame(tab.until(lambda: tab.all("#viewer iframe"))[0])
    assert len(tab.until(lambda: tab.all(".view"))) == 2
    tab.driver.switch_to.default_content()
    assert tab.driver.execute_script("return document.body.scrollWidth <= innerWidth")


def check_tabs(tab, address):
    first = tab.driver.current_window_handle
    tab.driver.switch_to.new_window()
    other = Tab(tab.driver, address)
    assert not other.value("description")
    assert not other.all("#viewer iframe, #tries img")
    tab.driver.switch_to.window(first)
    tab.driver.refresh()
    assert tab.until(lambda: tab.all("#viewer iframe"))
    assert len(tab.until(lambda: tab.all("#tries img"))) == 2


def check_guards(tab, address, outside):
    """Returns a file that the studio serves."""
    loaded = tab.driver.execute_script("return performance.getEntries().map((each) => each.name)")
    assert all(name.startswith(address) for name in loaded if name.startswith("http"))
    link = tab.all("#picture img")[0].get_property("src")
    assert httpx.get(link).status_code == 200
    for header in ({"Host": "other.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        assert httpx.get(link, headers=header).status_code == 403
    assert httpx.get(f"{address}gradio_api/file={outside}").status_code == 403
    return wait_for(lambda: [p for p in [Path(link.partition("file=")[2])] if p.exists()], 5)[0]
