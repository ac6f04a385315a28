"""Runs one method on one labelled file, and sets its answer against the truth."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.lab.compare.attacks import Condition
from fz.lab.metrics import Counts
from fz.lab.truth import read_truth
from fz.media.image import read_image
from fz.plugin.specs import Sample
from fz.results import Result, Status
from fz.runner import analyse_array, analyse_file
from fz.runner.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How one method did on one file under one attack.

    Attributes
    ----------
    attack : as in "jpeg=70"; empty for the file as it is
    counts : of pixels for a forged picture with a mask, of frames for a clip; else None
    note : why the file's ground truth could not be used as it stands
    flagged : whether any frame of a clip was flagged, whatever the status
    spans, frame_scores : a clip's forged frames, and the score of each frame from 0 on
    """

    path: str
    sha256: str | None
    forged: bool
    method: str
    attack: str
    status: Status
    reason: str | None
    score: float
    seconds: float
    counts: Counts | None = None
    note: str | None = None
    flagged: bool | None = None
    spans: tuple[tuple[int, int], ...] = ()
    frame_scores: tuple[float, ...] = ()


@dataclass(frozen=True)
class Trial:
    """One task. Its plan has a single step, so that no method's crash or time is charged to another."""

    sample: Sample
    sha256: str | None
    plan: Plan
    condition: Condition | None


def run_trial(trial: Trial) -> Outcome:
    path, plan = trial.sample.path, trial.plan
    if trial.condition is None:
        return judge(trial, analyse_file(str(path), plan)[0])
    try:
        pixels = trial.condition.apply(read_image(path).pixels, plan.runtime.seed)
    except MediaError as error:
        return judge_failure(trial, str(error))
    return judge(trial, analyse_array(pixels, plan)[0])


def judge_failure(trial: Trial, reason: str) -> Outcome:
    return judge(trial, Result(path="", status="failed", reason=reason))


def judge(trial: Trial, result: Result) -> Outcome:
    method = trial.plan.steps[0].method
    outcome = Outcome(
        path=str(trial.sample.path),
        sha256=trial.sha256,
        forged=trial.sample.forged,
        method=method.name,
        attack=str(trial.condition or ""),
        status="failed" if result.status == "skipped" else result.status,
        reason=result.reason,
        score=result.score,
        seconds=result.seconds,
    )
    return (_with_pixels if method.media == "image" else _with_frames)(outcome, trial.sample, result)


def _with_pixels(outcome: Outcome, sample: Sample, result: Result) -> Outcome:
    """Only what is reported as `found` counts as marked."""
    if not (sample.forged and sample.masks):
        return outcome
    marked = result.marked() if result.media.get("kind") == "image" else None
    try:
        truth = read_truth(sample, None if marked is None else marked.shape)
    except MediaError as error:
        return replace(outcome, note=f"{error} It counts at image level only.")
    guess = marked if marked is not None and result.status == "found" else np.zeros_like(truth)
    return replace(outcome, counts=Counts.of(truth, guess))


def frame_truth(spans: tuple[tuple[int, int], ...], frames: int) -> NDArray[np.bool_]:
    truth = np.zeros(frames, bool)
    for first, last in spans:
        truth[first : last + 1] = True
    return truth


def _with_frames(outcome: Outcome, sample: Sample, result: Result) -> Outcome:
    """Frame decisions count whatever the status. A frame without one, read or not, is unflagged and scores 0."""
    frames = result.media.get("frames", [0, -1])[1] + 1
    labelled = max((last + 1 for _, last in sample.spans), default=0)
    if not result.media.get("complete"):
        frames = max(frames, labelled)
    elif labelled > frames:
        outcome = replace(outcome, note=f"It is labelled up to frame {labelled - 1}, but ends at frame {frames - 1}.")
    flagged, scores = np.zeros(frames, bool), np.zeros(frames)
    if own := result.frame_scores:
        read = np.s_[own.first : own.first + len(own.scores)]
        flagged[read], scores[read] = own.flagged, own.scores
    else:
        for finding in result.findings:
            spans = tuple(region.frames for region in finding.regions if region.frames and region.role != "source")
            inside = frame_truth(spans, frames)
            flagged, scores = flagged | inside, np.maximum(scores, inside * finding.score)
    outcome = replace(outcome, flagged=bool(flagged.any()))
    if sample.forged and not sample.spans:
        return replace(outcome, note="Its forged frames are not known, so it counts at clip level only.")
    counts = Counts.of(frame_truth(sample.spans, frames), flagged)
    return replace(outcome, counts=counts, spans=sample.spans, frame_scores=tuple(scores.tolist()))
