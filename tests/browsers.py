"""A page in a real browser, as someone at its screen meets it."""

import os
import shutil

import cv2
import numpy as np
import pytest
from processes import CHECKOUT
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.wait import WebDriverWait


def found(*names):
    path = os.pathsep.join([os.environ["PATH"], str(CHECKOUT / ".venv" / "gecko" / "bin")])
    programs = (shutil.which(name, path=path) for name in names)
    return next(filter(None, programs), None) or pytest.skip(f"{names[0]} is not installed")


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = found("chromium")
    flags = "headless disable-gpu disable-background-networking force-prefers-reduced-motion"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(found("chromedriver")))


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = found("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("ui.prefersReducedMotion", 1)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(found("geckodriver")))


class Screen:
    def __init__(self, driver, page, size=(1000, 700)):
        """The page is in a frame, since a window cannot be as narrow as a phone."""
        self.driver = driver
        frame = f'<iframe src="{page.name}" allowfullscreen width={size[0]} height={size[1]}'
        host = page.with_name("host.html")
        host.write_text(f'<!doctype html><body style="margin:0">{frame} style="border:0"></iframe>')
        driver.get(host.as_uri())
        driver.switch_to.frame(0)
        WebDriverWait(driver, 30, 0.05).until(lambda _: self.all(".view"))
        self.settle()

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def click(self, selector):
        self.all(selector)[0].click()

    def settle(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def text(self):
        self.settle()
        return self.all("body")[0].text

    def picture(self, size, panel=0):
        """What the screen shows where that picture is, at `size`."""
        self.settle()
        box = {name: round(value) for name, value in self.all(".view")[panel].rect.items()}
        screen = cv2.imdecode(
            np.frombuffer(self.driver.get_screenshot_as_png(), np.uint8), cv2.IMREAD_COLOR
        )
        part = screen[box["y"] :, box["x"] :, ::-1][: box["height"], : box["width"]]
        return cv2.resize(part, size[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)

    def press(self, *path, kind="mouse", button=0, panel=0):
        """Down at the first (x, y) and up at the last; each is from 0 to 1 across a picture."""
        box = self.all(".view")[panel].rect
        actions = ActionBuilder(self.driver, PointerInput(kind, kind), duration=0)
        for number, (x, y) in enumerate(path):
            actions.pointer_action.move_to_location(
                box["x"] + x * box["width"], box["y"] + y * box["height"]
            )
            if not number:
                actions.pointer_action.pointer_down(button)
        actions.pointer_action.pointer_up(button)
        actions.perform()

    def type(self, keys):
        self.all(".view")[0].send_keys(keys)
