"""From frame scores to an answer: the window rule, the spans, and whether the weights have earned a verdict."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fz

SHIPPED = Path(__file__).parent / "weights"
WINDOW, MOST_TO_CLEAR, FEWEST_TO_FILL = 10, 3, 7
LEAST_AUC = 0.85
SMALLEST_SIDE = 16

Scorer = Callable[[Iterator[NDArray[np.uint8]]], NDArray[Any]]
"""From T grey frames to (T, places) scores of 0 to 1."""


def chosen_weights(location: str, method: str) -> fz.Weights:
    return fz.load_weights(location if location not in ("", "shipped") else SHIPPED, method)


def window_rule(flagged: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """In each block of 10 frames, 7 or more forged ones make all forged, and 3 or fewer make none.

    A last, shorter block is judged by the same shares.
    """
    refined = flagged.copy()
    for start in range(0, len(refined), WINDOW):
        block = refined[start : start + WINDOW]
        tenths = WINDOW * block.sum() / len(block)
        if not MOST_TO_CLEAR < tenths < FEWEST_TO_FILL:
            block[:] = tenths >= FEWEST_TO_FILL
    return refined


def judge(
    video: fz.Video, scorer: Scorer, places: Sequence[fz.Box], weights: fz.Weights, threshold: float | None, method: str
) -> fz.Detection:
    """Score every frame at each of `places`. A frame is forged if any place is, subject to the window rule."""
    if min(video.width, video.height) < SMALLEST_SIDE:
        return fz.Detection("inconclusive", reason=f"The frames are under {SMALLEST_SIDE} pixels wide or high.")
    first, times = 0, list[float]()

    def greys() -> Iterator[NDArray[np.uint8]]:
        nonlocal first
        for frame in video:
            first = frame.index - len(times)
            times.append(frame.time)
            yield frame.grey

    by_place = scorer(greys()).astype(float).round(5)
    if len(times) < 2:
        return fz.Detection("inconclusive", reason="There is only one frame, and the method compares frames.")
    threshold = weights.card["threshold"] if threshold is None else threshold
    scores = by_place.max(axis=1)
    flagged = window_rule(scores > threshold)
    findings = []
    for start, stop in np.flatnonzero(np.diff(flagged, prepend=False, append=False)).reshape(-1, 2).tolist():
        votes = (by_place[start:stop] > threshold).sum(axis=0)
        box = _union([place for place, count in zip(places, votes, strict=True) if 2 * count >= votes.max()])
        region = fz.Region(box, "altered", frames=(first + start, first + stop - 1))
        findings.append(fz.Finding(scores[start:stop].mean(), (region,), "an object removed or inserted"))
    doubt = _doubt(weights, video, method)
    length = min(WINDOW, len(scores))
    return fz.Detection(
        "inconclusive" if doubt else "found" if findings else "not-found",
        score=min(1.0, np.convolve(scores, np.ones(length), "valid").max() / length),
        findings=tuple(sorted(findings, key=lambda finding: -finding.score)),
        reason=doubt,
        frame_scores=fz.FrameScores(first, tuple(times), tuple(scores.tolist()), tuple(flagged.tolist()), threshold),
        details={"weights_sha256": weights.sha256, "weights_auc": weights.card["auc"], "threshold": threshold},
    )


def _union(boxes: list[fz.Box]) -> fz.Box:
    corners, sizes = np.hsplit(np.array(boxes), 2)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), (corners + sizes).max(axis=0).tolist()
    return left, top, right - left, bottom - top


def _doubt(weights: fz.Weights, video: fz.Video, method: str) -> str | None:
    auc = weights.card["auc"]
    if auc is None:
        why = "These weights were trained on too little footage to be validated"
    elif auc < LEAST_AUC and weights.path.parent == SHIPPED:
        why = f"On cameras that they have not seen, the shipped weights reach a frame AUC of only {auc:.2f}"
    elif auc < LEAST_AUC:
        why = f"These weights reached a frame AUC of {auc:.3f} in validation, and a verdict needs {LEAST_AUC}"
    elif [video.width, video.height] not in weights.card["data"]["sizes"]:
        why = f"These weights were not validated on frames of {video.width}×{video.height}"
    else:
        return None
    return (
        f"{why}, so neither a finding nor its absence is evidence. Train on authentic footage of this camera with "
        f"`fz train {method} FOOTAGE --out DIR`, then pass `--set weights=DIR`."
    )
