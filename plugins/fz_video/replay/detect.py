"""Indexes a clip in one pass, searches the index and words what repeats."""

from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

import fz
from fz_video.cadence import Cadence
from fz_video.motion import Grey
from fz_video.replay.in_place import find_in_place
from fz_video.replay.index import Index, Indexer
from fz_video.replay.match import Match
from fz_video.replay.moved import find_moved
from fz_video.replay.pictures import between_seams, confirmed
from fz_video.replay.seams import find_between_seams
from fz_video.replay.turns import TURNS, in_the_clip, with_turned
from fz_video.screening import ScreeningOptions
from fz_video.survey import BATCH, Survey, Surveyed

LEAST_FRAMES = 20
_FEW_REPEATS = 1.03, 1.8  # frames for each distinct one, between which either may be the frames that were pasted
_LEAST_SEAMED = 0.5  # strength; any two stretches of a clip have some, which is no near miss
_LEAST_GLIDE = 0.1  # pixels of a thumbnail in a frame
_EVEN = 0.25  # share of a glide by which it may vary in time and across the picture; a hand varies more
_SEAM = 2.0  # times the usual change that the flow leaves unexplained
_PATROL = "The view glides evenly over the same ground twice. A motorised camera on its round does that too."


class Repeat(NamedTuple):
    """A match, and the cadence whose distinct frames it counts."""

    match: Match
    cadence: Cadence

    @property
    def frames(self) -> range:
        return range(self.cadence.showing(self.match.first).start, self.cadence.showing(self.match.last).stop)


def detect(video: fz.Video, options: ScreeningOptions, runtime: fz.Runtime) -> fz.Detection:
    indexer, surveyed = Indexer(video.width, video.height, video.rate), Surveyed(video, options)
    for frame, grey in surveyed:
        indexer.add(grey, frame.key)
    index, survey = indexer.finish(), surveyed.survey
    repeats = _with_seamed(_by_signs(index, survey), survey, index.size)
    shown = [repeat for repeat in repeats if _score(repeat.match) >= options.least_score()]
    findings = tuple(_finding(*repeat, index.size, survey.first) for repeat in shown)
    count = len(survey.times)
    scores, flagged = np.zeros(count), np.zeros(count, bool)
    for repeat in reversed(repeats):
        for region in _finding(*repeat, index.size, 0).regions:
            if region.frames and region.role != "source":
                frames = slice(region.frames[0], region.frames[1] + 1)
                scores[frames] = _score(repeat.match)
                flagged[frames] = _score(repeat.match) >= options.least_score()
    frame_scores = survey.frame_scores(scores, flagged, options.least_score())
    detection = fz.Detection("found", float(scores.max()), findings, frame_scores=frame_scores)
    if any(repeat.match.doubt is None for repeat in shown):
        return detection
    reason = shown[0].match.doubt if shown else None
    if count < LEAST_FRAMES:
        reason = f"A repeat needs at least {LEAST_FRAMES} frames to show, and there are {count}."
    return replace(detection, status="inconclusive" if reason else "not-found", reason=reason)


def _by_signs(index: Index, survey: Survey) -> list[Repeat]:
    accounts = ((search(index.of(one.distinct), survey.glimpses[one.distinct]), one) for one in _cadences(survey))
    matches, cadence = max(accounts, key=lambda account: max((match.strength for match in account[0]), default=0))
    matches = [replace(match, doubt=_PATROL) if _in_a_sweep(match, survey, cadence) else match for match in matches]
    return [Repeat(match, cadence) for match in matches]


def _with_seamed(repeats: list[Repeat], survey: Survey, size: tuple[int, int]) -> list[Repeat]:
    """With the repeats between seams that the signs missed, or showed only weakly. The strongest come first."""
    seamed = (match for match in find_between_seams(survey, size) if match.strength >= _LEAST_SEAMED)
    for match in sorted(seamed, key=lambda match: -match.strength):
        new = Repeat(match, _every_frame(survey))
        rivals = [known for known in repeats if _overlap(known.frames, new.frames)]
        if all(known.match.strength < min(match.strength, 1) for known in rivals):
            repeats = [*(known for known in repeats if not _overlap(known.frames, new.frames)), new]
    return sorted(repeats, key=lambda repeat: -repeat.match.strength)


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _every_frame(survey: Survey) -> Cadence:
    return Cadence(np.arange(len(survey.times)), len(survey.times))


def _cadences(survey: Survey) -> list[Cadence]:
    """The frames to search. A paste keeps one lag among the distinct frames if it was made before the clip was padded,
    and among all frames if it was made afterwards; but among many repeats, nothing else can be seen."""
    found, every = survey.cadence, _every_frame(survey)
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


def _finding(match: Match, cadence: Cadence, size: tuple[int, int], start: int) -> fz.Finding:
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
    return fz.Finding(_score(match), regions, _description(match, lag, size), details=details)


def _description(match: Match, lag: int, size: tuple[int, int]) -> str:
    what = "whole frames repeat" if match.box == (0, 0, *size) else "a region repeats"
    when = f"every {lag} frames" if match.looped else f"{lag} frames apart"
    how = {"backwards": match.turn.backwards, "mirrored": match.turn.mirrored, "at another place": match.core is None}
    return ", ".join([f"{what} {when}", *(words for words, applies in how.items() if applies)])
