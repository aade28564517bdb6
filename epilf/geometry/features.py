"""Matches SIFT features (Lowe, 2004) between two views, however far things have moved."""

from typing import NamedTuple

import cv2
import numpy as np

from epilf.geometry.resample import resize, scaled
from epilf.lightfield import Array

_MOST_FEATURES = 600
_LEAST_CONTRAST = 0.01  # a quarter of OpenCV's default, for scenes with faint texture
_RATIO = 0.75  # of a match's distance to the next best's; repeating textures fail this test


class Features(NamedTuple):
    """Holds the keypoints of one image."""

    points: Array  # (count, 2), as (x, y) in the image's own pixels
    descriptors: Array  # (count, 128)


def find_features(grey: Array, side: int) -> Features:
    """Returns the keypoints of a `(height, width)` image, found at `side` pixels or fewer."""
    factor = min(1, side / max(grey.shape))
    small = cv2.normalize(
        resize(grey, scaled(grey.shape, factor)), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U
    )
    sift = cv2.SIFT.create(_MOST_FEATURES, contrastThreshold=_LEAST_CONTRAST)
    keypoints, descriptors = sift.detectAndCompute(small, None)
    points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)
    return Features((points + 0.5) / factor - 0.5, descriptors)


def match_features(first: Features, second: Features) -> tuple[Array, Array]:
    """Returns the `(count, 2)` places in each image of the features that match unambiguously."""
    if min(len(first.points), len(second.points)) < 2:
        return first.points[:0], second.points[:0]
    rivals = cv2.BFMatcher().knnMatch(first.descriptors, second.descriptors, 2)
    clear = [best for best, next_best in rivals if best.distance < _RATIO * next_best.distance]
    return first.points[[m.queryIdx for m in clear]], second.points[[m.trainIdx for m in clear]]
