"""Guards a training run's folder: its best and latest checkpoints, its history and its logs."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from epilf.disparity.checkpoint import Checkpoint, read_checkpoint
from epilf.disparity.presets import BEST_NAME
from epilf.errors import InputError, OtherRunError
from epilf.io.digest import file_digest
from epilf.io.outputs import Guard

LATEST_NAME, HISTORY_NAME, LOGS_NAME = "latest.safetensors", "history.json", "logs"

_UNLESS_STORED = {"freeze_sweep": False, "pairs": False}  # what runs had before these settings


def resumable(
    folder: Path, binding: Mapping[str, object], inputs: Iterable[object], overwrite: bool
) -> Checkpoint | None:
    """Returns the run to go on from, if any. Raises if the folder holds another, or other files."""
    latest = earlier_run(folder, overwrite)
    for name, before in (_UNLESS_STORED | latest.notes["binding"]).items() if latest else ():
        if binding.get(name, before) != before:
            cause = f"other --{name}" if name in ("data", "init") else f"--{name}={before}"
            if not overwrite:
                raise OtherRunError(
                    f"{folder}: holds a run with {cause}; "
                    "choose another folder, or pass --overwrite"
                )
            latest = None
    own = (
        {name: file_digest(folder / name) for name in _unchanged(folder, latest)} if latest else {}
    )
    guard = Guard(folder, own, inputs, overwrite)
    guard.claim_folder(latest is not None)
    guard.claim(LATEST_NAME, BEST_NAME, HISTORY_NAME)
    return latest


def earlier_run(folder: Path, overwrite: bool) -> Checkpoint | None:
    """Returns the latest checkpoint of the run in a folder, or None if it holds no run."""
    with contextlib.suppress(*[InputError] * overwrite):
        if (folder / LATEST_NAME).exists():
            latest = read_checkpoint(folder / LATEST_NAME)
            return latest if "binding" in latest.notes else None
    return None


def _unchanged(folder: Path, latest: Checkpoint) -> list[str]:
    """Returns the names of the run's files that are still as it wrote them.

    A checkpoint holds its own hash and its run's settings, and the latest holds the history.
    """
    names = [LATEST_NAME]
    with contextlib.suppress(InputError):
        if read_checkpoint(folder / BEST_NAME).notes.get("binding") == latest.notes["binding"]:
            names.append(BEST_NAME)
    with contextlib.suppress(OSError, ValueError, TypeError):
        history = json.loads((folder / HISTORY_NAME).read_bytes())
        if history == latest.notes["history"][: len(history)]:
            names.append(HISTORY_NAME)
    return names
