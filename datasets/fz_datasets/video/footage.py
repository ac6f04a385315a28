"""Holds a stretch of source footage in memory, with a small map of what moves in it."""

import itertools
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import fz

Plane = NDArray[Any]
Picture = tuple[Plane, Plane]
"""(H, W) luma and (H/2, W/2, 2) Cr and Cb: uint8, all from 0 to 255."""

MAP_PIXELS = 200 * 120
MOVING_LEVELS = 14


@dataclass(frozen=True)
class Footage:
    """Frames in a row. `moving` is (T, h, w) uint8, 1 where a small copy of a frame differs from the background."""

    pictures: list[Picture]
    moving: Plane
    rate: float

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.pictures[0][0].shape
        return width, height

    def thinned(self, stride: int) -> "Footage":
        """One frame in `stride`, so that movers take larger steps."""
        return Footage(self.pictures[::stride], self.moving[::stride], self.rate)


def to_picture(grey: Plane, rgb: Plane) -> Picture:
    height, width = grey.shape[0] // 2, grey.shape[1] // 2
    half = cv2.resize(rgb[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return grey[: 2 * height, : 2 * width], cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb)[..., 1:].copy()


def load_footage(video: fz.Video, frames: int) -> Footage:
    return survey([to_picture(frame.grey, frame.pixels) for frame in itertools.islice(video, frames)], video.rate)


def survey(pictures: list[Picture], rate: float) -> Footage:
    height, width = pictures[0][0].shape
    shrink = min(1.0, (MAP_PIXELS / (width * height)) ** 0.5)
    size = round(width * shrink), round(height * shrink)
    small = np.stack([cv2.resize(luma, size, interpolation=cv2.INTER_AREA) for luma, _ in pictures])
    background = np.median(small[:: max(1, len(small) // 40)], axis=0).astype(np.int16)
    moving = np.empty_like(small)
    for index, frame in enumerate(small):
        change = frame - background
        changed = np.abs(change - np.median(change[::4, ::4])) > MOVING_LEVELS  # the median is a change of exposure
        solid = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        moving[index] = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return Footage(pictures, moving, rate)
