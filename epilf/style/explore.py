"""Makes a contact sheet of styles and strengths, to choose from before the long run."""

import os
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydantic import Field

from epilf.capture.loading import Reading, load_selection
from epilf.disparity.scene import has_true_outlines, surface_disparity
from epilf.errors import SettingError
from epilf.geometry.resample import resize_disparity
from epilf.io.image_writing import write_image
from epilf.io.outputs import Output, require_suffix
from epilf.io.pictures import Pictures, read_picture
from epilf.lightfield import Array, to_uint8
from epilf.options import File, Showing, Writing, job, separated
from epilf.progress import progress_bar
from epilf.style.inputs import small_centre
from epilf.style.settings import USUAL_STRENGTH, Look, Request, opacity
from epilf.style.stylisation import Stylisation

_SIDE, _STEPS = 224, 14
_MOST_PAINTINGS = 200
_GAP, _LABEL = 8, 24  # pixels
_PAPER, _INK = (24, 24, 27), (235, 235, 235)

Cell = tuple[str, Array]


class Exploration(Look, Reading, Writing, Showing):
    """Holds the options of `explore`."""

    styles: Pictures = Field(kw_only=False, description="the style images, a row for each")
    output: File = Field(kw_only=False, description="the sheet, as a picture")
    strengths: Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], separated()] = Field(
        default=(0.4, USUAL_STRENGTH, 1), min_length=1, description="a column for each"
    )


@job(Exploration)
def explore(options: Exploration) -> Path:
    """Paints the centre view in each style at each strength, at `size` or else 224 pixels."""
    path, sources = Path(options.output), list(options.styles)  # type: ignore[arg-type]
    require_suffix(path, (".png", ".jpg", ".jpeg", ".webp"))
    output = Output(path, options, [options.lightfield, *sources, options.weights])
    if not 0 < len(sources) * len(options.strengths) <= _MOST_PAINTINGS:
        raise SettingError(f"a sheet holds from 1 to {_MOST_PAINTINGS} paintings")
    styles = list(map(read_picture, sources))
    whole = load_selection(options.lightfield, options)
    centre = small_centre(whole, options.size or _SIDE)
    photograph = centre.image((0, 0))
    disparity = np.zeros(centre.size, np.float32)
    if has_true_outlines(whole):
        disparity = resize_disparity(surface_disparity(whole, whole.reference), centre.size)
    # Up to the usual strength the paint is the same, and only thinner.
    optimised = sorted({max(strength, USUAL_STRENGTH) for strength in options.strengths})
    rows: list[list[Cell]] = []
    with progress_bar("Painting", len(styles) * len(optimised), options.progress) as advance:
        for number, (source, style) in enumerate(zip(sources, styles, strict=True), 1):
            paint = {}
            for strength in optimised:
                request = Request.parse(
                    style=style / 255,
                    strength=strength,
                    disparity=disparity,
                    first_iterations=_STEPS,
                    **options.given(Look),
                )
                paint[strength] = Stylisation(centre, request, False).painted().image((0, 0))
                advance(1)
            name = Path(source).name if isinstance(source, str | os.PathLike) else f"style {number}"
            rows.append([(name, style), ("photograph", photograph)])
            for strength in options.strengths:
                change = paint[max(strength, USUAL_STRENGTH)] - photograph
                glazed = photograph + opacity(strength) * change
                rows[-1].append((f"--strength={strength:g}", glazed))
    with output.draft() as draft:
        write_image(draft, _sheet(rows, centre.size))
    return path


def _sheet(rows: list[list[Cell]], size: tuple[int, int]) -> Array:
    height, width = size[0] + _LABEL + _GAP, size[1] + _GAP
    sheet = Image.new("RGB", (len(rows[0]) * width + _GAP, len(rows) * height), _PAPER)
    font = ImageFont.load_default(14)
    for row, cells in enumerate(rows):
        for column, (label, pixels) in enumerate(cells):
            cell, picture = (
                Image.new("RGB", (size[1], height), _PAPER),
                Image.fromarray(to_uint8(pixels)),
            )
            picture.thumbnail(size[::-1])
            cell.paste(picture, (0, _LABEL))
            shortened = (f"{label[:n]}...{label[-n:]}" for n in range(len(label) // 2, 0, -1))
            fitting = (text for text in (label, *shortened) if font.getlength(text) <= size[1])
            ImageDraw.Draw(cell).text((0, 4), next(fitting, label), _INK, font)
            sheet.paste(cell, (_GAP + column * width, row * height))
    return np.asarray(sheet)
