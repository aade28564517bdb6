"""Reads and writes a few views in one picture: a stereo pair, or a strip of film."""

import dataclasses
import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from epilf.errors import OutputError
from epilf.io import source
from epilf.io.atomic import write_bytes
from epilf.io.image_writing import encode, write_image
from epilf.lightfield import Array, Grid, Layout, LightField, ViewOrder, to_float, to_uint8

MOST_FRAMES = 4

_LEAST_SIDE = 24
_SKETCH = 64  # pixels a side at which frames are compared
_ALIKE = 0.3  # the correlation of their detail that earns a full check; less only costs time
_PLAIN = 20  # grey levels within which a bar between frames stays, grain and dust aside
_BAR_REACH = 0.25  # of a frame: how far from an even spacing a bar may lie
_BAR_BLUR = 0.006  # of a frame, which is cut off beside each bar
_TELEVISION = 16 / 9
# Squeezing a view steepens its slopes across. These ratios to its slopes down tell of it, in a
# picture of a television's shape and in any other.
_SQUEEZED_SLOPES = (0.9, 1.35)
_NAMED_HALF = re.compile(r"half|(?<![a-z])h[-_ .]?(sbs|ou|tab)(?![a-z])", re.IGNORECASE)


def open_views(path: Path, views: Sequence[Array], layout: Layout) -> source.Source:
    """Returns views that lie in one row, from left to right, as a source."""
    labels = {(0, number): f"view {number} of {path}" for number in range(len(views))}
    pixels = math.prod(views[0].shape[:2])
    return source.Source(
        str(path), (1, len(views)), pixels, labels, lambda at: views[at[1]], layout
    )


def open_jps(path: Path, image: Array) -> source.Source:
    """Returns a JPS file's halves, of which the first is the right view."""
    found = source.ViewCalibration(ViewOrder(flip="cols"))
    return dataclasses.replace(_halves(path, image, (1, 2), "jps"), view_calibration=found)


def proposed_rows(path: Path, image: Array) -> Iterator[source.Source]:
    """Yields guesses at how a picture holds a row of views. They are still to be checked."""
    image = image[..., :3]
    for axis, count in itertools.product((1, 0), range(MOST_FRAMES, 1, -1)):
        tiles = (1, count) if axis else (count, 1)
        if _are_alike(frames := _between_bars(image, count, axis)):
            yield dataclasses.replace(
                open_views(path, frames, Layout("pair", tiles)), is_guess=True
            )
        if count == 2 and _are_alike(_cut_in_two(image, axis)):
            yield dataclasses.replace(_halves(path, image, tiles, "pair"), is_guess=True)


def write_pair(lightfield: LightField, path: Path) -> None:
    """Writes a row of views side by side or, if that is how they came, above each other."""
    write_image(path, _joined(lightfield, _row(lightfield, path)))


def write_jps(lightfield: LightField, path: Path) -> None:
    """Writes a pair as a JPEG with the right view first."""
    views = _row(lightfield, path, as_stored=lightfield.layout.name == "jps")
    write_bytes(
        path,
        encode(_joined(lightfield, views[:: 1 if lightfield.layout.name == "jps" else -1]), ".jpg"),
    )


def write_mpo(lightfield: LightField, path: Path) -> None:
    """Writes a row of views as the frames of an MPO file."""
    first, *others = (Image.fromarray(to_uint8(to_float(v))) for v in _row(lightfield, path))
    first.save(data := io.BytesIO(), "MPO", save_all=True, append_images=others, quality=95)
    write_bytes(path, data.getvalue())


def _row(lightfield: LightField, path: Path, as_stored: bool = True) -> list[Array]:
    if min(lightfield.grid) > 1 or not 1 < len(lightfield.positions) <= MOST_FRAMES:
        raise OutputError(
            f"{path}: holds a row of 2 to {MOST_FRAMES} views; choose them with --views=1x2, "
            "or draw them with epilf render --kind=side_by_side"
        )
    views = source.as_stored(lightfield) if as_stored else lightfield.views
    return list(views.reshape(-1, *views.shape[2:]))


def _joined(lightfield: LightField, views: list[Array]) -> Array:
    layout = lightfield.layout
    image = np.concatenate(views, 0 if layout.name == "pair" and layout.tiles[0] > 1 else 1)
    if layout.pixels and layout.name in ("pair", "jps"):  # it came squeezed
        return cv2.resize(image, layout.pixels[::-1], interpolation=cv2.INTER_AREA)
    return image


def _cut_in_two(image: Array, axis: int) -> list[Array]:
    half = image.shape[axis] // 2
    return [
        image.swapaxes(0, axis)[part].swapaxes(0, axis) for part in (np.s_[:half], np.s_[-half:])
    ]


def _halves(path: Path, image: Array, tiles: Grid, name: str) -> source.Source:
    views = _cut_in_two(image[..., :3], tiles[1] - 1)
    if not _is_squeezed(path, views[0], tiles):
        return open_views(path, views, Layout(name, tiles))
    size = views[0].shape[1] * tiles[1], len(views[0]) * tiles[0]
    views = [cv2.resize(view, size, interpolation=cv2.INTER_CUBIC) for view in views]
    found = open_views(path, views, Layout(name, tiles, pixels=(len(image), image.shape[1])))
    side = "height" if tiles[0] > 1 else "width"
    note = f"its views were squeezed to half their {side}, and are stretched back"
    return dataclasses.replace(found, notes=(note,))


def _is_squeezed(path: Path, view: Array, tiles: Grid) -> bool:
    """Televisions take both views in the room of one. Its shape, and its slopes, tell of that."""
    if _NAMED_HALF.search(path.stem):
        return True
    whole = view.shape[1] * tiles[1] / (len(view) * tiles[0])
    if tiles[0] > 1:
        return bool(whole > 1.25)  # or its views would be wider than any camera's
    factor = min(1, 400 / len(view))
    grey = cv2.resize(
        to_float(view).mean(2), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA
    )
    down, across = (np.abs(np.diff(grey, axis=axis)).mean() + 1e-6 for axis in (0, 1))
    is_television = abs(whole / _TELEVISION - 1) < 0.02
    return bool(whole < 1.9 and across / down > _SQUEEZED_SLOPES[not is_television])


def _between_bars(image: Array, count: int, axis: int) -> list[Array]:
    """Returns `count` frames of one size along an axis, or none if no bars part them."""
    strip = image if axis else image.swapaxes(0, 1)
    rows = np.flatnonzero(~_are_plain(strip.swapaxes(0, 1)))
    if len(rows) < _LEAST_SIDE:
        return []
    strip = strip[rows[0] : rows[-1] + 1]
    is_bar = _are_plain(strip)
    if len(columns := np.flatnonzero(~is_bar)) < count * _LEAST_SIDE:
        return []
    runs = np.flatnonzero(np.diff(is_bar, prepend=False, append=False)).reshape(-1, 2)
    pitch, edges = np.ptp(columns) / count, [columns[0]]
    for number in range(1, count):
        near = runs[np.abs(runs.mean(1) - columns[0] - number * pitch) < _BAR_REACH * pitch]
        if not len(near):
            return []
        edges += near[np.diff(near).argmax()].tolist()
    spans, blur = np.reshape([*edges, columns[-1] + 1], (-1, 2)), math.ceil(_BAR_BLUR * pitch)
    width = np.diff(spans).min() - 2 * blur
    if width < max(_LEAST_SIDE, 0.7 * np.diff(spans).max()):
        return []
    frames = [strip[blur:-blur, start : start + width] for start in (spans.sum(1) - width) // 2]
    # A plain backdrop is no bar: a frame's edge must stand out from it along most of its height.
    bar = to_float(strip[blur:-blur, (spans[0, 1] + spans[1, 0]) // 2])
    beside = to_float(strip[blur:-blur, [spans[0, 1] - 2 * blur - 1, spans[1, 0] + 2 * blur]])
    if np.mean(np.abs(beside - bar[:, None]).max(2) > _PLAIN / 2) < 0.5:
        return []
    return [np.ascontiguousarray(f if axis else f.swapaxes(0, 1)) for f in frames]


def _are_plain(image: Array) -> Array:
    """Returns which columns are black or white from top to bottom."""
    low, high = np.quantile(to_float(image[:: 1 + len(image) // 200]).mean(2), (0.03, 0.97), 0)
    return (high - low < _PLAIN) & ((high < 3 * _PLAIN) | (low > 255 - 3 * _PLAIN))


def _are_alike(frames: Sequence[Array]) -> bool:
    """Returns whether each frame's detail is found in the next, near the same place."""
    if not frames or min(frames[0].shape[:2]) < _LEAST_SIDE:
        return False
    small = [
        to_float(cv2.resize(f, (_SKETCH, _SKETCH), interpolation=cv2.INTER_AREA)).mean(2)
        for f in frames
    ]
    details = [each - cv2.GaussianBlur(each, (0, 0), 3) for each in small]
    inner = np.s_[_SKETCH // 12 : -_SKETCH // 12, _SKETCH // 5 : -_SKETCH // 5]
    return all(
        cv2.matchTemplate(second, first[inner], cv2.TM_CCOEFF_NORMED).max() > _ALIKE and first.any()
        for first, second in itertools.pairwise(details)
    )
