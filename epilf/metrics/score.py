"""Scores maps, or models on a folder of scenes, against true disparity."""

import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from epilf.backend.startup import start_keras
from epilf.capture.loading import load_selection
from epilf.capture.selection import Selection, centred
from epilf.disparity.options import MapQuality, ModelPrecision, OwnBlock
from epilf.disparity.profiling import Profiling, costs
from epilf.disparity.uneven import estimate
from epilf.errors import InputError, SettingError
from epilf.io import benchmark
from epilf.io.atomic import write_bytes
from epilf.io.outputs import Output, require_suffix
from epilf.io.pfm import read_pfm
from epilf.io.tables import encode_latex, encode_table
from epilf.lightfield import Array
from epilf.metrics.benchmark import THRESHOLDS, Scores
from epilf.metrics.map_names import maps_by_scene
from epilf.metrics.toolkit import SceneTruth, counts_towards_means
from epilf.options import File, Showing, Writing, job, separated
from epilf.progress import progress_bar

Rows = dict[str, dict[str, object]]

_WARM_UP_SIDE = 64
_MEAN = "mean"


class Scoring(OwnBlock, MapQuality, ModelPrecision, Selection, Writing, Showing):
    """Holds the options of `score`."""

    maps: tuple[File, ...] = Field(
        default=(), description="PFM maps of the scene's centre view, or a folder of <scene>.pfm"
    )
    scene: File = Field(
        description="a scene with true disparity; for models or a folder of maps, a folder of them"
    )
    model: Annotated[tuple[File, ...], separated()] = Field(
        default=(), description="models to run on every scene under SCENE, or all"
    )
    figure: File | None = Field(
        default=None, description="a picture of each map and its errors beside the truth"
    )
    submission: File | None = Field(
        default=None, description="a zip of one model's maps, for the benchmark's site"
    )

    table: File | None = Field(default=None, description="a .csv or .tex file of the scores")

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with the reason."""
        for_models = (
            "block",
            "precision",
            "quality",
            "views",
            "grid",
            "flip",
            "transpose",
            "snake",
            "align",
            "depth",
            "frame",
            "near",
            "submission",
        )
        unused = {} if self.model else dict.fromkeys(for_models, "without --model")
        has_output = self.figure or self.submission or self.table
        return unused | ({} if has_output else {"overwrite": "without an output"})


class Result(NamedTuple):
    """Holds a disparity map and its scores."""

    disparity: Array
    scores: Scores


@job(Scoring)
def score(options: Scoring) -> Rows:
    """Scores disparity maps or models against the truth, as the 4D Light Field Benchmark does.

    For maps of one scene it returns each map's scores. For a folder of maps it returns each
    scene's, and their `mean`. For models it returns each one's cost and mean scores, with each
    scene's under `scenes`.
    """
    if bool(options.maps) == bool(options.model):
        raise SettingError("give either a MAP.pfm before the SCENE, or --model; see --help")
    if not options.maps:
        return _score_models(options)
    return _score_folder(options) if is_folder_of_maps(options) else _score_maps(options)


def is_folder_of_maps(options: Scoring) -> bool:
    """Returns whether the maps are one folder, with a map for each of several scenes."""
    return len(options.maps) == 1 and Path(options.maps[0]).is_dir()


def _score_maps(options: Scoring) -> Rows:
    scene = Path(options.scene)
    figure, _, table = _outputs(options, [*options.maps, scene, scene.parent])
    truth = SceneTruth(scene, options)
    results = {name: _result(Path(name), truth) for name in map(str, options.maps)}
    _draw(figure, {scene.name: (truth.disparity, results)})
    return _tabulated(table, "map", {name: dict(each.scores) for name, each in results.items()})


def _score_folder(options: Scoring) -> Rows:
    scenes = _scenes(options)
    maps = maps_by_scene(Path(options.maps[0]), scenes)
    figure, _, table = _outputs(options, [*maps.values(), *scenes.values()])
    scores, panels = {}, dict[str, tuple[Array, Mapping[str, Result]]]()
    for name, path in maps.items():
        result = _result(path, truth := SceneTruth(scenes[name], options))
        scores[name] = result.scores
        panels |= {name: (truth.disparity, {path.name: result})} if figure else {}
    _draw(figure, panels)
    scores[_MEAN + "_" * (_MEAN in scores)] = _means(list(scores.values()), "q25")
    return _tabulated(table, "scene", {name: dict(each) for name, each in scores.items()})


def _result(path: Path, truth: SceneTruth) -> Result:
    disparity = centred(read_pfm(path), truth.disparity.shape, str(path))
    return Result(disparity, truth.scores(disparity))


def _tabulated(table: Output | None, heading: str, rows: Rows) -> Rows:
    """Returns the rows, after writing them to any table, but for those within them."""
    if table:
        lines = [{heading: name, **row} for name, row in rows.items()]
        columns = [key for line in lines for key in line if not isinstance(line[key], Mapping)]
        with table.draft() as draft:
            encode = encode_latex if draft.suffix.lower() == ".tex" else encode_table
            write_bytes(draft, encode(list(dict.fromkeys(columns)), lines))
    return rows


def _score_models(options: Scoring) -> Rows:
    folders = _scenes(options)
    start_keras()
    from epilf.disparity.estimators import at_quality, load_estimator, require_precision
    from epilf.disparity.presets import locate, preset_names

    options.register_block()
    models = preset_names() if options.model == ("all",) else list(map(str, options.model))
    if options.submission and len(models) > 1:
        raise SettingError("a submission takes one --model")
    figure, submission, table = _outputs(
        options, [*folders.values(), *map(locate, models), options.block]
    )
    estimators = {
        model: at_quality(load_estimator(model, options.precision), options.quality)
        for model in models
    }
    require_precision(estimators.values(), options.precision)
    sizes = costs(Profiling(model=tuple(models), block=options.block))
    rows: dict[str, dict[str, Scores]] = {model: {} for model in models}
    entries: dict[str, tuple[Array, float]] = {}
    panels = {}
    with progress_bar("Estimating", len(folders) * len(models), options.progress) as advance:
        for name, folder in folders.items():
            scene = load_selection(folder, options)
            if submission and scene.size != benchmark.SUBMISSION_SIZE:
                raise InputError(f"{folder}: a submission needs maps of 512x512 pixels")
            truth = SceneTruth(folder, options) if scene.reference in scene.disparity else None
            results = {}
            for model, estimator in estimators.items():
                estimator.require_suitable(scene, scene.reference, str(folder))
                if not entries:  # tracing is no part of a model's time
                    small = load_selection(scene, Selection(size=min(_WARM_UP_SIDE, *scene.size)))
                    estimator.estimate(small, small.reference)
                started = time.perf_counter()
                disparity = estimate(estimator, scene, scene.reference).disparity
                seconds = time.perf_counter() - started
                results[model] = Result(disparity, truth.scores(disparity) if truth else {})
                rows[model][name] = results[model].scores | {"seconds": seconds}
                advance(1)
            entries[name] = disparity, seconds
            if truth and figure:
                panels[name] = truth.disparity, results
    if submission:
        with submission.draft() as draft:
            benchmark.write_submission(draft, entries)
    _draw(figure, panels)
    counted = counts_towards_means(folders)
    means: Rows = {
        model: {**sizes[model], **_means([each[n] for n in counted], "seconds"), "scenes": each}
        for model, each in rows.items()
    }
    return _tabulated(table, "model", means)


def _scenes(options: Scoring) -> dict[str, Path]:
    root = Path(options.scene)
    named: dict[str, Path] = {}
    for folder in benchmark.find_scenes(root, need_truth=not options.submission):
        if named.setdefault(folder.resolve().name, folder) != folder:
            raise InputError(f"{folder}: another scene has this name; rename one")
    if not options.submission:
        return named
    if lacking := [name for name in benchmark.SUBMISSION_SCENES if name not in named]:
        raise InputError(
            f"{root}: a submission needs all 12 scenes, and lacks {', '.join(lacking)}"
        )
    return {name: named[name] for name in benchmark.SUBMISSION_SCENES}


def _means(scenes: Sequence[Scores], more: str) -> Scores:
    means: Scores = {}
    for name in (*(f"badpix_{limit}" for limit in THRESHOLDS), "mse_x100", more):
        values = [scores[name] for scores in scenes if name in scores]
        finite = [value for value in values if value is not None]
        means[name] = statistics.fmean(finite) if finite and finite == values else None
    return means


def _outputs(options: Scoring, inputs: list[object]) -> list[Output | None]:
    outputs: list[Output | None] = []
    for path, suffixes in (
        (options.figure, (".png", ".pdf", ".svg")),
        (options.submission, [".zip"]),
        (options.table, (".csv", ".tex")),
    ):
        if path:
            require_suffix(Path(path), suffixes)
        outputs.append(Output(Path(path), options, inputs) if path else None)
    return outputs


def _draw(figure: Output | None, scenes: Mapping[str, tuple[Array, Mapping[str, Result]]]) -> None:
    if figure and scenes:
        from epilf.metrics.error_figure import write_error_figure

        with figure.draft() as draft:
            write_error_figure(draft, scenes)
