"""The statistics by which a copy is told from a look-alike. The model's forest weighs them."""

import cv2
import numpy as np

from fz_copymove.shared.arrays import Floats, Mask, fill_holes
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import apply, mask_points, whole_shift
from fz_copymove.shared.patches import compare, cut_patches, local_fit
from fz_copymove.shared.scene import Scene
from fz_copymove.shared.search import Search

Evidence = dict[str, float]
PATCHES = 150
SAME = np.eye(3)


def gather_evidence(scene: Scene, search: Search) -> list[Evidence]:
    """Named statistics for each candidate of a search."""
    if not search.candidates:
        return []
    own = [_region(scene, one) | _geometry(one) | _keypoints(search, one) for one in search.candidates]
    tiled = any(_is_tile(scene, one, mine) for one, mine in zip(search.candidates, own, strict=True))
    picture = _picture(scene) | {"tiled": float(tiled)}
    return [_with_contrasts(mine | picture | _rivals(search, own, index)) for index, mine in enumerate(own)]


def is_drawn(evidence: Evidence) -> bool:
    """Whether a match is of text or graphics, whose innocent repeats no statistic can tell from a paste."""
    # A glyph, icon or avatar in a screenshot is flat itself, or stands alone on a flat ground.
    on_screen = evidence["picture_flat"] > 0.5 and max(evidence["flat"], evidence["ring_flat"]) > 0.6
    # A scan is not flat, but it is mostly paper, with marks of which many repeat.
    on_paper = evidence["picture_paper"] > 0.6 and evidence["paper"] > 0.25 and evidence["fourth_rival"] > 2.3
    on_wallpaper = evidence["tiled"] and evidence["whole_shift"]
    return bool(on_screen or (on_paper and evidence["contrast"] > 25) or on_wallpaper)


def _is_tile(scene: Scene, candidate: Candidate, evidence: Evidence) -> bool:
    """An exact shift whose fit ends only at the picture's four edges, which no paste does."""
    ends = np.vstack([candidate.points, apply(candidate.matrix, candidate.points)])
    to_edges = np.max([ends.min(0), scene.grey.shape[::-1] - ends.max(0)]) < 8
    return bool(to_edges and whole_shift(candidate.matrix) and evidence["typical_agreement_1"] > 2.5)


def _with_contrasts(evidence: Evidence) -> Evidence:
    """Differences that matter, spelled out because trees find them only slowly."""
    pairs = [
        ("typical_agreement_1", "best_rival"),
        ("typical_agreement_1", "lattice"),
        ("typical_agreement_1", "ring_agreement_1"),
        ("quiet_energy_1", "quiet_residual_1"),
        ("quiet_residual_2", "noise_0"),
        ("bold_residual_1", "quiet_residual_1"),
        ("ring_residual_0", "left_over"),
        ("shading", "left_over"),
    ]
    contrasts = {f"{one}_less_{other}": evidence[one] - evidence[other] for one, other in pairs}
    return {name: round(float(value), 5) for name, value in (evidence | contrasts).items()}


def _named(name: str, values: Floats) -> Evidence:
    return {f"{name}_{index}": float(value) for index, value in enumerate(np.ravel(values))}


def _region(scene: Scene, candidate: Candidate) -> Evidence:
    mask, filled = candidate.mask, fill_holes(candidate.mask)
    depth, outside = (cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3) for part in (filled, ~filled))

    def centres(part: Mask, most: int) -> Floats:
        return mask_points(part if part.any() else mask, candidate.window, most)

    area, deepest = np.count_nonzero(mask), min(float(depth.max()), 1000.0)
    hull = cv2.contourArea(cv2.convexHull(candidate.points.astype(np.int32)))
    shape = {
        "area": np.log(area),
        "depth": np.log(deepest),
        "holes": area / np.count_nonzero(filled),
        "solidity": min(area / (hull + 1), 1.2),
    }
    core = centres(depth >= min(4, 0.5 * deepest), PATCHES)
    # Frames and vignettes repeat along the picture's edge.
    ends, size = np.vstack([core, apply(candidate.matrix, core)]), np.array(scene.grey.shape[::-1])
    shape["inset"] = np.log(np.clip(np.median(np.minimum(ends, size - ends).min(1)), 2, 40))
    rim, ring = centres(filled & (depth < 3), PATCHES // 2), centres((outside > 5) & (outside < 11), PATCHES // 2)
    return (
        shape
        | _core(scene, candidate, core)
        | _surround("rim", scene, candidate, rim)
        | _surround("ring", scene, candidate, ring)
        | _lattice(scene, candidate, core[::3])
    )


def _twins(image: Floats, candidate: Candidate, centres: Floats) -> tuple[Floats, Floats]:
    return cut_patches(image, centres, SAME), np.float32(candidate.gain) * cut_patches(image, centres, candidate.matrix)


def _core(scene: Scene, candidate: Candidate, centres: Floats) -> Evidence:
    """Look-alikes share their bold detail. Only a copy shares the faint detail and the noise of its quiet parts."""
    own, twin = _twins(scene.grey, candidate, centres)
    bands = compare(own, twin)
    order = np.argsort(own.std(1) + twin.std(1))
    third = max(1, len(order) // 3)
    low, typical, high = np.quantile(bands.agreement, [0.15, 0.5, 0.85], axis=0)
    evidence = _named("low_agreement", low) | _named("typical_agreement", typical) | _named("high_agreement", high)
    for name, rows in (("quiet", order[:third]), ("bold", order[-third:])):
        evidence |= _named(f"{name}_agreement", bands.agreement[rows].mean(0))
        evidence |= _named(f"{name}_energy", (bands.energy + bands.twin_energy)[rows].mean(0) / 2)
        evidence |= _named(f"{name}_residual", bands.residual[rows].mean(0))
    shift, gain, left_over = local_fit(own, twin)
    difference = own - twin
    shading = difference.mean(1)
    own_colour, twin_colour = (
        patches.transpose(0, 2, 1).reshape(-1, own.shape[1])
        for patches in _twins(scene.chroma, candidate, centres[::2])
    )
    colour, tint = compare(own_colour, twin_colour), (own_colour - twin_colour).mean(1).reshape(-1, 2)
    return (
        evidence
        | _named("colour_agreement", colour.agreement.mean(0))
        | _named("colour_residual", colour.residual.mean(0)[:2])
        | _named("parallax", np.log(np.quantile(shift, [0.5, 0.85]) + 0.01))
        | {
            "sharpness_gap": np.abs((bands.energy - bands.twin_energy)[:, 2:].mean()),
            "gain_spread": np.log(np.median(np.abs(gain - np.median(gain))) + 0.003),
            "removable": np.median(np.log(difference.var(1) + 0.02) - left_over),
            "left_over": np.median(left_over),
            "shading": np.log(np.median(np.abs(shading - np.median(shading))) + 0.05),
            "brightness_gap": np.log(np.abs(np.median(own.mean(1) - twin.mean(1) / candidate.gain)) + 0.1),
            "tint_spread": np.log(np.median(np.abs(tint - np.median(tint, 0))) + 0.05),
            "tint_gap": np.log(np.abs(np.median(tint, 0)).sum() + 0.1),
            "flat": _flat_share(own),
            "two_tone": _two_tone(own),
            "paper": _paper_share(scene, own),
            "contrast": own.std(),
        }
    )


def _flat_share(patches: Floats) -> float:
    """The share of pixels that equal their neighbour: small in a photograph, most of a drawing."""
    return float((np.abs(np.diff(patches, axis=1)) < 0.01).mean())


def _paper_share(scene: Scene, patches: Floats) -> float:
    """The share of values near the picture's median, if that is light: a night sky is no page."""
    return float((np.abs(patches - scene.ground) < 14).mean()) if scene.ground > -20 else 0.0


def _two_tone(patches: Floats) -> float:
    """The share of values near the darkest or the brightest: most of them in lettering."""
    dark, bright = np.quantile(patches, [0.03, 0.97])
    return float((np.minimum(patches - dark, bright - patches) <= 0.06 * (bright - dark)).mean())


def _surround(name: str, scene: Scene, candidate: Candidate, centres: Floats) -> Evidence:
    """A copy's fit stops at its seam, while a real repeat fades."""
    own, twin = _twins(scene.grey, candidate, centres)
    bands = compare(own, twin)
    return (
        _named(f"{name}_agreement", bands.agreement.mean(0)[:3])
        | _named(f"{name}_residual", np.quantile(np.log((own - twin).var(1) + 0.02), [0.2, 0.8]))
        | {f"{name}_energy": bands.energy[:, 1].mean(), f"{name}_flat": _flat_share(own)}
    )


def _lattice(scene: Scene, candidate: Candidate, centres: Floats) -> Evidence:
    """In a row of windows the map also fits when applied twice, or backwards."""
    own, matrix = cut_patches(scene.grey, centres, SAME), candidate.affine
    fits = [0.0]
    for other in (matrix @ matrix, np.linalg.inv(matrix)):
        places = apply(other, centres)
        moved = np.minimum(*(np.abs(places - known).max(1) for known in (centres, apply(matrix, centres)))) > 8
        if moved.any():
            fits.append(float(compare(own, cut_patches(scene.grey, centres, other)).agreement[moved, :2].mean()))
    return {"lattice": max(fits)}


def _geometry(candidate: Candidate) -> Evidence:
    linear, points = candidate.affine[:2, :2], candidate.points
    most, least = np.linalg.svd(linear, compute_uv=False)
    mirrored, moves = np.linalg.det(linear) < 0, apply(candidate.matrix, points) - points
    angle = np.arctan2(linear[1, 0], linear[0, 0])
    heading = moves.mean(0) / (np.linalg.norm(moves.mean(0)) + 1e-9)
    return {
        "mirrored": float(mirrored),
        # A scene's own symmetry is a reflection with no glide along its axis.
        "symmetry": float(mirrored) * np.exp(-np.abs(apply(candidate.affine, points + moves) - points).mean() / 8),
        "turn": np.log(np.abs((angle + np.pi / 2) % np.pi - np.pi / 2) + 0.003),
        "scale": np.log(np.abs(np.log(most * least)) / 2 + 0.003),
        "shear": np.log(np.log(most / least) + 0.003),
        "perspective": np.log(np.abs(points + moves - apply(candidate.affine, points)).mean() + 0.02),
        "gain": np.log(np.abs(np.log(candidate.gain)) + 0.01),
        "whole_shift": float(whole_shift(candidate.matrix)),
        "on_jpeg_grid": float(np.abs((moves + 4) % 8 - 4).max() < 0.5),
        "in_line": np.log(np.abs(heading).min() + 0.01),
        "distance": np.log(np.linalg.norm(moves.mean(0)) / (np.linalg.norm(points.std(0)) + 1) + 0.1),
    }


def _keypoints(search: Search, candidate: Candidate) -> Evidence:
    """Keypoints on a copy have one clear twin. On a repeating pattern they scatter over many."""
    matches = search.matches
    first, second = (ends.view(np.float32).reshape(-1, 2) for ends in (matches.first, matches.second))
    near = np.flatnonzero(candidate.covers(first) | candidate.covers(second))
    agreeing = near[candidate.explains(first[near], second[near], either_way=True)]
    return {
        "matches": np.log1p(len(agreeing)),
        "match_density": np.log((len(agreeing) + 0.5) / np.count_nonzero(candidate.mask)),
        "match_share": (len(agreeing) + 0.5) / (len(near) + 2),
        "match_ambiguity": matches.ambiguity[agreeing].sum() / (len(agreeing) + 1),
    }


def _rivals(search: Search, evidence: list[Evidence], index: int) -> Evidence:
    """How well other maps do. Where look-alikes abound, the best of them is no surprise."""
    candidate = search.candidates[index]
    others = [other for other in range(len(evidence)) if other != index]
    fits = sorted((evidence[other]["typical_agreement_1"] for other in others), reverse=True) + [0.0] * 4
    ends = np.vstack([candidate.points[::15], apply(candidate.matrix, candidate.points[::15])])
    return {
        "best_rival": fits[0],
        "fourth_rival": fits[3],
        "overlapping_rivals": np.log1p(sum(search.candidates[other].covers(ends).mean() for other in others)),
        "stray_seeds": np.log1p(search.stray_seeds),
    }


def _picture(scene: Scene) -> Evidence:
    """What noise and compression would leave of a true copy's fit."""
    height, width = scene.grey.shape
    rng = np.random.default_rng(0)
    on_grid = rng.integers(0, [width // 8 - 1, height // 8 - 1], (600, 2)) * 8.0 + 4
    aligned, astride = (cut_patches(scene.grey, on_grid + offset, SAME) for offset in (0, 4))
    energy, between = compare(aligned, aligned).energy, compare(astride, astride).energy
    return (
        _named("noise", np.quantile(between[:, 2:], [0.1, 0.6], axis=0))
        | _named("blockiness", (between - energy).mean(0)[2:])
        | {"picture_flat": _flat_share(astride), "picture_paper": _paper_share(scene, astride)}
    )
