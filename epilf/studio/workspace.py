"""Holds what each tab of the studio works on. Each step calls epilf's public functions."""

import filecmp
import functools
import itertools
import shlex
import shutil
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import epilf
from epilf.capture.selection import Selection
from epilf.disparity.maps import write_disparity
from epilf.disparity.scene import surface_disparity
from epilf.errors import EpilfError, InputError
from epilf.geometry.resample import resize, scaled
from epilf.io.colour_maps import coloured
from epilf.io.image_writing import write_image
from epilf.io.pictures import read_picture
from epilf.lightfield import Array, LightField, to_uint8
from epilf.options import Options
from epilf.progress import Watcher, watched
from epilf.studio.uploads import gathered
from epilf.studio.wording import reading_in_words
from epilf.style.settings import Request
from epilf.synthetic.harbour import harbour
from epilf.synthetic.painting import PALETTES, painting

Flags = dict[str, Any]

EXPORTS = ("quilt", "video", "page", "views", "depth map")

_SHOWN_SIDE, _SCENE_SIDE = 768, 384


class CancelledError(EpilfError):
    """The user stopped a painting."""


class Capture(NamedTuple):
    """Holds a capture that was read, with the pictures and the words that describe it."""

    path: Path
    reading: Flags
    picture: Path
    depth_picture: Path | None
    description: str


class Try(NamedTuple):
    """Holds a preview, with the style and the other options that gave it."""

    style: Path
    options: Flags
    picture: Path


class Result(NamedTuple):
    """Holds a whole painted light field, and the page that shows it beside its original."""

    chosen: Try
    folder: Path
    page: Path | None


class Workspaces:
    """Holds the workspaces of all tabs. What the page may load is kept in `served`."""

    def __init__(self, folder: Path, network: Mapping[str, object]) -> None:
        self.served, self.inputs, self.network = folder / "served", folder / "inputs", network
        self._numbers, self._by_tab = itertools.count(), dict[str, Workspace]()
        self.styles = [self.new_path(f"{name}.png") for name in PALETTES]
        for seed, path in enumerate(self.styles):
            write_image(path, painting(seed=seed, colours=path.stem))

    def of_tab(self, tab: str) -> Workspace:
        """Returns the workspace of the tab with that token, which is new if the token is."""
        return self._by_tab.setdefault(tab, Workspace(self))

    def new_path(self, name: str) -> Path:
        """Returns a path of that name in a new folder, from which the page may load it."""
        (folder := self.served / str(next(self._numbers))).mkdir(parents=True)
        return folder / name

    def taken_in(self, files: Sequence[str]) -> Path:
        """Returns the one file or folder that these uploads make up."""
        return gathered(list(map(Path, files)), self.inputs / str(next(self._numbers)))

    @functools.cached_property
    def scene(self) -> Path:
        """Returns the folder of the built-in scene."""
        return epilf.save(harbour(_SCENE_SIDE), self.inputs / "built-in" / "harbour")

    def cancel_all(self) -> None:
        """Stops any painting at its next step."""
        for workspace in self._by_tab.values():
            workspace.cancelled.set()


class Workspace:
    """Holds one tab's capture, styles, tries and result."""

    def __init__(self, shared: Workspaces) -> None:
        self._shared, self.cancelled = shared, threading.Event()
        self.styles = {style: style for style in shared.styles}  # each with its thumbnail
        self.source: Path | None = None  # it may be one that could not be read
        self.capture: Capture | None = None
        self.tries: list[Try] = []
        self.chosen: Try | None = None
        self.result: Result | None = None
        self.download: list[Path] = []
        self.export_command = ""

    def open(self, path: Path, reading: Flags) -> None:
        """Reads a capture with those options, and starts afresh on it."""
        self.source, reading = path, _changed(Selection, reading)
        description = reading_in_words(path.name, epilf.info(path, **reading))
        lightfield, disparity = _loaded(path, tuple(reading.items()))
        picture = self._shown(lightfield.image(lightfield.reference), "picture.jpg")
        depth = None if disparity is None else self._shown(coloured(disparity), "depth.jpg")
        self.capture = Capture(path, reading, picture, depth, description)
        self.tries, self.chosen, self.result = [], None, None
        self.download, self.export_command = [], ""

    def add_style(self, file: str) -> Path:
        """Adds an uploaded picture to the styles, unless they have it, and returns its path."""
        for style in self.styles:
            if style.name == Path(file).name and filecmp.cmp(style, file, shallow=False):
                return style
        style = self._shared.taken_in([file])
        self.styles[style] = self._shown(read_picture(style), "style.jpg")
        return style

    def try_style(self, style: Path, options: Flags) -> None:
        """Previews a style, or goes back to an earlier try of the same."""
        capture, options = self._capture(), _changed(Request, options)
        self.chosen = next((t for t in self.tries if t[:2] == (style, options)), None)
        if self.chosen is None:
            lightfield, disparity = _loaded(capture.path, tuple(capture.reading.items()))
            given: Flags = {
                "disparity": disparity,
                "progress": False,
                **options,
                **self._shared.network,
            }
            preview = epilf.stylize(lightfield, style, preview=True, **given)
            self.chosen = Try(style, options, self._shown(preview.image((0, 0)), "preview.png"))
            self.tries.insert(0, self.chosen)

    def paint(self, watcher: Watcher) -> None:
        """Paints the whole light field as the chosen try shows it, until `cancelled` is set."""
        capture, chosen = self._capture(), self.chosen
        if chosen is None:
            raise InputError("Choose a style first.")
        folder = self._shared.new_path(f"{capture.path.stem[:80]}_{chosen.style.stem[:80]}")

        def watch(share: float) -> None:
            if self.cancelled.is_set():
                raise CancelledError("The painting was cancelled.")
            watcher(share)

        try:
            with watched(watch):
                options: Flags = capture.reading | chosen.options | {**self._shared.network}
                epilf.stylize(capture.path, chosen.style, folder, **options)
        except EpilfError:
            shutil.rmtree(folder.parent)
            raise
        page = self._shared.new_path(f"{folder.name}.html") if capture.depth_picture else None
        if page:
            epilf.view([capture.path, folder], page, **capture.reading)
        self.result, self.download, self.export_command = Result(chosen, folder, page), [], ""

    def export(self, what: str, display: str) -> None:
        """Makes one of `EXPORTS` ready to download. `display` is the one that a quilt is for."""
        capture, command = self._capture(), None
        if what == "depth map":
            path = self._shared.new_path(f"{capture.path.stem}_disparity.pfm")
            write_disparity(capture.path, output=path, **capture.reading)
            files = sorted(path.parent.glob("[!.]*"))
            command = _command("disparity", [capture.path], capture.reading | {"output": path})
        elif self.result is None:
            raise InputError("Paint the light field first.")
        elif what == "views":
            folder = self.result.folder
            base = self._shared.new_path(folder.name)
            files = [Path(shutil.make_archive(str(base), "zip", folder.parent, folder.name))]
        elif what == "page" and self.result.page:
            files, sources = [self.result.page], [capture.path, self.result.folder]
            command = _command("view", sources, capture.reading | {"output": files[0]})
        else:
            folder, is_quilt = self.result.folder, what == "quilt"
            flags: Flags = {"kind": "quilt", "display": display} if is_quilt else {}
            flags["output"] = self._shared.new_path(folder.name + (".jpg" if is_quilt else ".mp4"))
            files, command = [epilf.draw(folder, **flags)], _command("render", [folder], flags)
        self.download, self.export_command = files, command or ""

    def commands(self) -> str:
        """Returns the commands that make the same result, in a folder with the user's files."""
        if not (self.capture and (chosen := self.result.chosen if self.result else self.chosen)):
            return self.export_command
        flags = {"style": chosen.style, **self.capture.reading, **chosen.options}
        flags["output"] = self.result.folder if self.result else "painted"
        return f"{_command('stylize', [self.capture.path], flags)}\n{self.export_command}".strip()

    def _capture(self) -> Capture:
        if self.capture is None:
            raise InputError("Open a capture first.")
        return self.capture

    def _shown(self, image: Array, name: str) -> Path:
        smaller = scaled(image.shape, min(1, _SHOWN_SIDE / max(image.shape)))
        write_image(path := self._shared.new_path(name), to_uint8(resize(image, smaller)))
        return path


@functools.lru_cache(1)  # one for all tabs, so that memory does not grow with them
def _loaded(path: Path, reading: tuple[tuple[str, Any], ...]) -> tuple[LightField, Array | None]:
    """Returns a capture, and its reference view's disparity unless it is a plain photograph."""
    lightfield = epilf.load(path, **dict(reading))
    has_depth = len(lightfield.positions) > 1 or lightfield.has_own_depth()
    return lightfield, surface_disparity(lightfield, lightfield.reference) if has_depth else None


def _changed(schema: type[Options], options: Flags) -> Flags:
    """Returns those of the options that are set, and not to their defaults."""
    defaults = {name: (None, "", field.default) for name, field in schema.model_fields.items()}
    return {name: value for name, value in options.items() if value not in defaults[name]}


def _command(name: str, operands: Sequence[Path], flags: Flags) -> str:
    values = {
        flag: value.name if isinstance(value, Path) else value for flag, value in flags.items()
    }
    names = ["./" * path.name.startswith("-") + path.name for path in operands]
    return shlex.join(["epilf", name, *names, *(f"--{flag}={v}" for flag, v in values.items())])
