"""Timing each job beside its baseline, in the same run, since machines differ fourfold."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import psutil

from epilf.errors import EpilfError
from epilf.io.images import read_picture, write_image
from epilf.lightfield import Array, LightField, to_uint8
from epilf.runtime import core_count, start_tensorflow
from epilf.style.settings import METHOD_DEFAULTS
from epilf.training.painting import painting
from epilf.training.scenes import scene
from epilf.workflows.consistency import consistency
from epilf.workflows.loading import load, load_selection
from epilf.workflows.saving import save
from epilf.workflows.selection import Selection
from epilf.workflows.style_request import require_paintable
from epilf.workflows.stylize import stylize

Row = dict[str, Any]

_PAPER_EVALUATIONS = 10  # for each view that is timed


def bench(
    path: str | None = None, style: str | None = None, quick: bool = False, **options: Any
) -> dict[str, Any]:
    """Gives the baselines in seconds, a row for each job, and the quality of what was timed.

    The options are those of `epilf.load`, and `backbone` and `weights`.
    """
    selection = Selection.take_from(({"size": 128, "views": "3x3"} if quick else {}) | options)
    network: Row = {name: options[name] for name in ("backbone", "weights") if name in options}
    picture = read_picture(style or painting())
    lightfield = load_selection(
        path or scene(size=(512, 512), disparity_range=(-1.5, 1.5)), selection
    )
    require_paintable(lightfield, path or "the scene")
    return _measure(lightfield, picture, network)


def _measure(lightfield: LightField, style: Array, network: Row) -> dict[str, Any]:
    start_tensorflow()
    from epilf.models.vgg_weights import load_backbone

    backbone = load_backbone(network.get("backbone", "auto"), network.get("weights"))
    with tempfile.TemporaryDirectory() as temporary:
        views, picture, output = (Path(temporary, name) for name in ("views", "style.png", "out"))
        save(lightfield, views)
        write_image(picture, to_uint8(style))
        files = sorted(views.glob("*.png"))
        evaluate = _plain_evaluation(backbone, lightfield, style)
        baselines = {
            "E": _median_seconds(evaluate),
            "decode": _median_seconds(lambda: [cv2.imread(str(file)) for file in files]),
        }

        def row(baseline: str, seconds: float, **more: Any) -> Row:
            ratio = seconds / baselines[baseline]
            return {"seconds": seconds, "baseline": baseline, "ratio": ratio, **more}

        flags = [f"--{name}={value}" for name, value in network.items()]
        whole = _command("stylize", views, f"--style={picture}", f"--output={output}", *flags)
        rows = {
            "stylize_command": row("E", **whole),
            "stylize_python": row(
                "E", _seconds(lambda: stylize(lightfield, style / 255, **network))
            ),
            "paper_evaluation": row("E", _paper_evaluation_seconds(lightfield, style, network)),
            "load_python": row("decode", _median_seconds(lambda: load(views))),
            "info_command": row("decode", **_command("info", views)),
            "consistency_command": row("decode", **_command("consistency", views, output)),
        }
        quality = consistency(lightfield, output, picture, **network)

    paper = METHOD_DEFAULTS["paper"]
    schedule = paper["first_iterations"] + paper["iterations"] * (len(lightfield.positions) - 1)
    return {
        "input": repr(lightfield),
        "cores": core_count(),
        "baselines": baselines,
        "rows": rows,
        "times_faster_than_paper": schedule / rows["stylize_command"]["ratio"],
        "quality": quality,
    }


def _seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def _median_seconds(job: Callable[[], object]) -> float:
    job()
    return statistics.median(_seconds(job) for _ in range(3))


def _plain_evaluation(backbone: Any, lightfield: LightField, style: Array) -> Callable[[], object]:
    """E: the loss and its gradient for one view, in float32, as anyone would write them."""
    import tensorflow as tf

    from epilf.metrics.gatys import fit_style, relative_error, relative_style_loss, style_grams

    extract, image = backbone.plain_extractor(), tf.constant(lightfield.image(lightfield.reference))
    grams = style_grams(extract, fit_style(style, lightfield.size))
    content = extract(image / 2).content

    @tf.function(autograph=False)
    def gradient(image: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(image)
            now = extract(image)
            loss = relative_style_loss(now.style, grams) + relative_error(now.content, content)
        return tape.gradient(loss, image)

    return lambda: gradient(image).numpy()


def _paper_evaluation_seconds(lightfield: LightField, style: Array, network: Row) -> float:
    """What one more evaluation costs, from two short runs of the centre view."""
    centre = lightfield.views[lightfield.reference][None, None]

    def run(evaluations: int) -> float:
        options = {"method": "paper", "first_iterations": evaluations, **network}
        return _seconds(lambda: stylize(centre, style / 255, progress=False, **options))

    return (run(3 * _PAPER_EVALUATIONS) - run(_PAPER_EVALUATIONS)) / (2 * _PAPER_EVALUATIONS)


def _command(*arguments: object) -> Row:
    """The seconds and the peak memory of a whole `epilf` command."""
    started, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "epilf", *map(str, arguments)]
    with psutil.Popen(line, stdout=subprocess.DEVNULL) as process, ThreadPoolExecutor(1) as waiter:
        status = waiter.submit(process.wait)
        while not status.done():
            try:
                peak = max(peak, process.memory_info().rss)
            except psutil.NoSuchProcess:
                break
            time.sleep(0.02)
    if status.result():
        raise EpilfError(f"epilf {arguments[0]} failed while it was being timed")
    return {"seconds": time.perf_counter() - started, "peak_memory_gb": peak / 1e9}
