"""A box that stands for some frames, and what all searches for one share."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[Any]
Area = tuple[slice, slice]
"""Rows and columns."""

LEAST_SIDE = 8  # pixels at half the working size, as are all lengths in this package
USUAL_SIDE = 14  # from which a box can be found; a clock's digit and the gap between two legs are narrower
LEAST_FRAMES = 8
MOST_SHARE = 0.5  # of the frame
_REACH = 2  # pixels by which a side may be misplaced
_ROUGHNESS, _FAINT_STEP = 2.0, 6.0  # a step of so many times the ground's own, and so many grey levels, is no edge yet
_EVIDENCE_WEIGHT = 8.0  # so that nine tenths of a limit is a near miss


@dataclass(frozen=True)
class Box:
    """`evidence` is 0 at the usual limit."""

    kind: Literal["frozen", "smeared", "replaced"]
    area: Area
    frames: range
    evidence: float


def weakest(*ratios: float) -> float:
    """The evidence of several measures, each given as a multiple of its limit."""
    return _EVIDENCE_WEIGHT * math.log(max(min(ratios), 1e-3))


def overlap(one: Area, other: Area) -> float:
    """The share of the smaller that lies in both."""
    shared = np.prod([max(min(a.stop, b.stop) - max(a.start, b.start), 0) for a, b in zip(one, other, strict=True)])
    return float(shared / min(size(one), size(other)))


def size(area: Area) -> int:
    return int(np.prod([part.stop - part.start for part in area]))


def shorter_side(area: Area) -> int:
    return int(min(part.stop - part.start for part in area))


def fits(area: Area, shape: tuple[int, ...]) -> bool:
    return shorter_side(area) >= LEAST_SIDE and size(area) <= MOST_SHARE * math.prod(shape)


def grown(area: Area, by: int, shape: tuple[int, ...]) -> Area:
    rows, columns = (
        slice(max(part.start - by, 0), min(part.stop + by, side)) for part, side in zip(area, shape, strict=True)
    )
    return rows, columns


def blurred(plane: NDArray[Any], width: int, height: int) -> Plane:
    return np.asarray(cv2.boxFilter(plane, cv2.CV_32F, (width, height)), np.float32)


def inside_and_around(planes: NDArray[Any], area: Area, rim: int = 2, ring: int = 8) -> tuple[Plane, Plane]:
    """For each of (frames, height, width) planes, its mean well within the area, and in a ring clear of it."""
    within, near, far = (grown(area, by, planes.shape[1:]) for by in (-rim, rim, rim + ring))
    sums = [planes[:, *part].sum((1, 2), np.float32) for part in (within, near, far)]
    return sums[0] / size(within), (sums[2] - sums[1]) / max(size(far) - size(near), 1)


def seamlessness(picture: NDArray[np.uint8], area: Area) -> float:
    """Above 1 if the picture runs on across the box's sides, as it does not at a caption's or an inset's."""
    across, beside = (_step(picture, grown(area, by, picture.shape)) for by in (0, 2 * _REACH + 1))
    return (_ROUGHNESS * beside + _FAINT_STEP) / (across + 0.1)


def _step(picture: NDArray[np.uint8], area: Area) -> float:
    """The median grey levels between just within and just outside the sides that do not lie at the frame's edge."""
    steps = [np.zeros(1)]
    for plane, (along, across) in ((picture, area), (picture.T, area[::-1])):
        for side in (across.start, across.stop - 1):
            if _REACH <= side < plane.shape[1] - _REACH:
                steps.append(np.abs(plane[along, side - _REACH].astype(int) - plane[along, side + _REACH]))
    return float(np.median(np.concatenate(steps)))
