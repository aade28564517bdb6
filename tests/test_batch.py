import csv
import errno
import json
import multiprocessing
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from processes import python, started, wait_for

import epilf
from epilf.batches.job_file import read_jobs
from epilf.errors import InputError, OutputError, SettingError
from epilf.io import lock


@pytest.fixture
def jobs(tmp_path, scene_folder, style_file):
    def write(text):
        (tmp_path / "jobs.csv").write_text(text, encoding="utf-8")
        return tmp_path / "jobs.csv"

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def states(rows):
    return {row["name"]: row["state"] for row in rows}


def views_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("[!.]*/view_*.png")}


@pytest.mark.parametrize(
    "text",
    [
        "lightfield,style,style_scale,original_colors,remarks\nscene,style.png,0.5,true,nice\n",
        "\ufeffMy jobs;;\r\n\r\nLight Field;STYLE;Style scale;--original_colors;\r\n;;\r\n"
        ' scene ;"style.png";0,5;YES;\r\n',
        "sep=\t\nstyle\tlightfield\tstyle-scale\toriginal_colors\tseed\n.\\style.png\tscene/\t.5\t1\n",
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_reads_the_same(jobs, out, scene_folder, text):
    (job,) = read_jobs(jobs(text), out, {})
    assert (job.name, job.lightfield) == ("scene_style", scene_folder)
    assert (job.request.style_scale, job.request.original_colors) == (0.5, True)


def test_all_mistakes_are_reported_at_once_before_any_work(jobs, out):
    text = """lightfield,style,name,seed,method,sise
scene,style.png,good
nowhere,none.png,a
scene,style.png,../up,many,best
scene,style.png,GOOD
scene,,summary.csv,,,,stray
"""
    with pytest.raises(InputError) as refusal:
        epilf.batch(jobs(text), out)
    for mistake in [
        "1: no flag is named 'sise'; did you mean size",
        "3: .*nowhere", "3: .*none.png",
        "4: the name '../up'", "4: --seed is 'many'", "4: --method is 'best'",
        "5: .*also that of line 2",
        "6: --style is required", "6: .*the summary's", "6: 'stray' is under no heading",
    ]:  # fmt: skip
        assert refusal.match(f"line {mistake}")
    assert "line 2:" not in str(refusal.value)
    assert not out.exists()


def test_a_failed_job_stops_no_other_and_text_stays_text(jobs, out, command, scene_folder, quick):
    shutil.copytree(scene_folder, broken := scene_folder.with_name("broken"))
    (broken / "view_00_00.png").write_bytes(b"")
    path = jobs("lightfield,style,name\nbroken,style.png,=1+1\nscene,style.png\n")
    flags = [f"--{name}={value}" for name, value in quick.items() if name != "progress"]
    status, shown, _ = command("batch", path, f"--output={out}", *flags)
    failed, done = csv.DictReader((out / "summary.csv").read_text().splitlines())
    assert (status, failed["name"], failed["state"], done["state"]) == (
        1,
        "'=1+1",
        "failed",
        "done",
    )
    assert "view_00_00.png" in failed["cause"]
    assert failed["cause"] in shown
    alone = epilf.stylize(scene_folder, scene_folder.with_name("style.png"), **quick)
    np.testing.assert_array_equal(epilf.load(out / "scene_style").views, alone.views)


def test_a_second_run_skips_redoes_and_keeps_old_results_until_then(jobs, out, quick, monkeypatch):
    text = "lightfield,style,name,seed\nscene,style.png,same,1\nscene,style.png,other,{}\n"
    epilf.batch(jobs(text.format(1)), out, **quick)
    before = views_in(out)
    (out / "other" / "stylised.xcf").write_text("mine")

    def full_disk(path, data, write=Path.write_bytes):
        if len(list(path.parent.glob("view_*"))) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full_disk)
        rows = epilf.batch(jobs(text.format(2)), out, **quick)
    assert states(rows) == {"same": "skipped", "other": "failed"}
    assert "No space left" in rows[1]["cause"]
    assert views_in(out) == before

    assert states(epilf.batch(jobs(text.format(2)), out, **quick)) == {
        "same": "skipped",
        "other": "done",
    }
    assert {path.parent.name for path, data in views_in(out).items() if data != before[path]} == {
        "other"
    }
    assert (out / "other" / "stylised.xcf").read_text() == "mine"


def test_a_swap_that_was_cut_short_is_finished(jobs, out, quick, monkeypatch):
    text = "lightfield,style,name,seed\nscene,style.png,a,{}\n"
    epilf.batch(jobs(text.format(1)), out, **quick)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", lambda *_: 1 / 0)
        assert states(epilf.batch(jobs(text.format(2)), out, **quick)) == {"a": "failed"}
    assert states(epilf.batch(jobs(text.format(2)), out, **quick)) == {"a": "done"}
    assert json.loads((out / "a" / "run.json").read_text())["settings"]["seed"] == 2


def test_other_work_in_the_output_folder_is_safe(jobs, out, quick):
    path = jobs("lightfield,style,name\nscene,style.png,thesis\n")
    (out / "thesis").mkdir(parents=True)
    (out / "thesis" / "chapter.tex").write_text("")
    with lock.held(out), pytest.raises(OutputError, match="another epilf command"):
        epilf.batch(path, out, **quick)
    assert "already holds chapter.tex" in epilf.batch(path, out, **quick)[0]["cause"]
    assert [path.name for path in (out / "thesis").iterdir()] == ["chapter.tex"]


def test_another_job_file_does_not_replace_a_result_of_the_same_name(jobs, out, quick):
    first = jobs("lightfield,style,name,seed\nscene,style.png,a,1\n")
    (second := first.with_name("more.csv")).write_text(first.read_text().replace(",1", ",2"))
    epilf.batch(first, out, **quick)
    before = views_in(out)
    assert "a result from elsewhere" in epilf.batch(second, out, **quick)[0]["cause"]
    assert views_in(out) == before
    assert states(epilf.batch(second, out, overwrite=True, **quick)) == {"a": "done"}
    assert views_in(out) != before


def test_flags_fill_the_rows_where_they_act(jobs, out, style_file, monkeypatch):
    monkeypatch.chdir(style_file.parent)
    path = jobs("lightfield,method\nscene,fast\nscene,paper\n")
    fast, paper = read_jobs(
        path, out, {"style": ["style.png"], "angular_weight": 7, "preview": True}
    )
    assert (fast.request.style, fast.request.views) == ([style_file], (1, 1))
    assert (fast.request.angular_weight, paper.request.angular_weight) == (2e5, 7)
    with pytest.raises(SettingError, match="--angular_weight does nothing for any row"):
        epilf.batch(jobs("lightfield,name\nscene,a\n"), out, style="style.png", angular_weight=7)


def test_a_killed_worker_fails_only_its_own_job(jobs, out, quick):
    path = jobs("lightfield,style,name\n" + "".join(f"scene,style.png,{n}\n" for n in "abc"))
    options = quick | {"method": "image", "views": "1x1"}
    with ThreadPoolExecutor(1) as pool:
        rows = pool.submit(epilf.batch, path, out, workers=2, **options)
        wait_for(lambda: len(list(out.glob(".work/*/lock"))) == 2)
        psutil.Process(multiprocessing.active_children()[0].pid).kill()
        assert sorted(states(rows.result()).values()) == ["done", "done", "failed"]
    assert any("its worker was killed" in row["cause"] for row in rows.result())


def test_a_script_with_workers_needs_no_guard(jobs, out, tmp_path):
    path = jobs(
        "lightfield,keyframe,name\n" + "".join(f"scene,scene/view_01_01.png,{n}\n" for n in "ab")
    )
    call = f"epilf.batch({str(path)!r}, {str(out)!r}, 2, views='1x1')"
    program = f"import epilf; print(*(row['state'] for row in {call}))"
    (script := tmp_path / "script.py").write_text(program)
    assert python(script).stdout == "done done\n"


def test_a_worker_that_cannot_hold_a_job_is_reported(jobs, out, quick, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("epilf.batches.workers._STALLED_SECONDS", 1)
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": "critical"}
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", memory_limit="100MB", **quiet
    ) as cluster:
        wait_for(lambda: cluster.workers[0].status.name == "paused")
        path = jobs("lightfield,style\nscene,style.png\n")
        (row,) = epilf.batch(path, out, scheduler=cluster.scheduler_address, **quick)
    assert "limit of 0.1 GB; start the workers with --memory-limit=0" in row["cause"]


def test_a_cluster_gives_local_results_though_a_worker_and_the_batch_are_killed(
    jobs, out, tmp_path, random_vgg16
):
    rows = "".join(f"scene,style.png,job{seed},{seed}\n" for seed in range(4))
    path = jobs(f"lightfield,style,name,seed\n{rows}")
    options = {"weights": random_vgg16, "method": "paper", "first_iterations": 6, "iterations": 6}
    epilf.batch(path, tmp_path / "local", progress=False, **options)

    found_at, quiet = tmp_path / "scheduler.json", ["--host=127.0.0.1", "--no-dashboard"]
    quiet += ["--dashboard-address=127.0.0.1:0", f"--scheduler-file={found_at}"]
    processes = [started("-m", "dask", "scheduler", "--port=0", *quiet)]
    try:
        wait_for(lambda: found_at.exists() and found_at.read_text().rstrip().endswith("}"))
        address = json.loads(found_at.read_text())["address"]
        worker = ["-m", "dask", "worker", "--nthreads=1", "--no-nanny", "--memory-limit=0", *quiet]
        processes += [started(*worker), started(*worker)]
        flags = [f"--{name}={value}" for name, value in options.items()]
        processes.append(
            started(
                "-m", "epilf", "batch", path, f"--output={out}", f"--scheduler={address}", *flags
            )
        )
        wait_for(lambda: len({view.parent for view in out.glob(".work/*/draft/view_*.png")}) == 2)
        processes[1].kill()
        wait_for(lambda: (out / "summary.csv").read_text().count('"done"') >= 2)
        processes[-1].kill()
        processes[-1].wait()
        again = states(epilf.batch(path, out, scheduler=address, progress=False, **options))
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert {"skipped"} <= set(again.values()) <= {"skipped", "done"}
    assert views_in(out) == views_in(tmp_path / "local")
    assert len(views_in(out)) == 24
