"""Finds where the picture stands still although things were moving, and move on afterwards from the same places."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fz_video.cadence import MOVEMENT, Series
from fz_video.stretch import true_runs
from fz_video.survey import Survey
from fz_video.timeline.events import CERTAIN, Event

_LEAST_SECONDS = 0.35  # recorders and players stall for less than that all the time
_LEAST_STEPS = 4  # of the clip's own cadence: at two frames a second, people do stop from one to the next
_BESIDE = 3  # steps on either side that must show movement
_LEAST_CONTRAST = 6.0  # times the change within the freeze; people who stop of themselves reached 4
_LEAST_RESUMED = 0.5  # share of the movers whose places change again as the freeze ends
_JUMP = 2.0  # times the change of the steps before
_NOISE = 0.2  # grey levels of peak change in a frozen picture
_CONTRAST_WEIGHT = 2.5  # evidence for each doubling
_ONE_MOVER = 16  # cells; one animal or person can stop dead, but not everything in view
_MOST_BREADTH = 1.5  # evidence, at 1 for each doubling of the cells that stop


def find_freezes(survey: Survey, rate: float) -> list[Event]:
    """Weak ones included. A still at the very start or end is left out, as nothing shows that time went on."""
    distinct, events = survey.cadence.distinct, []
    peaks = survey.peaks[distinct]
    # The median passes over a key frame, and over a clock that ticks on top of the frozen picture.
    still = ndimage.median_filter(peaks, 3, mode="nearest") < MOVEMENT
    for first, stop in true_runs(still):
        if first <= 2 * _BESIDE or stop + _BESIDE > len(distinct) or stop - first < _LEAST_STEPS:
            continue
        first, stop = _tightened(peaks, first, stop)
        frames = range(distinct[first - 1] + round(survey.cadence.period), distinct[stop])
        if len(frames) < _LEAST_SECONDS * rate or not _resumes(survey, distinct[[first - 1, stop]]):
            continue
        if (
            survey.levels[distinct[first - 1], 0]
            > _JUMP * survey.levels[distinct[first - 1 - _BESIDE : first - 1], 0].max()
        ):
            continue  # the mover has not stopped but vanished
        beside = min(np.median(peaks[first - _BESIDE : first]), peaks[first - 1], peaks[stop])
        contrast = beside / (np.median(peaks[first:stop]) + _NOISE)
        movers = np.count_nonzero(survey.steps(distinct[first - _BESIDE : first]).change.max(0) > MOVEMENT)
        suddenness = _CONTRAST_WEIGHT * math.log2(max(contrast, 1) / _LEAST_CONTRAST)
        breadth = min(math.log2((movers + 1) / _ONE_MOVER), _MOST_BREADTH)
        events.append(Event("freeze", frames[0], frames[-1], min(suddenness + breadth, CERTAIN), len(frames) / rate))
    return events


def _tightened(peaks: Series, first: int, stop: int) -> tuple[int, int]:
    """The still stretch from the sharpest fall to the sharpest rise: an encoder goes on mending its first frames."""
    falls = {at: peaks[at - 1] / (peaks[at] + MOVEMENT) for at in range(first - 2, first + 2)}
    rises = {at: peaks[at] / (peaks[at - 1] + MOVEMENT) for at in range(stop - 1, stop + 2)}
    return max(falls, key=falls.__getitem__), max(rises, key=rises.__getitem__)


def _resumes(survey: Survey, edges: NDArray[np.intp]) -> bool:
    """Whether what moved last is still there when the picture moves again; a mover that has left is not."""
    last, first = survey.steps(edges).change
    movers = np.maximum(last - MOVEMENT, 0)
    return bool(movers[first > np.maximum(last / 3, MOVEMENT)].sum() > _LEAST_RESUMED * movers.sum())
