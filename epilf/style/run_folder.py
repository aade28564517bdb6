"""Keeps a stylisation's output folder, which takes views as they come and lets a run resume."""

import contextlib
import importlib.metadata
import platform
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

import epilf
from epilf.backend.startup import start_keras
from epilf.io import atomic, layouts
from epilf.io.digest import bytes_digest
from epilf.io.folder import DEPTH_NAME
from epilf.io.image_writing import encode
from epilf.io.images import read_view
from epilf.io.levels import restored, stretched
from epilf.io.names import view_name
from epilf.io.outputs import Guard, digests_in
from epilf.io.pfm import encode_pfm
from epilf.io.run_record import RECORD_NAME, Record, read_record, write_record
from epilf.lightfield import Array, LightField, View, reframed, to_float, to_uint8

PREVIEW_NAME = "preview.png"

_PACKED_NAME = "stylised"
# Views are saved in batches. Larger ones save rewrites of the record, and lose more in a crash.
_BATCH_SHARE, _LONGEST_WAIT = 1 / 8, 5.0  # of the views saved so far, and seconds
_LIBRARIES = ("keras", "opencv-contrib-python-headless", "numpy")


class RunFolder:
    """Saves a stylisation's views and its `run.json`, and knows which files there are its own."""

    def __init__(
        self, path: Path, lightfield: LightField, inputs: Iterable[object], overwrite: bool
    ) -> None:
        """Refuses a folder that holds only other people's files. It writes nothing yet."""
        self.path, self._lightfield = path, lightfield
        self._names = {
            view: view_name(lightfield.order.stored(view, lightfield.grid))
            for view in lightfield.positions
        }
        record = read_record(path)
        self._record = record or Record()
        with atomic.writing(path):
            self._guard = Guard(path, self._record.files, inputs, overwrite)
            self._guard.claim_folder(record is not None)
        if record is None:
            self._guard.claim(RECORD_NAME)
        has_results = any((path / name).exists() for name in self._record.files)
        self.earlier = record if has_results else None  # a run that left nothing binds nothing
        self._started = self._flushed = time.monotonic()
        self._pending: dict[str, bytes] = {}

    def is_finished(self) -> bool:
        """Returns whether the folder holds a complete run, with all of its views."""
        complete = bool(self.earlier and self.earlier.complete)
        return complete and all((self.path / name).exists() for name in self._names.values())

    def is_retouched(self) -> bool:
        """Returns whether any view has been changed since it was written."""
        held = (name for name in self._names.values() if (self.path / name).exists())
        return not all(map(self._guard.is_unchanged, held))

    def lacks_packed(self, layout: str | None) -> bool:
        """Returns whether the whole result is still to be saved once more, in that layout."""
        if layout is None:
            return False
        path = self._packed(layout)
        is_own = any(Path(name).parts[0] == path.name for name in self._record.files)
        return not (is_own and path.exists())

    def claim_all(self, layout: str | None, kept: Iterable[View] = ()) -> None:
        """Raises `OutputError`, before the slow work, if the results could not be written."""
        self._guard.claim_in_place_of_own(
            list(self._names.values()), map(self._names.__getitem__, kept)
        )
        self._guard.claim(*[DEPTH_NAME] * self._lightfield.has_own_depth())
        if layout and not self._packed(layout).is_dir():
            self._guard.claim(self._packed(layout).name)

    def done(self) -> dict[View, Array]:
        """Returns the views that are already in the folder, as uint8 in our framing."""
        paths = {view: self.path / name for view, name in self._names.items()}
        views = {
            view: to_uint8(to_float(stretched(read_view(path), self._record.levels)))
            for view, path in paths.items()
            if path.exists()
        }
        turned = self._lightfield.alignment.items()
        return views | {view: reframed(views[view], h) for view, h in turned if view in views}

    def begin(self, description: Record, started: float, kept: Iterable[View]) -> None:
        """Starts a run, and deletes views that are not `kept`. Seconds count from `started`."""
        order, grid = self._lightfield.order, self._lightfield.grid
        versions = {"epilf": epilf.__version__, "python": platform.python_version()}
        for library in (start_keras(), *_LIBRARIES):
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                versions[library] = importlib.metadata.version(library)
        self._started = started - (self.earlier.seconds if self.earlier else 0)
        self._guard.discard(self._guard.own.keys() - {self._names[view] for view in kept})
        self._record = description
        description.grid, description.order = order.turn(grid), order
        description.missing = [order.stored(view, grid) for view in self._lightfield.missing]
        lightfield = self._lightfield
        description.alignment = [
            (order.stored(v, grid), h.ravel().tolist()) for v, h in lightfield.alignment.items()
        ]
        description.cameras = [(order.stored(v, grid), at) for v, at in lightfield.cameras.items()]
        description.levels, description.versions = lightfield.levels, versions
        if lightfield.has_own_depth():
            self._pending[DEPTH_NAME] = encode_pfm(lightfield.disparity[0, 0])
        self.mark(complete=False)

    def add(self, view: View, image: Array) -> None:
        """Saves a uint8 view now or, when views come quickly, with the next few."""
        stored = restored(self._lightfield.as_captured(view, image), self._lightfield.levels)
        self._pending[self._names[view]] = encode(stored)
        # Each flush rewrites every hash. Batches that grow with the run keep the total linear.
        is_enough = len(self._pending) >= _BATCH_SHARE * len(self._guard.own)
        if is_enough or time.monotonic() - self._flushed > _LONGEST_WAIT:
            self.flush()

    def flush(self) -> None:
        """Writes the views that `add` has held back."""
        pending, self._pending = self._pending, {}
        self._guard.claim(*pending)
        self._guard.own |= {name: bytes_digest(png) for name, png in pending.items()}
        self.mark(complete=False)  # first, so that no view is ever there without its hash
        for name, png in pending.items():
            atomic.write_bytes(self.path / name, png)
        self._flushed = time.monotonic()

    def add_packed(self, stylised: LightField, layout: str) -> None:
        """Saves the whole result once more, in a layout such as a quilt."""
        with self._guard.scratch() as scratch:
            layouts.write_layout(stylised, scratch / self._packed(layout).name, layout)
            new = digests_in(scratch)
            self._guard.claim(*new)
            self._guard.own |= new
            self._record.layout = layout
            self._save()
            self._guard.move_in(scratch, new)

    def note_preview(self) -> None:
        """Marks the folder as epilf's, for a preview beside any run's views."""
        self._save()

    def mark(self, complete: bool) -> None:
        """Writes the record, with whether the run is complete and its seconds so far."""
        self._record.complete = complete
        self._record.seconds = round(time.monotonic() - self._started, 2)
        self._save()

    def replace_with(self, draft: Path) -> None:
        """Takes over a finished run. If this is cut short, the same call completes it."""
        record = read_record(draft)
        assert record
        self._guard.claim_in_place_of_own(list(record.files))
        self._record.complete = False
        self._save()
        self._guard.discard(self._guard.own, replaced=record.files)
        write_record(self.path, record.model_copy(update={"complete": False}))
        for name in record.files:
            with atomic.replacing(self.path / name) as partial:
                shutil.copyfile(draft / name, partial)
        write_record(self.path, record)
        shutil.rmtree(draft)

    def _save(self) -> None:
        self._record.files = self._guard.own
        write_record(self.path, self._record)

    def _packed(self, layout: str) -> Path:
        return layouts.final_path(self._lightfield, self.path / _PACKED_NAME, layout)
