"""Runs the default method: paints each surface point once, and draws every view from that."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from epilf.backend.startup import graphs_as_traced
from epilf.geometry.canvas import Canvas
from epilf.geometry.surfaces import KeyView, Surfaces
from epilf.lightfield import Array, LightField, Place, View, to_uint8
from epilf.process import core_count
from epilf.progress import Advance
from epilf.style.fast.holes import PaintedView, PatchSource, guiding_photograph
from epilf.style.fast.painter import Painter, stages_for
from epilf.style.fast.regions import Region, near_region
from epilf.style.geometry import SceneGeometry
from epilf.style.inputs import Inputs
from epilf.style.job import Job, recoloured
from epilf.style.settings import Painting, opacity

_STEPS_PER_DRAWING = 0.05  # for the progress bar
_OCCLUDED_WEIGHT = 1e-4


class FastMethod:
    """Paints a light field by the default method. `job` is None where keyframes are the paint."""

    def __init__(self, inputs: Inputs, job: Job | None) -> None:
        self._inputs, self._job, self._lightfield = inputs, job, inputs.lightfield
        self._settings, self._geometry = inputs.request, SceneGeometry(inputs)
        stages = stages_for(self._lightfield.size, self._settings) if job else []
        paintings = 1 + (inputs.far_style is not None)
        self._drawing = _STEPS_PER_DRAWING * math.prod(self._lightfield.size)
        self.work = self._drawing * len(self._lightfield.positions)
        self.work += paintings * sum(math.prod(stage.size) * stage.steps for stage in stages)

    def paint(self, advance: Advance) -> Iterator[tuple[View, Array]]:
        """Yields every view, as uint8."""
        lightfield, settings = self._lightfield, self._settings
        # Tracing takes one core. The other studies the styles, and then finds the key views.
        # Between NumPy's small products, idle BLAS threads spin on the cores that VGG needs.
        with graphs_as_traced(), threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as helper:
            painters = helper.submit(self._painters)
            region = self._region()
            self._geometry.disparity(lightfield.reference)
            firsts = list(self._inputs.keyframes) or [lightfield.reference]
            surfaces = helper.map(self._geometry.surfaces, firsts)
            paints = list(self._inputs.keyframes.values()) or [
                self._centre(painters.result(), region, advance)
            ]
            if self._inputs.far_style is not None:
                region = None
            canvases = {
                lightfield.place(view): self._spread(keys, paint, region)
                for view, keys, paint in zip(firsts, surfaces, paints, strict=True)
            }

        def draw(view: View) -> tuple[View, Array]:
            return view, _over_photograph(
                _combined(canvases, lightfield.place(view)), lightfield, view, settings
            )

        with ThreadPoolExecutor(core_count()) as pool:
            for drawn in pool.map(draw, lightfield.positions, buffersize=4 * core_count()):
                yield drawn
                advance(self._drawing)

    def _region(self) -> Region | None:
        inputs, reference = self._inputs, self._lightfield.reference
        if (mask := inputs.mask) is not None:
            return lambda key: mask if key.view == reference else None
        if not inputs.request.depth_region and inputs.far_style is None:
            return None
        near = near_region(self._geometry.disparity(reference))
        return (lambda key: 1 - near(key)) if inputs.request.depth_region == "far" else near

    def _painters(self) -> list[Painter]:
        """Returns one for the styles and one for any far style, unless nothing is to be painted."""
        job, far = self._job, self._inputs.far_style
        if not (job and job.settings.strength):
            return []
        first = Painter(job, job.styles, job.settings.shares(len(job.styles)))
        return [first] if far is None else [first, Painter(job, [far], [1])]

    def _centre(self, painters: list[Painter], region: Region | None, advance: Advance) -> Array:
        assert self._job
        centre, size = self._lightfield.reference, self._lightfield.size
        key = KeyView(centre, centre, self._geometry.disparity(centre), np.ones(size, bool))
        view, outlined = self._job.content(centre), self._geometry.for_outlines()
        paint, *far = [painter.paint(view, outlined, advance) for painter in painters] or [view]
        if not far or not region or (cover := region(key)) is None:
            return paint
        return far[0] + cover[..., None] * (paint - far[0])

    def _spread(self, surfaces: Surfaces, paint: Array, region: Region | None) -> Canvas:
        """Gives each key view its paint. A fourth channel is how much of the view it covers."""
        lightfield, canvas = self._lightfield, Canvas(surfaces, self._settings.warp)
        first, *others = surfaces.keys
        reach, rounds = max(lightfield.grid) // 2, self._settings.iterations
        photographs = Canvas(surfaces, "linear")
        photographs.paint.append(lightfield.evened(first.view))
        painted = PaintedView(paint[..., :3], photographs.paint[0], first.disparity * reach)
        source = PatchSource(painted) if others and rounds else None
        for key in surfaces.keys:
            image = canvas.draw(key.place) if canvas.paint else paint
            if source and canvas.paint:
                parallax, drawn = key.disparity * reach, photographs.draw(key.place)
                photographs.paint.append(
                    guiding_photograph(
                        lightfield.evened(key.view), drawn, photographs.paint[0], key.new, parallax
                    )
                )
                painted = PaintedView(image[..., :3], photographs.paint[-1], parallax)
                image[..., :3] = source.fill(painted, key.new, rounds)
            if region and (cover := region(key)) is not None:
                own = image[..., 3] if image.shape[2] > 3 and not canvas.paint else 1
                image = np.dstack([image[..., :3], cover * own])
            canvas.paint.append(image)
        return canvas


def _combined(canvases: dict[Place, Canvas], place: Place) -> Array:
    """Draws a view from keyframes, of which the nearest that see and cover a pixel count most."""
    if len(canvases) == 1:
        return next(iter(canvases.values())).draw(place)
    total, weights, cover = np.zeros(1), np.full(1, 1e-30), np.zeros(1)
    for origin, canvas in canvases.items():
        image, seen = canvas.draw(place), canvas.seen_from_first(place)[..., None]
        alpha = image[..., 3:].clip(0, 1) if image.shape[2] > 3 else np.ones(seen.shape, np.float32)
        weight = (
            alpha * np.where(seen, 1, _OCCLUDED_WEIGHT) / (math.dist(origin, place) ** 2 + 1e-6)
        )
        total, weights = total + weight * image[..., :3], weights + weight
        cover = np.maximum(cover, alpha)
    return np.dstack([total / weights, cover]).astype(np.float32)


def _over_photograph(paint: Array, lightfield: LightField, view: View, settings: Painting) -> Array:
    glaze = opacity(settings.strength)
    colour = (
        recoloured(paint[..., :3], lightfield, view) if settings.original_colors else paint[..., :3]
    )
    if glaze == 1 and paint.shape[2] == 3:
        return to_uint8(colour)
    photograph = lightfield.evened(view)
    cover = glaze * (paint[..., 3:].clip(0, 1) if paint.shape[2] > 3 else 1)
    return to_uint8(photograph + cover * (colour.clip(0, 255) - photograph))
