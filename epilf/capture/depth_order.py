"""Weighs the evidence on which surfaces of a capture are nearer.

Reversing every axis of a grid turns depth inside out, and matches just as well. Only occlusions
tell the two apart, and the rule that the ground is nearer at the bottom of a picture.
"""

import math
from concurrent.futures import Executor

import numpy as np

from epilf.capture.epi_crossings import crossing_votes
from epilf.capture.half_occlusions import SPAN, strip_votes
from epilf.capture.photo_consistency import mean_match
from epilf.capture.readings import Reading
from epilf.capture.survey import Survey
from epilf.lightfield import Array

_FEWEST_PATCHES = 8
_BEYOND = 0.3  # of the range that textured patches show; a plain background may lie past it
_REACH = 4.4  # steps to each side, for the EPIs
_OFF_LINE = 0.4  # steps
_GROUND = 1.5  # standard deviations at most
# One long outline can mislead a cue, so it counts less alone, or when another speaks against it.
_LONE_TRUST, _DISPUTED_TRUST, _DISSENT = 0.9, 0.7, 0.3


def depth_evidence(survey: Survey, reading: Reading, usable: Array, pool: Executor) -> float:
    """Returns the standard deviations that speak for a reading's larger disparities being nearer.

    It is negative if they are farther. `usable` says which views, beside the reference, to ask.
    """
    is_sure = mean_match(reading.matches[usable], 0) > 0.5
    if is_sure.sum() < _FEWEST_PATCHES:
        return 0
    disparities, heights = reading.disparities[is_sure], survey.scorer.points[is_sure, 1]
    low, high = np.quantile(disparities, (0.02, 0.98)).tolist()
    margin, views = _BEYOND * (high - low), np.append(0, np.flatnonzero(usable))

    def votes_along(axis: int) -> list[Array]:
        """Of the reference's row for an `axis` of 0, and of its column for 1."""
        line = views[np.abs(reading.positions[views, 1 - axis]) < _OFF_LINE]
        at = dict(zip(reading.positions[line, axis].tolist(), line.tolist(), strict=True))
        if (high - low) * (max(at) - min(at)) < 1:
            return [np.zeros(0)] * 2

        def picture(step: float) -> Array:
            return survey.picture(at[step], reading.homographies[at[step]]).swapaxes(0, axis)

        baseline = SPAN / (high - low + 2 * margin)
        first = min(at, key=lambda step: abs(step + baseline / 2))
        left, right = sorted(
            (first, min(at.keys() - {first}, key=lambda step: abs(step - first - baseline)))
        )
        ends = (low - margin) * (right - left), (high + margin) * (right - left)
        return [
            strip_votes(picture(left), picture(right), *ends),
            crossing_votes({step: picture(step) for step in at if abs(step) < _REACH}, low, high),
        ]

    cues = [np.concatenate(both) for both in zip(*pool.map(votes_along, (0, 1)), strict=True)]
    scores = [
        votes.sum() / math.sqrt(np.square(votes).sum() + 0.1) for votes in cues if votes.any()
    ]
    if not scores:
        return 0
    moments = np.cov(heights, disparities)
    ground = moments[0, 1] / math.sqrt(moments[0, 0] * moments[1, 1] + 1e-12)
    total = float(sum(scores) / math.sqrt(len(scores)) + _GROUND * ground)
    is_disputed = any(np.sign(total) * each < -_DISSENT for each in (*scores, ground))
    return total * (_DISPUTED_TRUST if is_disputed else 1 if len(scores) > 1 else _LONE_TRUST)
