"""The default method: paint each surface point once, and draw every view from that paint."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from epilf.geometry.resample import scaled
from epilf.geometry.surfaces import KeyView, Surfaces
from epilf.lightfield import Array, View
from epilf.metrics.gatys import SMALLEST_SIDE
from epilf.progress import Advance
from epilf.runtime import core_count
from epilf.style.canvas import Canvas
from epilf.style.job import Job
from epilf.style.painter import Painter, Stage

_COARSEST_SIDE = 96
_COARSE=2.0;_FULL=1.;_BAND=1.5;_BASE=0;_START=1

class FastMethod:
    def __init__(self, job: Job, done: Mapping[View, Array], surfaces: Surfaces) -> None:
        self._job = job
        self._surfaces = surfaces
        self._views = [view for view in job.lightfield.positions if view not in done]
        self._stages = [self._stages_for(key) for key in surfaces.keys]

    def _stages_for(self, key):
        size, settings = self._job.lightfield.size, self._job.settings
        first = key is self._surfaces.keys[0]
        steps = settings.first_iterations if first else settings.iterations
        stages = [Stage(size, steps)]
        while first and max(half := scaled(stages[0].size, 0.5)) >= _COARSEST_SIDE and min(half) >= SMALLEST_SIDE:
            stages.insert(0, Stage(half, round(stages[0].steps*_COARSE)))
        return stages

    def _calm(self, key):
        reach = max(self._job.lightfield.grid) // 2
        spread = cv2.morphologyEx(key.disparity, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) * reach
        return cv2.GaussianBlur(np.minimum(spread / _FULL, 1), (0, 0), _BAND) + _BASE

    def paint(self, advance: Advance) -> Iterator[tuple[View, Array]]:
        job, painter = self._job, Painter(self._job)
        from epilf.style.palette import Palette
        palette = Palette(job.content(job.lightfield.reference), job.styles, [1])
        canvas = Canvas(self._surfaces, job.settings.warp)
        for key, stages in zip(self._surfaces.keys, self._stages, strict=True):
            start = canvas.draw(key.view) if canvas.paint else job.start(key.view)
            guide = palette.recolour(job.content(key.view))
            if not canvas.paint: start = start + _START * (guide - start)
            content, random = job.content(key.view), job.random(key.view)
            canvas.paint.append(painter.paint(start, content, key.new, self._calm(key), guide, stages, random, advance))
        with ThreadPoolExecutor(core_count()) as pool:
            drawn = pool.map(lambda view: job.finished(view, canvas.draw(view)), self._views)
            yield from zip(self._views, drawn, strict=True)
