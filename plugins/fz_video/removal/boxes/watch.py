"""Searches each window of a clip for boxes, and joins what several windows and searches say of one box."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from fz_video.removal.boxes.box import LEAST_FRAMES, Box, overlap
from fz_video.removal.boxes.calm import calm_boxes, lasting
from fz_video.removal.boxes.switched import smear_lasting, switched_boxes
from fz_video.removal.cells import Grey

_HOPELESS = -4.0  # evidence that no sensitivity shows


class BoxWatch:
    """Takes windows in order, each of which starts at least 9 frames before the last one ended."""

    def __init__(self) -> None:
        self.boxes: list[Box] = []
        self._stop = 0

    def add(self, halves: Sequence[Grey], first: int) -> None:
        frames = np.stack(halves)
        changes = np.array([cv2.absdiff(*pair) for pair in itertools.pairwise([halves[0], *halves])], np.uint8)
        for number, box in enumerate(self.boxes):
            if box.frames.stop >= self._stop > first and box.evidence > _HOPELESS / 2 and box.kind != "replaced":
                shared = range(max(box.frames.start - first, 1), self._stop - first)
                if box.kind == "smeared":
                    stop = smear_lasting(frames, box.area, shared).stop
                else:
                    stop = lasting(box.area, shared, changes).stop
                self.boxes[number] = replace(box, frames=range(box.frames.start, max(first + stop, box.frames.stop)))
        self._stop = first + len(frames)
        found = (box for search in (calm_boxes, switched_boxes) for box in search(frames, changes))
        for box in sorted(found, key=lambda box: -box.evidence):
            if box.evidence > _HOPELESS and len(box.frames) >= LEAST_FRAMES:
                self._keep(replace(box, frames=range(first + box.frames.start, first + box.frames.stop)))

    def _keep(self, new: Box) -> None:
        for number, old in enumerate(self.boxes):
            if (
                new.frames.start < old.frames.stop
                and old.frames.start < new.frames.stop
                and overlap(old.area, new.area) > 0.5
            ):
                if new.evidence > old.evidence:  # and so from a later window, which may not have seen the start
                    start = (
                        min(old.frames.start, new.frames.start) if old.evidence > _HOPELESS / 2 else new.frames.start
                    )
                    self.boxes[number] = replace(new, frames=range(start, new.frames.stop))
                return
        self.boxes.append(new)
