"""Finds stretches that run faster or slower than the footage on both sides of them.

Real movers have inertia, and do not change their pace together. So a stretch needs two sudden, opposite changes of
pace, its edges, and the steps between them must look retimed too.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fz_video.cadence import MOVEMENT
from fz_video.motion import Plane
from fz_video.survey import Survey
from fz_video.timeline.events import CERTAIN, NEAR_MISS, Event
from fz_video.timeline.judge import Odds

_LEAST_SECONDS = 0.35
_LEAST_STEPS = 3
_ENDS = 3  # steps at either end of a clip, which have no context
_SAME_EDGE = 2  # steps within which two edges are one
_LEAST_EDGE = -4.0  # log odds with which an edge can still be one of a pair
_PARTNERS = 3  # later edges with which an edge is paired
_INSIDE = 12  # steps from each edge over which a stretch is judged; farther in, the network no longer sees the edge
_RIVALS, _CONTEXT = 4, 60  # the strongest other edges within so many steps show what the movers do by themselves
_NO_RIVAL = -7.0  # log odds of an edge in steady movement
_USUAL_STEPS = 50  # in the longest stretches of the training; a longer one has more chances of an unrelated edge

# A logistic fit, rounded, to 109 retimed stretches against pairs of edges in authentic footage.
_EDGE_SHARE = 0.5  # of a stretch's log odds; the rest comes from the steps between its edges
_RIVAL_WEIGHT = 0.45
_FAST_LIMIT, _SLOW_LIMIT = 0.2, -0.3
_MOST_OVER_EDGE = 1.5  # evidence beyond the log odds of the weaker edge: a quick passer-by has only one
_USUAL_MOVEMENT = 200  # distinct frames with movement, in the clips of that fit
_CAUTION = 0.5  # evidence for each e-fold of that, as any gesture is one more chance of a false finding

_BESIDE = 5  # frames on either side of a stretch that show the usual step of the timestamps
_BY_THE_CLOCK = 0.5  # share of a stretch's speed, in doublings, from which its timestamps account for it


def find_speed_changes(survey: Survey, odds: Odds, rate: float) -> list[Event]:
    """Weak ones included; of those that overlap, the strongest."""
    distinct, events = survey.cadence.distinct, list[Event]()
    caution = _CAUTION * math.log(max(np.count_nonzero(survey.peaks[distinct] >= MOVEMENT) / _USUAL_MOVEMENT, 1))
    fast = _between(odds.faster, odds.fast, odds.slower, _FAST_LIMIT + caution)
    slow = _between(odds.slower, odds.slow, odds.faster, _SLOW_LIMIT + caution)
    for evidence, first, stop in sorted([*fast, *slow], reverse=True):
        frames, speed = (int(distinct[first - 1]) + 1, int(distinct[stop - 1])), float(odds.speed[first:stop].mean())
        too_short = frames[1] - frames[0] + 1 < _LEAST_SECONDS * rate
        if evidence <= -NEAR_MISS or too_short or _timestamps_explain(survey, *frames, speed):
            continue
        event = Event("speed", *frames, min(evidence, CERTAIN), factor=2**speed)
        if not any(event.meets(known, 0) for known in events):
            events.append(event)
    return events


def _between(starts: Plane, inside: Plane, ends: Plane, limit: float) -> Iterator[tuple[float, int, int]]:
    """The evidence, the first step and the stop of each stretch from one kind of edge to the other."""
    stops, edges = _edges(ends), np.maximum(starts, ends)
    for first in _edges(starts).tolist():
        for stop in stops[stops >= first + _LEAST_STEPS][:_PARTNERS].tolist():
            own, its_edges = inside[first:stop], np.array([starts[first], ends[stop]])
            filling = (own[:_INSIDE].mean() + own[-_INSIDE:].mean()) / 2
            odds = (1 - _EDGE_SHARE) * filling + _EDGE_SHARE * its_edges.mean()
            doubt = _RIVAL_WEIGHT * _rivals(edges, first, stop) + math.log(max((stop - first) / _USUAL_STEPS, 1))
            yield float(min(odds - doubt - limit, its_edges.min() + _MOST_OVER_EDGE)), first, stop


def _edges(odds: Plane) -> NDArray[np.intp]:
    """The steps whose odds are higher than those beside them."""
    highest = (odds == ndimage.maximum_filter1d(odds, 2 * _SAME_EDGE + 1)) & (odds > _LEAST_EDGE)
    return np.flatnonzero(highest[_ENDS : 1 - _ENDS]) + _ENDS


def _rivals(edges: Plane, first: int, stop: int) -> float:
    """By how much the strongest other edges nearby exceed none at all: the pace of a gesture changes by itself."""
    steps = np.arange(max(first - _CONTEXT, _ENDS), min(stop + _CONTEXT, len(edges)))
    others = steps[(abs(steps - first) > _SAME_EDGE) & (abs(steps - stop) > _SAME_EDGE)]
    return float((np.sort(edges[others])[-_RIVALS:] - _NO_RIVAL).clip(min=0).sum() / _RIVALS)


def _timestamps_explain(survey: Survey, first: int, last: int, speed: float) -> bool:
    """Whether the frames are shown for as much longer as their strides are, as where a file's rate varies."""
    start = max(first - 1 - _BESIDE, 0)
    steps = np.diff(survey.times[start : last + 1 + _BESIDE])
    inside = np.s_[first - 1 - start : last - start]
    own, usual = steps[inside].mean(), np.median(np.delete(steps, inside))
    return bool(min(usual, own) > 0 and math.log2(own / usual) * speed > _BY_THE_CLOCK * speed**2)
