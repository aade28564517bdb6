"""Builds the studio's page. Its choices, defaults and help come from the options' schemas."""

import html
import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import gradio as gr

from epilf.capture.selection import Selection
from epilf.errors import EpilfError, is_out_of_memory
from epilf.options import Options
from epilf.render.shot import Tiling
from epilf.studio.wording import Pace
from epilf.studio.workspace import EXPORTS, Try, Workspace, Workspaces
from epilf.style.settings import DEPTH_REGIONS, Request

STYLE_SHEET = """
main { max-width: 1200px !important; }
#viewer iframe { width: 100%; height: min(80vh, 600px); border: 0; border-radius: 6px; }
#viewer img { max-height: 80vh; margin: auto; }
#message { position: sticky; top: 8px; z-index: 100; }
#message p { padding: 10px 14px; border-radius: 6px; background: #7f1d1d; color: white; overflow-wrap: anywhere; }
#commands textarea { font-family: var(--font-mono); }
#preview .image-frame, #preview img { width: 100%; height: 100%; object-fit: contain; }
#viewer { min-height: 90px; }
#styles .grid-wrap, #tries .grid-wrap { min-height: 0; max-height: 420px; padding-top: 34px; overflow-y: auto; }
#download .empty, #tries .empty { min-height: 70px; }
"""  # noqa: E501

# The token is in the address, so that a reload finds its work and a new tab starts its own.
_TAB_TOKEN = """() => {
    if (!location.hash) history.replaceState(null, "", `#${crypto.randomUUID()}`);
    return location.hash;
}"""
_READING = ("flip", "near", "grid", "size")
_LOOK = ("strength", "region", "original_colors")

Step = Callable[..., object]  # of a workspace, and of the values of some controls


def build_page(workspaces: Workspaces) -> gr.Blocks:
    """Returns the page, with each control wired to a step of its tab's workspace."""
    with gr.Blocks(title="epilf studio", analytics_enabled=False) as blocks:
        page = _Page(workspaces)
        blocks.load(None, None, page.tab, js=_TAB_TOKEN).then(
            page.restored, page.tab, [*page.shown, *page.look, *page.reading], queue=False
        )
    return blocks


class _Page:
    def __init__(self, workspaces: Workspaces) -> None:
        self._workspaces, self.tab = workspaces, gr.Textbox(visible="hidden")
        gr.Markdown("# epilf studio")
        self._message = gr.HTML(elem_id="message", padding=False)
        self._lay_out_opening()
        self._lay_out_trying()
        self._lay_out_result()
        self.shown = [self._message, *self._values(Workspace(workspaces))]
        self._wire_opening()
        self._wire_trying()
        self._wire_result()

    def _lay_out_opening(self) -> None:
        gr.Markdown("## 1. Open")
        with gr.Row():
            with gr.Column(min_width=260):
                label = "A photo, a quilt, views or a ZIP"
                self._files = gr.File(
                    label=label, file_count="multiple", height=170, elem_id="files"
                )
                with gr.Row():
                    self._folder = gr.UploadButton(
                        "Open a folder", file_count="directory", size="md"
                    )
                    self._built_in = gr.Button("Built-in scene", size="md", elem_id="built-in")
            self._picture, self._depth = (
                _picture("Picture", "picture"),
                _picture("Depth (yellow is near)", "depth"),
            )
        self._description = _text("How it was read", "description")
        with gr.Accordion("Correct how it was read, or add a depth map", open=False):
            with gr.Row():
                self.reading = [_control(Selection, name) for name in _READING]
            self._depth_file = gr.File(
                label=Selection.help("depth"), height=120, elem_id="depth-file"
            )
            self._read_again = gr.Button("Read again", elem_id="read-again")

    def _lay_out_trying(self) -> None:
        gr.Markdown("## 2. Try")
        with gr.Row():
            with gr.Column(min_width=260):
                self._styles = _gallery("Styles: choose one to try it", "styles", 4)
                self._new_styles = gr.UploadButton(
                    "Add your own styles", file_count="multiple", size="md", elem_id="add-style"
                )
                regions = [("all", ""), *DEPTH_REGIONS]
                region = gr.Radio(regions, value="", label="Paint", elem_id="region")
                self.look = [region if n == "region" else _control(Request, n) for n in _LOOK]
            self._preview = _picture("Preview", "preview", 440)
        self._tries = _gallery("Your tries: choose one to go back to it", "tries", 6)

    def _lay_out_result(self) -> None:
        gr.Markdown("## 3. Paint, and look around")
        with gr.Row():
            self._paint = gr.Button("Paint it all", variant="primary", elem_id="paint")
            self._cancel = gr.Button("Cancel", elem_id="cancel")
        self._viewer = gr.HTML(elem_id="viewer", min_height=90, padding=False)
        gr.Markdown("## 4. Take away\nWhat you do not download is deleted when the studio stops.")
        with gr.Row():
            self._what = gr.Radio(
                list(EXPORTS), value=EXPORTS[0], label="What", scale=2, elem_id="what"
            )
            self._display = _control(Tiling, "display")
        self._make = gr.Button("Make it", variant="primary", elem_id="make")
        self._download = gr.File(
            label="Download", interactive=False, height=120, elem_id="download"
        )
        self._commands = _text("The same from a terminal", "commands")

    def _wire_opening(self) -> None:
        def open_files(workspace: Workspace, files: list[str]) -> None:
            workspace.open(self._workspaces.taken_in(files), {})

        def read_again(workspace: Workspace, depth: str | None, *values: object) -> None:
            reading = dict(zip(_READING, values, strict=True))
            reading["depth"] = depth and self._workspaces.taken_in([depth])
            workspace.open(workspace.source or self._workspaces.scene, reading)

        busy = [self._picture, self._depth]
        blank = [self._files, self._depth_file, *self.reading]
        values = [getattr(control, "value", None) for control in blank]
        for opened in (
            self._on(self._files.upload, open_files, [self._files], busy),
            self._on(self._folder.upload, open_files, [self._folder], busy),
            self._on(self._built_in.click, lambda w: w.open(self._workspaces.scene, {}), [], busy),
        ):
            opened.then(lambda: values, None, blank, queue=False)
        self._on(self._read_again.click, read_again, [self._depth_file, *self.reading], busy)

    def _wire_trying(self) -> None:
        def try_style(workspace: Workspace, style: Any, *values: object) -> None:
            workspace.try_style(style, dict(zip(_LOOK, values, strict=True)))

        def choose(workspace: Workspace, index: int, *values: object) -> None:
            try_style(workspace, list(workspace.styles)[index], *values)

        def add(workspace: Workspace, files: list[str], *values: object) -> None:
            added = [workspace.add_style(file) for file in files]
            if workspace.capture:
                try_style(workspace, added[-1], *values)

        def adjust(workspace: Workspace, *values: object) -> None:
            if workspace.chosen:
                try_style(workspace, workspace.chosen.style, *values)

        def go_back(workspace: Workspace, index: int) -> None:
            workspace.chosen = workspace.tries[index]

        busy = [self._preview]
        self._on(self._styles.select, choose, self.look, busy, selects=True)
        self._on(self._new_styles.upload, add, [self._new_styles, *self.look], busy)
        for control in self.look:
            self._on(control.input, adjust, self.look, busy)
        self._on(self._tries.select, go_back, [], [], selects=True).then(
            lambda tab: _look_of(self._workspaces.of_tab(tab).chosen), self.tab, self.look
        )

    def _wire_result(self) -> None:
        def paint(workspace: Workspace) -> None:
            progress, pace = gr.Progress(), Pace()
            progress(0, pace.time_left(0))
            workspace.paint(lambda share: progress(share, pace.time_left(share)))

        def cancelled(tab: str) -> Any:
            return self._workspaces.of_tab(tab).cancelled

        begun = self._paint.click(lambda tab: cancelled(tab).clear(), self.tab, queue=False)
        self._on(begun.then, paint, [], [self._viewer])
        self._cancel.click(lambda tab: cancelled(tab).set(), self.tab, queue=False)
        self._on(self._make.click, Workspace.export, [self._what, self._display], [self._download])

    def _on(
        self, event: Any, step: Step, inputs: list[Any], busy: list[Any], selects: bool = False
    ) -> Any:
        """Runs `step` at each `event`, one at a time in all tabs, and then shows the workspace.

        `busy` are the components that show its progress. With `selects`, the step is first given
        the index of what was chosen.
        """

        def run(tab: str, *values: object) -> dict[Any, object]:
            workspace, message = self._workspaces.of_tab(tab), ""
            before = self._values(workspace)
            try:
                step(workspace, *values)
            except Exception as error:
                if not (isinstance(error, EpilfError | OSError) or is_out_of_memory(error)):
                    raise
                message = self._line_for(error)
            changed = {c: v for c, v in self._values(workspace).items() if v != before[c]}
            return changed | {self._message: message}

        def run_selected(tab: str, chosen: gr.SelectData, *values: object) -> dict[Any, object]:
            return run(tab, chosen.index, *values)

        return event(
            run_selected if selects else run,
            [self.tab, *inputs],
            self.shown,
            show_progress_on=busy or None,
            trigger_mode="always_last",
            concurrency_id="models",
            api_visibility="private",
        )

    def _line_for(self, error: Exception) -> str:
        """Returns the command line's message as HTML, without the studio's own folders."""
        line = "out of memory; set a smaller size" if is_out_of_memory(error) else str(error)
        root, parting = (re.escape(str(each)) for each in (self._workspaces.inputs.parent, os.sep))
        line = re.sub(rf"{root}{parting}\w+{parting}[\w-]+{parting}", "", line)
        return f'<p role="alert">{html.escape(line)}</p>'

    def restored(self, tab: str) -> dict[Any, object]:
        """Returns all that the page shows of a tab's workspace, as after a reload."""
        workspace = self._workspaces.of_tab(tab)
        reading = workspace.capture.reading if workspace.capture else {}
        return (
            self._values(workspace)
            | dict(zip(self.look, _look_of(workspace.chosen), strict=True))
            | {c: reading[n] for c, n in zip(self.reading, _READING, strict=True) if n in reading}
        )

    def _values(self, workspace: Workspace) -> dict[Any, object]:
        capture, chosen = workspace.capture, workspace.chosen
        return {
            self._picture: capture and capture.picture,
            self._depth: capture and capture.depth_picture,
            self._description: capture.description if capture else "",
            self._styles: [(shown, style.stem) for style, shown in workspace.styles.items()],
            self._preview: chosen and chosen.picture,
            self._tries: [(each.picture, _caption(each)) for each in workspace.tries],
            self._viewer: _viewer(workspace),
            self._download: list(map(str, workspace.download)) or None,
            self._commands: workspace.commands(),
        }


def _control(schema: type[Options], name: str) -> Any:
    """Returns the control that suits an option, with its choices, its default and its help."""
    field, choices = schema.model_fields[name], list(schema.choices(name))
    label = name.replace("_", " ").capitalize()
    shared: dict[str, Any] = {"label": label, "info": field.description, "elem_id": name}
    if choices:
        return gr.Dropdown(choices, value=field.default or choices[0], **shared)
    if field.annotation is bool:
        return gr.Checkbox(field.default, **shared)
    if field.annotation is float:
        low, high = field.metadata
        return gr.Slider(low.ge, high.le, field.default, step=0.05, **shared)
    return gr.Textbox("", **shared)


def _picture(label: str, name: str, height: int = 230) -> gr.Image:
    return gr.Image(
        label=label, interactive=False, buttons=[], height=height, elem_id=name, min_width=240
    )


def _gallery(label: str, name: str, columns: int) -> gr.Gallery:
    return gr.Gallery(
        label=label,
        columns=columns,
        height="auto",
        allow_preview=False,
        fit_columns=False,
        interactive=False,
        buttons=[],
        object_fit="cover",
        elem_id=name,
    )


def _text(label: str, name: str) -> gr.Textbox:
    return gr.Textbox(label=label, interactive=False, max_lines=12, buttons=["copy"], elem_id=name)


def _look_of(chosen: Try | None) -> list[object]:
    options = {name: Request.model_fields[name].default for name in _LOOK} | {"region": ""}
    return list((options | (chosen.options if chosen else {})).values())


def _caption(tried: Try) -> str:
    words = (name.replace("_", " ") if v is True else str(v) for name, v in tried.options.items())
    return ", ".join([tried.style.stem, *words])


def _viewer(workspace: Workspace) -> str:
    if (result := workspace.result) is None:
        return ""
    address = "gradio_api/file=" + quote(str(result.page or min(result.folder.glob("view_*.png"))))
    if result.page is None:
        return f'<img src="{address}" alt="The painting">'
    return f'<iframe src="{address}" title="Original and painting" allow="fullscreen"></iframe>'
