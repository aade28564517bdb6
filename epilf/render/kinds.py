"""Makes one picture, video, point cloud or quilt of a light field."""

from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import Field

from epilf.capture.loading import Reading
from epilf.capture.originals import find_original
from epilf.io import video
from epilf.io.depth_files import joined_rgbd
from epilf.io.image_writing import write_image
from epilf.io.outputs import Output, require_suffix
from epilf.io.quilt import tagged, write_quilt
from epilf.lightfield import Array
from epilf.options import File, Writing, job
from epilf.render import quilts, stereo_pairs, videos
from epilf.render.aperture import shift_and_sum
from epilf.render.epis import view_with_epis
from epilf.render.points import write_points
from epilf.render.shot import Depth, Framing, Lens, Rendering, Shot, Tiling

_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


class Refocusing(Framing, Lens, Reading, Writing):
    """Holds the options of `refocus`."""

    output: File | None = Field(default=None, kw_only=False, description="a picture to save it as")


class Quilting(Framing, Depth, Tiling, Reading, Writing):
    """Holds the options of `quilt`."""

    output: File = Field(kw_only=False, description="the picture; its name gets its tag")


@job(Rendering)
def draw(options: Rendering) -> Path:
    """Writes a video, a picture, a point cloud or a quilt, as `epilf render` does."""
    path, kind, inputs = Path(options.output), options.kind, [options.lightfield]
    require_suffix(
        path, video.SUFFIXES if kind in _VIDEOS else [".ply"] if kind == "points" else _PICTURES
    )
    if kind == "quilt":
        path = tagged(path, quilts.layout_of(options))
    if kind == "before_after":
        original = (
            find_original(options.lightfield) if options.original is None else options.original
        )
        options = options.model_copy(update={"original": original})
        inputs.append(original)
    output, shot = Output(path, options, inputs), Shot(options)
    with output.draft() as draft:
        if kind in _VIDEOS:
            video.write_video(draft, _VIDEOS[kind](shot))
        elif kind == "points":
            write_points(draft, shot.lightfield, shot.maps)
        elif kind == "quilt":
            write_quilt(quilts.display_row(shot), draft)
        else:
            write_image(draft, _STILLS[kind](shot))
    return path


@job(Refocusing)
def refocus(options: Refocusing) -> Array:
    """Returns the centre view through a synthetic aperture, `(height, width, 3)` uint8."""
    given = options.given(Refocusing) | {"kind": "refocus", "output": options.output or "unsaved"}
    picture = _refocused(Shot(Rendering.parse(**given)))
    if options.output:
        require_suffix(path := Path(options.output), _PICTURES)
        with Output(path, options, [options.lightfield]).draft() as draft:
            write_image(draft, picture)
    return picture


@job(Quilting)
def quilt(options: Quilting) -> Path:
    """Draws a Looking Glass quilt, and gives its path."""
    return draw(kind="quilt", **options.given(Quilting))


def _refocused(shot: Shot) -> Array:
    views = shot.dense
    return shift_and_sum(views, views.reference, shot.plane(), shot.radius(1))[shot.window()]


def _rgbd(shot: Shot) -> Array:
    """Returns colour and, to its right, depth with white for near, as Looking Glass takes it."""
    views, window = shot.lightfield, shot.window()
    return joined_rgbd(views.image(views.reference)[window], shot.maps.most_likely[window])


_STILLS: Mapping[str, Callable[[Shot], Array]] = {
    "refocus": _refocused,
    "epi": lambda shot: view_with_epis(shot.dense, *shot.pixel),
    "side_by_side": stereo_pairs.side_by_side,
    "anaglyph": stereo_pairs.anaglyph,
    "rgbd": _rgbd,
}
_VIDEOS: Mapping[str, Callable[[Shot], videos.Frames]] = {
    "orbit": videos.orbit,
    "wiggle": videos.wiggle,
    "dolly": videos.dolly,
    "before_after": videos.before_after,
    "focal_stack": videos.focal_stack,
}
