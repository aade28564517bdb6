"""Runs the three methods of Egan, Alain and Smolic, which optimise every view in turn."""

from collections.abc import Iterator, Mapping

from epilf.backend.framework import Tensor, compiled, tensors
from epilf.geometry.flow import deepflow, reliable
from epilf.geometry.warp import warp
from epilf.lightfield import Array, View, to_float
from epilf.progress import Advance
from epilf.style.job import Job
from epilf.style.paper import losses, orders
from epilf.style.paper.lbfgs import Lbfgs


class SequentialMethod:
    """Paints by `image`, `video` or `paper`, which differ in order and in what guides a view."""

    def __init__(self, job: Job, done: Mapping[View, Array]) -> None:
        """Plans the run. `done` holds the finished views of an earlier, interrupted one."""
        self._job = job
        self._done = dict(done)
        self._plan = orders.plan(job.settings.method, job.lightfield)
        first = next(iter(self._plan))
        self._evaluations = {
            view: job.settings.first_iterations if view == first else job.settings.iterations
            for view in self._plan
            if view not in done
        }
        self.work = float(sum(self._evaluations.values()))

    def paint(self, advance: Advance) -> Iterator[tuple[View, Array]]:
        """Yields each view that is not yet done, as uint8."""
        job, shape = self._job, (*self._job.lightfield.size, 3)
        extract, grams = job.extract, job.grams(job.lightfield.size)

        def loss(image: Tensor, targets: tuple[Tensor, losses.AngularTarget]) -> Tensor:
            content, angular = targets[0], losses.angular_loss(image, targets[1])
            features = extract(image)
            return losses.paper_loss(
                job.backbone.name, job.settings, features, grams, content, angular
            )

        optimiser = Lbfgs(loss, extract.weights)
        content_of = compiled(lambda image: extract(image).content, extract.weights)
        for view, evaluations in self._evaluations.items():
            neighbours = [self._neighbour(view, *guide) for guide in self._plan[view].items()]
            if neighbours:
                start = losses.initial_image(neighbours)
            else:
                start = job.content(view) if job.settings.init == "content" else job.noise(view)
            angular = tensors(losses.angular_target(neighbours, shape))
            targets = content_of(job.content(view)), angular
            paint = optimiser.minimise(start, targets, evaluations, advance)
            self._done[view] = job.finished(view, paint)
            yield view, self._done[view]

    def _neighbour(self, view: View, other: View, weight: float) -> losses.Neighbour:
        here, there = self._job.lightfield.evened(view), self._job.lightfield.evened(other)
        forward, backward = deepflow(here, there), deepflow(there, here)
        # From the 8-bit view as it is saved, as the authors do; a resumed run has the same.
        painted = self._job.paintable(to_float(self._done[other]))
        warped = warp(painted, forward, self._job.settings.warp).clip(0, 255)
        return losses.Neighbour(weight, warped, reliable(forward, backward))
