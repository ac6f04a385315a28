"""The `clone` detector: search, judge, and give the verdict."""

import numpy as np
from threadpoolctl import threadpool_limits

import fz
from fz_copymove.clone.closeup import closeup_odds
from fz_copymove.clone.direction import copy_lead
from fz_copymove.clone.evidence import gather_evidence, is_drawn
from fz_copymove.clone.findings import make_finding, paint
from fz_copymove.clone.model import Model, load_model
from fz_copymove.clone.outline import redraw
from fz_copymove.clone.plugin import CloneOptions
from fz_copymove.clone.search import search_scene
from fz_copymove.shared.arrays import Bytes, Floats
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.scene import LEAST_SIDE, Scene, make_scene, reduction_for

FOUND = 0.75  # the score that makes a finding at the default sensitivity
DOUBT = 1.5  # how far below that, in log odds, a match is still shown
HOPELESS, SURE = -1.0, 2.0  # log odds between which a second look may change the verdict
MOST_DOUBTFUL, MOST_CLOSEUPS = 3, 6

LOOK_ALIKE = "These regions match, but not closely enough to tell a copy from two things that look alike."
DRAWN = "These regions match, but they look like text or graphics, in which exact repeats are normal."


# The matrices are too small to share among threads, and one thread always rounds the same way.
@threadpool_limits.wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
def detect(image: fz.Image, options: CloneOptions, runtime: fz.Runtime) -> fz.Detection:
    model, reduction = load_model(options.weights), reduction_for(image.height, image.width)
    details = {"weights_sha256": model.sha256, "reduction": reduction}
    if min(image.width, image.height) < LEAST_SIDE * reduction:
        reason = f"The picture is too small: each side needs {LEAST_SIDE * reduction} pixels."
        return fz.Detection("inconclusive", reason=reason, details=details)
    scene = make_scene(image.pixels, options.ignore)
    if not scene.allowed.any():
        return fz.Detection("inconclusive", reason="The ignored boxes cover the whole picture.", details=details)
    search = search_scene(scene)
    if not search or not search.candidates:
        return fz.Detection("not-found", details=details)

    evidence = gather_evidence(scene, search)
    drawn = np.array([is_drawn(one) for one in evidence])
    odds = np.minimum(model.log_odds(evidence), np.where(drawn, HOPELESS, np.inf))
    if reduction > 1:
        odds = _with_closeups(odds, image.pixels, reduction, search.candidates, model)
    bar = options.least_odds(FOUND)
    close = np.array([one["high_agreement_1"] > 2 for one in evidence])
    found, doubtful = (odds >= bar) & ~drawn, (odds >= bar - DOUBT) | (drawn & close)
    order, scores = np.argsort(-odds, kind="stable"), (1 / (1 + np.exp(-odds))).round(5).tolist()
    shown = order[found[order]] if found.any() else order[doubtful[order]][:MOST_DOUBTFUL]

    labels = np.zeros((image.height, image.width), np.uint8)
    judged = [(search.candidates[index], scores[index]) for index in shown]
    findings = _findings(scene, model, judged, labels, reduction, accuse=bool(found.any()))
    if not findings:
        return fz.Detection("not-found", max(scores), details=details)
    doubt = None if found.any() else DRAWN if drawn[shown[0]] else LOOK_ALIKE
    return fz.Detection("inconclusive" if doubt else "found", max(scores), findings, doubt, labels, details=details)


def _with_closeups(odds: Floats, pixels: Bytes, reduction: int, candidates: list[Candidate], model: Model) -> Floats:
    """Average the unsure odds with those of a close-up, which sees more noise but not what else repeats."""
    revised, unsure = odds.copy(), np.flatnonzero((odds > HOPELESS) & (odds < SURE))
    for index in unsure[np.argsort(-odds[unsure], kind="stable")][:MOST_CLOSEUPS]:
        if (closeup := closeup_odds(pixels, reduction, candidates[index], model)) is not None:
            revised[index] = (odds[index] + closeup) / 2
    return revised


def _findings(
    scene: Scene, model: Model, judged: list[tuple[Candidate, float]], labels: Bytes, reduction: int, *, accuse: bool
) -> tuple[fz.Finding, ...]:
    """Outline each match and mark it in `labels`. Neither twin of a possible look-alike is called a copy."""
    findings: list[fz.Finding] = []
    for rough, score in judged:
        candidate = redraw(scene, rough, model.outline)
        if boxes := paint(labels, len(findings) + 1, candidate, reduction):
            lead = copy_lead(scene, candidate) if accuse else 0
            findings.append(make_finding(candidate, boxes, score=score, copy_lead=lead, reduction=reduction))
    return tuple(findings)
