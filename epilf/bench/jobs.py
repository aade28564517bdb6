"""Lists the jobs that the benchmark times, through the command line and through Python."""

import dataclasses
import shutil
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import epilf
from epilf.backend.framework import FRAMEWORK, Tensor
from epilf.bench.paper import paper_evaluation
from epilf.bench.timing import Timing, timed_call, timed_command
from epilf.disparity.epinet.network import PUBLISHED
from epilf.io.image_writing import write_image
from epilf.io.pfm import write_pfm
from epilf.io.run_record import RECORD_NAME
from epilf.lightfield import Array, Grid, LightField, to_uint8
from epilf.perceptual.options import BackboneOptions
from epilf.perceptual.vgg import Backbone
from epilf.perceptual.weights import load_backbone

STYLISED = "stylised"  # the folder that `stylize_command` writes


class Job(NamedTuple):
    """Pairs a timed job with the name of its baseline."""

    baseline: str
    run: Callable[[], Timing]


def jobs_in(
    folder: Path, lightfield: LightField, style: Array, network: BackboneOptions
) -> dict[str, Job]:
    """Saves the inputs in `folder`, the views under `views`. `network` chooses the VGG."""
    views, picture, centre = (folder / name for name in ("views", "style.png", "centre.png"))
    epilf.save(lightfield, views)
    write_image(picture, to_uint8(style))
    write_image(centre, to_uint8(lightfield.image(lightfield.reference)))
    chosen = network.given(BackboneOptions)
    flags = [f"--{name}={value}" for name, value in chosen.items()]
    paint = partial(epilf.stylize, lightfield, **chosen)
    disparity = partial(epilf.estimate_disparity, lightfield.views)
    jobs = {}

    def command(line: list[object]) -> Timing:
        """Times a command, which must not find an earlier round's result finished."""
        for written in (str(word).removeprefix("--output=") for word in line[2:]):
            if (Path(written) / RECORD_NAME).is_file():
                shutil.rmtree(written)
        return timed_command(*line)

    def add(
        name: str,
        baseline: str,
        line: list[object],
        call: Callable[[], object] | None = None,
        warm_runs: int = 1,
    ) -> None:
        jobs[f"{name}_command"] = Job(baseline, partial(command, line))
        if call:
            jobs[f"{name}_python"] = Job(baseline, partial(timed_call, call, warm_runs))

    def writing(command: str, output: str, *more: str) -> list[object]:
        return [command, views, f"--output={folder / output}", *more]

    styled, keyed = [f"--style={picture}", *flags], [f"--keyframe={centre}"]
    add("stylize", "E", writing("stylize", STYLISED, *styled), partial(paint, picture), 0)
    # After another scene and style of the same size, so that only the tracing is saved.
    other = dataclasses.replace(lightfield, views=lightfield.views[..., ::-1])
    warm_up = partial(epilf.stylize, other, 1 - style / 255, **chosen)
    jobs["stylize_warm"] = Job("E", partial(timed_call, partial(paint, picture), 0, warm_up))
    preview = partial(paint, picture, preview=True)
    add("preview", "E", writing("stylize", "preview", "--preview", *styled), preview, 0)
    add(
        "keyframe",
        "E",
        writing("stylize", "keyed", *keyed),
        partial(epilf.stylize, lightfield, keyframe=centre),
        0,
    )
    draft = partial(paint, picture, quality="draft")
    add("draft", "E", writing("stylize", "draft", "--quality=draft", *styled), draft, 0)
    # Four that differ, or the features of one would serve them all.
    turned = [folder / f"style_{turns}.png" for turns in range(4)]
    for turns, path in enumerate(turned):
        write_image(path, to_uint8(np.rot90(style, turns)))
    explored = partial(epilf.explore, lightfield, turned, folder / "b.png", **chosen)
    add("explore", "E", [*writing("explore", "a.png", *flags), *turned], explored, 0)
    jobs["paper_evaluation"] = Job(
        "E", lambda: paper_evaluation(chosen_backbone(network), lightfield, style)
    )
    add("disparity", "P", writing("disparity", "map.pfm"), disparity, 3)
    if FRAMEWORK == "tensorflow":
        exported = partial(_serve, folder / "saved", lightfield.views)
        jobs["saved_model"] = Job("P", partial(timed_call, exported, 3))
    for name in PUBLISHED if min(lightfield.grid) >= 9 and not lightfield.missing else ():
        add(name, "P", writing("disparity", "map.pfm", f"--model={name}"), partial(disparity, name))
    scored = partial(epilf.consistency, lightfield, lightfield)
    add("consistency", "P", ["consistency", views, views], scored)
    add(
        "render", "P", writing("render", "a.mp4"), partial(epilf.draw, lightfield, folder / "b.mp4")
    )
    add("view", "P", writing("view", "a.html"), partial(epilf.view, views, folder / "b.html"))
    quilted = partial(epilf.quilt, lightfield, folder / "b.jpg", display="portrait")
    add("quilt", "P", writing("render", "a.jpg", "--kind=quilt", "--display=portrait"), quilted)
    jobs["load_python"] = Job("decode", partial(timed_call, partial(epilf.load, views), 5))
    add("info", "decode", ["info", views])
    converted = partial(epilf.save, views, folder / "b.npy")
    add("convert", "decode", ["convert", views, folder / "a.npy"], converted, 0)
    if (truth := lightfield.disparity.get(lightfield.reference)) is not None:
        write_pfm(folder / "truth.pfm", truth)
        add("score", "decode", ["score", folder / "truth.pfm", views])
    add("help", "decode", ["--help"])
    return jobs


def chosen_backbone(network: BackboneOptions) -> Backbone:
    """Returns the VGG that the options name."""
    return load_backbone(network.backbone, network.weights)


def _serve(folder: Path, views: Array) -> Array:
    return _exported(folder, (len(views), views.shape[1]))(views=views[None])["disparity"][
        0
    ].numpy()


@cache
def _exported(folder: Path, grid: Grid) -> Callable[..., dict[str, Tensor]]:
    import tensorflow as tf

    epilf.export("default", folder, grid)
    return tf.saved_model.load(str(folder)).signatures["serving_default"]
