"""Saves a light field in any layout."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from epilf.capture.loading import Reader, Reading
from epilf.io import layouts
from epilf.io.depth_files import joined_rgbd
from epilf.io.image_writing import write_image
from epilf.io.images import IMAGE_SUFFIXES
from epilf.io.outputs import Output
from epilf.lightfield import LightField
from epilf.options import File, Writing, job


class Saving(Reading, Writing):
    """Holds the options of `save`."""

    output: File = Field(kw_only=False, description="the file or folder to write")
    layout: layouts.LayoutName | None = Field(
        default=None, kw_only=False, description="by default the name decides; a bare one is views"
    )

    def needs_order(self) -> bool:
        """Returns whether the output depends on which way the views run."""
        is_image = self.layout == "quilt" or Path(self.output).suffix.lower() in IMAGE_SUFFIXES
        return bool(is_image or self.views or self.stride > 1)

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with the reason."""
        if self.needs_order() or (
            self.flip == "none" and not (self.transpose or self.snake in ("rows", "cols"))
        ):
            return {}
        return dict.fromkeys(
            ("flip", "transpose", "snake"), "here: the views keep their stored order"
        )


@job(Saving)
def save(options: Saving) -> Path:
    """Writes a file or a folder, with the views in the order that they were stored in.

    Gives the path that was written: a suffix, or a quilt's tag, may have been added.
    """
    source, path, selection = options.lightfield, Path(options.output), options.selection
    if isinstance(source, LightField) and selection.is_whole():
        lightfield = source
    else:
        if not options.needs_order():
            selection = selection.model_copy(update={"flip": "none"})
        lightfield = Reader(source, selection, as_is=True).read()
    is_picture = (
        lightfield.grid == (1, 1) and not options.layout and path.suffix.lower() in IMAGE_SUFFIXES
    )
    layout = layouts.layout_for(path, options.layout, lightfield.layout.name)
    path = path if is_picture else layouts.final_path(lightfield, path, layout)
    is_folder = layout in layouts.FOLDER_LAYOUTS and not is_picture
    with Output(path, options, [source], is_folder).draft() as draft:
        if is_picture and lightfield.has_own_depth() and not options.views:
            write_image(draft, joined_rgbd(lightfield.image((0, 0)), lightfield.disparity[0, 0]))
        elif is_picture:
            write_image(draft, lightfield.views[0, 0])
        else:
            layouts.write_layout(lightfield, draft, layout)
    return path
