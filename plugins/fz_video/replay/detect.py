"""Indexes a clip in one pass, searches the index and words what repeats."""

from dataclasses import replace

import numpy as np

import fz
from fz_video.replay.in_place import find_in_place
from fz_video.replay.index import Index, Indexer
from fz_video.replay.match import Match
from fz_video.replay.moved import find_moved
from fz_video.screening import ScreeningOptions

LEAST_FRAMES = 20


def detect(video: fz.Video, options: ScreeningOptions, runtime: fz.Runtime) -> fz.Detection:
    indexer, start, times = Indexer(video.width, video.height, video.rate), 0, list[float]()
    for frame in video:
        start = frame.index - len(times)
        times.append(frame.time)
        indexer.add(options.visible(frame.grey), frame.key)
    index = indexer.finish()
    matches = search(index)
    shown = [match for match in matches if _score(match) >= options.least_score()]
    findings = tuple(_finding(match, index, start) for match in shown)
    scores, flagged = np.zeros(len(times)), np.zeros(len(times), bool)
    for match in reversed(matches):
        for region in _finding(match, index, 0).regions:
            if region.frames and region.role != "source":
                frames = slice(region.frames[0], region.frames[1] + 1)
                scores[frames] = _score(match)
                flagged[frames] = match in shown
    frame_scores = fz.FrameScores(start, tuple(times), tuple(scores.tolist()), tuple(flagged.tolist()))
    detection = fz.Detection("found", float(scores.max()), findings, frame_scores=frame_scores)
    if any(match.doubt is None for match in shown):
        return detection
    reason = shown[0].doubt if shown else None
    if len(times) < LEAST_FRAMES:
        reason = f"A repeat needs at least {LEAST_FRAMES} frames to show, and there are {len(times)}."
    return replace(detection, status="inconclusive" if reason else "not-found", reason=reason)


def search(index: Index) -> list[Match]:
    """The distinct repeats of a clip, the strongest first. Those with a strength under 1 are near misses."""
    in_place, looping = find_in_place(index), np.zeros(len(index.keys), bool)
    for match in in_place:
        looping[match.first : match.last + 1] |= match.looped and match.strength >= 1
    candidates = [match for match in (*in_place, *find_moved(index, looping)) if match.strength > 0]
    # A loop also matches at each multiple of its length, over fewer frames: the longest account of it comes first.
    candidates.sort(key=lambda match: (-min(match.strength, 1), match.first - match.last, match.lag))
    distinct: list[Match] = []
    for match in candidates:
        if not any(_explains(known, match) for known in distinct):
            distinct.append(match)
    return sorted(distinct, key=lambda match: -match.strength)


def _explains(known: Match, other: Match) -> bool:
    shared = min(known.last, other.last) - max(known.first, other.first) + 1
    a, b = known.box, other.box
    meet = all(a[i] < b[i] + b[i + 2] and b[i] < a[i] + a[i + 2] for i in (0, 1))
    return meet and shared > 0.7 * (other.last - other.first + 1)


def _score(match: Match) -> float:
    return round(match.strength**2 / (1 + match.strength**2), 4)


def _finding(match: Match, index: Index, start: int) -> fz.Finding:
    first, last = start + match.first, start + match.last
    source_end = first - 1 if match.looped and match.copy == "later" else last - match.lag
    earlier = fz.Region(match.earlier_box, frames=(first - match.lag, source_end))
    later = fz.Region(match.box, frames=(first, last))
    if match.copy:
        source, copy = (earlier, later) if match.copy == "later" else (later, earlier)
        regions = replace(source, role="source"), replace(copy, role="copy")
    else:
        regions = earlier, later
    what = "whole frames repeat" if match.box == (0, 0, *index.size) else "a region repeats"
    when = f"every {match.lag} frames" if match.looped else f"{match.lag} frames apart"
    where = "" if match.box == match.earlier_box else ", at another place"
    details = {"lag": match.lag, "agreement": round(match.agreement, 3), "rival": round(match.rival, 3)}
    return fz.Finding(_score(match), regions, f"{what} {when}{where}", details=details)
