"""Finds the steps at which the picture jumps: things move much farther than in the steps around, or the scene changes.

A key frame renews the noise everywhere and a caption changes one place, but only a jump in time throws off everything
that is moving. So the evidence is mostly taken from the cells that move just before and after the step.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_video.survey import Steps, Survey
from fz_video.timeline.events import CERTAIN, NEAR_MISS, Event, weighed
from fz_video.timeline.pictures import distance, light_changes, likeness, overlap

_AROUND = 4  # steps on either side that show what is usual
_LEAST_PEAK = 4.0  # grey levels by which a jump must change its most changed cells
_LEAST_RISE = 1.2  # times the usual change or residual, for a step to be examined at all
_LEVEL_FLOOR = 0.3  # grey levels, added to both sides of that ratio

_OTHER_SCENE = 0.3  # likeness under which two glimpses show different scenes
_SAME_SCENE = 0.6  # likeness that the steps beside a change of scene keep; a whip pan does not
_SAME_PLACE = 0.47  # overlap from which the camera has only turned; 99% of unrelated scenes stay under it
_RETURN = 0.5  # share of a jump's distance within which the picture comes back after a blink or a glitch

_STILL, _MOVING = 2.0, 10.0  # grey levels of change over which a cell's weight as a mover rises
_PRIOR_WEIGHT = 5.0  # of no evidence, in that unit: one or two faint cells prove nothing
_TRAVEL_NOISE = 0.15  # pixels
_LEAP_STEPS = 5
# A logistic fit to 950 cuts of 0.5 to 2 s against 2,200 lively steps of authentic footage, rounded. Of those, the
# limit lets through one, at which the source had itself lost frames.
_WEIGHTS = {"swerve": 3.2, "upset": 3.2, "leap": 2.2, "novelty": 0.75}
_LIMIT = 7.0

_LONGEST_MEASURE = 3.0  # seconds of footage against which a jump's length is measured
_STILL_GROWING = 1.15  # a distance that grows by less than this when the time doubles no longer measures time


def find_jumps(survey: Survey, rate: float) -> list[Event]:
    """Cuts and changes of scene, weak ones included, in the order of time."""
    distinct, events = survey.cadence.distinct, []
    for step in _lively_steps(survey):
        frame, glimpses = int(distinct[step]), survey.glimpses[_around(distinct, step, _LEAP_STEPS + 1)]
        if _scene_changes(glimpses):
            same_place = overlap(*glimpses[_LEAP_STEPS : _LEAP_STEPS + 2]) > _SAME_PLACE
            events.append(Event("cut" if same_place else "scene-change", frame - 1, frame, CERTAIN))
        elif not (light_changes(*glimpses[_LEAP_STEPS : _LEAP_STEPS + 2]) or _comes_back(glimpses)):
            evidence = _evidence(survey.steps(_around(distinct[1:], step - 1, _AROUND)), glimpses)
            if evidence > -NEAR_MISS:
                seconds, at_least = _length(survey, frame, rate)
                events.append(Event("cut", frame - 1, frame, min(evidence, CERTAIN), seconds, at_least))
    return events


def _around(positions: NDArray[np.intp], middle: int, reach: int) -> NDArray[np.intp]:
    """`reach` positions on either side of one. Beyond the ends, the first or the last stands in."""
    return np.take(positions, np.arange(middle - reach, middle + reach + 1), mode="clip")


def _lively_steps(survey: Survey) -> Iterator[int]:
    """The steps that change more than all but one of those around them. A clip's outermost steps have no context."""
    distinct = survey.cadence.distinct
    if len(distinct) <= 2 * _AROUND:
        return
    levels = survey.levels[distinct[1:]] + _LEVEL_FLOOR
    padded = np.pad(levels, [(_AROUND, _AROUND), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * _AROUND + 1, axis=0)
    usual = np.sort(np.delete(windows, _AROUND, axis=-1))[..., -2]
    lively = (levels > _LEAST_RISE * usual).any(1) & (survey.peaks[distinct[1:]] >= _LEAST_PEAK)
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


def _evidence(steps: Steps, glimpses: NDArray[np.uint8]) -> float:
    """Log odds, from the limit, that time jumps at the middle one of `steps`."""
    beside = [_AROUND - 1, _AROUND + 1]
    movers = steps.change[beside].max(0).clip(_STILL, _MOVING) - _STILL
    weights = movers / (movers.sum() + _PRIOR_WEIGHT)
    measures = {
        "swerve": float((weights * _swerve(steps.travel)).sum()),
        "upset": float((weights * _upset(steps.residual)).sum()),
        "leap": _leap(glimpses),
        "novelty": _novelty(steps),
    }
    return weighed(_WEIGHTS, measures) - _LIMIT


def _usual(cells: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each cell's level beside the middle step, or in the steps around if an uneven cadence makes those larger."""
    around = np.sort(np.delete(cells, _AROUND, axis=0), axis=0)[-2]
    return np.asarray(np.maximum(cells[[_AROUND - 1, _AROUND + 1]].max(0), around))


def _swerve(travel: NDArray[np.float32]) -> NDArray[np.float32]:
    """How far each cell's travel departs from that in the steps beside, in doublings of its usual speed."""
    expected = (travel[_AROUND - 1] + travel[_AROUND + 1]) / 2
    usual_speed = _usual(np.linalg.norm(travel, axis=-1))
    departure = np.linalg.norm(travel[_AROUND] - expected, axis=-1) / (usual_speed + _TRAVEL_NOISE)
    return np.asarray(np.log2(1 + departure).clip(max=2.5))


def _upset(residual: NDArray[np.float32]) -> NDArray[np.float32]:
    """How much worse the flow explains each cell than in the steps beside, in doublings."""
    usual = _usual(residual)
    return np.asarray(np.log2((residual[_AROUND] + 1) / (usual + 1)).clip(-1, 1.5))


def _leap(glimpses: NDArray[np.uint8]) -> float:
    """By how many doublings the one step changes the picture more than the `_LEAP_STEPS` before or after it do."""
    before, after = glimpses[_LEAP_STEPS : _LEAP_STEPS + 2]
    usual = max(distance(glimpses[0], before), distance(after, glimpses[-2]))
    return min(math.log2(distance(before, after) / usual), 1)


def _novelty(steps: Steps) -> float:
    """How much appears that neither the flow nor a key frame explains, in doublings of about one cell's worth."""
    change, residual = (np.delete(cells, _AROUND, axis=0).max(0) for cells in (steps.change, steps.residual))
    # A key frame, also that of an earlier encoding, lifts even the quieter cells by up to four grey levels.
    pulse = np.clip(np.quantile(steps.change[_AROUND], 0.75) - np.quantile(change, 0.75), 0, 4)
    explained = 1.5 * residual + 3 * (1 + pulse)
    unexplained = float(np.maximum(steps.residual[_AROUND] - explained, 0).sum())
    return min(math.log2(1 + unexplained / _MOVING), 5)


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
