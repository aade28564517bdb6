"""Stylises a light field: checks everything first, then paints and saves view by view."""

import dataclasses
import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from epilf.backend.precision import choose_precision
from epilf.backend.startup import device_name, start_keras
from epilf.capture.loading import LightFieldLike, Reading, describe
from epilf.errors import OtherRunError
from epilf.geometry.flow import require_deepflow
from epilf.geometry.warp import available_warp
from epilf.io import lock
from epilf.io.image_writing import write_image
from epilf.io.locations import recorded_path
from epilf.io.outputs import Output
from epilf.io.pictures import Pictures
from epilf.io.run_record import Record, read_record
from epilf.lightfield import Array, LightField, View
from epilf.options import File, Showing, job
from epilf.progress import progress_bar
from epilf.style.inputs import Inputs
from epilf.style.run_folder import PREVIEW_NAME, RunFolder
from epilf.style.settings import Request, StyleSettings

if TYPE_CHECKING:
    from epilf.style.job import Job

_DRAFT_NAME = ".draft"

log = logging.getLogger(__name__)


class Stylize(Request, Reading, Showing):
    """Holds the options of `stylize`."""

    style: Pictures = Field(
        default=(), kw_only=False, description=Request.model_fields["style"].description
    )
    output: File | None = Field(
        default=None,
        kw_only=False,
        description="a folder for view_RR_CC.png and run.json; the same call resumes there",
    )

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with the reason."""
        unsaved = dict.fromkeys(() if self.output else ("layout", "overwrite"), "without an output")
        return {
            **super().ineffective(),
            **unsaved,
            **({"layout": "in a preview"} if self.preview else {}),
        }


@job(Stylize)
def stylize(options: Stylize) -> LightField:
    """Paints a light field in the style of images, or from keyframes. The result is uint8."""
    output = Path(options.output) if options.output else None
    return Stylisation(options.lightfield, options, options.progress, output).run(output)


class Stylisation:
    """Holds a request with its inputs read and checked. Nothing slow has happened yet."""

    def __init__(
        self,
        source: LightFieldLike,
        request: Request,
        progress: bool,
        output: Path | None = None,
        job_file: Path | None = None,
    ) -> None:
        self._started = time.monotonic()
        self._request, self._progress, self._job_file = request, progress, job_file
        self.inputs = Inputs(source, request, read_record(output) if output else None)
        self._files = [source, *request.input_files()]
        if request.method in ("paper", "video"):
            require_deepflow(request.method)

    def run(self, output: Path | None) -> LightField:
        """Returns the painted light field, which it saves or resumes in any `output`."""
        if output is None:
            return self.painted()
        self.folder(output)  # first without the lock, so that a refused folder is not touched
        with lock.held(output):
            run = self.folder(output)
            if self._request.preview:
                return self._preview(run)
            difference = self.difference(run)
            if self._request.overwrite and (difference or run.is_retouched()):
                return self.replace(run, output / _DRAFT_NAME)
            if difference:
                raise OtherRunError(
                    f"{output}: holds a stylisation made with {difference}; "
                    "choose another folder, or pass --overwrite"
                )
            if run.is_finished():
                log.info("%s is already finished", output)
            return self.complete(run)

    def painted(self) -> LightField:
        """Returns the painted light field, and saves nothing."""
        return self._assembled(self._paint(self._job(), {}))

    def folder(self, path: Path) -> RunFolder:
        """Returns the run folder at `path`, or raises if this stylisation may not write there."""
        return RunFolder(path, self.inputs.lightfield, self._files, self._request.overwrite)

    def difference(self, run: RunFolder) -> str | None:
        """Returns what the folder's run was made with, if that is not what is asked now."""
        if (earlier := run.earlier) is None:
            return None
        if difference := self.inputs.difference_from(earlier):
            return difference
        if self._request.weights or "weights" in earlier.given or not run.is_finished():
            job = self._job(earlier)
            if job and job.backbone.digest != earlier.hashes["weights"]:
                return f"other weights, of {earlier.backbone}"
        return None

    def has_work_in(self, run: RunFolder) -> bool:
        """Returns whether the folder still lacks any of this stylisation's results."""
        return not run.is_finished() or run.lacks_packed(self.inputs.layout)

    def complete(self, run: RunFolder, destination: Path | None = None) -> LightField:
        """Paints what the folder lacks of this same run. A draft names its `destination`."""
        layout, finished = self.inputs.layout, run.is_finished()
        # Paint from `fast` hangs together, so it starts over.
        views = run.done() if run.earlier and (finished or self._request.method != "fast") else {}
        if not finished:
            run.claim_all(layout, views)
            job = self._job(run.earlier)
            description = self._description(job, run.earlier, destination or run.path)
            run.begin(description, self._started, views)
            painted = self._paint(job, views)
            stylised = self._assembled(views.items(), _saved(painted, run))
        else:
            stylised = self._assembled(views.items())
        if layout and run.lacks_packed(layout):
            run.add_packed(stylised, layout)
        if not finished:
            run.mark(complete=True)
        return stylised

    def replace(self, run: RunFolder, draft: Path) -> LightField:
        """Paints anew in `draft`, and replaces the folder's result only once that is whole."""
        run.claim_all(self.inputs.layout)
        if self.difference(self.folder(draft)):
            shutil.rmtree(draft)
        stylised = self.complete(self.folder(draft), run.path)
        self.folder(run.path).replace_with(draft)
        return stylised

    def _preview(self, run: RunFolder) -> LightField:
        output = Output(run.path / PREVIEW_NAME, self._request, self._files)
        preview = self.painted()
        run.note_preview()
        with output.draft() as draft:
            write_image(draft, preview.views[0, 0])
        return preview

    def _job(self, earlier: Record | None = None) -> Job | None:
        """Loads VGG, unless the paint is given. The paper's methods resume with their defaults."""
        start_keras()
        if self._request.keyframe:
            return None
        from epilf.perceptual.weights import load_backbone
        from epilf.style.job import Job

        request, is_fast = self._request, self._request.method == "fast"
        stored = earlier.settings if earlier else {}
        names = ["backbone"] if is_fast else StyleSettings.model_fields
        kept = {name: stored[name] for name in names if name in stored}
        if request.weights:
            kept.pop("backbone", None)
        settings = request.model_copy(
            update=StyleSettings.parse_leniently(**kept).given(StyleSettings)
        )
        backbone = load_backbone(settings.backbone, settings.weights, prefer_vgg19=not is_fast)
        precision = choose_precision(settings.precision) if is_fast else "float32"
        settings = settings.model_copy(update={"backbone": backbone.name, "precision": precision})
        return Job(self.inputs.lightfield, self.inputs.styles, backbone, settings)

    def _description(self, job: Job | None, earlier: Record | None, folder: Path) -> Record:
        def named(given: object) -> str:
            is_path = isinstance(given, str | os.PathLike)
            return recorded_path(Path(describe(given)), folder) if is_path else describe(given)

        record = self.inputs.description()
        record.lightfield = named(self.inputs.source)
        record.styles = list(map(named, self._request.pictures))
        record.device = device_name()
        if job:
            record.settings |= job.settings.recorded()
            record.backbone, record.hashes["weights"] = job.backbone.name, job.backbone.digest
        record.settings["warp"] = available_warp(str(record.settings["warp"]))
        record.job_file = earlier.job_file if earlier else None
        if self._job_file:
            record.job_file = named(self._job_file)
        return record

    def _paint(self, job: Job | None, done: dict[View, Array]) -> Iterator[tuple[View, Array]]:
        from epilf.style.fast.method import FastMethod
        from epilf.style.paper.method import SequentialMethod

        method: FastMethod | SequentialMethod
        if self._progress and job:
            log.info("%r: method %s, on %s", job.lightfield, job.settings.method, job.backbone.name)
        if job is None or job.settings.method == "fast":
            method = FastMethod(self.inputs, job)
        else:
            if done:
                log.info("Carrying on after %d finished views", len(done))
            method = SequentialMethod(job, done)
        with progress_bar("Painting", method.work, self._progress) as advance:
            yield from method.paint(advance)

    def _assembled(self, *parts: Iterable[tuple[View, Array]]) -> LightField:
        original = self.inputs.lightfield
        stylised = np.zeros(original.views.shape, np.uint8)
        for view, image in (pair for part in parts for pair in part):
            stylised[view] = image
        return dataclasses.replace(original, views=stylised, gains={})


def _saved(views: Iterable[tuple[View, Array]], run: RunFolder) -> Iterator[tuple[View, Array]]:
    try:
        for view, image in views:
            run.add(view, image)
            yield view, image
    finally:
        run.flush()
