"""Finds the steps at which the picture jumps: things move much farther than in the steps around, or the scene changes.

The network tells a cut from a key frame or a caption, as only a jump in time throws off everything that is moving.
Changes of scene need no movement, and are found by the pictures alone.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_video.survey import Survey
from fz_video.timeline.events import CERTAIN, NEAR_MISS, Event
from fz_video.timeline.judge import Odds
from fz_video.timeline.pictures import distance, light_changes, likeness, overlap

_AROUND = 4  # steps on either side that show what is usual
_LEAST_PEAK = 4.0  # grey levels by which a jump must change its most changed cells
_LEAST_RISE = 1.2  # times the usual change or residual, for a step to be examined at all
_LEVEL_FLOOR = 0.3  # grey levels, added to both sides of that ratio

_OTHER_SCENE = 0.3  # likeness under which two glimpses show different scenes
_SAME_SCENE = 0.6  # likeness that the steps beside a change of scene keep; a whip pan does not
_SAME_PLACE = 0.47  # overlap from which the camera has only turned; 99% of unrelated scenes stay under it
_RETURN = 0.5  # share of a jump's distance within which the picture comes back after a blink or a glitch

_LEAP_STEPS = 5  # on either side of a jump, in which that is looked for
_LIMIT = 0.8  # log odds of the network; the few authentic steps above it mostly look like lost frames
_INNOCENT_LOOK = 4.0  # evidence taken from a jump that looks like new light or a blink, as a few cuts do

_LONGEST_MEASURE = 3.0  # seconds of footage against which a jump's length is measured
_STILL_GROWING = 1.15  # a distance that grows by less than this when the time doubles no longer measures time


def find_jumps(survey: Survey, odds: Odds, rate: float) -> list[Event]:
    """Cuts and changes of scene, weak ones included, in the order of time."""
    distinct, events = survey.cadence.distinct, []
    for step in _lively_steps(survey, odds):
        frame, glimpses = int(distinct[step]), survey.glimpses[_around(distinct, step, _LEAP_STEPS + 1)]
        pair, evidence = glimpses[_LEAP_STEPS : _LEAP_STEPS + 2], float(odds.cut[step]) - _LIMIT
        if _scene_changes(glimpses):
            events.append(Event("cut" if overlap(*pair) > _SAME_PLACE else "scene-change", frame - 1, frame, CERTAIN))
            continue
        if not _AROUND <= step <= len(distinct) - _AROUND:
            continue  # too few steps on one side show what is usual
        evidence -= _INNOCENT_LOOK * (light_changes(*pair) or _comes_back(glimpses))
        if evidence > -NEAR_MISS:
            events.append(Event("cut", frame - 1, frame, min(evidence, CERTAIN), *_length(survey, frame, rate)))
    return events


def _around(positions: NDArray[np.intp], middle: int, reach: int) -> NDArray[np.intp]:
    """`reach` positions on either side of one. Beyond the ends, the first or the last stands in."""
    return np.take(positions, np.arange(middle - reach, middle + reach + 1), mode="clip")


def _lively_steps(survey: Survey, odds: Odds) -> Iterator[int]:
    """The steps that the network marks, or that change more than all but one of those around them.

    A clip's outermost steps have no context.
    """
    distinct = survey.cadence.distinct
    levels = survey.levels[distinct[1:]] + _LEVEL_FLOOR
    padded = np.pad(levels, [(_AROUND, _AROUND), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * _AROUND + 1, axis=0)
    usual = np.sort(np.delete(windows, _AROUND, axis=-1))[..., -2]
    lively = (levels > _LEAST_RISE * usual).any(1) & (survey.peaks[distinct[1:]] >= _LEAST_PEAK)
    lively |= odds.cut[1:] > _LIMIT - NEAR_MISS
    yield from (np.flatnonzero(lively[2:-2]) + 3).tolist()


def _scene_changes(glimpses: NDArray[np.uint8]) -> bool:
    before, across, after = (likeness(*glimpses[at : at + 2]) for at in range(_LEAP_STEPS - 1, _LEAP_STEPS + 2))
    if before is None or across is None or after is None:
        return False
    widespread = np.median(cv2.absdiff(*glimpses[_LEAP_STEPS : _LEAP_STEPS + 2])) > _LEAST_PEAK
    return bool(widespread) and across < _OTHER_SCENE and min(before, after) > _SAME_SCENE


def _comes_back(glimpses: NDArray[np.uint8]) -> bool:
    """Whether the pictures on the two sides agree again a few steps from the jump."""
    before, after = glimpses[_LEAP_STEPS::-1][:4], glimpses[_LEAP_STEPS + 1 :][:4]
    pairs = [*((before[0], later) for later in after[1:]), *((earlier, after[0]) for earlier in before[1:])]
    return min(distance(*pair) for pair in pairs) < _RETURN * distance(before[0], after[0])


def _length(survey: Survey, frame: int, rate: float) -> tuple[float | None, bool]:
    """How long the footage beside a jump takes to change as much, in seconds, and whether that is a lower limit.

    Once movers have left their old places, the picture differs no further, and a longer jump looks the same.
    """
    glimpses = survey.glimpses
    jump, lags, usual = distance(glimpses[frame - 1], glimpses[frame]), [0], [0.0]
    lag = math.ceil(survey.cadence.period)
    while lag <= _LONGEST_MEASURE * rate:
        starts = [start for start in (frame - 1 - lag, frame) if 0 <= start < len(glimpses) - lag]
        reached = np.mean([distance(glimpses[start], glimpses[start + lag]) for start in starts] or [0])
        if reached < _STILL_GROWING * usual[-1] or not starts:
            break
        lags, usual, lag = [*lags, lag], [*usual, float(reached)], 2 * lag
    return float(np.interp(jump, usual, lags)) / rate or None, jump > usual[-1] / _STILL_GROWING
