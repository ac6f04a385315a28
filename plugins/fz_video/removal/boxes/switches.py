"""Finds the frames in which a box comes or goes: the whole box changes at once, and nothing round it does."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from fz_video.removal.boxes.box import Area, Plane, blurred, fits, inside_and_around
from fz_video.removal.cells import Grey
from fz_video.stretch import best_stretch

_TILE = 4  # pixels along the side of what is first judged together
_NOISE = 1.0  # grey levels of change that count for as much as none
_JUMP = 0.8  # by which the logarithm of the change exceeds that of the frames before and after
_FAINT_JUMP = 0.3
_LEAST_TILES = 6
_MOST_SWITCHES = 12  # in a window


@dataclass(frozen=True)
class Switch:
    """A change between `frame` and the one before it.

    Attributes
    ----------
    strength : the mean grey levels by which `area` changes
    spill : how much the ring round it changes, as a share of that
    alone : the share of the whole frame's jump that lies in it; a key frame or a dropped one jumps in many places
    sharpness : by how much the jump is higher just within its sides than just outside
    """

    frame: int
    area: Area
    strength: float
    spill: float
    alone: float
    sharpness: float


def find_switches(changes: Grey) -> Iterator[Switch]:
    """Among the (frames, height, width) grey levels by which each frame differs from the one before."""
    for frame, tiles, jumps in sorted(_jumps(changes), key=lambda one: -one[2][one[1]].sum())[:_MOST_SWITCHES]:
        before, now, after = (cv2.log(blurred(change, 3, 3) + _NOISE) for change in changes[frame - 1 : frame + 2])
        jump = (now - np.maximum(before, after)).clip(0, 2 * _JUMP)
        rows, columns = (slice(part.start * _TILE, part.stop * _TILE) for part in tiles)
        if fits(area := _fitted(jump - _JUMP / 2, (rows, columns)), jump.shape):
            (strength,), (around,) = inside_and_around(changes[frame : frame + 1], area, ring=6)
            own = jumps[*(slice(part.start // _TILE, part.stop // _TILE + 1) for part in area)].sum()
            yield Switch(frame, area, strength, around / (strength + 0.01), own / jumps.sum(), _sharpness(jump, area))


def _jumps(changes: Grey) -> Iterator[tuple[int, Area, Plane]]:
    """Each frame in which some tiles jump, the box of the strongest group of them, and all its tiles' jumps."""
    tiles = (cv2.resize(change, None, fx=1 / _TILE, fy=1 / _TILE, interpolation=cv2.INTER_AREA) for change in changes)
    levels = np.log(np.stack(list(tiles)) + np.float32(_NOISE))
    jumps = levels[2:-1] - np.maximum(levels[1:-2], levels[3:])  # the first frame has no change of its own
    for number in np.flatnonzero((jumps > _JUMP).sum((1, 2)) >= _LEAST_TILES).tolist():
        smooth = (blurred(jumps[number], 3, 3) - _FAINT_JUMP).clip(0)
        labels = ndimage.label(smooth > 0.1)[0]
        if len(weights := np.bincount(labels.ravel(), smooth.ravel())[1:]):
            yield number + 2, ndimage.find_objects(labels)[weights.argmax()], smooth


def _fitted(gains: Plane, area: Area) -> Area:
    """The box near `area` with the greatest sum."""
    for _ in range(2):
        columns = best_stretch(gains[area[0]].sum(0))
        area = best_stretch(gains[:, columns].sum(1)), columns
    return area


def _sharpness(jump: Plane, area: Area) -> float:
    """The mean over the sides that do not lie at the frame's own edge."""
    steps = []
    for plane, (along, across) in ((jump, area), (jump.T, area[::-1])):
        for within, outside in ((across.start + 1, across.start - 2), (across.stop - 2, across.stop + 1)):
            if 0 <= outside < plane.shape[1]:
                steps.append(np.mean(plane[along, within] - plane[along, outside]))
    return float(np.mean(steps or [0]))
