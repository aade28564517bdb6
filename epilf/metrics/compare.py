"""Makes the tables and the figure of Egan et al. for any stylisations."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field, SkipValidation

from epilf.capture.loading import LightFieldLike
from epilf.capture.names import short_names
from epilf.capture.originals import record_of
from epilf.capture.stylised import load_pair
from epilf.disparity.maps import estimate_disparity
from epilf.disparity.options import OneModel
from epilf.errors import InputError
from epilf.geometry.resample import resize
from epilf.io.atomic import write_bytes
from epilf.io.colour_maps import coloured, shown_range
from epilf.io.digest import digest
from epilf.io.locations import possible_places
from epilf.io.outputs import Output
from epilf.io.pictures import Picture, PictureLike, read_picture
from epilf.io.tables import encode_table
from epilf.lightfield import Array, LightField, to_uint8
from epilf.metrics.consistency import Measures, Original, Scores, consistency
from epilf.options import File, Writing, job
from epilf.perceptual.options import BackboneOptions
from epilf.progress import notes
from epilf.render.aperture import full_radius, shift_and_sum
from epilf.render.epis import stacked_epi
from epilf.render.figures import Panel, write_panels

_SCORES = (
    "lfec",
    "lfac",
    "disparity_mse_x100",
    "structure",
    "style_loss_mean",
    "style_loss_worst",
    "content_loss",
    "colour_error",
)


class Comparison(Measures, Original, Writing):
    """Holds the options of `compare`."""

    stylised: SkipValidation[Sequence[LightFieldLike]] = Field(
        kw_only=False, description="the results"
    )
    output: File = Field(kw_only=False, description="a folder for table.csv and figure.png")
    style: Picture | None = Field(
        default=None, description="the style image; by default, the one in each run.json"
    )


@job(Comparison)
def compare(options: Comparison) -> dict[str, Scores]:
    """Writes Egan et al.'s Tables 2 and 3 and Figure 3 for any results; gives the table."""
    styles = [_style_of(r) if options.style is None else options.style for r in options.stylised]
    inputs = [options.original, *options.stylised, *styles, options.disparity, options.weights]
    output = Output(Path(options.output), options, inputs + options.model_files(), is_folder=True)
    rows: dict[str, Scores] = {}
    columns: list[list[Panel]] = []
    model = options.given(OneModel)
    for name, result, style in zip(
        short_names(options.stylised), options.stylised, styles, strict=True
    ):
        before, after = load_pair(options.original, result, options.disparity, options)
        measures = options.given(Measures)
        measures.pop("disparity", None)
        if style is None and any(other is not None for other in styles):
            measures = {k: v for k, v in measures.items() if k not in BackboneOptions.model_fields}
        scores, record = consistency(before, after, style, **measures), record_of(result)
        rows[name] = {key: scores.get(key) for key in _SCORES}
        rows[name]["seconds"] = record.seconds if record else None
        if not columns:
            own = estimate_disparity(before, **model)
            columns.append(_column("original", before, own, own))
        columns.append(_column(name, after, estimate_disparity(after, **model), own))
    table = [{"result": name, **row} for name, row in rows.items()]
    with output.draft() as draft:
        write_bytes(draft / "table.csv", encode_table(list(table[0]), table))
        write_panels(draft / "figure.png", list(zip(*columns, strict=True)))
    return rows


def _style_of(result: LightFieldLike) -> PictureLike | None:
    """Returns the one style that a run was painted in, if a file still has its hash."""
    record = record_of(result)
    if not record or len(record.styles) != 1 or record.settings.get("keyframe"):
        return None
    for path in possible_places(record.styles[0], Path(str(result))):
        with contextlib.suppress(InputError):
            if digest([read_picture(path)]) == record.hashes["styles"]:
                return path
    notes.warning("%s: its style, %s, is not to be found; pass --style", result, record.styles[0])
    return None


def _column(name: str, lightfield: LightField, disparity: Array, original: Array) -> list[Panel]:
    centre, (height, width) = lightfield.reference, lightfield.size
    near = float(np.quantile(original, 0.85))
    return [
        (name, to_uint8(lightfield.image(centre))),
        ("disparity", coloured(disparity, shown_range(original))),
        ("vertical EPI, all views", resize(stacked_epi(lightfield, width // 2), (height, width))),
        (
            f"refocused at {near:.2f}",
            shift_and_sum(lightfield, centre, near, full_radius(lightfield)),
        ),
    ]
