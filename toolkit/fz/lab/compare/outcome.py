"""Runs one method on one labelled file, and sets its answer against the truth."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.lab.compare.attacks import Condition
from fz.lab.metrics import Counts
from fz.lab.truth import read_truth
from fz.media.image import Image
from fz.plugin.readers import read_image
from fz.plugin.specs import Sample
from fz.results import Finding, Result, Status, verdict
from fz.runner import analyse_file, analyse_image
from fz.runner.plan import Plan

SPAN_SLACK = 3  # frames by which a region may overshoot a forged span at either end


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
    spans_found, strays : how many of those spans a `found` region lies within, and how many findings lie in none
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
    spans_found: int = 0
    strays: int = 0


@dataclass(frozen=True)
class Trial:
    """One task: a single method, so that none is charged for another's crash or time, or the defaults together."""

    name: str
    sample: Sample
    sha256: str | None
    plan: Plan
    condition: Condition | None


def run_trial(threads: int, trial: Trial) -> Outcome:
    path, plan = trial.sample.path, trial.plan.with_threads(threads)
    if trial.condition is None:
        return judge(trial, analyse_file(str(path), plan))
    try:
        pixels = trial.condition.apply(read_image(path).pixels, plan.runtime.seed)
    except MediaError as error:
        return judge_failure(trial, str(error))
    return judge(trial, analyse_image(Image.from_array(pixels), plan))


def judge_failure(trial: Trial, reason: str) -> Outcome:
    return judge(trial, [Result(path="", status="failed", reason=reason)])


def judge(trial: Trial, results: list[Result]) -> Outcome:
    """By the file's verdict. Its score is the highest of any method's, so that a miss is ranked by its nearest."""
    status = verdict(results).status
    outcome = Outcome(
        path=str(trial.sample.path),
        sha256=trial.sha256,
        forged=trial.sample.forged,
        method=trial.name,
        attack=str(trial.condition or ""),
        status="failed" if status == "skipped" else status,
        reason=next(result.reason for result in results if result.status == status),
        score=max(result.score for result in results),
        seconds=round(sum(result.seconds for result in results), 4),
    )
    return (_with_frames if trial.plan.steps_for("video") else _with_pixels)(outcome, trial.sample, results)


def _with_pixels(outcome: Outcome, sample: Sample, results: list[Result]) -> Outcome:
    """Only what is reported as `found` counts as marked."""
    if not (sample.forged and sample.masks):
        return outcome
    read = [result for result in results if result.media.get("kind") == "image"]
    try:
        truth = read_truth(sample, read[0].marked().shape if read else None)
    except MediaError as error:
        return replace(outcome, note=f"{error} It counts at image level only.")
    guess = np.any([np.zeros_like(truth), *(result.marked() for result in read if result.status == "found")], axis=0)
    return replace(outcome, counts=Counts.of(truth, guess))


def frame_truth(spans: tuple[tuple[int, int], ...], frames: int) -> NDArray[np.bool_]:
    truth = np.zeros(frames, bool)
    for first, last in spans:
        truth[first : last + 1] = True
    return truth


def _with_frames(outcome: Outcome, sample: Sample, results: list[Result]) -> Outcome:
    """Frame decisions count whatever the status. A frame without one, read or not, is unflagged and scores 0."""
    media = results[0].media
    frames = media.get("frames", [0, -1])[1] + 1
    labelled = max((last + 1 for _, last in sample.spans), default=0)
    if not media.get("complete"):
        frames = max(frames, labelled)
    elif labelled > frames:
        outcome = replace(outcome, note=f"It is labelled up to frame {labelled - 1}, but ends at frame {frames - 1}.")
    each = [_frame_decisions(result, frames) for result in results]
    flagged, scores = (np.max(own, axis=0) for own in zip(*each, strict=True))
    outcome = replace(outcome, flagged=bool(flagged.any()))
    if sample.forged and not sample.spans:
        return replace(outcome, note="Its forged frames are not known, so it counts at clip level only.")
    counts = Counts.of(frame_truth(sample.spans, frames), flagged)
    outcome = replace(outcome, counts=counts, spans=sample.spans, frame_scores=tuple(scores.tolist()))
    return _with_spans(outcome, [result for result in results if result.status == "found"])


def _with_spans(outcome: Outcome, found: list[Result]) -> Outcome:
    """Frame figures say little of a cut, which is two frames long. So also count whole findings."""
    findings = [_accused(finding) for result in found for finding in result.findings]
    hits = np.zeros((len(findings), len(outcome.spans)), bool)
    for (row, accused), (column, (first, last)) in itertools.product(enumerate(findings), enumerate(outcome.spans)):
        hits[row, column] = any(first - SPAN_SLACK <= start and end <= last + SPAN_SLACK for start, end in accused)
    return replace(outcome, spans_found=int(hits.any(axis=0).sum()), strays=int((~hits.any(axis=1)).sum()))


def _accused(finding: Finding) -> tuple[tuple[int, int], ...]:
    """The frames of its regions in the file's main video, but for a source's."""
    return tuple(one.frames for one in finding.regions if one.frames and one.role != "source" and not one.page)


def _frame_decisions(result: Result, frames: int) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Whether each frame of the file's main video is flagged, and its score."""
    flagged, scores = np.zeros(frames, bool), np.zeros(frames)
    if own := result.frame_scores:
        read = np.s_[own.first : own.first + len(own.scores)]
        flagged[read], scores[read] = own.flagged, own.scores
        return flagged, scores
    for finding in result.findings:
        inside = frame_truth(_accused(finding), frames)
        flagged, scores = flagged | inside, np.maximum(scores, inside * finding.score)
    return flagged, scores
