"""Puts the events of a clip together, so that each thing that happened is told once."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fz_video.survey import Survey
from fz_video.timeline.clock import find_clock_faults
from fz_video.timeline.events import Event, Kind
from fz_video.timeline.freezes import find_freezes
from fz_video.timeline.judge import judge
from fz_video.timeline.jumps import find_jumps
from fz_video.timeline.pictures import distance, likeness
from fz_video.timeline.speed import find_speed_changes

LEAST_FRAMES = 9
"""The distinct frames in which a break can show: a step and four on either side."""
_REACH = 2  # distinct frames within which two events are one
_USUAL_LENGTH = 1500  # distinct frames: that of the longest clips on which the limits were chosen
_CAUTION = 0.5  # evidence for each e-fold of that length; 2 for an hour
_JOINS = 0.5  # share of a jump's distance within which the two sides of an insertion meet again
_SMOOTH = 2.0  # times the distance over the last two steps, within which they must also meet
_SAME_SCENE = 0.7  # likeness from which a scene counts as having returned
_MANY_SHOTS = 4  # changes of scene, from which the clip is an edited film or shows several cameras in turn
_MANY_BREAKS = 7  # cuts, gaps and freezes, from which they may be a recorder's habit
_HABIT_SECONDS = 30  # the longest mean time between the breaks of a habit
_UNUSUAL = 4  # times the median length of a habit's breaks, from which one is still told by itself


def find_events(survey: Survey, rate: float, least: float = 0) -> list[Event]:
    """Every break in time, weak ones included, in order. Only one with `least` evidence can explain another away."""
    reach = math.ceil(_REACH * survey.cadence.period)
    jumps, freezes, speeds = _in_the_pictures(survey, rate)
    sure = [jump for jump in jumps if jump.evidence >= least]
    faults = [replace(fault, seen=any(fault.meets(jump, 0) for jump in sure)) for fault in find_clock_faults(survey)]
    stretches = [*_detours(survey, jumps, reach), *freezes, *speeds]
    told = list(faults)
    # A stretch comes before a jump, which may be no more than its edge.
    for event in sorted(stretches, key=_weakness) + sorted(jumps, key=_weakness):
        if not any(known.evidence >= min(least, event.evidence) and _explains(known, event, reach) for known in told):
            told.append(event)
    return sorted(told, key=lambda event: event.first)


def _in_the_pictures(survey: Survey, rate: float) -> list[list[Event]]:
    """Jumps, freezes and changes of speed."""
    if (count := len(survey.cadence.distinct)) < LEAST_FRAMES:
        return [[], [], []]
    odds = judge(survey)
    found = find_jumps(survey, odds, rate), find_freezes(survey, rate), find_speed_changes(survey, odds, rate)
    # A longer clip has more chances of an innocent event that looks wrong, so it needs more evidence.
    caution = _CAUTION * math.log(max(count / _USUAL_LENGTH, 1))
    return [[replace(event, evidence=event.evidence - caution) for event in events] for events in found]


def summarised(events: list[Event], seconds: float) -> list[Event]:
    """The events of a clip of that length, with one statement in place of those that happen all the time."""
    shots = sum({"scene-change": 1, "insertion": 2}.get(event.kind, 0) for event in events)
    if shots >= _MANY_SHOTS and any(event.kind == "scene-change" for event in events):
        faults = [event for event in events if event.kind in ("gap", "reset") and not event.seen]
        events = [_statement("edited", [event for event in events if event not in faults]), *faults]
    breaks = [event for event in events if event.kind not in ("edited", "scene-change", "reset")]
    if len(breaks) < max(_MANY_BREAKS, seconds / _HABIT_SECONDS):
        return events
    # Only timestamps and freezes give a length that can be trusted.
    usual = np.median([event.seconds or 0 for event in breaks])
    habit = [one for one in breaks if one.kind not in ("gap", "freeze") or (one.seconds or 0) < _UNUSUAL * usual]
    return [_statement("unsteady", habit), *(event for event in events if event not in habit)]


def _statement(kind: Kind, events: list[Event]) -> Event:
    return Event(kind, events[0].first, max(event.last for event in events), 0, count=len(events))


def _weakness(event: Event) -> float:
    return -event.evidence


def _explains(known: Event, other: Event, reach: int) -> bool:
    """Whether `other` is an edge of `known`, or the same stretch. A cut in the midst of a stretch is its own event."""
    return any(abs(one - two) <= reach for one in (known.first, known.last) for two in (other.first, other.last))


def _detours(survey: Survey, jumps: list[Event], reach: int) -> Iterator[Event]:
    """What lies between two jumps after which the clip goes on where it left off, or returns to its scene.

    Frames of another scene are an insertion. Those of the same scene may as well be its own frames out of order, so
    they stay two cuts, each of which bears the other out.
    """
    for start, end in itertools.chain(itertools.pairwise(jumps), zip(jumps, jumps[2:], strict=False)):
        left, entered, resumed = survey.glimpses[[start.first, start.last, end.last]]
        usual = distance(survey.glimpses[max(start.first - reach, 0)], left)
        joins = distance(left, resumed) < min(_JOINS * distance(left, entered), _SMOOTH * usual)
        evidence, frames = (start.evidence + end.evidence) / 2, end.last - start.last
        if start.kind == end.kind == "scene-change" and (joins or (likeness(left, resumed) or 0) >= _SAME_SCENE):
            yield Event("insertion", start.last, end.first, evidence)
        elif joins:
            for jump, way in ((start, 1), (end, -1)):
                yield Event("cut", jump.first, jump.last, max(jump.evidence, evidence), rejoins=way * frames)
