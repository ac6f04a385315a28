"""Tells in which frames the camera itself moves."""

import math
from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

STEP = 4
_LOOK_BACK = 2  # steps
_PIXELS = 320 * 180
_LEAST_CORNERS = 12
_LEAST_SHIFT = 0.7  # pixels of the small copy
_LEAST_STEPS = 4


class CameraWatch:
    """Takes a clip's grey frames one by one, and follows the corners of every fourth."""

    def __init__(self) -> None:
        self._recent: deque[NDArray[np.uint8]] = deque(maxlen=_LOOK_BACK + 1)
        self._shifts: list[float] = []
        self._frames = 0

    def add(self, grey: NDArray[np.uint8]) -> None:
        if self._frames % STEP == 0:
            shrink = min(math.sqrt(_PIXELS / grey.size), 1)
            size = math.ceil(grey.shape[1] * shrink), math.ceil(grey.shape[0] * shrink)
            self._recent.append(np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8))
            self._shifts.append(_shift(self._recent[0], self._recent[-1]))
        self._frames += 1

    def shifting(self, frames: range) -> NDArray[np.bool_]:
        """For each fourth of some frames that have come, whether the view shifts there, if only for a moment."""
        return np.array(self._shifts[max(frames.start // STEP, 1) : frames[-1] // STEP + 1] or [0]) > _LEAST_SHIFT

    def moving(self) -> NDArray[np.bool_]:
        """(frames,) true while the view keeps shifting. A cut, a flash or a passing lorry is over sooner."""
        shifted = np.array(self._shifts) > _LEAST_SHIFT
        if shifted[1:].sum() > max(len(shifted) / 2, _LOOK_BACK):
            return np.ones(self._frames, bool)
        lasting = ndimage.binary_opening(shifted, np.ones(_LEAST_STEPS))
        return np.repeat(ndimage.binary_dilation(lasting, iterations=_LOOK_BACK), STEP)[: self._frames]


def _shift(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> float:
    """How far three quarters of the corners went. Traffic leaves more of them still than that; a caption, fewer."""
    corners = cv2.goodFeaturesToTrack(before, 80, 0.003, 14)
    if corners is None or len(corners) < _LEAST_CORNERS:
        return 0.0
    # No pyramid: its coarse levels would let a passing car drag the still corners near it along.
    found = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(11, 11), maxLevel=0)[0]
    return float(np.quantile(np.linalg.norm(found - corners, axis=-1), 0.25))
