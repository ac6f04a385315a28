"""The statistics by which a copy is told from a look-alike and from artwork. The model's forests weigh them.

Trained weights name the statistics that they read, so add to these, and leave the meaning of each as it is.
"""

import numpy as np

from fz_copymove.clone.artwork import Backdrop, artwork_evidence
from fz_copymove.clone.geometry import map_evidence, region_evidence
from fz_copymove.clone.likeness import SAME, Evidence, flat_share, named, paper_share
from fz_copymove.clone.parts import Part
from fz_copymove.clone.search import OwnSearch
from fz_copymove.shared.arrays import quantiles
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import whole_shift
from fz_copymove.shared.patches import BANDS, SIDE, compare, cut_patches
from fz_copymove.shared.scene import Scene

AGREEMENT = "typical_agreement_coarse"  # the one statistic that says most
CLOSE_AGREEMENT = 2.5  # a correlation of 0.987, which look-alikes hardly reach
PICTURE_PATCHES = 600  # that measure the picture's noise, at most
QUIET, USUAL = 0.1, 0.6  # quantiles of the energy in those patches
NO_SHIFT = -6.0  # log odds; the exactness of a candidate that no pair of small patches supports
OTHER_SHIFT = 3  # the rank, among the picture's other pairs, of the one that a candidate's best is set against
LIKE_AREA, LIKE_AGREEMENT = 0.5, 0.5  # within which two matches may be of one thing: a log, and a Fisher transform
SAME_END = 0.6  # the share of one end of a match that another covers, for both to start from one thing
SPARSELY = 15  # every so-many-th of a candidate's points is enough to tell how far another covers it
DECIMALS = 5

# Differences that matter, spelled out because trees find them only slowly.
CONTRASTS = (
    (AGREEMENT, "best_rival"),
    (AGREEMENT, "lattice"),
    (AGREEMENT, "ring_agreement_coarse"),
    ("quiet_energy_coarse", "quiet_residual_coarse"),
    ("quiet_residual_medium", "quiet_noise_medium"),
    ("bold_residual_coarse", "quiet_residual_coarse"),
    ("ring_residual_low", "left_over"),
    ("shading", "left_over"),
    ("shift_exactness", "other_exactness"),
    ("shift_resemblance", "other_resemblance"),
    ("bold_residual_coarse", "bold_residual_fine"),
    ("quiet_energy_medium", "ring_energy"),
    ("rim_energy", "quiet_energy_coarse"),
    ("misfit_typical", "rival_misfit"),
    ("misfit_sum", "rival_misfit_sum"),
    ("left_over", "usual_noise_medium"),
)


def gather_evidence(part: Part, scene: Scene, search: OwnSearch) -> list[Evidence]:
    """Named statistics for each candidate of a search."""
    if not search.candidates:
        return []
    backdrop = Backdrop(part, scene)
    own = [
        region_evidence(scene, one)
        | map_evidence(one)
        | _keypoint_support(search, one)
        | _shift_support(search, one)
        | artwork_evidence(backdrop, one)
        for one in search.candidates
    ]
    tiled = any(_is_tile(scene, one, mine) for one, mine in zip(search.candidates, own, strict=True))
    picture = _picture_noise(scene) | {"tiled": float(tiled), "stray_seeds": np.log1p(search.stray_seeds)}
    picture |= {"specks": np.log1p(search.specks)}
    return [_with_contrasts(mine | picture | _rivals(search.candidates, own, index)) for index, mine in enumerate(own)]


def rounded(evidence: Evidence) -> Evidence:
    """As plain numbers, which are the same whether or not they have been through training's cache."""
    return dict(zip(evidence, np.array([*evidence.values()], float).round(DECIMALS).tolist(), strict=True))


def _with_contrasts(evidence: Evidence) -> Evidence:
    return rounded(evidence | {f"{one}_less_{other}": evidence[one] - evidence[other] for one, other in CONTRASTS})


def _is_tile(scene: Scene, candidate: Candidate, evidence: Evidence) -> bool:
    """An exact shift whose fit ends only at the picture's four edges, which no paste does."""
    if not whole_shift(candidate.matrix) or evidence[AGREEMENT] <= CLOSE_AGREEMENT:
        return False
    ends = np.vstack([candidate.points, candidate.twin_points])
    return bool(np.max([ends.min(0), scene.grey.shape[::-1] - ends.max(0)]) < SIDE)


def _keypoint_support(search: OwnSearch, candidate: Candidate) -> Evidence:
    """Keypoints on a copy have one clear twin. On a repeating pattern they scatter over many."""
    matches = search.matches
    first, second = (ends.view(np.float32).reshape(-1, 2) for ends in (matches.first, matches.second))
    near = np.flatnonzero(candidate.covers(first) | candidate.covers(second))
    agreeing = near[candidate.explains(first[near], second[near], either_way=True)]
    smoothed = len(agreeing) + 0.5  # so that none at all has a logarithm
    return {
        "matches": np.log1p(len(agreeing)),
        "match_density": np.log(smoothed / candidate.area),
        "match_share": smoothed / (len(near) + 2),
        "match_ambiguity": matches.ambiguity[agreeing].sum() / (len(agreeing) + 1),
    }


def _shift_support(search: OwnSearch, candidate: Candidate) -> Evidence:
    """The best pair of small patches on the candidate, and one of the best among the picture's others."""
    shifts = search.shifts
    own, evidence = candidate.explains(shifts.first, shifts.second, either_way=True), {}
    for name, values in (("exactness", shifts.exactness), ("resemblance", shifts.resemblance)):
        evidence[f"shift_{name}"] = values[own].max(initial=NO_SHIFT)
        evidence[f"other_{name}"] = np.sort(np.append(values[~own], [NO_SHIFT] * OTHER_SHIFT))[-OTHER_SHIFT]
    return evidence


def _rivals(candidates: list[Candidate], evidence: list[Evidence], index: int) -> Evidence:
    """How well other maps do. Where look-alikes abound, the best of them is no surprise."""
    candidate, rivals = candidates[index], evidence[:index] + evidence[index + 1 :]
    fits = sorted((rival[AGREEMENT] for rival in rivals), reverse=True) + [0.0] * 4
    ends = np.vstack([candidate.points[::SPARSELY], candidate.twin_points[::SPARSELY]])
    others = [other for other in candidates if other is not candidate]
    covered = [other.covers(ends).reshape(2, -1).mean(1) for other in others]
    twin_covered = [other.covers_twin(ends).reshape(2, -1).mean(1) for other in others]
    alike = [_are_alike(evidence[index], rival) for rival in rivals]
    joined = [max(*one, *twin) > SAME_END for one, twin in zip(covered, twin_covered, strict=True)]
    return {
        "best_rival": fits[0],
        "fourth_rival": fits[3],
        "rival_misfit": min((rival["misfit_typical"] for rival in rivals), default=0),
        "rival_misfit_sum": max((rival["misfit_sum"] for rival in rivals), default=0),
        "overlapping_rivals": np.log1p(sum(shares.mean() for shares in covered)),
        "triplets": np.log1p(sum(alike)),
        "joined_rivals": np.log1p(sum(joined)),
        "joined_triplets": np.log1p(np.logical_and(alike, joined).sum()),
    }


def _are_alike(own: Evidence, other: Evidence) -> bool:
    """Whether another match is as large and as close, as those among three stickers or watermarks are."""
    return abs(own["area"] - other["area"]) < LIKE_AREA and abs(own[AGREEMENT] - other[AGREEMENT]) < LIKE_AGREEMENT


def _picture_noise(scene: Scene) -> Evidence:
    """What noise and compression would leave of a true copy's fit."""
    blocks = np.maximum(np.array(scene.grey.shape[::-1]) // SIDE - 1, 1)
    count = min(PICTURE_PATCHES, int(blocks.prod()))
    on_grid = (np.random.default_rng(0).integers(0, blocks, (count, 2)) + 0.5) * SIDE
    aligned, astride = (cut_patches(scene.grey, on_grid + offset, SAME) for offset in (0, SIDE // 2))
    energy, between = compare(aligned, aligned).energy[:, 2:], compare(astride, astride).energy[:, 2:]
    quiet, usual = quantiles(between, [QUIET, USUAL])
    return (
        named("quiet_noise", quiet, BANDS[2:])
        | named("usual_noise", usual, BANDS[2:])
        | named("blockiness", (between - energy).mean(0), BANDS[2:])
        | {"picture_flat": flat_share(astride), "picture_paper": paper_share(scene, astride)}
    )
