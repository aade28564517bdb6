"""Every command that writes, against the one rule for outputs."""

import contextlib
import os
import resource
import shutil
import subprocess
import sys

import cv2
import filelock
import numpy as np
import pytest

import epilf
from epilf.commands import COMMANDS
from epilf.errors import OutputError
from epilf.io import lock
from epilf.options import schema_of

PAINT = "--style=style.png --weights=vgg.safetensors --first_iterations=1 --iterations=0"
TRAIN = "--model=epinet_d --filters=2 --views=3 --steps=1 --batch_size=1 --crop=24 --data=set"
# A command line, and one of the files that it writes.
WRITERS = {
    "convert": ("convert scene new.npy", "new.npy"),
    "convert to a folder": ("convert scene new", "new/view_00_01.png"),
    "disparity": ("disparity scene --output=new.pfm", "new_colour.png"),
    "disparity of all views": ("disparity scene --view=all --output=new", "new/view_01_01.pfm"),
    "render": ("render scene --kind=epi --output=new.png", "new.png"),
    "view": ("view scene --output=new.html", "new.html"),
    "score": ("score scene/gt_disp_lowres.pfm scene --figure=new.png", "new.png"),
    "compare": ("compare scene scene --output=new", "new/table.csv"),
    "synth": ("synth --output=new --size=16 --views=1x2", "new/scene_0000/input_Cam000.png"),
    "export": ("export --model=default --output=new.safetensors", "new.safetensors"),
    "stylize": (f"stylize scene --output=new {PAINT}", "new/view_00_01.png"),
    "preview": (f"stylize scene --output=new --preview {PAINT}", "new/preview.png"),
    "explore": ("explore scene style.png --weights=vgg.safetensors --output=new.png", "new.png"),
    "batch": (f"batch jobs.csv --output=new {PAINT}", "new/summary.csv"),
    "train": (f"train --output=new {TRAIN}", "new/history.json"),
    "demo": ("demo --output=new --size=32 --weights=vgg.safetensors", "new/style.png"),
}


@pytest.fixture
def here(tmp_path, monkeypatch, scene_folder, style_file, random_vgg16):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vgg.safetensors").symlink_to(random_vgg16)
    (tmp_path / "jobs.csv").write_text("lightfield,name\nscene,a\n")
    return tmp_path


@pytest.fixture
def run(command, here):
    return lambda line: command(*line.split())


def files(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.is_symlink()
    }


def test_every_command_that_writes_is_tested_here(scripts):
    writing = {
        name for name in COMMANDS if "overwrite" in schema_of(scripts[name].job).model_fields
    }
    # test_training.py has the contest, which takes too long to repeat.
    assert writing - {"contest"} == {line.split()[0] for line, _ in WRITERS.values()}
    assert COMMANDS.keys() - writing == {"info", "consistency", "flops", "bench", "studio"}


@pytest.mark.parametrize(("line", "name"), WRITERS.values(), ids=WRITERS)
@pytest.mark.usefixtures("quick_tracing")
def test_only_its_own_unchanged_file_is_replaced_without_the_flag(run, here, line, name):
    if "train" in line:
        epilf.synth("set", scenes=2, size=48, views="3x3")
    path = here / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"mine")
    before = files(here)
    status, _, error = run(line)
    assert (status, error.count("\n"), files(here)) == (1, 1, before)
    assert "--overwrite" in error

    assert run(f"{line} --overwrite")[0] == 0
    assert path.read_bytes() != b"mine"
    if "demo" not in line:  # it is slow, and made of the others
        assert run(line)[0] == 0
    path.write_bytes(retouched := path.read_bytes() + b"retouched")
    run(line)
    assert path.read_bytes() == retouched


@pytest.mark.parametrize(
    "line",
    [
        "convert scene scene",
        "convert scene scene/view_00_00.png --views=1x1",
        "convert packed.png packed.png",
        "disparity scene --output=scene/gt_disp_lowres.pfm",
        "disparity scene --output=a.pfm --confidence=scene/gt_disp_lowres.pfm",
        "render scene --kind=epi --output=scene/view_00_00.png",
        "render scene --kind=epi --output=scene/view_00_07.png",
        "render links --kind=epi --output=scene/view_00_00.png",
        "render packed.png --kind=epi --output=packed.png",
        "score scene/gt_disp_lowres.pfm scene --figure=scene/view_01_01.png",
        "score scene/gt_disp_lowres.pfm scene/gt_disp_lowres.pfm --figure=scene/view_01_01.png",
        "score . --model=default --figure=scene/view_01_01.png --flip=none",
        "compare scene scene --output=scene",
        "compare scene scene --style=both/figure.png --weights=vgg.safetensors --output=both",
        "explore scene style.png --output=style.png",
        "export --model=model.safetensors --output=model.safetensors",
        f"stylize scene --output=scene {PAINT}",
        "stylize scene --keyframe=both/view_01_01.png --output=both",
    ],
)
def test_an_input_is_never_written_over(run, here, line):
    for name in ("both/figure.png", "both/view_01_01.png"):
        epilf.save("scene", name, views="1x1", flip="none")
    epilf.save("scene", "packed.png", flip="none")
    shutil.copy(
        here.joinpath(epilf.__file__).parent / "disparity/weights/default.safetensors",
        "model.safetensors",
    )
    if "links" in line:
        shutil.copytree("scene", "links", copy_function=lambda a, b: os.symlink(here / a, b))
    before = files(here)
    grid = " --grid=2x3" * ("packed" in line)
    status, _, error = run(f"{line}{grid} --overwrite")
    assert (status, files(here)) == (1, before)
    assert "the input" in error


def test_side_files_of_an_earlier_map_go_unless_they_were_changed(run, here, small_scene):
    camera = epilf.lightfield.Calibration(100, 35, 25, 4)
    epilf.save(epilf.LightField(small_scene.views, small_scene.present, calibration=camera), "lab")
    for edit in (b"", b"edited"):
        assert run("disparity lab --output=map.pfm --overwrite")[0] == 0
        with open("map_depth.pfm", "ab") as depth:
            depth.write(edit)
        _, _, error = run("disparity scene --output=map.pfm --overwrite")
        assert (
            (here / "map_depth.pfm").exists() == bool(edit) == ("map_depth.pfm: is left" in error)
        )


def test_a_copy_of_another_capture_is_not_its_own_output(run, small_scene):
    epilf.save(small_scene.views[::-1], "other")
    assert run("convert scene copy.npy")[0] == 0
    assert "already exists" in run("convert other copy.npy")[2]


@pytest.mark.parametrize(
    "line",
    [
        "convert card.npy archive",
        "disparity card.npy --output=archive.pfm",
        "render card.npy --kind=epi --output=archive.png",
        "view card.npy --output=archive.html",
        f"stylize card.npy --output=archive --preview {PAINT}",
        f"batch cards.csv --output=archive {PAINT}",
    ],
)
def test_the_result_of_a_capture_that_has_since_been_replaced_is_kept(run, here, small_scene, line):
    (here / "cards.csv").write_text("lightfield,name\ncard.npy,a\n")
    np.save("card.npy", small_scene.views)
    assert run(line)[0] == run(line.replace("card.npy", "./card.npy"))[0] == 0
    np.save("card.npy", 255 - small_scene.views)
    before = {path: data for path, data in files(here).items() if "summary" not in path.name}
    status, _, error = run(line)
    assert (status, "--overwrite" in error) == (1, True)
    assert before.items() <= files(here).items()
    assert run(f"{line} --overwrite")[0] == 0


def test_a_folder_has_one_holder_though_another_command_starts_as_it_ends(tmp_path, monkeypatch):
    release, second = filelock.FileLock.release, contextlib.ExitStack()

    def release_and_start(self, *arguments, **keywords):
        monkeypatch.undo()
        release(self, *arguments, **keywords)
        second.enter_context(lock.held(tmp_path))

    with lock.held(tmp_path):
        monkeypatch.setattr(filelock.FileLock, "release", release_and_start)
    with second, pytest.raises(OutputError, match="another epilf command"):
        second.enter_context(lock.held(tmp_path))


def test_fewer_views_leave_none_of_the_earlier_ones(run, here):
    run("convert scene new")
    (here / "new" / "notes.txt").write_text("mine")
    assert run("convert scene new --views=1x2 --overwrite")[0] == 0
    assert epilf.load("new").grid == (1, 2)
    assert (here / "new" / "notes.txt").exists()
    shutil.copytree("scene", "theirs")
    assert "would be taken for" in run("convert scene theirs --views=1x2 --overwrite")[2]


@pytest.mark.parametrize("line", ["convert scene new", f"stylize scene --output=new {PAINT}"])
def test_a_folder_with_only_system_files_is_empty_and_stays_where_it_is(run, here, line):
    (here / "new" / "lost+found").mkdir(parents=True)
    (here / "new" / ".DS_Store").write_bytes(b"")
    inode = (here / "new").stat().st_ino  # a mount point cannot be replaced
    assert run(line)[0] == 0
    assert (epilf.load("new").grid, (here / "new").stat().st_ino) == ((2, 3), inode)


def test_a_rerun_keeps_retouched_views_and_leaves_no_stale_array(run, here):
    line, view = f"stylize scene --output=new {PAINT}", here / "new" / "view_00_00.png"
    run(f"{line} --layout=npy")
    assert run(f"{line} --seed=1 --overwrite")[0] == 0
    assert not (here / "new" / "stylised.npy").exists()
    run(f"{line} --seed=1 --layout=npy")
    for path in (here / "new").glob("view_*"):
        path.unlink()
    assert "--overwrite" in run(f"{line} --layout=npy --original_colors")[2]
    run(f"{line} --layout=npy --original_colors --overwrite")
    assert (epilf.load("new/stylised.npy", flip="none").views == epilf.load("new").views).all()

    cv2.imwrite(str(view), 255 - cv2.imread(str(view)))
    (here / "new" / "view_01_02.png").unlink()
    before = files(here)
    assert "view_00_00.png: was changed" in run(f"{line} --original_colors")[2]
    assert files(here) == before


@contextlib.contextmanager
def disk_that_fills_at(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize(
    "line",
    [
        *(f"render scene --aperture=0.5 --output=new.{end}" for end in ("mp4", "gif")),
        *(f"convert scene new{end}" for end in ("", ".h5", ".mat", ".npy", ".npz", ".png")),
        "score scene/gt_disp_lowres.pfm scene --figure=new.pdf",
    ],
)
def test_a_full_disk_gets_one_line_and_leaves_nothing(run, here, line):
    before = files(here)
    with disk_that_fills_at(2000):
        status, _, error = run(line)
    assert (status, error.count("\n"), files(here)) == (1, 1, before)
    assert "epilf: new" in error
    assert "cannot be written" in error


@pytest.mark.parametrize("line", ["--help", "info --help", "info scene"])
def test_a_closed_pipe_ends_quietly(here, line):
    reading, writing = os.pipe()
    os.close(reading)
    run = subprocess.run(
        [sys.executable, "-m", "epilf", *line.split()],
        stdout=writing,
        stderr=subprocess.PIPE,
        text=True,
    )
    os.close(writing)
    assert (run.returncode, run.stderr) == (141, "")


def test_tensorflow_running_out_of_memory_gets_one_line(run, monkeypatch):
    import tensorflow as tf

    monkeypatch.setattr("epilf.disparity.sweep.estimator.tiles", lambda *_: tf.ones((2**25, 2**20)))
    assert run("disparity scene --output=a.pfm")[::2] == (
        1,
        "epilf: out of memory; use --size, --views or --crop\n",
    )
