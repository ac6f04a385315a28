"""Redraws a candidate's rough region pixel by pixel: out over flat parts that agree, back from edges that do not."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from fz_copymove.shared.arrays import (
    Floats,
    Mask,
    Window,
    blur,
    dilate,
    fill_holes,
    filled_in,
    local_mean,
    local_variance,
    parts_touching,
)
from fz_copymove.shared.growth import Candidate, misfit_map, usable, visible
from fz_copymove.shared.maps import around, pull, rewindow
from fz_copymove.shared.scene import Scene

MOST_CELLS = 90_000  # a larger window is judged on a coarser grid


@dataclass(frozen=True)
class Clues:
    """`planes` is (clues, h, w) over `window`, perhaps on a coarser grid. The masks are of the window's size."""

    window: Window
    planes: Floats
    rough: Mask
    usable: Mask


def gather_clues(scene: Scene, candidate: Candidate) -> Clues:
    matrix, gain = candidate.matrix, np.float32(candidate.gain)
    window = around(candidate.points, 16 + 0.2 * np.count_nonzero(candidate.mask) ** 0.5, scene.grey.shape)
    rough = rewindow(candidate.mask, candidate.window, window)
    allowed = usable(scene, scene, matrix, window, candidate.centre)
    shrink = min(1.0, (MOST_CELLS / rough.size) ** 0.5)
    size = max(1, round(rough.shape[1] * shrink)), max(1, round(rough.shape[0] * shrink))

    def reduced(plane: Floats | Mask) -> Floats:
        return np.asarray(cv2.resize(plane.astype(np.float32, copy=False), size, interpolation=cv2.INTER_AREA))

    def centred(plane: Floats) -> Floats:
        return np.asarray(plane - np.median(plane[rough][:: 1 + rough.size // 5000], axis=0))

    own, twin = scene.grey[window], gain * pull(scene.grey, matrix, window)
    difference = centred(own - twin)
    tint = centred(scene.chroma[window] - gain * pull(scene.chroma, matrix, window))
    gaps = [
        np.log(difference**2 + 0.3),
        np.log(blur(difference, 1) ** 2 + 0.1),
        np.log(local_variance(difference, 3) + 0.1),
        np.log(tint[..., 0] ** 2 + tint[..., 1] ** 2 + 0.2),
        misfit_map(scene, scene, "fine", matrix, candidate.gain, window),
    ]
    detail = [np.log(local_variance(side, 3) + 0.1) for side in (own, twin)]
    base = [reduced(plane) for plane in (*gaps, np.minimum(*detail), np.maximum(*detail))]
    if (seen := visible(scene, scene, matrix, window)) is not None:  # under an overlay, go by what is around it
        base = [filled_in(plane, reduced(seen) > 0.9) for plane in base]
    levels = [np.full_like(plane, plane[reduced(rough) >= reduced(rough).max() / 2].mean()) for plane in base]
    hull = cv2.convexHull(cv2.findNonZero(rough.view(np.uint8)))
    shapes = [
        rough,
        fill_holes(dilate(dilate(rough, 6), -6)),
        cv2.fillConvexPoly(np.zeros(rough.shape, np.uint8), hull, 1) > 0,
    ]
    planes = [
        *(local_mean(plane, side) for plane in base for side in (1, 3, 7, 17)),
        *(cv2.erode(local_mean(plane, 3), np.ones((5, 5), np.uint8)) for plane in base[:2]),
        *levels,
        *(_signed_distance(reduced(shape) > 0.5) for shape in shapes),
        *(local_mean(reduced(rough), side) for side in (9, 31)),
        np.full_like(base[0], np.log(np.count_nonzero(rough))),
    ]
    return Clues(window, np.stack(planes), rough, allowed)


def _signed_distance(mask: Mask) -> Floats:
    inside, outside = (cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3) for part in (mask, ~mask))
    return np.asarray(np.arcsinh(np.clip(inside - outside, -60, 60) / 2))


def redraw(scene: Scene, candidate: Candidate, belongs: Callable[[Floats], Floats]) -> Candidate:
    """`belongs` turns (n, clues) into the log odds that each pixel is part of the copy."""
    clues = gather_clues(scene, candidate)
    odds = belongs(clues.planes.reshape(len(clues.planes), -1).T).reshape(clues.planes.shape[1:])
    marked = (cv2.resize(blur(odds, 1.2), clues.rough.shape[::-1]) > 0) & clues.usable
    mask = fill_holes(parts_touching(marked, clues.rough)) & clues.usable
    return Candidate(candidate.matrix, candidate.gain, clues.window, mask) if mask.any() else candidate
