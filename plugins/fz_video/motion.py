"""Measures what happens from one frame to the next, cell by cell, on small copies of the two."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Plane = NDArray[np.float32]

CELL = 8
"""Pixels of a thumbnail along the side of a cell."""
_CELLS = 300  # in a thumbnail: a distant walker still fills a good part of one
_LEAST_CELLS = 2  # along each side, which is the least that the flow accepts
_PEAK_CELLS = 4  # about one small mover
_MOST_GAIN = 3.0  # a change of contrast beyond this factor counts as a change of content


def thumbnail(grey: Grey) -> Grey:
    """About 160×120 pixels in whole cells, which averages most of an encoder's noise away."""
    height, width = grey.shape
    side = max(math.sqrt(width * height / _CELLS), CELL)
    columns, rows = (max(round(length / side), _LEAST_CELLS) for length in (width, height))
    size = columns * CELL, rows * CELL
    # One field alone: that turns the mixed frames of a telecine into plain repeats.
    small: NDArray[Any] = grey[::2] if height >= 2 * size[1] else grey
    while (factors := [2 if small.shape[1 - axis] >= 2 * size[axis] else 1 for axis in (0, 1)]) != [1, 1]:
        # Halving is many times quicker than a reduction by any other factor.
        small = cv2.resize(small, (small.shape[1] // factors[0], small.shape[0] // factors[1]))
    return np.asarray(cv2.resize(small, size, interpolation=cv2.INTER_AREA), np.uint8)


def cell_means(plane: NDArray[Any]) -> Plane:
    height, width = plane.shape[:2]
    return np.asarray(cv2.resize(plane, (width // CELL, height // CELL), interpolation=cv2.INTER_AREA), np.float32)


def structural_change(before: Grey, after: Grey) -> Plane:
    """(rows, columns) RMS difference in grey levels, once each cell's brightness and contrast are matched.

    So a flash, a lamp or a change of exposure counts for little, and anything that moves counts in full.
    """
    a, b = before.astype(np.float32), after.astype(np.float32)
    mean_a, mean_b = cell_means(a), cell_means(b)
    variance_a = np.maximum(cell_means(a * a) - mean_a**2, 0.01)
    variance_b = np.maximum(cell_means(b * b) - mean_b**2, 0.01)
    covariance = cell_means(a * b) - mean_a * mean_b
    gain = np.sqrt(variance_b / variance_a).clip(1 / _MOST_GAIN, _MOST_GAIN)
    return np.asarray(np.sqrt(np.maximum(variance_a * gain + variance_b / gain - 2 * covariance, 0)))


def peak(change: NDArray[Any]) -> NDArray[np.floating]:
    """The mean of the highest few of (..., rows, columns) cells: how much the liveliest mover changes."""
    cells = change.reshape(*change.shape[:-2], -1)
    return np.asarray(np.partition(cells, -_PEAK_CELLS)[..., -_PEAK_CELLS:].mean(-1))


def bend(before: Grey, now: Grey, after: Grey) -> float:
    """The sine of the angle between two changes in a row: 0 if `now` is a mixture of the other two, up to 1."""
    first, second = (cv2.subtract(b, a, dtype=cv2.CV_32F).ravel() for a, b in ((before, now), (now, after)))
    cosine = float(first @ second) / (math.sqrt(float(first @ first) * float(second @ second)) or 1)
    return math.sqrt(1 - min(max(cosine, 0), 1) ** 2)


class Flow:
    """Dense optical flow between thumbnails (DIS; Kroeger, Timofte, Dai and Van Gool 2016)."""

    def __init__(self) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(1)

    def between(self, before: Grey, after: Grey) -> tuple[Plane, Plane]:
        """Each cell's travel, (rows, columns, 2) in pixels, and the structural change that travel leaves over."""
        flow = self._dis.calc(after, before, None)  # type: ignore[call-overload]
        relative = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        warped = np.asarray(cv2.remap(before, flow, None, relative, None, cv2.BORDER_REPLICATE), np.uint8)
        return -cell_means(flow), structural_change(warped, after)
