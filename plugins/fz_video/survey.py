"""One pass over a clip that all default methods share: how each frame differs from the one before, and the cadence."""

import math
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.cadence import Cadence, Series, find_cadence, without_key_pulses
from fz_video.motion import CELL, Flow, Grey, Plane, bend, peak, structural_change, thumbnail
from fz_video.screening import ScreeningOptions

BATCH = 256
"""Frames whose `Steps` to ask for at a time: those of a whole clip would fill the memory."""
_GLIMPSE = 2  # pixels of a glimpse along the side of a cell
_LEVEL_STEP = 0.25  # grey levels: changes are kept in one byte, up to 64
_TRAVEL_STEP = 1 / 16  # pixels of a thumbnail: travel is kept in one byte, up to a cell either way
_LEAST_FLOW_CHANGE = 1.5  # grey levels of peak change, under which the flow would only follow noise
_FACTS = np.dtype(
    [("time", "f8"), ("clock_step", "f8"), ("key", "?"), ("peak", "f4"), ("median", "f4"), ("bend", "f4")]
)


@dataclass(frozen=True)
class Steps:
    """What happens on the way into each of some frames, as (frames, rows, columns) arrays.

    Attributes
    ----------
    change : grey levels of structural change
    residual : what is left of that once the frame before is moved along the flow
    travel : the flow in pixels of a thumbnail, with a last axis for x and y
    """

    change: Plane
    residual: Plane
    travel: Plane


@dataclass(frozen=True)
class Survey:
    """What is kept of a clip: 2.4 kB a frame. Positions count from the first frame read, which is frame `first`.

    Attributes
    ----------
    times, clock_steps : (frames,) as on `fz.Frame`; a clock step is NaN where there is none
    keys : (frames,) which are key frames
    peaks, bends : (frames,) as `find_cadence` takes them
    glimpses : (frames, 2 × rows, 2 × columns), each frame in about 40×30 pixels
    """

    first: int
    times: NDArray[np.float64]
    clock_steps: NDArray[np.float64]
    keys: NDArray[np.bool_]
    peaks: Series
    bends: Plane
    glimpses: Grey
    _cells: NDArray[np.uint8]

    @cached_property
    def cadence(self) -> Cadence:
        return find_cadence(self.peaks, self.bends)

    @cached_property
    def levels(self) -> Plane:
        """(frames, 2) the RMS of each frame's change, and of its residual, in grey levels."""
        batches = map(self.steps, np.array_split(np.arange(len(self.times)), len(self.times) // BATCH + 1))
        return np.hstack([np.sqrt(np.square([steps.change, steps.residual]).mean((2, 3))) for steps in batches]).T

    def steps(self, positions: NDArray[np.intp]) -> Steps:
        cells = self._cells[positions]
        change, residual = (cells[..., plane] * np.float32(_LEVEL_STEP) for plane in (0, 1))
        return Steps(change, residual, cells[..., 2:].view(np.int8) * np.float32(_TRAVEL_STEP))

    def frame_scores(self, scores: Series, flagged: NDArray[np.bool_], threshold: float) -> fz.FrameScores:
        times, levels, marks = (tuple(values.tolist()) for values in (self.times, scores, flagged))
        repeats = np.delete(np.arange(len(times)), self.cadence.distinct) + self.first
        return fz.FrameScores(self.first, times, levels, marks, threshold, tuple(repeats.tolist()))


class Surveyor:
    """Takes a clip's frames one by one. Without `flow`, only the cadence can be trusted."""

    def __init__(self, first: int = 0, *, flow: bool = True) -> None:
        self.first, self.frames = first, 0
        self._flow = Flow() if flow else None
        self._recent: deque[Grey] = deque(maxlen=3)
        self._facts, self._glimpses, self._cells = bytearray(), bytearray(), bytearray()

    def add(self, grey: Grey, time: float = 0, key: bool = False, clock_step: float | None = None) -> None:
        self._recent.append(now := thumbnail(grey))
        before = self._recent[max(len(self._recent) - 2, 0)]
        change = residual = structural_change(before, now)
        travel, highest = np.zeros((*change.shape, 2), np.float32), float(peak(change))
        if self._flow and highest >= _LEAST_FLOW_CHANGE:
            travel, residual = self._flow.between(before, now)
        levels = np.rint(np.dstack([change, residual]) / _LEVEL_STEP).clip(0, 255).astype(np.uint8)
        ways = np.rint(travel / _TRAVEL_STEP).clip(-127, 127).astype(np.int8)
        self._cells += np.dstack([levels, ways.view(np.uint8)]).tobytes()
        shrink = _GLIMPSE / CELL
        self._glimpses += cv2.resize(now, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA).tobytes()
        earlier_bend = bend(*self._recent) if len(self._recent) == 3 else 1
        median = np.sort(change, None)[change.size // 2]  # several times quicker than np.median
        facts = time, math.nan if clock_step is None else clock_step, key, highest, median, earlier_bend
        self._facts += np.array(facts, _FACTS).tobytes()
        self.frames += 1

    @cached_property
    def survey(self) -> Survey:
        """Ask for it after the last frame."""
        facts: Any = np.frombuffer(self._facts, _FACTS)
        rows, columns = (side // CELL for side in self._recent[-1].shape)
        return Survey(
            self.first,
            facts["time"],
            facts["clock_step"],
            facts["key"],
            without_key_pulses(facts["peak"], facts["median"], facts["key"]),
            np.append(facts["bend"][1:], np.float32(1)),  # a frame's bend is known only once the next has come
            np.frombuffer(self._glimpses, np.uint8).reshape(-1, rows * _GLIMPSE, columns * _GLIMPSE),
            np.frombuffer(self._cells, np.uint8).reshape(-1, rows, columns, 4),
        )


_SURVEYORS: "weakref.WeakKeyDictionary[fz.Frame, dict[object, Surveyor]]" = weakref.WeakKeyDictionary()


class Surveyed:
    """Iterate over it for a video's frames, each with its visible grey picture; after that, `survey` is ready.

    The methods of one run are handed the same `Frame` objects and take turns. So they find one surveyor through the
    first frame, and whichever comes to a frame first measures it for all.
    """

    def __init__(self, video: fz.Video, options: ScreeningOptions) -> None:
        self._video, self._options, self._surveyor = video, options, Surveyor()

    def __iter__(self) -> Iterator[tuple[fz.Frame, Grey]]:
        for position, frame in enumerate(self._video):
            if position == 0:
                shared = _SURVEYORS.setdefault(frame, {})
                self._surveyor = shared.setdefault(self._options.ignore, Surveyor(frame.index))
            grey = self._options.visible(frame.grey)
            if position == self._surveyor.frames:
                self._surveyor.add(grey, frame.time, frame.key, frame.clock_step)
            yield frame, grey

    @property
    def survey(self) -> Survey:
        return self._surveyor.survey

    def whole(self) -> Survey:
        """The survey, for a method that needs nothing else of the frames."""
        deque(self, maxlen=0)
        return self.survey


def cadence_of(frames: Iterable[fz.Frame]) -> Cadence:
    """The cadence alone, for training."""
    surveyor = Surveyor(flow=False)
    for frame in frames:
        surveyor.add(frame.grey, key=frame.key)
    return surveyor.survey.cadence
