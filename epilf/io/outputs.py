"""Holds every output to one rule.

A command never writes over one of its inputs. It replaces a file only with `--overwrite`, or when
the same job wrote that file from the same inputs, and nobody has changed it since. It deletes
only what it wrote and nobody has changed.
"""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import platformdirs

from epilf.errors import OutputError
from epilf.io import atomic, names
from epilf.io.digest import file_digest
from epilf.io.fingerprints import job_digest
from epilf.io.folder import is_part_of_scene, scene_files
from epilf.options import Writing
from epilf.progress import notes

Digests = dict[str, str]  # of files, by their paths within a folder


class Guard:
    """Holds one folder to the rule. `own` is what this command wrote there earlier."""

    def __init__(
        self, folder: Path, own: Mapping[str, str], inputs: Iterable[object], overwrite: bool
    ) -> None:
        self.folder, self.own, self._overwrite = folder, dict(own), overwrite
        paths = [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]
        self._scenes = [path for path in paths if path.is_dir()]
        files = [*paths, *(file for scene in self._scenes for file in scene_files(scene))]
        self._inputs = {_identity(file) for file in files if file.exists()}

    def is_unchanged(self, name: str) -> bool:
        """Returns whether a file is one that this command wrote, and is still as it was."""
        path = self.folder / name
        return name in self.own and path.is_file() and file_digest(path) == self.own[name]

    def claim(self, *wanted: str) -> None:
        """Raises unless each of these files may be written."""
        for name in wanted:
            path = self.folder / name
            in_scene = path.parent.is_dir() and any(map(path.parent.samefile, self._scenes))
            if self._is_input(path) or (in_scene and is_part_of_scene(path)):
                raise OutputError(f"{path}: belongs to the input; choose another name")
            if path.is_dir():
                raise OutputError(f"{path}: is a folder, but the output must be a file")
            if os.path.lexists(path) and not (self._overwrite or self.is_unchanged(name)):
                state = (
                    "was changed since it was written" if self.own.get(name) else "already exists"
                )
                raise OutputError(f"{path}: {state}; choose another name, or pass --overwrite")

    def claim_folder(self, is_own: bool) -> None:
        """Raises for an input's folder, and for one that holds only other people's files."""
        held = atomic.contents(self.folder)
        if self._is_input(self.folder):
            raise OutputError(f"{self.folder}: is the input; choose another folder")
        if held and not (is_own or self._overwrite):
            raise OutputError(
                f"{self.folder}: already holds {held[0].name}; "
                "choose a new or empty folder, or pass --overwrite"
            )

    def claim_in_place_of_own(self, new: Sequence[str], kept: Iterable[str] = ()) -> None:
        """Claims the new files, and raises if an old view that stays would pass for one of them."""
        self.claim(*sorted(set(new).difference(kept)))
        held = [path.name for path in atomic.contents(self.folder)]
        for pattern, files in names.families(self.folder, new).items():
            for path in names.families(self.folder, held)[pattern] if len(files) > 1 else ():
                if path not in files and not self.is_unchanged(path.name):
                    raise OutputError(f"{path}: would be taken for one of the new views; move it")

    @contextlib.contextmanager
    def scratch(self, beside: bool = False) -> Iterator[Path]:
        """Yields a hidden folder for drafts. It lies within, as the folder may be mounted."""
        scratch = atomic.hidden_beside(self.folder if beside else self.folder / "drafts")
        try:
            with atomic.writing(self.folder):
                scratch.mkdir(parents=True)
                yield scratch
        except OutputError as error:
            meant = str(error).replace(str(scratch), str(self.folder))
            raise OutputError(meant.removeprefix(f".{os.sep}")) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def move_in(self, scratch: Path, files: Iterable[str]) -> None:
        """Moves finished drafts from `scratch` to their places in the folder."""
        for name in files:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(self.folder / name)

    def discard(self, stale: Iterable[str], replaced: Container[str] = ()) -> None:
        """Deletes those of these files that are our own and unchanged, and notes any others."""
        for name in list(stale):
            path = self.folder / name
            if self.is_unchanged(name) and not self._is_input(path):
                with atomic.writing(path):
                    path.unlink()
                if path.parent != self.folder:
                    with contextlib.suppress(OSError):
                        path.parent.rmdir()
            elif path.exists() and name not in replaced:
                notes.warning("%s: is left from an earlier result, and may have been changed", path)
            self.own.pop(name, None)

    def _is_input(self, path: Path) -> bool:
        return path.exists() and _identity(path) in self._inputs


class Output:
    """Guards a file and its side files, or a folder. Making one checks the rule.

    The user's state folder remembers the hashes of what was written to a path, and by which job.
    """

    def __init__(
        self,
        path: Path,
        options: Writing,
        inputs: Sequence[object],
        is_folder: bool = False,
        beside: Iterable[Path] = (),
    ) -> None:
        """Checks the rule. `inputs` are all the paths and arrays that the job reads."""
        self.path, self._is_folder = path, is_folder
        inputs = [*inputs, vars(options).get("depth")]  # any job that reads may be given one
        key = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()
        self._receipt = platformdirs.user_state_path("epilf") / "outputs" / key
        self._job = job_digest(options, inputs)
        own: Digests = {}
        with contextlib.suppress(OSError, ValueError):
            job, files = json.loads(self._receipt.read_bytes())
            own = files if job == self._job or options.overwrite else {}
        with atomic.writing(path):
            self._guard = Guard(path if is_folder else path.parent, own, inputs, options.overwrite)
            if is_folder:
                self._guard.claim_folder(any((path / name).exists() for name in own))
                self._guard.claim(*own)
            else:
                self._guard.claim(path.name, *(side.name for side in beside))

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """Yields a stand-in for the path. What is written there, or beside it, then appears."""
        guard = self._guard
        is_new = self._is_folder and not guard.folder.is_dir()
        with guard.scratch(beside=is_new) as scratch:
            yield scratch if self._is_folder else scratch / self.path.name
            new = digests_in(scratch)
            if is_new:
                scratch.rename(guard.folder)
            else:
                guard.claim_in_place_of_own(list(new))
                guard.move_in(scratch, new)
                guard.discard(guard.own.keys() - new.keys())
        guard.own = new
        with contextlib.suppress(OutputError):  # without it, a rerun only needs --overwrite
            atomic.write_json(self._receipt, [self._job, new])


def digests_in(folder: Path) -> Digests:
    """Returns the hash of each file under a folder, by its path within that."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}


def require_suffix(output: Path, suffixes: Iterable[str]) -> None:
    """Raises `OutputError` unless the output's name ends in one of these, in any case."""
    if output.suffix.lower() not in suffixes:
        raise OutputError(f"{output}: the name must end in {' or '.join(suffixes)}")


def _identity(path: Path) -> tuple[int, int]:
    """Returns what identifies a file through any link, or any spelling of its path."""
    status = path.stat()
    return status.st_dev, status.st_ino
