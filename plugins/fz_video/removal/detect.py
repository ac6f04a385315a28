"""Scans the distinct frames of a clip and words what the network marked."""

import itertools
import math
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.cadence import Cadence
from fz_video.removal.camera import CameraWatch
from fz_video.removal.decide import FIRST_LIMIT, LEAST_FRAMES, Removal, weigh
from fz_video.removal.network import CELL, SHIPPED, Localiser
from fz_video.removal.plugin import NAME, Options
from fz_video.removal.scan import Grey, scan, working_size
from fz_video.removal.tracks import Marks, Spot, follow
from fz_video.survey import Survey, Surveyed
from fz_video.timeline.account import find_events

_LEAST_SIDE = 4 * CELL
_LEAST_DISTINCT = LEAST_FRAMES + 2
_NEAR_MISS = 1.0  # of evidence
_KEPT_BYTES = 100_000_000  # of frames, which spares a short clip a second decoding
_BREAK_REACH = 3  # distinct frames on either side of a break in time that the network's answer to it covers
_WEAK = "The marked region may be a removal, but light, shadows and reflections can look as much like one."


def detect(video: fz.Video, options: Options, runtime: fz.Runtime) -> fz.Detection:
    weights, device = fz.load_weights(options.weights or SHIPPED, NAME), runtime.torch_device()
    model, camera, least = Localiser(), CameraWatch(), options.least_odds()
    weights.load_into(model)
    survey, greys = _distinct_frames(video, options)
    with runtime.torch_precision(device):
        marks = follow(scan(camera.watching(greys), model.to(device).eval(), device))
    moving = camera.moving()
    removals = weigh(marks, moving, _breaks(survey, video.rate), least, weights.card.get("limit", FIRST_LIMIT))
    sure = [removal for removal in removals if removal.evidence >= least]
    shown = sure or [removal for removal in removals if removal.evidence >= least - _NEAR_MISS]
    scores, flagged = _frame_scores(marks, removals, moving), np.zeros(len(moving), bool)
    for removal in sure:
        flagged[removal.frames] = True
    reason = _doubt(video, moving, survey) or (_WEAK if shown and not sure else None)
    return fz.Detection(
        "found" if sure else "inconclusive" if reason else "not-found",
        float(scores.max()),
        tuple(_finding(removal, video, survey.cadence, survey.first) for removal in shown),
        reason,
        frame_scores=survey.frame_scores(
            survey.cadence.spread(scores), survey.cadence.spread(flagged), options.least_score()
        ),
        details={"weights_sha256": weights.sha256, "analysed_size": working_size(video.width, video.height)},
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


def _score(evidence: float) -> float:
    return round(1 / (1 + math.exp(-max(evidence, -30))), 4)


def _frame_scores(marks: Marks, removals: list[Removal], moving: NDArray[np.bool_]) -> NDArray[np.float64]:
    """A frame has the score of its best track; without one, a low score that still follows its highest cells."""
    scores = np.where(moving, 0, [_score(min(peak, 0) - 6) for peak in marks.peaks])
    for removal in removals:
        scores[removal.frames] = scores[removal.frames].clip(min=_score(removal.evidence))
    return scores


def _doubt(video: fz.Video, moving: NDArray[np.bool_], survey: Survey) -> str | None:
    if len(moving) < _LEAST_DISTINCT or min(video.width, video.height) < _LEAST_SIDE:
        return f"The method needs at least {_LEAST_DISTINCT} distinct frames of {_LEAST_SIDE}×{_LEAST_SIDE} pixels."
    if not moving.any():
        return None
    frames = np.flatnonzero(survey.cadence.spread(moving)) + survey.first
    when = "throughout" if moving.all() else f"in {len(frames)} frames between {frames[0]} and {frames[-1]}"
    return f"The camera moves {when}, and removals can be judged only while it is still."


def _finding(removal: Removal, video: fz.Video, cadence: Cadence, start: int) -> fz.Finding:
    by_frame = itertools.groupby(removal.spots, lambda spot: spot.frame)
    boxes = ((cadence.showing(distinct), _box(list(spots), video)) for distinct, spots in by_frame)
    track = tuple((start + frame, *box) for frames, box in boxes for frame in frames)
    region = fz.Region(_box(removal.spots, video), "altered", frames=(track[0][0], track[-1][0]))
    return fz.Finding(_score(removal.evidence), (region,), "a mover seems to have been painted out", track=track)


def _box(spots: list[Spot], video: fz.Video) -> fz.Box:
    size = np.array([video.width, video.height])
    cell, boxes = CELL * size / working_size(*size), np.array([spot.box for spot in spots])
    low, high = (boxes[:, :2].min(0) * cell).astype(int), np.minimum(np.ceil(boxes[:, 2:].max(0) * cell), size)
    x, y, width, height = map(int, (*low, *(high - low)))
    return x, y, width, height
