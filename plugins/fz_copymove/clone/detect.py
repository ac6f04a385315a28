"""The `clone` detector: find the panels, judge what repeats in each, and give the verdict."""

import numpy as np
from threadpoolctl import threadpool_limits

import fz
from fz_copymove.clone.findings import make_findings
from fz_copymove.clone.model import load_model
from fz_copymove.clone.parts import TOO_SMALL, find_parts, is_large_enough, list_areas
from fz_copymove.clone.plugin import CloneOptions
from fz_copymove.clone.suspects import Copy, judge
from fz_copymove.clone.veto import FOUND
from fz_copymove.layout import find_layout
from fz_copymove.shared.arrays import window_of
from fz_copymove.shared.scene import LEAST_SIDE, reduction_for
from fz_copymove.shared.wording import to_score

DOUBT = 1.5  # how far below a finding's score, in log odds, a match is still shown
MANY_PANELS = 0.5  # log odds lost for each factor of e in panels, each of which is a chance of a look-alike
MOST_DOUBTFUL = 3

LOOK_ALIKE = "These regions match, but not closely enough to tell a copy from two things that look alike."
SPECKS = "Small patches are copied here, as they also are when an earlier caption is painted out."
NO_CONTENT = "The picture has no photographic content to examine, only text or graphics."
ALL_SMALL = "The photographs in this picture are too small to examine."


# The matrices are too small to share among threads, and one thread always rounds the same way.
@threadpool_limits.wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
def detect(image: fz.Image, options: CloneOptions, runtime: fz.Runtime) -> fz.Detection:
    model, reduction = load_model(options.weights), reduction_for(image.height, image.width)
    details = {"weights_sha256": model.sha256, "reduction": reduction}
    whole = 0, 0, image.width, image.height
    if not is_large_enough(whole):
        reason = f"The picture is too small to examine: each side needs {LEAST_SIDE * reduction} pixels."
        return fz.Detection("not-found", reason=reason, areas=(fz.Area(whole, TOO_SMALL, False),), details=details)
    if _is_all_ignored(image, options):
        return fz.Detection("inconclusive", reason="The ignored boxes cover the whole picture.", details=details)
    layout = find_layout(image, options.weights)
    parts = find_parts(image, layout, options.ignore)
    details |= {"layout_sha256": layout.weights_sha256, "reduction": max((one.reduction for one in parts), default=1)}
    areas = list_areas(layout, parts)
    if not parts:
        return fz.Detection(
            "not-found", reason=ALL_SMALL if layout.panels else NO_CONTENT, areas=areas, details=details
        )

    bar = options.least_odds(FOUND)
    judgements = [judge(part, model, bar - DOUBT, MANY_PANELS * np.log(len(parts))) for part in parts]
    areas += tuple(area for judgement in judgements for area in judgement.aside)
    suspects = sorted((one for judgement in judgements for one in judgement.suspects), key=lambda one: -one.odds)
    accused = [one for one in suspects if one.odds >= bar and not (isinstance(one, Copy) and one.excusable)]
    findings, labels = make_findings(accused or suspects[:MOST_DOUBTFUL], image, accuse=bool(accused))
    score = to_score(max(judgement.highest for judgement in judgements))
    if not findings:
        return fz.Detection("not-found", score, areas=areas, details=details)
    doubt = None if accused else SPECKS if suspects[0].odds >= bar else LOOK_ALIKE
    return fz.Detection(
        "inconclusive" if doubt else "found", score, findings, doubt, labels, areas=areas, details=details
    )


def _is_all_ignored(image: fz.Image, options: CloneOptions) -> bool:
    ignored = np.zeros((image.height, image.width), bool)
    for box in options.ignore:
        ignored[window_of(box)] = True
    return bool(ignored.all())
