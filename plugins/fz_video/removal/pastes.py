"""Finds a mover that pops up whole in the middle of a fixed camera's picture, and goes as suddenly.

A real one comes in at the frame's edge or from behind something, and light leaves the ground's pattern as it was.
Lengths are in pixels of half the working size. The limits were set on the scenes that the model card names.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

import fz
from fz_video.removal.boxes.box import LEAST_FRAMES, weakest
from fz_video.removal.cells import Grey

_PLAIN_CHANGE = 14  # grey levels
_GAP = 7  # between the parts of one mover
_SEARCH = 24  # how far a patch is looked for in the next frame and in the one before
_MOST_SHARE = 0.25  # of the frame that may change at once; more is a cut, a flash or a shake
_LOST = 0.15  # share of its first area under which a mover is gone
_MOST_FOLLOWED = 4
_LEAST_AREA = 40
_WAY = 5.0  # that a mover goes, unlike a lamp, a caption or a screen

# The log odds of a pop, from a logistic regression on the ends of pasted movers and on authentic clips.
_BASE = 3.0
_AREA_WEIGHT, _USUAL_AREA, _AMPLE_AREA = 0.6, 100, 400
_STIRRED_WEIGHT = 7.3  # on the share of the change about it that lies where something had just stirred
_ALONE_WEIGHT = 1.5  # on the logarithm of its share of all such change in the frame
_GROUND_WEIGHT, _CHANCE_LIKENESS = 6.0, 0.2  # on its correlation with the ground, which light would leave high
_UNSEEN_WEIGHT, _USUAL_UNSEEN = 1.8, 40  # on the grey levels by which it differs from all that was near it before
_STEP_WEIGHT = 9.3  # on how far it moves on, in its own sizes: what is fast seems to pop up anyway
# These were set by hand, on the same clips.
_GROWTH_WEIGHT, _USUAL_GROWTH = 12.0, 1.4  # on its growth in one frame: what comes into view grows quickly
_STRONGER_SHARE = 0.25  # that the stronger of two pops has in their odds: one alone may be a cut
_LEFT_WEIGHT = 2.0  # on the share of both places that no longer shows the old ground
_HOPELESS, _LIMIT = -4.0, -1.7  # for one pop, and for both


@dataclass(frozen=True)
class Paste:
    """`track` maps distinct frames to the mover's box. `evidence` is 0 at the usual limit."""

    track: dict[int, fz.Box]
    evidence: float


@dataclass(frozen=True)
class _Pop:
    box: fz.Box
    area: int
    odds: float


@dataclass(frozen=True)
class _Mover:
    came: _Pop
    ground: Grey
    track: dict[int, fz.Box]

    def follow(self, grey: Grey, frame: int) -> bool:
        """Adds its box in one more frame to the track, and says whether it is still there."""
        foreground, near = np.zeros_like(grey), _about(self.track[frame - 1], _SEARCH)
        foreground[near] = _differs(grey[near], self.ground[near])
        x, y, width, height = cv2.meanShift(foreground, self.track[frame - 1], (cv2.TERM_CRITERIA_COUNT, 5, 0))[1]
        self.track[frame] = x, y, width, height
        return bool(foreground[_about(self.track[frame])].sum() >= _LOST * self.came.area)

    def ends_with(self, gone: _Pop) -> bool:
        last = self.track[max(self.track)]
        return len(self.track) >= LEAST_FRAMES and _apart(last, gone.box) < max(*last[2:], *gone.box[2:])

    def as_paste(self, gone: _Pop, after: Grey) -> Paste:
        """A real mover that jumps, as when frames are dropped, does not leave the picture as it found it."""
        changed = _differs(after, self.ground)
        left_behind = np.mean([changed[_about(pop.box)].sum() / pop.area for pop in (self.came, gone)])
        odds = float(np.quantile([self.came.odds, gone.odds], _STRONGER_SHARE))
        evidence = odds - _LEFT_WEIGHT * min(float(left_behind), 1) - _LIMIT
        return Paste(dict(self.track), min(evidence, weakest(_apart(self.came.box, gone.box) / _WAY)))


class PasteWatch:
    """Takes a clip's frames one by one."""

    def __init__(self) -> None:
        self.found: list[Paste] = []
        self._frames: deque[Grey] = deque(maxlen=4)
        self._changes: deque[Grey] = deque(maxlen=3)
        self._movers: list[_Mover] = []
        self._numbers = itertools.count(-1)  # of the frame that the middle change leads to

    def add(self, grey: Grey) -> None:
        self._changes.append(_differs(grey, self._frames[-1] if self._frames else grey))
        self._frames.append(grey)
        number = next(self._numbers)
        if len(self._frames) < 4:
            return
        earlier, before, now, later = self._frames
        stirred, change, stirs = self._changes
        for gone in _pops((now, before, earlier), change, stirs) if self._movers else ():
            self.found += [mover.as_paste(gone, now) for mover in self._movers if mover.ends_with(gone)]
        movers = [mover for mover in self._movers if mover.follow(now, number)]
        movers += [_Mover(came, before, {number: came.box}) for came in _pops((before, now, later), change, stirred)]
        self._movers = sorted(movers, key=lambda mover: -mover.came.odds)[:_MOST_FOLLOWED]


def _pops(frames: Sequence[Grey], change: Grey, stirred: Grey) -> Iterator[_Pop]:
    """Patches that come whole in the second of three frames. Given against time, those that go.

    `change` marks where that frame differs from the first, and `stirred` where the first did from the one before.
    """
    if not _LEAST_AREA <= cv2.countNonZero(change) <= _MOST_SHARE * change.size:
        return
    new = cv2.subtract(change, cv2.dilate(stirred, np.ones((3, 3), np.uint8)))
    if (all_new := cv2.countNonZero(new)) < _LEAST_AREA:
        return
    ground, now, later = frames
    joined = cv2.morphologyEx(new, cv2.MORPH_CLOSE, np.ones((_GAP, _GAP), np.uint8))
    for x, y, width, height in map(
        cv2.boundingRect, cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ):
        box = x, y, width, height
        if width * height < _LEAST_AREA or (area := cv2.countNonZero(new[_about(box)])) < _LEAST_AREA:
            continue
        stirred_share = 1 - area / cv2.countNonZero(change[_about(box, _GAP)])
        odds = _BASE + _AREA_WEIGHT * math.log(min(area, _AMPLE_AREA) / _USUAL_AREA) - _STIRRED_WEIGHT * stirred_share
        odds += _ALONE_WEIGHT * math.log(area / all_new)
        if odds < _HOPELESS + _GROUND_WEIGHT * _CHANCE_LIKENESS:
            continue
        odds -= _GROUND_WEIGHT * max(_likeness(now[_about(box, 1)], ground[_about(box, 1)]), _CHANCE_LIKENESS)
        near = _about(box, _GAP)
        growth = cv2.countNonZero(_differs(later[near], ground[near])) / cv2.countNonZero(change[near])
        odds -= _GROWTH_WEIGHT * max(growth - _USUAL_GROWTH, 0)
        if odds > _HOPELESS:  # the searches are slow
            (unseen, _), (_, step) = (_best_match(now, other, box, change) for other in (ground, later))
            odds += _UNSEEN_WEIGHT * math.log((unseen + 1) / _USUAL_UNSEEN) - _STEP_WEIGHT * step / math.sqrt(area)
            yield from [_Pop(box, area, odds)] if odds > _HOPELESS else []


def _differs(one: Grey, other: Grey) -> Grey:
    """1 where two pictures plainly differ, in more than a speck or a thin line."""
    changed = cv2.threshold(cv2.absdiff(one, other), _PLAIN_CHANGE, 1, cv2.THRESH_BINARY)[1]
    return np.asarray(cv2.medianBlur(changed, 3), np.uint8)


def _likeness(one: Grey, other: Grey) -> float:
    first, second = ((picture - np.float32(cv2.mean(picture)[0])).ravel() for picture in (one, other))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-3))


def _best_match(picture: Grey, other: Grey, box: fz.Box, marked: Grey) -> tuple[float, float]:
    """The grey levels by which a box's marked pixels differ from their best match nearby, and how far off that is."""
    stride = 1 + min(box[2:]) // _SEARCH  # a large patch is found as well from some of its pixels
    (rows, columns), some = _about(box, _SEARCH), np.s_[::stride, ::stride]
    patch, mask = picture[_about(box)][some], marked[_about(box)][some]
    top, left = rows.start + (box[1] - rows.start) % stride, columns.start + (box[0] - columns.start) % stride
    squares = cv2.matchTemplate(other[top : rows.stop, left : columns.stop][some], patch, cv2.TM_SQDIFF, mask=mask)
    least, _, (x, y), _ = cv2.minMaxLoc(squares)
    return math.sqrt(max(least, 0) / max(mask.sum(), 1)), math.dist((left + stride * x, top + stride * y), box[:2])


def _about(box: fz.Box, by: int = 0) -> tuple[slice, slice]:
    x, y, width, height = box
    return np.s_[max(y - by, 0) : y + height + by, max(x - by, 0) : x + width + by]


def _apart(one: fz.Box, other: fz.Box) -> float:
    return math.dist(*((x + width / 2, y + height / 2) for x, y, width, height in (one, other)))
