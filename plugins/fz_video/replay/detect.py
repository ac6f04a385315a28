"""Indexes a clip in one pass, searches the index and words what repeats."""

from dataclasses import asdict, replace

import numpy as np

import fz
from fz_video.cadence import Cadence
from fz_video.motion import Grey
from fz_video.replay.in_place import find_in_place
from fz_video.replay.index import Index, Indexer
from fz_video.replay.match import Match
from fz_video.replay.moved import find_moved
from fz_video.replay.pictures import between_seams, confirmed
from fz_video.replay.turns import TURNS, in_the_clip, with_turned
from fz_video.screening import ScreeningOptions
from fz_video.survey import BATCH, Survey, Surveyed

LEAST_FRAMES = 20
_FEW_REPEATS = 1.03, 1.8  # frames for each distinct one, between which either may be the frames that were pasted
_LEAST_GLIDE = 0.1  # pixels of a thumbnail in a frame
_EVEN = 0.25  # share of a glide by which it may vary in time and across the picture; a hand varies more
_SEAM = 2.0  # times the usual change that the flow leaves unexplained
_PATROL = "The view glides evenly over the same ground twice. A motorised camera on its round does that too."


def detect(video: fz.Video, options: ScreeningOptions, runtime: fz.Runtime) -> fz.Detection:
    indexer, surveyed = Indexer(video.width, video.height, video.rate), Surveyed(video, options)
    for frame, grey in surveyed:
        indexer.add(grey, frame.key)
    index, survey = indexer.finish(), surveyed.survey
    accounts = ((search(index.of(one.distinct), survey.glimpses[one.distinct]), one) for one in _cadences(survey))
    matches, cadence = max(accounts, key=lambda account: max((match.strength for match in account[0]), default=0))
    matches = [replace(match, doubt=_PATROL) if _in_a_sweep(match, survey, cadence) else match for match in matches]
    shown = [match for match in matches if _score(match) >= options.least_score()]
    findings = tuple(_finding(match, index, cadence, survey.first) for match in shown)
    scores, flagged = np.zeros(cadence.frames), np.zeros(cadence.frames, bool)
    for match in reversed(matches):
        for region in _finding(match, index, cadence, 0).regions:
            if region.frames and region.role != "source":
                frames = slice(region.frames[0], region.frames[1] + 1)
                scores[frames] = _score(match)
                flagged[frames] = match in shown
    frame_scores = survey.frame_scores(scores, flagged, options.least_score())
    detection = fz.Detection("found", float(scores.max()), findings, frame_scores=frame_scores)
    if any(match.doubt is None for match in shown):
        return detection
    reason = shown[0].doubt if shown else None
    if cadence.frames < LEAST_FRAMES:
        reason = f"A repeat needs at least {LEAST_FRAMES} frames to show, and there are {cadence.frames}."
    return replace(detection, status="inconclusive" if reason else "not-found", reason=reason)


def _cadences(survey: Survey) -> list[Cadence]:
    """The frames to search. A paste keeps one lag among the distinct frames if it was made before the clip was padded,
    and among all frames if it was made afterwards; but among many repeats, nothing else can be seen."""
    found, every = survey.cadence, Cadence(np.arange(len(survey.times)), len(survey.times))
    return [every] * (found.period < _FEW_REPEATS[1]) + [found] * (found.period > _FEW_REPEATS[0])


def _in_a_sweep(match: Match, survey: Survey, cadence: Cadence) -> bool:
    """Whether a repeat without seams lies where the whole view glides evenly along."""
    travel = survey.steps(cadence.distinct[match.first + 1 : match.last + 1][:BATCH]).travel
    if match.copy or match.turn.mirrored or len(travel) < 2:
        return False
    residuals = survey.levels[cadence.distinct[match.first : match.last + 2], 1]
    if max(residuals[[0, -1]]) > _SEAM * np.median(residuals):
        return False
    glide = np.median(travel, axis=(1, 2))
    speed = np.median(np.linalg.norm(glide, axis=-1))
    jerk = np.median(np.linalg.norm(np.diff(glide, axis=0), axis=-1))
    parallax = np.median(np.linalg.norm(travel - glide[:, None, None], axis=-1))
    return bool(speed > _LEAST_GLIDE and max(jerk, parallax) < _EVEN * speed)


def search(index: Index, glimpses: Grey) -> list[Match]:
    """The distinct repeats of a clip, the strongest first. Those with a strength under 1 are near misses."""
    candidates = _candidates(index)
    for turn in TURNS:
        joined = with_turned(index, turn)
        candidates += [in_the_clip(match, joined) for match in _candidates(joined)]
    candidates = [sure for match in candidates if (sure := confirmed(match, glimpses)).strength > 0]
    # A loop also matches at each multiple of its length, over fewer frames: the longest account of it comes first.
    candidates.sort(key=lambda match: (-min(match.strength, 1), match.first - match.last, match.lag))
    distinct: list[Match] = []
    for match in candidates:
        if not any(_explains(known, match) for known in distinct):
            distinct.append(match)
    return [between_seams(match, glimpses, index.size) for match in sorted(distinct, key=lambda match: -match.strength)]


def _candidates(index: Index) -> list[Match]:
    in_place, looping = find_in_place(index), np.zeros(len(index.keys), bool)
    for match in in_place:
        looping[match.first : match.last + 1] |= match.looped and match.strength >= 1
    return [*in_place, *find_moved(index, looping)]


def _explains(known: Match, other: Match) -> bool:
    shared = min(known.last, other.last) - max(known.first, other.first) + 1
    a, b = known.box, other.box
    meet = all(a[i] < b[i] + b[i + 2] and b[i] < a[i] + a[i + 2] for i in (0, 1))
    return meet and shared > 0.7 * (other.last - other.first + 1)


def _score(match: Match) -> float:
    return round(match.strength**2 / (1 + match.strength**2), 4)


def _finding(match: Match, index: Index, cadence: Cadence, start: int) -> fz.Finding:
    def in_file(first: int, last: int) -> tuple[int, int]:
        return start + cadence.showing(first)[0], start + cadence.showing(last)[-1]

    source_first, source_last = sorted(match.source_of(np.array([match.first, match.last])).clip(0).tolist())
    if match.looped and match.copy == "later":
        source_last = match.first - 1
    twin_frames, own_frames = in_file(source_first, source_last), in_file(match.first, match.last)
    earlier, later = fz.Region(match.earlier_box, frames=twin_frames), fz.Region(match.box, frames=own_frames)
    if match.copy:
        source, copy = (earlier, later) if match.copy == "later" else (later, earlier)
        regions = replace(source, role="source"), replace(copy, role="copy")
    else:
        regions = earlier, later
    lag = own_frames[0] - twin_frames[0]
    details = {"lag": lag, "agreement": round(match.agreement, 3), "rival": round(match.rival, 3), **asdict(match.turn)}
    return fz.Finding(_score(match), regions, _description(match, lag, index.size), details=details)


def _description(match: Match, lag: int, size: tuple[int, int]) -> str:
    what = "whole frames repeat" if match.box == (0, 0, *size) else "a region repeats"
    when = f"every {lag} frames" if match.looped else f"{lag} frames apart"
    how = {"backwards": match.turn.backwards, "mirrored": match.turn.mirrored, "at another place": match.core is None}
    return ", ".join([f"{what} {when}", *(words for words, applies in how.items() if applies)])
