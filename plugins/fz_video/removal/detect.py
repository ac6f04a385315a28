"""Scans the distinct frames of a clip, weighs what the networks marked, and answers."""

import itertools
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.removal.cells import CELL, Grey, working_size
from fz_video.removal.decide import LEAST_FRAMES
from fz_video.removal.findings import finding, in_video, score
from fz_video.removal.plugin import NAME, Options
from fz_video.removal.scan import Scan, scan
from fz_video.removal.suspects import MASK, Suspect, gather
from fz_video.removal.weights import SHIPPED, load_networks
from fz_video.survey import Survey, Surveyed
from fz_video.timeline.account import find_events

_LEAST_SIDE = 4 * CELL
_LEAST_DISTINCT = LEAST_FRAMES + 2
_NEAR_MISS = 1.0  # of evidence
_KEPT_BYTES = 100_000_000  # of frames, which spares a short clip a second decoding
_BREAK_REACH = 3  # distinct frames on either side of a break in time that the network's answer to it covers
_UNTRACKED = 6  # logits by which a frame without a track ranks below its highest cells
_MASKED = "A box is covered for the whole clip, as by a privacy mask. What lies behind it cannot be judged."
_WEAK = "The marked region may be altered, but light, shadows, reflections and blur can look much the same."


def detect(video: fz.Video, options: Options, runtime: fz.Runtime) -> fz.Detection:
    weights = fz.load_weights(options.weights or SHIPPED, NAME)
    networks, least = load_networks(weights), options.least_odds()
    survey, greys = _distinct_frames(video, options)
    seen = scan(greys, len(survey.cadence.distinct), networks, runtime)
    times = survey.times[survey.cadence.distinct]
    suspects, overlays = gather(seen, _breaks(survey, video.rate), times, networks.card, least)
    sure = [suspect for suspect in suspects if suspect.evidence >= least]
    shown = sure or [suspect for suspect in suspects if suspect.evidence >= least - _NEAR_MISS]
    scores, flagged = _frame_scores(seen, suspects), np.zeros(len(seen.moving), bool)
    for suspect in sure:
        flagged[suspect.frames] = True
    doubt = _too_little(video, len(seen.moving)) or (_WEAK if shown and not sure else None)
    return fz.Detection(
        "found" if sure else "inconclusive" if doubt else "not-found",
        float(scores.max()),
        tuple(finding(suspect, video, survey) for suspect in shown),
        doubt or (_MASKED if any(name == MASK for name, _ in overlays) else None),
        frame_scores=survey.frame_scores(
            survey.cadence.spread(scores), survey.cadence.spread(flagged), options.least_score()
        ),
        details={"weights_sha256": weights.sha256, "analysed_size": working_size(video.width, video.height)},
        areas=tuple(fz.Area(in_video(edges, video), name, examined=False) for name, edges in overlays),
    )


def _distinct_frames(video: fz.Video, options: Options) -> tuple[Survey, Iterator[Grey]]:
    """Which frames are distinct is known only at the clip's end, so a long one is decoded a second time."""
    surveyed, room, kept = Surveyed(video, options), _KEPT_BYTES, deque[Grey]()
    for _, grey in surveyed:
        room -= grey.nbytes
        kept.append(grey) if room >= 0 else kept.clear()
    wanted = np.zeros(surveyed.survey.cadence.frames, bool)
    wanted[surveyed.survey.cadence.distinct] = True
    if kept:
        return surveyed.survey, itertools.compress((kept.popleft() for _ in wanted), wanted)
    return surveyed.survey, (options.visible(frame.grey) for frame in itertools.compress(video, wanted))


def _breaks(survey: Survey, rate: float) -> NDArray[np.bool_]:
    """(distinct frames,) those about a break in time. Movers vanish and stand still there without being painted out."""
    distinct = survey.cadence.distinct
    broken = np.zeros(len(distinct), bool)
    for event in (event for event in find_events(survey, rate) if event.evidence >= 0):
        first, last = np.searchsorted(distinct, [event.first, event.last], "right") - 1
        # Only in a freeze is there nothing to judge between the ends; a removal can itself look like an insertion.
        stretches = [(first, last)] if event.kind == "freeze" else [(first, first), (last, last)]
        for start, end in stretches:
            broken[max(start - _BREAK_REACH + 1, 0) : end + _BREAK_REACH] = True
    return broken


def _frame_scores(seen: Scan, suspects: list[Suspect]) -> NDArray[np.float64]:
    """A frame has the score of its best track; without one, a low score that still follows its highest cells."""
    peaks = np.where(seen.moving, seen.filled.peaks, seen.removed.peaks)
    scores = np.array([score(min(peak, 0) - _UNTRACKED) for peak in peaks])
    for suspect in suspects:
        scores[suspect.frames] = scores[suspect.frames].clip(min=score(suspect.evidence))
    return scores


def _too_little(video: fz.Video, distinct: int) -> str | None:
    if distinct < _LEAST_DISTINCT or min(video.width, video.height) < _LEAST_SIDE:
        return f"The method needs at least {_LEAST_DISTINCT} distinct frames of {_LEAST_SIDE}×{_LEAST_SIDE} pixels."
    return None
