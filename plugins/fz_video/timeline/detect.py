"""Surveys a clip in one pass and words the breaks in its time."""

import numpy as np
from scipy.special import expit

import fz
from fz_video.cadence import MOVEMENT
from fz_video.screening import ScreeningOptions
from fz_video.survey import Survey, Surveyed
from fz_video.timeline.account import LEAST_FRAMES, find_events, summarised
from fz_video.timeline.events import STATEMENTS, Event
from fz_video.timeline.judge import shipped_weights
from fz_video.timeline.wording import INNOCENT_CAUSES, describe

_DOUBT = 0.7  # of evidence under the limit, within which an event is shown but not called found
_WEAK = "Time may break at the marked frames, but sudden movement or a few dropped frames can look as much like it."


def detect(video: fz.Video, options: ScreeningOptions, runtime: fz.Runtime) -> fz.Detection:
    survey, least = Surveyed(video, options).whole(), options.least_odds()
    events = find_events(survey, video.rate, least)
    told = summarised([event for event in events if event.evidence >= least], len(survey.times) / video.rate)
    sure = [event for event in told if event.kind not in STATEMENTS]
    shown = told or [event for event in events if event.evidence >= least - _DOUBT]
    scores, flagged = np.zeros(len(survey.times)), np.zeros(len(survey.times), bool)
    for event in events:
        own = np.s_[event.first : event.last + 1]
        scores[own], flagged[own] = scores[own].clip(min=_score(event)), flagged[own] | (event in sure)
    reason = None if sure else _doubt(survey, shown)
    return fz.Detection(
        "found" if sure else "inconclusive" if reason else "not-found",
        float(scores.max()),
        tuple(_finding(event, video, survey) for event in shown),
        reason,
        frame_scores=survey.frame_scores(scores, flagged, options.least_score()),
        details=_details(survey, video.rate),
    )


def _score(event: Event) -> float:
    return round(float(expit(event.evidence)), 4)


def _doubt(survey: Survey, shown: list[Event]) -> str | None:
    if shown and shown[0].kind in STATEMENTS:
        return f"{describe(shown[0]).capitalize()}. {INNOCENT_CAUSES[shown[0].kind]}"
    if shown:
        return _WEAK
    if (distinct := len(survey.cadence.distinct)) < LEAST_FRAMES:
        return f"A break in time needs at least {LEAST_FRAMES} distinct frames to show, and there are {distinct}."
    return None


def _finding(event: Event, video: fz.Video, survey: Survey) -> fz.Finding:
    frames = survey.first + event.first, survey.first + event.last
    facts = {"seconds": event.seconds, "factor": event.factor, "rejoins": event.rejoins, "count": event.count}
    details = {"kind": event.kind, "innocent_causes": INNOCENT_CAUSES[event.kind]}
    return fz.Finding(
        _score(event),
        (fz.Region((0, 0, video.width, video.height), "altered", frames=frames),),
        describe(event),
        details=details | {name: round(value, 3) for name, value in facts.items() if value is not None},
    )


def _details(survey: Survey, rate: float) -> dict[str, object]:
    """The cadence, and in how much of the clip a cut could have shown at all."""
    cadence = survey.cadence
    return {
        "true_rate": round(rate / cadence.period, 2),
        "distinct_frames": len(cadence.distinct),
        "blended": cadence.blended,
        "share_with_movement": round(float(cadence.spread(survey.peaks[cadence.distinct] >= MOVEMENT).mean()), 2),
        "weights_sha256": shipped_weights().sha256,
    }
