"""Which twin is the copy: resampling the source reproduces a turned or scaled copy, but not the other way round."""

import cv2
import numpy as np

from fz_copymove.shared.arrays import Floats, dilate, sample
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import apply, mask_points, whole_shift
from fz_copymove.shared.scene import Scene


def copy_lead(scene: Scene, candidate: Candidate) -> float:
    """Above 0 if the candidate's own region seems to be the copy, below if its twin does."""
    core = dilate(candidate.mask, -3)
    if whole_shift(candidate.matrix) or np.count_nonzero(core) < 100:
        return 0.0
    points = mask_points(core, candidate.window)
    twins = np.unique(np.rint(apply(candidate.matrix, points)), axis=0)
    return _error(scene.grey, twins, np.linalg.inv(candidate.matrix)) - _error(scene.grey, points, candidate.matrix)


def _error(grey: Floats, pixels: Floats, matrix: Floats) -> float:
    """Log error of the best blend of the usual interpolations in predicting `pixels` from where the map takes them."""

    def read(places: Floats, interpolation: int) -> Floats:
        return sample(grey, places[None, :, 0], places[None, :, 1], interpolation).ravel()

    places = apply(matrix, pixels)
    kernels = cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4
    terms = [read(places, kernel) for kernel in kernels]
    right, left, down, up = (read(places + step, cv2.INTER_LINEAR) for step in ((1, 0), (-1, 0), (0, 1), (0, -1)))
    slack = [slope * axis for slope in (right - left, down - up) for axis in (pixels - pixels.mean(0)).T]  # in the map
    design = np.column_stack([*terms, right, left, down, up, *slack, np.ones(len(pixels))])
    actual = read(pixels, cv2.INTER_NEAREST)
    error = actual - design @ np.linalg.lstsq(design, actual)[0]
    return float(2 * np.log(np.median(np.abs(error)) + 0.1))
