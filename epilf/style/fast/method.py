"""The default method: paint each surface point once, and draw every view from that paint."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from epilf.backend.devices import graphs_as_traced
from epilf.geometry.canvas import Canvas
from epilf.geometry.surfaces import KeyView, Surfaces
from epilf.lightfield import Array, LightField, Place, View, to_uint8
from epilf.process import core_count
from epilf.progress import Advance
from epilf.style.fast.holes import PatchSource, Sheet
from epilf.style.fast.painter import Painter, stages_for
from epilf.style.fast.regions import Region, near_region
from epilf.style.geometry import SceneGeometry
from epilf.style.inputs import Inputs
from epilf.style.job import Job, recoloured
from epilf.style.settings import Painting, opacity

_STEPS_PER_DRAWING = 0.05  # for the progress bar
_OCCLUDED_WEIGHT = 1e-4


class FastMethod:
    """`job` is None where the paint is the user's own, in keyframes."""

    def __init__(self, inputs: Inputs, job: Job | None) -> None:
        self._inputs, self._job, self._lightfield = inputs, job, inputs.lightfield
        self._settings, self._geometry = inputs.request, SceneGeometry(inputs)
        stages = stages_for(self._lightfield.size, self._settings.first_iterations) if job else []
        paintings = 1 + (inputs.far_style is not None)
        self._drawing = _STEPS_PER_DRAWING * math.prod(self._lightfield.size)
        self.work = self._drawing * len(self._lightfield.positions)
        self.work += paintings * sum(math.prod(size) * steps for size, steps in stages)

    def paint(self, advance: Advance) -> Iterator[tuple[View, Array]]:
        """Yields every view, as uint8."""
        lightfield, settings = self._lightfield, self._settings
        # While the painter is traced on one core, the other finds the key views.
        with graphs_as_traced(), ThreadPoolExecutor(1) as helper:
            region = self._region()
            self._geometry.disparity(lightfield.reference)
            firsts = list(self._inputs.keyframes) or [lightfield.reference]
            surfaces = helper.map(self._geometry.surfaces, firsts)
            paints = list(self._inputs.keyframes.values()) or [self._centre(region, advance)]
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

    def _centre(self, region: Region | None, advance: Advance) -> Array:
        job, inputs = self._job, self._inputs
        assert job
        centre = job.lightfield.reference
        key = KeyView(
            centre, centre, self._geometry.disparity(centre), np.ones(job.lightfield.size, bool)
        )
        if not job.settings.strength:
            return job.content(key.view)
        painter = Painter(job, job.content(key.view), key.disparity, advance)
        paint = painter.paint(job.styles, job.settings.shares(len(job.styles)))
        if inputs.far_style is None or not region or (cover := region(key)) is None:
            return paint
        far = painter.paint([inputs.far_style], [1])
        return far + cover[..., None] * (paint - far)

    def _spread(self, surfaces: Surfaces, paint: Array, region: Region | None) -> Canvas:
        """Gives each key view its paint. A fourth channel is how much of the view it covers."""
        lightfield, canvas = self._lightfield, Canvas(surfaces, self._settings.warp)
        reach = max(lightfield.grid) // 2

        def sheet(key: KeyView, image: Array) -> Sheet:
            return Sheet(image[..., :3], lightfield.evened(key.view), key.disparity * reach)

        first, *others = surfaces.keys
        source = PatchSource(sheet(first, paint)) if others and self._settings.iterations else None
        for key in surfaces.keys:
            image = canvas.draw(key.place) if canvas.paint else paint
            if source and canvas.paint:
                image[..., :3] = source.fill(sheet(key, image), key.new, self._settings.iterations)
            if region and (cover := region(key)) is not None:
                own = image[..., 3] if image.shape[2] > 3 and not canvas.paint else 1
                image = np.dstack([image[..., :3], cover * own])
            canvas.paint.append(image)
        return canvas


def _combined(canvases: dict[Place, Canvas], place: Place) -> Array:
    """Of several keyframes, the nearest that see a pixel and are painted there count most."""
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
