import configparser
import json

import cv2
import pytest
from processes import CHECKOUT, python

import epilf
from epilf.commands import COMMANDS
from epilf.synthetic.scenes import scene


@pytest.fixture
def flags(tmp_path, style_file, random_vgg16):
    return [
        f"--style={style_file}",
        f"--output={tmp_path / 'out'}",
        f"--weights={random_vgg16}",
        "--first_iterations=3",
        "--iterations=2",
    ]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_an_example(command, name):
    status, out, _ = command(name, "--help")
    assert status == 0
    assert f"epilf {name} " in out


def test_a_script_run_from_the_checkout_prints_json_and_progress_only(scene_folder, flags):
    run = python("-m", "stylize.run", scene_folder, *flags, "--json")
    assert json.loads(run.stdout)["views"] == 6
    *_, announcement, bar = run.stderr.splitlines()
    assert "tensorflow" not in run.stderr.lower()
    assert "vgg16" in announcement
    assert "left" in bar


def test_stylize_then_consistency(command, scene_folder, flags, tmp_path):
    assert command("stylize", scene_folder, *flags)[0] == 0
    _, out, _ = command("consistency", scene_folder, tmp_path / "out", flags[0], flags[2], "--json")
    scores = json.loads(out)
    assert 15 < scores["lfec"] < 60
    assert 0 < scores["style_loss_mean"] <= scores["style_loss_worst"]


def test_info_reports_the_grid_and_missing_views(command, tmp_path):
    folder = epilf.save(scene(0, (3, 5), (160, 160), (-3, 1)), tmp_path / "scene", "benchmark")
    for path in [folder / "input_Cam004.png", *folder.glob("*.pfm")]:
        path.unlink()
    info = json.loads(command("info", folder, "--json")[1])
    assert (info["rows"], info["cols"], info["width"], info["missing"]) == (3, 5, 160, [[0, 4]])
    assert info["disparity_range"] == pytest.approx([-3, 1], abs=0.6)


def test_info_convert_and_score_start_without_tensorflow(scene_folder, tmp_path):
    program = (
        "import sys; from epilf.commands import main; _, folder, truth, out = sys.argv; "
        "main(['info', folder]); main(['convert', folder, out]); main(['score', truth, folder]); "
        "sys.exit('tensorflow' in sys.modules)"
    )
    truth = scene_folder / "gt_disp_lowres.pfm"
    assert python("-c", program, scene_folder, truth, tmp_path / "a.mat").returncode == 0


def test_mistakes_get_one_line_and_change_nothing(command, scene_folder, flags, tmp_path):
    (tmp_path / "broken.png").write_bytes((tmp_path / "style.png").read_bytes()[:300])
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "run.json").write_text("{}")
    epilf.save(scene_folder, tmp_path / "uneven")
    odd = str(tmp_path / "uneven" / "view_01_02.png")
    cv2.imwrite(odd, cv2.imread(odd)[1:])

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = files()
    for arguments, cause in [
        ([tmp_path / "nowhere", *flags], "nowhere: No such file"),
        ([scene_folder, *flags[1:], f"--style={tmp_path / 'none.jpg'}"], "none.jpg: No such file"),
        ([scene_folder, *flags[1:], f"--style={tmp_path / 'broken.png'}"], "broken.png: not a"),
        ([tmp_path / "uneven", *flags], "view_01_02.png: is 48x35"),
        ([scene_folder, *flags, f"--output={tmp_path / 'work'}"], "work: already holds run.json"),
        ([scene_folder, *flags, f"--output={scene_folder}"], "scene: is the input"),
        ([scene_folder, *flags, f"--output={tmp_path / 'style.png'}"], "style.png: is a file"),
        ([scene_folder, *flags, "--weights=lost.h5"], "lost.h5: no such file"),
        ([scene_folder, *flags, "--iteration=3"], "Did you mean: iterations"),
        ([scene_folder, *flags[1:]], "--style is required"),
        (flags, "expected LF"),
    ]:
        status, out, error = command("stylize", *arguments)
        assert (status != 0, out, error.count("\n")) == (True, "", 1), error
        assert cause in error
    assert files() == before


def test_weights_that_cannot_be_had_get_one_line(scene_folder, flags, tmp_path):
    empty_cache = {
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "XDG_CACHE_HOME": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
    }
    arguments = ["stylize", scene_folder, *flags[:2], "--backbone=vgg16"]
    run = python("-m", "epilf", *arguments, **empty_cache)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "--weights" in run.stderr
    assert not (tmp_path / "out").exists()


def test_a_mistyped_command_suggests_the_right_one(command):
    assert command("stylise") == (2, "", "epilf: no command 'stylise'; did you mean stylize?\n")


def test_bench_gives_each_job_as_a_ratio_to_its_baseline(command, scene_folder, flags, monkeypatch):
    monkeypatch.setattr("epilf.bench.timing.ROUNDS", 1)
    only = "--only=stylize_command,paper_evaluation,disparity_python,info_command"
    results = json.loads(command("bench", scene_folder, flags[0], flags[2], only, "--json")[1])
    baselines = {name: row["baseline"] for name, row in results["rows"].items()}
    assert list(baselines.values()) == ["E", "E", "P", "decode"]
    # A whole command holds many evaluations, and starting Python outlasts decoding six tiny views.
    assert min(results["rows"][name]["ratio"] for name in ("stylize_command", "info_command")) > 1
    assert results["rows"]["stylize_command"]["peak_memory_gb"] > 0.1
    assert results["quality"]["style_loss_worst"] > 0


def test_only_the_papers_flow_needs_the_contrib_build(command, scene_folder, flags, monkeypatch):
    for module in ("optflow", "ximgproc"):
        monkeypatch.delattr(cv2, module)
    status, _, error = command("stylize", scene_folder, *flags, "--method=paper")
    assert (status, error.count("\n"), "opencv-contrib" in error) == (1, 1, True)
    assert command("stylize", scene_folder, *flags)[0] == 0


def test_the_wheel_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(CHECKOUT / "setup.cfg")
    folders = (path.parent.relative_to(CHECKOUT) for path in CHECKOUT.glob("epilf/**/__init__.py"))
    assert {".".join(folder.parts) for folder in folders} <= set(
        setup["options"]["packages"].split()
    )
