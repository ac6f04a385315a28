"""Scans a clip in one pass and words what the network marked."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.removal.camera import CameraWatch
from fz_video.removal.decide import LEAST_FRAMES, Removal, weigh
from fz_video.removal.network import CELL, SHIPPED, Localiser
from fz_video.removal.plugin import NAME, Options
from fz_video.removal.scan import Grey, scan, working_size
from fz_video.removal.tracks import Marks, Spot, follow

_LEAST_SIDE = 4 * CELL
_NEAR_MISS = 1.0  # of evidence
_WEAK = "The marked region may be a removal, but light, shadows and reflections can look as much like one."


def detect(video: fz.Video, options: Options, runtime: fz.Runtime) -> fz.Detection:
    weights, device = fz.load_weights(options.weights or SHIPPED, NAME), runtime.torch_device()
    model, camera = Localiser(), CameraWatch()
    weights.load_into(model)
    indices: list[int] = []
    times: list[float] = []

    def watched() -> Iterator[Grey]:
        for frame in video:
            indices.append(frame.index)
            times.append(frame.time)
            camera.add(frame.grey)
            yield options.visible(frame.grey)

    with runtime.torch_precision(device):
        marks = follow(scan(watched(), model.to(device).eval(), device))
    start, moving = indices[0], camera.moving()
    least = options.least_odds()
    removals = weigh(marks, moving, least)
    sure = [removal for removal in removals if removal.evidence >= least]
    shown = sure or [removal for removal in removals if removal.evidence >= least - _NEAR_MISS]
    scores, flagged = _frame_scores(marks, removals, moving), np.zeros(len(times), bool)
    for removal in sure:
        flagged[removal.frames] = True
    reason = _doubt(video, moving, start) or (_WEAK if shown and not sure else None)
    return fz.Detection(
        "found" if sure else "inconclusive" if reason else "not-found",
        float(scores.max()),
        tuple(_finding(removal, video, start) for removal in shown),
        reason,
        frame_scores=fz.FrameScores(start, tuple(times), tuple(scores.tolist()), tuple(flagged.tolist())),
        details={"weights_sha256": weights.sha256, "analysed_size": working_size(video.width, video.height)},
    )


def _score(evidence: float) -> float:
    return round(1 / (1 + math.exp(-max(evidence, -30))), 4)


def _frame_scores(marks: Marks, removals: list[Removal], moving: NDArray[np.bool_]) -> NDArray[np.float64]:
    """A frame has the score of its best track; without one, a low score that still follows its highest cells."""
    scores = np.where(moving, 0, [_score(min(peak, 0) - 6) for peak in marks.peaks])
    for removal in removals:
        scores[removal.frames] = scores[removal.frames].clip(min=_score(removal.evidence))
    return scores


def _doubt(video: fz.Video, moving: NDArray[np.bool_], start: int) -> str | None:
    if len(moving) < 2 * LEAST_FRAMES or min(video.width, video.height) < _LEAST_SIDE:
        return f"The method needs at least {2 * LEAST_FRAMES} frames of {_LEAST_SIDE}×{_LEAST_SIDE} pixels."
    if not moving.any():
        return None
    first, last = np.flatnonzero(moving)[[0, -1]] + start
    when = "throughout" if moving.all() else f"in {moving.sum()} frames between {first} and {last}"
    return f"The camera moves {when}, and removals can be judged only while it is still."


def _finding(removal: Removal, video: fz.Video, start: int) -> fz.Finding:
    by_frame = itertools.groupby(removal.spots, lambda spot: spot.frame)
    track = tuple((start + frame, *_box(list(spots), video)) for frame, spots in by_frame)
    region = fz.Region(_box(removal.spots, video), "altered", frames=(track[0][0], track[-1][0]))
    return fz.Finding(_score(removal.evidence), (region,), "a mover seems to have been painted out", track=track)


def _box(spots: list[Spot], video: fz.Video) -> fz.Box:
    size = np.array([video.width, video.height])
    cell, boxes = CELL * size / working_size(*size), np.array([spot.box for spot in spots])
    low, high = (boxes[:, :2].min(0) * cell).astype(int), np.minimum(np.ceil(boxes[:, 2:].max(0) * cell), size)
    x, y, width, height = map(int, (*low, *(high - low)))
    return x, y, width, height
