"""The training clips as pooled differences on disk, and the two ways to draw batches of patches from them."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import fz
from fz_video.object_forgery import training_set
from fz_video.object_forgery.patches import POOL, SIDE, Plane, differences, max_pool, patch_boxes

POOLED_SIDE = SIDE // POOL
STRIDE = 10
MARK = 4
"""Pooled pixels along one side of a pixel of `Clip.marks`."""


@dataclass(frozen=True, eq=False)
class Clip:
    """A clip from its second frame on.

    Attributes
    ----------
    pooled : (T, h, w) uint8 pooled differences
    forged : (T,) whether each frame is forged
    marks : (T, h / 4, w / 4) bool, where; from the mask, else the box, else the whole frame
    exact : whether the marks come from a mask
    twin : the same footage without the forgery
    """

    pooled: Plane
    forged: Plane
    marks: Plane
    exact: bool
    twin: "Clip | None" = None

    @property
    def corners(self) -> list[tuple[int, int]]:
        """(y, x) of the patches that detection looks at, on the pool's grid."""
        height, width = self.pooled.shape[1:]
        return [(y // POOL, x // POOL) for x, y, _, _ in patch_boxes(width * POOL, height * POOL)]

    def patch(self, frame: int, y: int, x: int, side: int = POOLED_SIDE) -> Plane:
        return self.pooled[frame, y : y + side, x : x + side]


def load_clips(samples: Sequence[fz.Sample], folder: Path, report: training_set.Report) -> list[Clip]:
    """Decode once, into a nameless file in `folder`, so that memory does not limit the size of the data set."""
    shapes, offsets = [], [0]
    with tempfile.TemporaryFile(dir=folder) as file:
        for number, sample in enumerate(samples, 1):
            shape = None
            for difference in differences(training_set.greys(sample)):
                pooled = max_pool(difference)
                file.write(pooled.data)
                shape = pooled.shape
            if shape is None:
                raise fz.UsageError(f"{sample.path} has only one frame.")
            shapes.append(shape)
            offsets.append(file.tell())
            if number % 100 == 0 or number == len(samples):
                report(f"Read {number} of {len(samples)} clips")
        file.flush()
        stored = np.split(np.asarray(np.memmap(file, mode="r")), offsets[1:-1])
    clips = {own[0]: _labelled(*own) for own in zip(samples, stored, shapes, strict=True)}
    for forged, twin in fz.Dataset("", "video", tuple(samples)).twins():
        if clips[forged].pooled.shape == clips[twin].pooled.shape:
            clips[forged] = replace(clips[forged], twin=clips[twin])
    return [clips[sample] for sample in samples]


def _labelled(sample: fz.Sample, stored: Plane, shape: tuple[int, ...]) -> Clip:
    pooled, step = stored.reshape(-1, *shape), POOL * MARK
    forged = training_set.truth(sample, len(pooled) + 1)
    marks = np.zeros((len(forged), *(-(-side // MARK) for side in shape)), bool)
    if sample.masks:
        cells = fz.read_frame_masks(sample)[:, ::step, ::step][:, : marks.shape[1], : marks.shape[2]]
        if cells.shape != marks.shape:
            raise fz.UsageError(f"{sample.masks[0]} is not a mask of {sample.path.name}: their sizes differ.")
        marks[:] = cells
    else:
        for (first, last), (x, y, w, h) in zip(sample.spans, sample.boxes, strict=False):
            marks[first : last + 1, y // step : (y + h) // step + 1, x // step : (x + w) // step + 1] = True
    if not sample.masks:
        marks[forged & ~marks.any(axis=(1, 2))] = True
    return Clip(pooled, forged[1:], marks[1:], bool(sample.masks))


class Sampler:
    """Draws frames from the clips."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._forged: list[tuple[Clip, Any]] = []
        self._pristine: list[tuple[Clip, Any]] = []
        for clip in clips:
            # The difference after a forged frame is neither: it holds the forgery's end.
            clean = ~clip.forged & ~np.r_[False, clip.forged[:-1]]
            self._forged += [(clip, frame) for frame in np.flatnonzero(clip.forged & clip.marks.any(axis=(1, 2)))]
            self._pristine += [(clip, frame) for frame in np.flatnonzero(clean)]
        if not (self._forged and self._pristine):
            raise fz.UsageError("Training needs forged and pristine frames in more than one scene.")

    def asymmetric(self, size: int, rng: np.random.Generator) -> tuple[Plane, Plane]:
        """The paper's patches and labels: as many from forged frames as from pristine ones.

        A pristine frame gives its three patches. A forged one gives every patch, at a stride of 10 pixels, that holds
        the centre of the forged region.
        """
        patches = []
        for _ in range(size // 2):
            clip, frame = self._pristine[rng.integers(len(self._pristine))]
            patches.append(clip.patch(frame, *rng.choice(clip.corners)))
            clip, frame = self._forged[rng.integers(len(self._forged))]
            x, y, w, h = cv2.boundingRect(clip.marks[frame].astype(np.uint8))
            centre = np.array([2 * y + h - 1, 2 * x + w - 1]) * MARK // 2
            starts = map(starts_around, centre, clip.pooled.shape[1:])
            patches.append(clip.patch(frame, *map(rng.choice, starts)))
        return _stacked(patches), np.arange(len(patches)) % 2

    def crops(self, size: int, side: int, rng: np.random.Generator) -> tuple[Plane, Plane, Plane]:
        """Crops on forged regions, each followed by a pristine one: the same place in its twin, or anywhere.

        Returns the crops, mirrored at random, their labels, and their marks, with -1 where those are not exact.
        """
        crops, marks = [], []
        for _ in range(size // 2):
            clip, frame = self._forged[rng.integers(len(self._forged))]
            spot = rng.choice(np.argwhere(clip.marks[frame])) * MARK
            corner = np.clip(spot - side * rng.uniform(0.15, 0.85, 2), 0, _spare(clip, side))
            places = [(clip, frame, corner)]
            if clip.twin and rng.random() < 0.5:
                places.append((clip.twin, frame, corner))
            else:
                clip, frame = self._pristine[rng.integers(len(self._pristine))]
                places.append((clip, frame, np.clip(rng.uniform(-0.2, 1.2, 2), 0, 1) * _spare(clip, side)))
            mirror = np.s_[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
            for clip, frame, corner in places:
                y, x = (corner // MARK).astype(int)
                crops.append(clip.patch(frame, y * MARK, x * MARK, side)[mirror])
                own = clip.marks[frame, y : y + side // MARK, x : x + side // MARK][mirror].astype(np.int8)
                marks.append(own if clip.exact else -own)
        return _stacked(crops), 1 - np.arange(len(crops)) % 2, _stacked(marks)


def starts_around(centre: int, length: int) -> Plane:
    """Where patches that hold `centre` start, along a side of `length`: all in pooled pixels."""
    starts = np.arange(0, max(0, length - POOLED_SIDE) * POOL + STRIDE, STRIDE) // POOL
    starts = np.minimum(starts, max(0, length - POOLED_SIDE))
    return np.asarray(starts[(starts <= centre) & (centre < starts + POOLED_SIDE)])


def _spare(clip: Clip, side: int) -> Plane:
    return np.array([max(0, length - side) for length in clip.pooled.shape[1:]])


def _stacked(planes: list[Plane]) -> Plane:
    """Smaller frames are filled up with stillness, but only as far as the batch needs."""
    batch = np.zeros((len(planes), *np.max([plane.shape for plane in planes], axis=0)), planes[0].dtype)
    for slot, plane in zip(batch, planes, strict=True):
        slot[: plane.shape[0], : plane.shape[1]] = plane
    return batch
