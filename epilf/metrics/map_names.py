"""Pairs a folder of disparity maps with scenes, by their names as people write them."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from epilf.errors import InputError
from epilf.lightfield import listed
from epilf.progress import notes

_NOT_DISPARITY = {"depth", "confidence", "conf"}  # files that are often kept beside a map


def maps_by_scene(folder: Path, scenes: Collection[str]) -> dict[str, Path]:
    """Returns each scene's PFM map under `folder`, and notes what is left unmatched.

    Letter case and separators do not count. A map's name may have other words around its scene's,
    as `ours_Cotton-disp.pfm` has, or it may lie in a folder that is named after the scene.

    Raises:
        InputError: if no map is any scene's, or if two fit one scene equally well.
    """
    files = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() == ".pfm"]
    found, strays = defaultdict[str, list[Path]](list), []
    for path in (path for path in files if not path.name.startswith((".", "gt_"))):
        places = (path.stem, *reversed(path.relative_to(folder).parts[:-1]))
        if named := next(filter(None, (_scene_in(place, scenes) for place in places)), None):
            found[named].append(path)
        else:
            strays.append(path.name)
    if not found:
        raise InputError(f"{folder}: no .pfm in it is named after a scene: {listed(list(scenes))}")
    if strays:
        notes.warning("%s: no scene is named like %s", folder, listed(strays, len(strays)))
    if lacking := [scene for scene in scenes if scene not in found]:
        notes.warning("%s: has no map of %s", folder, listed(lacking, len(lacking)))
    return {scene: _only_map(found[scene], scene) for scene in scenes if scene in found}


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return [str(int(w)) if w.isdecimal() else w for w in re.findall(r"\d+|[^\W\d_]+", spaced)]


def _scene_in(name: str, scenes: Collection[str]) -> str | None:
    """Returns the longest scene's name that is a run of whole words in `name`."""
    words = _words(name)
    runs = {"".join(words[a:b]) for b in range(len(words) + 1) for a in range(b)}
    fitting = [scene for scene in scenes if scene == name or "".join(_words(scene)) in runs]
    return max(fitting, key=lambda scene: (scene == name, len(scene)), default=None)


def _only_map(paths: list[Path], scene: str) -> Path:
    maps = [path for path in paths if not _NOT_DISPARITY & {*_words(path.stem)}] or paths
    if len(maps) > 1:
        raise InputError(f"{maps[0]} and {maps[1]} are both maps of {scene}; keep one")
    return maps[0]
