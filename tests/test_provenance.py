"""Results name their inputs without giving away the user's folders, and check what they find."""

import json
import shutil
from pathlib import Path

import pytest

import epilf
from epilf.capture.originals import find_original
from epilf.errors import InputError
from epilf.io.image_writing import write_image


@pytest.fixture
def project(tmp_path, small_scene):
    folder = tmp_path / "home" / "alice" / "project"
    epilf.save(small_scene, folder / "captures" / "scene")
    write_image(folder / "key.png", 255 - small_scene.views[1, 1])
    return folder


def painted(project, output):
    epilf.stylize(project / "captures" / "scene", keyframe=project / "key.png", output=output)
    return output


def assert_private(folder, *secrets):
    for path in filter(Path.is_file, folder.rglob("*")):
        assert not [word for word in secrets if word.encode() in path.read_bytes()], path


def test_an_original_that_moved_with_its_result_is_found(project, tmp_path):
    record = json.loads((painted(project, project / "out") / "run.json").read_text())
    assert (record["lightfield"], record["styles"]) == ("../captures/scene", ["../key.png"])
    moved = shutil.move(project, tmp_path / "elsewhere")
    assert find_original(moved / "out") == moved / "captures" / "scene"


def test_a_result_outside_the_home_folder_names_none_of_it(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(project.parent))
    out = painted(project, tmp_path / "disk" / "out")
    assert_private(out, "alice", "project")
    assert find_original(out) == project / "captures" / "scene"


def test_an_original_that_was_changed_is_not_shown_as_the_original(project, small_scene):
    out = painted(project, project / "out")
    write_image(project / "captures" / "scene" / "view_00_00.png", small_scene.views[0, 1])
    with pytest.raises(InputError, match="scene, has changed since"):
        epilf.draw(out, project / "a.gif", "before_after")


@pytest.mark.usefixtures("quick_tracing")
def test_pages_summaries_and_checkpoints_hold_no_folders(project, small_scene):
    results = project / "results"
    scenes = [epilf.save(small_scene, project / name / "scene") for name in "ab"]
    epilf.view(scenes, results / "page.html")
    (scenes[0] / "view_00_00.png").write_bytes(b"damaged")
    (project / "jobs.csv").write_text("lightfield,keyframe\na/scene,key.png\nb/scene,key.png\n")
    rows = epilf.batch(project / "jobs.csv", results / "batch", progress=False)
    assert rows[0]["cause"].startswith("scene/view_00_00.png: not a readable image")
    epilf.synth(project / "set", scenes=2, size=48, views="3x3")
    small = {"filters": 2, "views": 3, "steps": 1, "batch_size": 1, "crop": 24, "progress": False}
    epilf.train("epinet_d", results / "model", data=project / "set", **small)
    assert_private(results, "alice")
