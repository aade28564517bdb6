"""Repeats the experiment of Hassan et al.: trains all five EPINETs alike, and scores them."""

from pathlib import Path

from pydantic import Field

from epilf.backend.startup import start_keras
from epilf.disparity.profiling import Profiling, costs
from epilf.io import atomic
from epilf.io.outputs import Output
from epilf.io.tables import encode_table
from epilf.options import File, Showing, Writing, job
from epilf.training.options import (
    MEANS,
    SYNTHETIC,
    TYPICAL,
    Hardware,
    RecipeOptions,
    Size,
    Training,
)

TABLE_NAME, FIGURE_NAME = "table.csv", "validation.png"


class Contest(Size, RecipeOptions, Hardware, Writing, Showing):
    """Holds the options of `contest`."""

    output: File = Field(
        default="contest", kw_only=False, description="a new folder, or one to resume in"
    )
    data: File = Field(default=SYNTHETIC, description=Training.model_fields["data"].description)


@job(Contest)
def contest(options: Contest) -> dict[str, dict[str, float]]:
    """Trains the five EPINETs from scratch on the same batches, each into a folder of its name.

    Gives each one's size, work and last validation errors, and writes them as `table.csv`, the
    paper's Table I. `validation.png`, its Figure 3, has the errors at every check.
    """
    folder = Path(options.output)
    table, figure = (
        # Whether this is the same contest is for each training folder to say; it may run longer.
        Output(folder / name, Writing(overwrite=options.overwrite), [options.data])
        for name in (TABLE_NAME, FIGURE_NAME)
    )
    start_keras()
    from epilf.disparity.epinet.network import PUBLISHED
    from epilf.training.curves import write_curves
    from epilf.training.fitting import fit

    shared = options.given(Contest)
    histories = {
        name: fit(Training.parse(**shared | {"model": name, "output": folder / name}))
        for name in PUBLISHED
    }
    sizes = costs(Profiling(model=tuple(folder / name for name in PUBLISHED), time=True))
    rows = {
        name: size | {key: history[-1][key] for key in ("step", *MEANS, TYPICAL)}
        for (name, history), size in zip(histories.items(), sizes.values(), strict=True)
    }
    for row in rows.values():  # over the standard network of the same width
        row["compression"] = rows["epinet"]["parameters"] / row["parameters"]
    lines = [{"model": name, **row} for name, row in rows.items()]
    with table.draft() as draft:
        atomic.write_bytes(draft, encode_table(list(lines[0]), lines))
    with figure.draft() as draft:
        write_curves(draft, histories)
    return rows
