"""Writes procedural scenes to disk."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from epilf.io.folder import write_folder
from epilf.io.outputs import Output
from epilf.options import File, GridOption, Writing, job, separated
from epilf.synthetic.scenes import varied_scene
from epilf.synthetic.traits import Kind


class Synthesis(Writing):
    """Holds the options of `synth`."""

    output: File = Field(kw_only=False, description="a folder for the scenes")
    scenes: int = Field(default=1, ge=1, description="how many")
    size: int = Field(default=256, description="pixels a side of each view")
    views: GridOption = Field(default=(9, 9), description="RxC: the grid")
    kind: Kind | None = Field(default=None, description="what they show (default: a mix)")
    disparity_range: Annotated[tuple[float, float], separated()] | None = Field(
        default=None,
        description="LOW,HIGH in pixels per view step (default: varied, within 3.6 of 0)",
    )
    seed: int = Field(default=0, ge=0, description="of the first scene")


@job(Synthesis)
def synth(options: Synthesis) -> list[Path]:
    """Writes scenes with true disparity for every view, in the benchmark's layout."""
    root, size = Path(options.output), (options.size, options.size)
    outputs = {
        number: Output(
            root / f"scene_{number:04d}",
            options.model_copy(update={"seed": number, "scenes": 1}),  # its own job
            (),
            is_folder=True,
        )
        for number in range(options.seed, options.seed + options.scenes)
    }
    for number, output in outputs.items():
        scene = varied_scene(
            number, options.views, size, options.disparity_range, kind=options.kind
        )
        with output.draft() as draft:
            write_folder(scene, draft, "benchmark")
    return [output.path for output in outputs.values()]
