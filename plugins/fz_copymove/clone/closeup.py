"""A second look, at full size, at a small match in a reduced picture: reducing averaged away the noise that decides."""

import numpy as np

from fz_copymove.clone.evidence import gather_evidence, is_drawn
from fz_copymove.clone.model import Model
from fz_copymove.clone.search import search_scene
from fz_copymove.shared.arrays import Bytes
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import apply, around
from fz_copymove.shared.scene import make_scene

MARGIN = 32
MOST_PIXELS = 300_000  # a larger match has evidence enough without


def closeup_odds(pixels: Bytes, reduction: int, candidate: Candidate, model: Model) -> float | None:
    """Cut both twins from the full picture, set them side by side, and judge that. None if they are not small."""
    ends = candidate.points, apply(candidate.matrix, candidate.points)
    first, second = (pixels[around(points * reduction, MARGIN, pixels.shape)] for points in ends)
    height = max(len(first), len(second))
    if height * (first.shape[1] + second.shape[1]) > MOST_PIXELS:
        return None
    scene = make_scene(np.hstack([np.pad(cut, ((0, height - len(cut)), (0, 0), (0, 0))) for cut in (first, second)]))
    search = search_scene(scene, tries=3)
    if not search or not search.candidates:
        return None
    evidence = gather_evidence(scene, search)
    across = [
        not is_drawn(own)
        and (one.centre[0] < first.shape[1]) != (apply(one.matrix, one.centre[None])[0, 0] < first.shape[1])
        for one, own in zip(search.candidates, evidence, strict=True)
    ]
    return float(model.log_odds(evidence)[across].max()) if any(across) else None
