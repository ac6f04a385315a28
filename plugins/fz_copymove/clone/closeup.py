"""A second look, at full size, at a small match in a reduced picture: reducing averaged away the noise that decides."""

import numpy as np

from fz_copymove.clone.examine import Examination, examine
from fz_copymove.clone.model import Model
from fz_copymove.clone.parts import Part
from fz_copymove.shared.arrays import Floats, windows_meet
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import around

MARGIN = 72  # pixels around each twin, so that a copy of 64 is seen whole from any point of it
MOST_PIXELS = 300_000  # a larger match has evidence enough without
MOST_CLOSEUPS = 6
HOPELESS, SURE = -1.0, 2.0  # log odds between which a second look may change the verdict
EXACT_SHIFT = -1.5  # a match that is so exact at full size gets one, however little of it is left when reduced
BLINKERS = 1.0  # log odds; what a close-up's word costs, as it does not see what else repeats in the picture
UNRIVALLED = 0.0, 1.0  # exactness, over which that cost goes: the best chance pair in a camera file has about 0.5


def with_closeups(odds: Floats, part: Part, examination: Examination, model: Model) -> Floats:
    """`odds` for the candidates of `examination`, revised where they were unsure."""
    exactness = np.array([evidence["shift_exactness"] for evidence in examination.evidence])
    exact, revised = exactness > EXACT_SHIFT, odds.copy()
    unsure = np.flatnonzero(((odds > HOPELESS) | exact) & (odds < SURE))
    for index in unsure[np.argsort(-np.maximum(odds, exactness)[unsure], kind="stable")][:MOST_CLOSEUPS]:
        if (closeup := _closeup_odds(part, examination.candidates[index], model)) is not None:
            blinkers = np.interp(exactness[index], UNRIVALLED, (BLINKERS, 0))
            revised[index] = max((odds[index] + closeup) / 2, closeup - blinkers if exact[index] else -np.inf)
    return revised


def _closeup_odds(part: Part, candidate: Candidate, model: Model) -> float | None:
    """Cut both twins from the full picture, set them side by side, and judge that. None if they are not small."""
    ends = (points * part.reduction for points in (candidate.points, candidate.twin_points))
    first, second = (around(points, MARGIN, part.pixels.shape) for points in ends)
    if windows_meet(first, second):
        # Cut twice, what the two windows share would be a perfect copy.
        both = np.vstack([candidate.points, candidate.twin_points]) * part.reduction
        pixels = part.pixels[around(both, MARGIN, part.pixels.shape)]
    else:
        cuts = part.pixels[first], part.pixels[second]
        height = max(map(len, cuts))
        pixels = np.hstack([np.pad(cut, ((0, height - len(cut)), (0, 0), (0, 0))) for cut in cuts])
    if pixels[..., 0].size > MOST_PIXELS:
        return None
    seen = examine(Part((0, 0, pixels.shape[1], len(pixels)), part.kind, pixels))
    linear = candidate.affine[:2, :2]
    same = [
        min(np.abs(one.affine[:2, :2] - way).max() for way in (linear, np.linalg.inv(linear))) < 0.1
        for one in seen.candidates
    ]
    return float(model.match_odds(seen.evidence)[same].max()) if any(same) else None
