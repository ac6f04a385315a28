"""How alike a candidate's two ends are: at its core, along its rim and around it.

Names hold the band that they measure, as in `patches.BANDS`. Sizes are logs, each with a floor that keeps it finite.
"""

from collections.abc import Sequence

import numpy as np

from fz_copymove.shared.arrays import Floats, median, quantiles
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import apply
from fz_copymove.shared.patches import BANDS, FLOOR, SIDE, compare, cut_patches, local_fit
from fz_copymove.shared.scene import Scene

Evidence = dict[str, float]
SAME = np.eye(3)
LEVELS = {"low": 0.15, "typical": 0.5, "high": 0.85}  # quantiles over a region's patches
OUTER_LEVELS = {"low": 0.2, "high": 0.8}  # the same on its rim and around it, where patches are fewer
TONE_RANGE = 0.03, 0.97  # the quantiles of a region's greys that count as its darkest and brightest
PAPER_SPREAD, DARKEST_PAPER = 14, -20  # grey levels: around the picture's median, and of that from mid-grey
SHIFT_FLOOR, GAIN_FLOOR = 0.01, 0.003  # pixels, and a factor: the least that a fit to one patch resolves
SPREAD_FLOOR, GAP_FLOOR = 0.05, 0.1  # grey levels, likewise
EQUAL = 0.01  # grey levels; pixels that differ by less were equal before interpolation
TONE_SPREAD = 0.06  # the share of the range of greys that counts as its darkest or brightest


def named(name: str, values: Floats, endings: Sequence[str] = BANDS) -> Evidence:
    """One statistic for each of `values`, which may stop short of the last endings."""
    return {f"{name}_{ending}": float(value) for ending, value in zip(endings, values, strict=False)}


def _twins(image: Floats, candidate: Candidate, centres: Floats) -> tuple[Floats, Floats]:
    return cut_patches(image, centres, SAME), np.float32(candidate.gain) * cut_patches(image, centres, candidate.matrix)


def core_likeness(scene: Scene, candidate: Candidate, centres: Floats) -> Evidence:
    own, twin = _twins(scene.grey, candidate, centres)
    colours = _colour(*_twins(scene.chroma, candidate, centres[::2]))
    detail = _detail(own, twin) | _misfit(scene, candidate, centres)
    return detail | _lighting(own, twin, candidate.gain) | colours | _look(scene, own)


def _misfit(scene: Scene, candidate: Candidate, centres: Floats) -> Evidence:
    """Edges agree closely with any other edge. This is the fit against that of the patch itself, slipped a little."""
    own, twin = _twins(scene.fine.image, candidate, centres)
    x, y = centres.astype(np.intp).T
    slip = np.log(scene.fine.slip[y, x] + FLOOR)
    misfit = np.log((own - twin).var(1) + FLOOR) - slip
    evidence = named("misfit", quantiles(misfit, LEVELS.values()), list(LEVELS))
    return evidence | {"slip": median(slip), "misfit_sum": np.log1p(np.maximum(-misfit, 0).mean() * candidate.area)}


def _detail(own: Floats, twin: Floats) -> Evidence:
    """Look-alikes share their bold detail. Only a copy shares the faint detail and the noise of its quiet parts."""
    bands = compare(own, twin)
    evidence = {"sharpness_gap": float(np.abs((bands.energy - bands.twin_energy)[:, 2:].mean()))}
    for level, values in zip(LEVELS, quantiles(bands.agreement, LEVELS.values()), strict=True):
        evidence |= named(f"{level}_agreement", values)
    by_contrast, third = np.argsort(own.std(1) + twin.std(1)), max(1, len(own) // 3)
    for name, rows in (("quiet", by_contrast[:third]), ("bold", by_contrast[-third:])):
        evidence |= named(f"{name}_agreement", bands.agreement[rows].mean(0))
        evidence |= named(f"{name}_energy", (bands.energy + bands.twin_energy)[rows].mean(0) / 2)
        evidence |= named(f"{name}_residual", bands.residual[rows].mean(0))
    return evidence


def _lighting(own: Floats, twin: Floats, overall_gain: float) -> Evidence:
    """Two real things are seen from two angles and in two lights; a copy is not."""
    shift, gain, left_over = local_fit(own, twin)
    difference = own - twin
    parallax = np.log(quantiles(shift, [LEVELS["typical"], LEVELS["high"]]) + SHIFT_FLOOR)
    return named("parallax", parallax, ["typical", "high"]) | {
        "gain_spread": np.log(_spread(gain) + GAIN_FLOOR),
        "removable": median(np.log(difference.var(1) + FLOOR) - left_over),
        "left_over": median(left_over),
        "shading": np.log(_spread(difference.mean(1)) + SPREAD_FLOOR),
        "brightness_gap": np.log(np.abs(median(own.mean(1) - twin.mean(1) / overall_gain)) + GAP_FLOOR),
    }


def _colour(own: Floats, twin: Floats) -> Evidence:
    own, twin = (patches.transpose(0, 2, 1).reshape(-1, SIDE * SIDE) for patches in (own, twin))
    bands, tint = compare(own, twin), (own - twin).mean(1).reshape(-1, 2)
    agreement = named("colour_agreement", bands.agreement.mean(0))
    residual = named("colour_residual", bands.residual.mean(0)[:2])
    return (
        agreement
        | residual
        | {
            "saturation": np.log(np.hypot(*own.mean(1).reshape(-1, 2).T).mean() + 1),
            "colour_detail": bands.energy[:, 0].mean(),
            "tint_spread": np.log(_spread(tint) + SPREAD_FLOOR),
            "tint_gap": np.log(np.abs(median(tint)).sum() + GAP_FLOOR),
        }
    )


def _spread(values: Floats) -> float:
    return float(median(np.abs(values - median(values)).ravel()))


def _look(scene: Scene, patches: Floats) -> Evidence:
    """Print, which repeats by nature, is flat, on paper, and in two tones."""
    dark, bright = quantiles(patches.ravel(), TONE_RANGE)
    two_tone = np.minimum(patches - dark, bright - patches) <= TONE_SPREAD * (bright - dark)
    shares = {"flat": flat_share(patches), "paper": paper_share(scene, patches), "two_tone": float(two_tone.mean())}
    return shares | {"contrast": float(patches.std())}


def flat_share(patches: Floats) -> float:
    """The share of pixels that equal their neighbour: small in a photograph, most of a drawing."""
    return float((np.abs(np.diff(patches, axis=1)) < EQUAL).mean())


def paper_share(scene: Scene, patches: Floats) -> float:
    """The share of values near the picture's median, if that is light: a night sky is no page."""
    return float((np.abs(patches - scene.ground) < PAPER_SPREAD).mean()) if scene.ground > DARKEST_PAPER else 0.0


def outer_likeness(name: str, scene: Scene, candidate: Candidate, centres: Floats) -> Evidence:
    """A copy's fit stops at its seam, while a real repeat fades."""
    own, twin = _twins(scene.grey, candidate, centres)
    bands, residual = compare(own, twin), np.log((own - twin).var(1) + FLOOR)
    return (
        named(f"{name}_agreement", bands.agreement.mean(0)[:3])
        | named(f"{name}_residual", quantiles(residual, OUTER_LEVELS.values()), list(OUTER_LEVELS))
        | {f"{name}_energy": bands.energy[:, 1].mean(), f"{name}_flat": flat_share(own)}
    )


def lattice_likeness(scene: Scene, candidate: Candidate, centres: Floats) -> Evidence:
    """In a row of windows the map also fits when applied twice, or backwards."""
    own, matrix = cut_patches(scene.grey, centres, SAME), candidate.affine
    fits = [0.0]
    for other in (matrix @ matrix, np.linalg.inv(matrix)):
        places = apply(other, centres)
        moved = np.minimum(*(np.abs(places - known).max(1) for known in (centres, apply(matrix, centres)))) > SIDE
        if moved.any():
            fits.append(float(compare(own, cut_patches(scene.grey, centres, other)).agreement[moved, :2].mean()))
    return {"lattice": max(fits)}
