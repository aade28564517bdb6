"""Times each job beside its baseline, in the same run, since machines differ fourfold."""

import math
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

import cv2
from pydantic import Field

from epilf.backend.startup import device_name, start_keras
from epilf.bench.timing import alternated
from epilf.capture.loading import describe, load
from epilf.capture.selection import Selection
from epilf.errors import SettingError
from epilf.io.pictures import read_picture
from epilf.lightfield import Array, LightField
from epilf.metrics.benchmark import benchmark_scores
from epilf.metrics.consistency import consistency
from epilf.options import File, job, separated
from epilf.perceptual.limits import require_paintable
from epilf.perceptual.options import BackboneOptions
from epilf.process import core_count
from epilf.style.settings import PAPER_FIRST_ITERATIONS, PAPER_ITERATIONS
from epilf.synthetic.painting import painting
from epilf.synthetic.scenes import scene

_SMALL_SIDE = 128


class Results(TypedDict):
    """Holds a benchmark's baselines, a row for each job, and the quality of what was timed."""

    input: str
    cores: int
    device: str
    baselines: dict[str, float]  # seconds
    times_faster_than_paper: NotRequired[float]
    rows: dict[str, dict[str, object]]
    quality: dict[str, object]
    small: NotRequired[Results]


class Benchmark(BackboneOptions, Selection):
    """Holds the options of `bench`."""

    lightfield: File | None = Field(default=None, description="by default a procedural one")
    style: File | None = Field(
        default=None, description="the style image; by default a procedural one"
    )
    quick: bool = Field(default=False, description="use 3x3 views of 128x128")
    only: Annotated[tuple[str, ...], separated()] = Field(
        default=(), description="the jobs to time, as the table names them"
    )


@job(Benchmark)
def bench(options: Benchmark) -> Results:
    """Gives the baselines in seconds, a row for each job, and the quality of what was timed.

    With every job on a large input, it also gives all that for a `small` copy.
    """
    quick = Selection(size=_SMALL_SIDE, views=(3, 3)) if options.quick else Selection()
    source = options.lightfield or scene(size=(512, 512), disparity_range=(-1.5, 1.5))
    picture = read_picture(options.style or painting())
    lightfield = load(source, **quick.given(Selection) | options.given(Selection))
    require_paintable(lightfield, describe(source))
    network, only = BackboneOptions(**options.given(BackboneOptions)), options.only
    results = _measure(lightfield, picture, network, only)
    if not only and max(lightfield.size) > 2 * _SMALL_SIDE:
        results["small"] = _measure(load(lightfield, size=_SMALL_SIDE), picture, network, only)
    return results


def _measure(
    lightfield: LightField, style: Array, network: BackboneOptions, only: Sequence[str]
) -> Results:
    start_keras()
    from epilf.bench.jobs import STYLISED, jobs_in

    truth = lightfield.disparity.get(lightfield.reference)
    rows: dict[str, dict[str, object]] = {}
    seconds = {}
    quality: dict[str, object] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        jobs = jobs_in(folder, lightfield, style, network)
        if unknown := set(only) - jobs.keys():
            raise SettingError(f"--only names {min(unknown)!r}; the jobs are {', '.join(jobs)}")
        jobs = {name: timed for name, timed in jobs.items() if name in (only or jobs)}
        needed = dict.fromkeys(timed.baseline for timed in jobs.values())
        plain = {n: _baseline(n, lightfield, style, network, folder / "views") for n in needed}
        baselines = dict.fromkeys(plain, math.inf)
        for name, (baseline, run) in jobs.items():
            (seconds[name], more, disparity), beside = alternated(run, plain[baseline])
            baselines[baseline] = min(baselines[baseline], beside)
            rows[name] = {"seconds": seconds[name], "baseline": baseline}
            rows[name] |= {"baseline_seconds": beside, "ratio": seconds[name] / beside, **more}
            if disparity is not None and truth is not None:
                scores = benchmark_scores(disparity, truth, {})
                rows[name] |= {key: scores[key] for key in ("mse_x100", "badpix_0.07")}
                quality |= scores if name == "disparity_python" else {}
        if (folder / STYLISED).exists():
            quality |= consistency(
                lightfield, folder / STYLISED, style / 255, **network.given(BackboneOptions)
            )

    results = Results(
        input=repr(lightfield),
        cores=core_count(),
        device=device_name(),
        baselines=baselines,
        rows=rows,
        quality=quality,
    )
    if {"stylize_command", "paper_evaluation"} <= seconds.keys():
        schedule = PAPER_FIRST_ITERATIONS + PAPER_ITERATIONS * (len(lightfield.positions) - 1)
        paper = schedule * seconds["paper_evaluation"]
        results["times_faster_than_paper"] = paper / seconds["stylize_command"]
    return results


def _baseline(
    name: str, lightfield: LightField, style: Array, network: BackboneOptions, views: Path
) -> Callable[[], object]:
    """Returns the baseline of that name, warmed up."""
    from epilf.bench.baselines import plain_evaluation, plain_prediction
    from epilf.bench.jobs import chosen_backbone

    files = sorted(views.glob("*.png"))
    if name == "E":
        plain = plain_evaluation(chosen_backbone(network).plain_extractor(), lightfield, style)
    elif name == "P":
        plain = plain_prediction(lightfield)
    else:
        return lambda: [cv2.imread(str(file)) for file in files]
    plain()
    return plain
