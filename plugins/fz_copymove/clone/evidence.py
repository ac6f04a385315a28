"""The statistics by which a copy is told from a look-alike. The model's forest weighs them.

Trained weights name the statistics that they read, so add to these, and leave the meaning of each as it is.
"""

import cv2
import numpy as np

from fz_copymove.clone.likeness import (
    SAME,
    Evidence,
    core_likeness,
    flat_share,
    lattice_likeness,
    named,
    outer_likeness,
    paper_share,
)
from fz_copymove.clone.parts import Part
from fz_copymove.clone.search import OwnSearch
from fz_copymove.shared.arrays import Floats, Mask, dilate, fill_holes
from fz_copymove.shared.growth import Candidate, visible
from fz_copymove.shared.maps import apply, mask_points, whole_shift
from fz_copymove.shared.patches import BANDS, SIDE, compare, cut_patches
from fz_copymove.shared.scene import Scene

PATCHES = 150  # compared in a region's core, and half as many on its rim and around it
PICTURE_PATCHES = 600  # that measure the picture's noise
CORE_DEPTH, RIM_DEPTH, RING = 4, 3, (5, 11)  # pixels inside a region's outline, and from and to outside it
AGREEMENT = "typical_agreement_coarse"  # the one statistic that says most
CLOSE_AGREEMENT = 2.5  # a correlation of 0.987, which look-alikes hardly reach
NO_SHIFT = -6.0  # the exactness of a candidate that no pair of small patches supports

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
)


def gather_evidence(part: Part, scene: Scene, search: OwnSearch) -> list[Evidence]:
    """Named statistics for each candidate of a search."""
    if not search.candidates:
        return []
    own = [
        _region(scene, one) | _geometry(one) | _keypoints(search, one) | _shifts(search, one) | _overlay(part, one)
        for one in search.candidates
    ]
    tiled = any(_is_tile(scene, one, mine) for one, mine in zip(search.candidates, own, strict=True))
    picture = _picture(scene) | {"tiled": float(tiled)}
    return [_with_contrasts(mine | picture | _rivals(search, own, index)) for index, mine in enumerate(own)]


def _is_tile(scene: Scene, candidate: Candidate, evidence: Evidence) -> bool:
    """An exact shift whose fit ends only at the picture's four edges, which no paste does."""
    ends = np.vstack([candidate.points, candidate.twin_points])
    to_edges = np.max([ends.min(0), scene.grey.shape[::-1] - ends.max(0)]) < SIDE
    return bool(to_edges and whole_shift(candidate.matrix) and evidence[AGREEMENT] > CLOSE_AGREEMENT)


def _with_contrasts(evidence: Evidence) -> Evidence:
    return rounded(evidence | {f"{one}_less_{other}": evidence[one] - evidence[other] for one, other in CONTRASTS})


def rounded(evidence: Evidence) -> Evidence:
    """As plain numbers, which are the same whether or not they have been through training's cache."""
    return {name: round(float(value), 5) for name, value in evidence.items()}


def _region(scene: Scene, candidate: Candidate) -> Evidence:
    filled = fill_holes(candidate.mask)
    depth, outside = (cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3) for part in (filled, ~filled))
    seen = visible(scene, scene, candidate.matrix, candidate.window)
    clear = None if seen is None else dilate(seen, -SIDE // 2)

    def centres(part: Mask, most: int) -> Floats:
        """Of patches in `part`, and clear of overlays as far as any are."""
        part = part if part.any() else candidate.mask
        return mask_points(part & clear if clear is not None and (part & clear).any() else part, candidate.window, most)

    deepest = min(float(depth.max()), 1000.0)
    core = centres(depth >= min(CORE_DEPTH, 0.5 * deepest), PATCHES)
    rim = centres(filled & (depth < RIM_DEPTH), PATCHES // 2)
    ring = centres((outside > RING[0]) & (outside < RING[1]), PATCHES // 2)
    hull = cv2.contourArea(cv2.convexHull(candidate.points.astype(np.int32)))
    ends, size = np.vstack([core, apply(candidate.matrix, core)]), np.array(scene.grey.shape[::-1])
    to_edge = np.median(np.minimum(ends, size - ends).min(1))  # frames and vignettes repeat along the picture's edge
    shape = {
        "area": np.log(candidate.area),
        "depth": np.log(deepest),
        "holes": candidate.area / np.count_nonzero(filled),
        "solidity": min(candidate.area / (hull + 1), 1.2),
        "inset": np.log(np.clip(to_edge, 2, 40)),
        "clear": 1.0 if clear is None else clear[candidate.mask].mean(),
    }
    outer = outer_likeness("rim", scene, candidate, rim) | outer_likeness("ring", scene, candidate, ring)
    return shape | core_likeness(scene, candidate, core) | outer | lattice_likeness(scene, candidate, core[::3])


def _geometry(candidate: Candidate) -> Evidence:
    linear, points, twins = candidate.affine[:2, :2], candidate.points, candidate.twin_points
    most, least = np.linalg.svd(linear, compute_uv=False)
    mirrored, moves = np.linalg.det(linear) < 0, twins - points
    angle = np.arctan2(linear[1, 0], linear[0, 0])
    heading = moves.mean(0) / (np.linalg.norm(moves.mean(0)) + 1e-9)
    glide = np.abs(apply(candidate.affine, twins) - points).mean()  # a scene's own symmetry is a mirror without one
    return {
        "mirrored": float(mirrored),
        "symmetry": float(mirrored) * np.exp(-glide / SIDE),
        "turn": np.log(np.abs((angle + np.pi / 2) % np.pi - np.pi / 2) + 0.003),
        "scale": np.log(np.abs(np.log(most * least)) / 2 + 0.003),
        "shear": np.log(np.log(most / least) + 0.003),
        "perspective": np.log(np.abs(twins - apply(candidate.affine, points)).mean() + 0.02),
        "gain": np.log(np.abs(np.log(candidate.gain)) + 0.01),
        "whole_shift": float(whole_shift(candidate.matrix)),
        "on_jpeg_grid": float(np.abs((moves + SIDE / 2) % SIDE - SIDE / 2).max() < 0.5),
        "in_line": np.log(np.abs(heading).min() + 0.01),
        "distance": np.log(np.linalg.norm(moves.mean(0)) / (np.linalg.norm(points.std(0)) + 1) + 0.1),
    }


def _keypoints(search: OwnSearch, candidate: Candidate) -> Evidence:
    """Keypoints on a copy have one clear twin. On a repeating pattern they scatter over many."""
    matches = search.matches
    first, second = (ends.view(np.float32).reshape(-1, 2) for ends in (matches.first, matches.second))
    near = np.flatnonzero(candidate.covers(first) | candidate.covers(second))
    agreeing = near[candidate.explains(first[near], second[near], either_way=True)]
    return {
        "matches": np.log1p(len(agreeing)),
        "match_density": np.log((len(agreeing) + 0.5) / candidate.area),
        "match_share": (len(agreeing) + 0.5) / (len(near) + 2),
        "match_ambiguity": matches.ambiguity[agreeing].sum() / (len(agreeing) + 1),
    }


def _shifts(search: OwnSearch, candidate: Candidate) -> Evidence:
    """The best pair of small patches on the candidate, against the third best of the picture's others."""
    shifts = search.shifts
    own, evidence = candidate.explains(shifts.first, shifts.second, either_way=True), {}
    for name, values in (("exactness", shifts.exactness), ("resemblance", shifts.resemblance)):
        evidence[f"shift_{name}"] = values[own].max(initial=NO_SHIFT)
        evidence[f"other_{name}"] = np.sort(np.append(values[~own], [NO_SHIFT] * 3))[-3]
    return evidence


def _overlay(part: Part, candidate: Candidate) -> Evidence:
    """A sticker that was not masked still looks a little drawn wherever it is, and more so than the picture does."""
    ends = np.array([part.drawn_odds(points) for points in (candidate.points, candidate.twin_points)])
    anywhere = np.random.default_rng(0).random((PICTURE_PATCHES, 2)) * part.box[2:] / part.reduction
    usual = np.quantile(part.drawn_odds(anywhere), 0.8)
    return {
        "drawn": ends.mean(),
        "drawn_at_one_end": ends.mean(1).max(),
        "drawn_in_places": np.quantile(ends.mean(0), 0.85),
        "drawn_throughout": np.quantile(ends.mean(0), 0.25),
        "drawn_beyond_usual": ends.mean() - usual,
    }


def _rivals(search: OwnSearch, evidence: list[Evidence], index: int) -> Evidence:
    """How well other maps do. Where look-alikes abound, the best of them is no surprise."""
    candidate = search.candidates[index]
    others = [other for other in range(len(evidence)) if other != index]
    fits = sorted((evidence[other][AGREEMENT] for other in others), reverse=True) + [0.0] * 4
    ends = np.vstack([candidate.points[::15], candidate.twin_points[::15]])
    return {
        "best_rival": fits[0],
        "fourth_rival": fits[3],
        "overlapping_rivals": np.log1p(sum(search.candidates[other].covers(ends).mean() for other in others)),
        "triplets": np.log1p(sum(_is_third(evidence[index], evidence[other]) for other in others)),
        "stray_seeds": np.log1p(search.stray_seeds),
    }


def _is_third(own: Evidence, other: Evidence) -> bool:
    """Whether another match is as large and as close, as those among three stickers or watermarks are."""
    return abs(own["area"] - other["area"]) < 0.5 and abs(own[AGREEMENT] - other[AGREEMENT]) < 0.5


def _picture(scene: Scene) -> Evidence:
    """What noise and compression would leave of a true copy's fit."""
    blocks = np.maximum(np.array(scene.grey.shape[::-1]) // SIDE - 1, 1)
    on_grid = (np.random.default_rng(0).integers(0, blocks, (PICTURE_PATCHES, 2)) + 0.5) * SIDE
    aligned, astride = (cut_patches(scene.grey, on_grid + offset, SAME) for offset in (0, SIDE // 2))
    energy, between = compare(aligned, aligned).energy[:, 2:], compare(astride, astride).energy[:, 2:]
    quiet, usual = np.quantile(between, [0.1, 0.6], axis=0)
    return (
        named("quiet_noise", quiet, BANDS[2:])
        | named("usual_noise", usual, BANDS[2:])
        | named("blockiness", (between - energy).mean(0), BANDS[2:])
        | {"picture_flat": flat_share(astride), "picture_paper": paper_share(scene, astride)}
    )
