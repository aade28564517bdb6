"""Lists the quilt that each Looking Glass display takes, from its makers' LKG-Toolkit."""

from typing import Literal

from epilf.lightfield import Layout

DisplayName = Literal[
    "portrait",
    "go",
    "16_landscape",
    "16_portrait",
    "27_landscape",
    "27_portrait",
    "32_landscape",
    "32_portrait",
    "65",
    "16_gen2",
    "32_gen2",
]


def _quilt(width: int, height: int, columns: int, rows: int, aspect: float) -> Layout:
    return Layout("quilt", (rows, columns), aspect, (height, width))


DISPLAYS: dict[DisplayName, Layout] = {
    "portrait": _quilt(3360, 3360, 8, 6, 0.75),
    "go": _quilt(4092, 4092, 11, 6, 0.5625),
    "16_landscape": _quilt(5999, 5999, 7, 7, 1.77778),
    "16_portrait": _quilt(5995, 6000, 11, 6, 0.5625),
    "27_landscape": _quilt(7680, 4320, 8, 6, 1.77778),
    "27_portrait": _quilt(7680, 4320, 12, 4, 0.5625),
    "32_landscape": _quilt(8190, 8190, 7, 7, 1.77778),
    "32_portrait": _quilt(8184, 8184, 11, 6, 0.5625),
    "65": _quilt(8192, 8192, 8, 9, 1.77778),
    "16_gen2": _quilt(4096, 4096, 5, 9, 1.77778),
    "32_gen2": _quilt(8192, 8192, 5, 9, 1.77778),
}
