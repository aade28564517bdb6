"""Runs the whole product on a built-in scene and style."""

from pathlib import Path

from pydantic import Field

from epilf.disparity.maps import write_disparity
from epilf.io.folder import write_folder
from epilf.io.image_writing import write_image
from epilf.io.outputs import Output
from epilf.metrics.consistency import consistency
from epilf.metrics.score import score
from epilf.options import File, Writing, job
from epilf.perceptual.options import BackboneOptions
from epilf.render.kinds import draw
from epilf.render.view import view
from epilf.style.stylisation import stylize
from epilf.synthetic.harbour import harbour
from epilf.synthetic.painting import painting


class Demo(BackboneOptions, Writing):
    """Holds the options of `demo`."""

    output: File = Field(default="demo", description="a folder for the results")
    size: int = Field(default=512, ge=32, le=2048, description="pixels a side of each view")


@job(Demo)
def demo(options: Demo) -> dict[str, object]:
    """Stylises, estimates, scores and renders, and gives the scores and the page."""
    folder, overwrite = Path(options.output), options.overwrite
    before, after, style = folder / "original", folder / "stylised", folder / "style.png"
    outputs = (
        Output(before, options, (), is_folder=True),
        Output(style, options, ()),
    )
    original = harbour(options.size)
    stylised = stylize(original, painting(), after, **options.given(BackboneOptions, Writing))
    with outputs[0].draft() as views, outputs[1].draft() as picture:
        write_folder(original, views, "views")
        write_image(picture, painting())
    write_disparity(original, output=folder / "disparity.pfm", overwrite=overwrite)
    (accuracy,) = score(maps=(folder / "disparity.pfm",), scene=before).values()
    agreement = consistency(original, stylised)
    draw(
        stylised,
        folder / "before_after.mp4",
        "before_after",
        original=original,
        overwrite=overwrite,
    )
    return {
        **{name: accuracy[name] for name in ("mse_x100", "badpix_0.07")},
        **{name: agreement[name] for name in ("lfec", "lfac", "structure")},
        "open": str(view([before, after], folder / "view.html", overwrite=overwrite)),
    }
