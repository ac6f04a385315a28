"""Finds stretches that run faster or slower than the footage on both sides of them.

If frames were dropped or interpolated, everything that moves lengthens or shortens its stride from one step to the
next, which real movers, having inertia, do not do together. If frames were repeated, or repeats dropped, the cadence
changes and the strides do not.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fz_video.cadence import MOVEMENT, Series
from fz_video.stretch import true_runs
from fz_video.survey import BATCH, Steps, Survey
from fz_video.timeline.events import CERTAIN, NEAR_MISS, Event, weighed

_LEAST_SECONDS = 0.4
_WINDOW = 6  # steps on either side of an edge that show the pace
_NEAR = 3  # steps on either side that show the same movers
_STILL, _MOVING = 1.5, 7.5  # grey levels of change over which a cell's weight as a mover rises
_TRAVEL_NOISE = 0.02  # pixels
_LEAST_SHIFT = 0.3  # doublings of the stride, for an edge to be examined
_MOST_SHIFT = 2.6  # doublings: the flow loses movers at over six times their speed, so more is a mover that appears
# A logistic fit to 550 edges of 2 to 4 times the speed against 4,100 changes of stride in authentic footage, rounded.
_WEIGHTS = {"sudden": 3.7, "lasting": 2.5, "unsteady": -1.2, "drift": -1.2, "movers": 0.65, "blur": 2.1, "course": 0.75}
_EDGE_LIMIT = 11.2
_LEAST_EDGE = -5.0  # evidence with which an edge can still be one of a pair
_RIVALS = 3  # the strongest other edges of the clip, which show what its movers do by themselves
_NO_RIVAL = -4.0
_USUAL_STEPS = 40  # in a stretch; a longer one has more chances of meeting an unrelated edge
_CONTEXT = 30  # steps on either side with which a stretch is compared as a whole
# A second fit, to 73 stretches against 8,500 pairs of opposite edges in authentic footage, none of which it passes.
_PAIR_WEIGHTS = {"edges": 0.9, "rivals": -1.45, "plateau": 6.4, "length": -3.2, "slower": -2.0}
_PAIR_LIMIT = 8.3
_KEPT_SHARE = 0.55  # of a change of stride or of cadence that the other must leave over, for the speed to differ

_OTHER_CADENCE = 1.55  # times the usual length of a run; padding by 2.5 alternates within 1.5
_LEAST_HASTE = 0.7  # doublings by which a stretch's runs differ from the usual, on average
_LEAST_RUNS = 3
_MOST_SURPRISE = 3.0  # for one run
_CADENCE_LIMIT = 8.0  # of surprise in a clip of 100 distinct frames: three odd runs, if there are no others


@dataclass(frozen=True)
class Edge:
    """From `step` on, strides are longer by `shift` doublings."""

    step: int
    shift: float
    evidence: float


def find_speed_changes(survey: Survey, rate: float) -> list[Event]:
    """Weak ones included; of those that overlap, the strongest."""
    distinct, events = survey.cadence.distinct, list[Event]()
    if len(distinct) <= 2 * _WINDOW + _LEAST_RUNS:
        return []
    strides = _strides(survey)
    stretches = [*_of_other_stride(survey, strides), *_of_other_cadence(survey, strides)]
    for evidence, first, stop, factor in sorted(stretches, reverse=True):
        frames = int(distinct[first - 1]) + 1, int(distinct[stop - 1])
        event = Event("speed", *frames, min(evidence, CERTAIN), factor=factor)
        long_enough = frames[1] - frames[0] + 1 >= _LEAST_SECONDS * rate
        if long_enough and evidence > -NEAR_MISS and not any(event.meets(known, 0) for known in events):
            events.append(event)
    return events


def _strides(survey: Survey) -> Series:
    """(distinct frames,) the logarithm of the stride, up to a constant, summed from the ratio of each step to the last.

    A ratio is taken over the cells that move in both steps, so movers that come and go leave it alone.
    """
    distinct, ratios = survey.cadence.distinct, [np.zeros(1)]
    for first in range(0, len(distinct) - 1, BATCH):
        steps = survey.steps(distinct[first : first + BATCH + 1])
        movers = _as_movers(np.minimum(steps.change[1:], steps.change[:-1]))
        growth = np.diff(np.log2(np.linalg.norm(steps.travel, axis=-1) + _TRAVEL_NOISE), axis=0)
        ratios.append((movers * growth).sum((1, 2)) / (movers.sum((1, 2)) + 1))
    return np.cumsum(np.concatenate(ratios))


def _as_movers(change: Series) -> Series:
    return np.asarray(change.clip(_STILL, _MOVING) - _STILL)


def _of_other_stride(survey: Survey, strides: Series) -> Iterator[tuple[float, int, int, float]]:
    """Evidence, first step, stop and factor of each stretch between two opposite edges."""
    distinct, sizes = survey.cadence.distinct, abs(np.diff(strides, prepend=0))
    sudden = np.flatnonzero((sizes >= _LEAST_SHIFT) & (sizes <= _MOST_SHIFT)).tolist()
    examined = (_edge(survey, strides, step) for step in sudden if _WINDOW < step <= len(distinct) - _WINDOW)
    edges = [edge for edge in examined if edge.evidence >= _LEAST_EDGE]
    strongest = sorted(edges, key=lambda edge: -edge.evidence)[: _RIVALS + 6]
    for number, start in enumerate(edges):
        for end in edges[number + 1 : number + 9]:
            steps = end.step - start.step
            if start.shift * end.shift >= 0 or steps < _WINDOW:
                continue
            shift = (start.shift - end.shift) / 2
            if not _speed_differs(distinct, start.step, end.step, shift):
                continue
            rivals = [edge.evidence for edge in strongest if min(abs(edge.step - own.step) for own in (start, end)) > 1]
            measures = {
                "edges": start.evidence + end.evidence,
                "rivals": max(float(np.mean([*rivals, *[_NO_RIVAL] * _RIVALS][:_RIVALS])), _NO_RIVAL),
                "plateau": _plateau(math.copysign(1, shift) * survey.levels[distinct, 1], start.step, end.step),
                "length": math.log(max(steps / _USUAL_STEPS, 1)),
                "slower": shift < 0,  # rare without repeats, and common among real movers
            }
            yield weighed(_PAIR_WEIGHTS, measures) - _PAIR_LIMIT, start.step, end.step, 2**shift


def _plateau(levels: Series, first: int, stop: int) -> float:
    """The chance that a step of the stretch has a higher level than one around it."""
    around = np.r_[levels[max(first - _CONTEXT, 1) : first], levels[stop : stop + _CONTEXT]]
    return float((levels[first:stop, None] > around).mean())


def _edge(survey: Survey, strides: Series, step: int) -> Edge:
    """The log odds that the speed changes at a step, in the direction in which the stride does."""
    sudden = float(strides[step] - strides[step - 1])
    sign = math.copysign(1, sudden)
    before, after = sign * strides[step - _WINDOW : step], sign * strides[step : step + _WINDOW]
    shift = float(after[:_NEAR].mean() - before[-_NEAR:].mean())
    if shift < _LEAST_SHIFT:
        return Edge(step, sudden, -math.inf)
    measures = {
        "sudden": min(abs(sudden), 1),
        "lasting": min(float(after.mean() - before.mean()), 1.2),
        "unsteady": math.log2(before.std() + after.std() + 0.1),
        "drift": abs(shift - abs(sudden)),
    } | _of_movers(survey.steps(survey.cadence.distinct[step - _NEAR : step + _NEAR]), sign)
    return Edge(step, sign * shift, weighed(_WEIGHTS, measures) - _EDGE_LIMIT)


def _of_movers(steps: Steps, sign: float) -> dict[str, float]:
    """Of the cells that move on both sides of the middle of `steps`: how many they are, in doublings, how much more
    of them the flow leaves unexplained on the faster side, and how well they keep their course, as a cosine."""
    change, residual, travel = (
        cells.reshape(2, _NEAR, *cells.shape[1:]).mean(1) for cells in (steps.change, steps.residual, steps.travel)
    )
    movers = _as_movers(change.min(0))
    weights = movers / (movers.sum() + _MOVING / 2)
    cosine = (travel[0] * travel[1]).sum(-1) / (np.linalg.norm(travel, axis=-1).prod(0) + _TRAVEL_NOISE**2)
    return {
        "movers": min(math.log2(1 + np.count_nonzero(movers)), 6),
        "blur": sign * float((weights * np.log2((residual[1] + 0.5) / (residual[0] + 0.5))).sum()),
        "course": float((weights * cosine).sum()),
    }


def _of_other_cadence(survey: Survey, strides: Series) -> Iterator[tuple[float, int, int, float]]:
    """The same for each stretch whose frames are all shown for longer, or for shorter, than the clip's usual."""
    distinct = survey.cadence.distinct
    runs, moves = np.diff(distinct, prepend=-1).astype(float), survey.peaks[distinct] >= MOVEMENT
    if survey.cadence.blended or not moves.any():  # blends are not all found, so their runs are uneven
        return
    usual = np.median(ndimage.uniform_filter1d(runs[moves], _WINDOW))
    longer, shorter = moves & (runs >= usual * _OTHER_CADENCE), moves & (runs <= usual / _OTHER_CADENCE)
    for odd in (longer, shorter):
        # Where the footage had repeats of its own, a run among the odd ones may look usual.
        for first, stop in true_runs(odd | ndimage.binary_closing(odd, np.ones(2))):
            if stop - first < _LEAST_RUNS or first <= _NEAR or stop + _NEAR > len(distinct):
                continue
            outside = np.r_[first - _NEAR : first, stop : stop + _NEAR]
            haste = math.log2(usual / runs[first:stop].mean())
            shift = _shift(strides, first, stop)
            # A recorder that lowers its rate shows each frame for longer, but takes longer strides too.
            if moves[outside].all() and abs(haste) >= _LEAST_HASTE and (haste + shift) / haste > _KEPT_SHARE:
                elsewhere = ((longer | shorter).sum() - odd[first:stop].sum() + 1) / (moves.sum() - (stop - first) + 2)
                # Each odd run in a row is as surprising as odd runs are rare in the rest of the clip.
                surprise = min(-math.log(elsewhere), _MOST_SURPRISE) * odd[first:stop].sum()
                yield surprise - _CADENCE_LIMIT - math.log(len(distinct) / 100), first, stop, 2**haste


def _shift(pace: Series, first: int, stop: int) -> float:
    """By how much a series just inside a stretch exceeds that just outside it."""
    inside = np.r_[pace[first : first + _NEAR], pace[stop - _NEAR : stop]]
    outside = np.r_[pace[first - _NEAR : first], pace[stop : stop + _NEAR]]
    return float(inside.mean() - outside.mean())


def _speed_differs(distinct: NDArray[np.intp], first: int, stop: int, shift: float) -> bool:
    """Whether strides that are longer by `shift` are not simply shown for longer."""
    lingering = _shift(np.log2(np.diff(distinct, prepend=-1)), first, stop)
    return (shift - lingering) / shift > _KEPT_SHARE
