"""Finds what a recorder draws over a fixed camera's whole clip: a clock, and plain privacy masks."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.removal.cells import Grey

_FLIP = 60  # grey levels by which the strokes of a digit come or go
_TILE = 4  # pixels along the side of a place whose flips are counted together
_MOST_FRAMES = 1000  # that are searched for a clock
_TICK_SLACK = 0.2  # seconds by which a tick may miss its time, as few frames a second are stored
_LEAST_TICKS = 2
_STEADY = 0.7  # share of the gaps between a clock's flips that are one second, and of the seconds that have a flip
_LEAST_WIDTH = 3  # of a line of digits, in its heights
_MASK_LEVELS = 6  # grey levels within which a mask stays
_MASK_EDGE = 12  # grey levels by which it stands out from what is next to it, at some time
_LEAST_MASK = 12  # pixels a side
_SQUARE = 0.95  # share of its box that a mask fills


class OverlayWatch:
    """Takes a clip's frames one by one. Boxes are in their pixels."""

    def __init__(self) -> None:
        self._frames, self._flips = 0, list[NDArray[np.bool_]]()
        self._last = self._lowest = self._highest = np.zeros((0, 0), np.uint8)

    def add(self, grey: Grey) -> None:
        if not self._frames:
            self._last, self._lowest, self._highest = grey, grey.copy(), grey.copy()
        np.minimum(self._lowest, grey, out=self._lowest)
        np.maximum(self._highest, grey, out=self._highest)
        if self._frames < _MOST_FRAMES:
            flipped = cv2.threshold(cv2.absdiff(grey, self._last), _FLIP, 255, cv2.THRESH_BINARY)[1]
            places = cv2.resize(flipped, None, fx=1 / _TILE, fy=1 / _TILE, interpolation=cv2.INTER_AREA)
            self._flips.append(places > 0)
        self._last, self._frames = grey, self._frames + 1

    def clocks(self, times: NDArray[np.float64]) -> list[fz.Box]:
        """Lines of lettering in which something flips once a second. `times` are those of the frames."""
        flips, times = np.array(self._flips), times[: len(self._flips)]
        counts, seconds = flips.sum(0), times[-1] - times[0]
        likely = (counts >= max(_LEAST_TICKS, _STEADY * seconds)) & (counts <= seconds / _STEADY + 1)
        ticking = [place for place in np.argwhere(likely) if _ticks(times[flips[:, *place]])]
        if not ticking:
            return []
        strokes = cv2.morphologyEx(self._last, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8)) > _FLIP
        lines = cv2.morphologyEx(strokes.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 2 * _TILE + 1), np.uint8))
        lines = cv2.morphologyEx(lines, cv2.MORPH_OPEN, np.ones((3, 3 * _TILE), np.uint8))
        centres = np.array(ticking)[:, ::-1] * _TILE + _TILE // 2
        return [
            (x, y, width, height)
            for (x, y, width, height), _ in _components(cv2.dilate(lines, np.ones((3, 2 * _TILE + 1), np.uint8)))
            if width >= _LEAST_WIDTH * height
            and ((centres >= (x, y)) & (centres < (x + width, y + height))).all(1).any()
        ]

    def masks(self) -> list[fz.Box]:
        """Upright boxes of one shade that never change. Bars along a whole side are the frame's, not masks."""
        square = np.ones((3, 3), np.uint8)
        plain = cv2.dilate(self._highest, square) - cv2.erode(self._lowest, square) <= _MASK_LEVELS
        return [
            (max(x - 1, 0), max(y - 1, 0), width + 2, height + 2)
            for (x, y, width, height), area in _components(plain.view(np.uint8))
            if _LEAST_MASK <= width < _SQUARE * plain.shape[1] and _LEAST_MASK <= height < _SQUARE * plain.shape[0]
            if area >= _SQUARE * width * height and self._stands_out((x, y, width, height))
        ]

    def _stands_out(self, box: fz.Box) -> bool:
        x, y, width, height = box
        ring = np.zeros(self._last.shape, np.uint8)
        cv2.rectangle(ring, (x - 3, y - 3), (x + width + 2, y + height + 2), 1)
        shade = int(self._last[y + height // 2, x + width // 2])
        apart = [np.abs(extreme[ring > 0].astype(int) - shade) for extreme in (self._lowest, self._highest)]
        even = np.ptp(self._last[y : y + height, x : x + width]) <= _MASK_LEVELS
        return bool(even and ring.any() and np.quantile(np.maximum(*apart), 0.25) >= _MASK_EDGE)


def _ticks(times: NDArray[np.float64]) -> bool:
    return bool(np.mean(np.abs(np.diff(times) - 1) <= _TICK_SLACK) >= _STEADY)


def _components(marked: NDArray[Any]) -> Iterator[tuple[fz.Box, int]]:
    for x, y, width, height, area in cv2.connectedComponentsWithStats(marked, connectivity=4)[2][1:].tolist():
        yield (x, y, width, height), area
