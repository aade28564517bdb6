"""Timing each job beside its baseline, in the same run, since machines differ fourfold."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2

from epilf.errors import SettingError
from epilf.io.images import read_picture, write_image
from epilf.io.names import view_name
from epilf.lightfield import Array, LightField, to_uint8
from epilf.metrics.benchmark import benchmark_scores
from epilf.runtime import core_count, start_tensorflow
from epilf.style.settings import METHOD_DEFAULTS
from epilf.training.painting import painting
from epilf.training.scenes import scene
from epilf.workflows.consistency import consistency
from epilf.workflows.disparity import estimate_disparity
from epilf.workflows.loading import load, load_selection
from epilf.workflows.saving import save
from epilf.workflows.selection import Selection
from epilf.workflows.style_request import require_paintable
from epilf.workflows.stylize import stylize
from epilf.workflows.timing import median_seconds, seconds_of, timed_command

Row = dict[str, Any]

_PAPER_EVALUATIONS = 10  # for each view that is timed


def bench(
    path: str | None = None,
    style: str | None = None,
    quick: bool = False,
    only: Sequence[str] = (),
    **options: Any,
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
    return _measure(lightfield, picture, network, only)


def _measure(
    lightfield: LightField, style: Array, network: Row, only: Sequence[str]
) -> dict[str, Any]:
    start_tensorflow()
    from epilf.models.vgg_weights import load_backbone
    from epilf.workflows.baselines import plain_evaluation, plain_prediction

    backbone = load_backbone(network.get("backbone", "auto"), network.get("weights"))
    with tempfile.TemporaryDirectory() as temporary:
        views, picture, output = (Path(temporary, name) for name in ("views", "style.png", "out"))
        save(lightfield, views)
        write_image(picture, to_uint8(style))
        files = sorted(views.glob("*.png"))
        baselines = {
            "E": median_seconds(plain_evaluation(backbone, lightfield, style)),
            "P": median_seconds(plain_prediction(lightfield), 1),
            "decode": median_seconds(lambda: [cv2.imread(str(file)) for file in files]),
        }

        def row(baseline: str, seconds: float, **more: Any) -> Row:
            ratio = seconds / baselines[baseline]
            return {"seconds": seconds, "baseline": baseline, "ratio": ratio, **more}

        def command(baseline: str, *arguments: object, into: str = "") -> Row:
            written = [f"--output={Path(temporary, into)}"] if into else []
            return row(baseline, **timed_command(*arguments, *written))

        def disparity() -> Array:
            return estimate_disparity(lightfield.views)

        flags = [f"--{name}={value}" for name, value in network.items()]
        centre = views / view_name(lightfield.order.stored(lightfield.reference, lightfield.grid))
        jobs: dict[str, Callable[[], Row]] = {
            "stylize_command": lambda: command(
                "E", "stylize", views, f"--style={picture}", *flags, into=output.name
            ),
            "stylize_python": lambda: row(
                "E", seconds_of(lambda: stylize(lightfield, style / 255, **network))
            ),
            "keyframe_command": lambda: command(
                "E", "stylize", views, f"--keyframe={centre}", *flags, into="key"
            ),
            "paper_evaluation": lambda: row(
                "E", _paper_evaluation_seconds(lightfield, style, network)
            ),
            "disparity_python": lambda: row("P", median_seconds(disparity)),
            "disparity_command": lambda: command("P", "disparity", views, into="map.pfm"),
            "consistency_command": lambda: command("P", "consistency", views, views),
            "render_command": lambda: command("P", "render", views, into="orbit.mp4"),
            "view_command": lambda: command("P", "view", views, into="page.html"),
            "load_python": lambda: row("decode", median_seconds(lambda: load(views))),
            "info_command": lambda: command("decode", "info", views),
        }
        if unknown := set(only) - jobs.keys():
            raise SettingError(f"--only names {min(unknown)!r}; the jobs are {', '.join(jobs)}")
        rows = {name: job() for name, job in jobs.items() if name in (only or jobs)}
        quality = consistency(lightfield, output, picture, **network) if output.exists() else {}
        if (truth := lightfield.disparity.get(lightfield.reference)) is not None:
            quality |= benchmark_scores(disparity(), truth, {})

    results = {"input": repr(lightfield), "cores": core_count(), "baselines": baselines}
    if "stylize_command" in rows:
        paper = METHOD_DEFAULTS["paper"]
        schedule = paper["first_iterations"] + paper["iterations"] * (len(lightfield.positions) - 1)
        results["times_faster_than_paper"] = schedule / rows["stylize_command"]["ratio"]
    return results | {"rows": rows, "quality": quality}


def _paper_evaluation_seconds(lightfield: LightField, style: Array, network: Row) -> float:
    """What one more evaluation costs, from two short runs of the centre view."""
    centre = lightfield.views[lightfield.reference][None, None]

    def run(evaluations: int) -> float:
        options = {"method": "paper", "first_iterations": evaluations, **network}
        return seconds_of(lambda: stylize(centre, style / 255, progress=False, **options))

    return (run(3 * _PAPER_EVALUATIONS) - run(_PAPER_EVALUATIONS)) / (2 * _PAPER_EVALUATIONS)
