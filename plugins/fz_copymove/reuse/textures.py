"""Aligns two photographs or micrographs, finds what they share, and weighs how exactly they do.

The limits lie between what planted copies gave, after resampling and JPEG, and what channels, time series, lettering
and two shots of one scene gave.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

import fz
from fz_copymove.reuse.pairing import Fit, Pair, correlation, drawn_edges, refined, toned
from fz_copymove.shared.arrays import Floats, Mask, blur, dilate, fill_holes, local_mean, sample, window_of
from fz_copymove.shared.maps import mask_points

LARGEST = (480, 480)  # pixels at which they are compared
WINDOW = 13  # pixels across, for a local correlation
LIVELY = 1.0  # variance of the detail, below which a place is too flat to agree or disagree
AGREES, DISAGREES, HOPELESS = 0.7, 0.4, 0.45  # local correlations; and that of the landmarks' surroundings
LEAST_PIXELS = 100
WHOLE = 0.8  # the share of the lively overlap that must agree, for all of it to be shared
SAME_GRAIN, SAME_GRAIN_IN_A_PIECE, GRAIN_STEP = 0.72, 0.7, 0.04  # correlations of the finest detail; per log odds
LEAST_AREA, LEAST_PIECE = 500, 1500  # agreeing pixels
THINNEST_PIECE = 14  # pixels of radius; a line of lettering is thinner
UNRELATED = 0.45  # the coarse correlation around a piece, below which the surroundings are of another scene
UNCHANGED, SAME_NOISE = 0.9, 0.7  # a share that agrees, and a correlation, that two frames of a series do not reach
SAME_VIEW, STILL, CHANGED = 0.8, 0.995, 0.97  # shares: of each, that overlaps; and of that, which agrees
NOISE_OF_A_COPY, MOVED = 0.8, 0.005  # a correlation; and the share that agrees only once it is moved
SAME_DRAWING = 0.0005  # the share of a drawing that may disagree: less than a digit
LEAST_OVERLAP = 0.08  # of one of the two
SYMMETRIC, LARGEST_SYMMETRIC = 0.7, 15_000  # a correlation; and pixels, above which a region is more than one object
LEAST_BEYOND, SCENE_VOTES, SCENE_SPREAD = 8, 20, 0.1  # landmarks, landmarks, and a share of the area
SCENE_ODDS, MOST_ODDS = -3.0, 6.0


@dataclass(frozen=True, eq=False)
class Agreement:
    """Two sides under one map: the second as it lies on the first, and where they agree."""

    matrix: Floats
    twin: Floats
    overlap: Mask
    lively: Mask
    local: Floats

    @property
    def fits(self) -> Mask:
        return np.asarray(self.lively & (self.local > AGREES))

    @property
    def share(self) -> float:
        return int(np.count_nonzero(self.fits)) / max(int(np.count_nonzero(self.lively)), 1)


def fit_textures(pair: Pair, *, drawing: bool = False) -> Fit | None:
    """None if they share nothing but lettering. A `drawing`, or a page of text, counts only if all of it is equal."""
    if not (agreement := _aligned(pair)):
        return None if drawing else _same_scene(pair, pair.matrix)
    own = pair.first.grey
    if drawing:
        return _same_drawing(pair, agreement)
    if (edges := drawn_edges(own, agreement.fits)) is not None:  # arrows or letters that the layout missed
        agreement = replace(agreement, lively=agreement.lively & ~dilate(edges, WINDOW))
        if np.count_nonzero(agreement.fits) < LEAST_PIXELS:
            return None
    if _is_symmetric(own, agreement.fits):
        return None
    if agreement.share >= WHOLE:
        if _covered(pair, agreement).max() < LEAST_OVERLAP:
            return None
        grain, noise = _finest_correlations(own, agreement.twin, agreement.fits)
        if _is_another_shot(pair, agreement, noise):
            return _same_scene(pair, agreement.matrix)
        odds = min((grain - SAME_GRAIN) / GRAIN_STEP, _size_odds(agreement.fits, LEAST_AREA), MOST_ODDS)
        alike = agreement.share > UNCHANGED and noise > SAME_NOISE
        return pair.fit(agreement.matrix, agreement.fits, odds, whole=True, alike=alike)
    region = _solid_part(agreement)
    around = agreement.overlap & ~dilate(region, WINDOW // 2)
    if _coarse_correlation(own, agreement.twin, around) > UNRELATED or _goes_on_roughly(pair.nearby, region):
        return _same_scene(pair, agreement.matrix)
    if not region.any() or drawn_edges(own, region) is not None or _is_symmetric(own, region):
        return None
    grain = min(_finest_correlations(own, agreement.twin, region & agreement.fits))
    odds = min(
        (grain - SAME_GRAIN_IN_A_PIECE) / GRAIN_STEP, _size_odds(region & agreement.fits, LEAST_PIECE), MOST_ODDS
    )
    return pair.fit(agreement.matrix, region, odds, whole=False, alike=False)


def _goes_on_roughly(nearby: Floats, region: Mask) -> bool:
    """Whether landmarks beyond the region nearly follow its map. Parallax does that; a pasted piece just ends."""
    x, y = np.clip(np.rint(nearby), 0, np.subtract(region.shape[::-1], 1)).astype(int).T
    beyond = ~dilate(region, WINDOW)[y, x]
    return len(np.unique(nearby[beyond] // WINDOW, axis=0)) >= max(LEAST_BEYOND, 0.1 * len(nearby))


def _same_scene(pair: Pair, matrix: Floats) -> Fit | None:
    """The same things in the same order, but not the same pixels. Only many landmarks, far apart, say so."""
    spread = np.prod(pair.nearby.std(axis=0)) * 12 / pair.first.grey.size  # 1 if they lie evenly all over it
    if len(pair.nearby) < SCENE_VOTES or spread < SCENE_SPREAD:
        return None
    return pair.fit(matrix, np.ones(pair.first.grey.shape, bool), SCENE_ODDS, whole=True, alike=False)


def _aligned(pair: Pair) -> Agreement | None:
    """Fitted around the landmarks, coarse and then fine, and again on all that then agrees."""
    hull = cv2.fillConvexPoly(
        np.zeros(pair.first.grey.shape, np.uint8), cv2.convexHull(np.rint(pair.points).astype(np.int32)), 1
    )
    matrix, region = pair.matrix, dilate(np.asarray(hull).view(bool), 8) & pair.overlap(pair.matrix)
    coarse, fine = ((blur(pair.first.grey, sigma), blur(pair.second.grey, sigma)) for sigma in (1.6, 0.75))
    for images in ((coarse, fine), (fine,)):
        if np.count_nonzero(region) < LEAST_PIXELS:
            return None
        for pictures in images:
            matrix = refined(pictures, matrix, mask_points(region, pair.first.whole), 3)
        if not (agreement := _agreement(pair, matrix, region)):
            return None
        region = agreement.fits
    return agreement if np.count_nonzero(region) >= LEAST_PIXELS else None


def _agreement(pair: Pair, matrix: Floats, core: Mask) -> Agreement | None:
    overlap = pair.overlap(matrix)
    if np.count_nonzero(core & overlap) < LEAST_PIXELS:
        return None
    twin = toned(pair.twin(matrix), pair.first.grey, core & overlap)
    one, other = _detail(pair.first.grey) * overlap, _detail(twin) * overlap
    if correlation(one[core], other[core]) < HOPELESS:
        return None
    local, energy = _local_correlation(one, other)
    return Agreement(matrix, twin, overlap, overlap & (energy > LIVELY), local)


def _detail(grey: Floats) -> Floats:
    return blur(grey, 0.8) - blur(grey, 2)


def _local_correlation(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """And the greater of the two local variances."""
    energy, twin_energy, shared = (local_mean(product, WINDOW) for product in (one * one, other * other, one * other))
    return shared / np.sqrt((energy + 0.05) * (twin_energy + 0.05)), np.maximum(energy, twin_energy)


def _is_another_shot(pair: Pair, agreement: Agreement, noise: float) -> bool:
    """Whether the camera stood nearly as before, and either things have moved, or something differs and so does the
    noise. What is painted into a copy moves nothing, and leaves the noise around it."""
    upright = np.abs(agreement.matrix[:2, :2] - np.eye(2)).max() < 0.2 and not pair.inverted
    if not upright or agreement.share > STILL or _covered(pair, agreement).min() < SAME_VIEW:
        return False
    if agreement.share < CHANGED and noise < NOISE_OF_A_COPY:
        return True
    if min(agreement.twin.shape) < 48:  # too small for the flow's pyramid
        return False
    own, twin = (np.clip(grey + 128, 0, 255).astype(np.uint8) for grey in (pair.first.grey, agreement.twin))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(own, twin, None)  # type: ignore[call-overload]
    y, x = np.indices(own.shape, np.float32)
    followed = sample(_detail(agreement.twin), x + flow[..., 0], y + flow[..., 1])
    gain = _local_correlation(_detail(pair.first.grey), followed)[0] - agreement.local
    moved = agreement.lively & (gain > 0.15) & (agreement.local + gain > AGREES) & (np.hypot(*flow.T).T > 0.5)
    return bool(np.count_nonzero(moved) > MOVED * np.count_nonzero(agreement.lively))


def _finest_correlations(own: Floats, twin: Floats, region: Mask) -> tuple[float, float]:
    """Of the finest detail as it is, and of the same at equal strength everywhere, which is mostly noise."""
    one, other = (np.asarray(cv2.Sobel(blur(grey, 0.6), cv2.CV_32F, 1, 1), np.float32) for grey in (own, twin))
    even = [(detail / np.sqrt(local_mean(detail**2, 7) + 1))[region] for detail in (one, other)]
    return correlation(one[region], other[region]), correlation(*even)


def _coarse_correlation(own: Floats, twin: Floats, region: Mask) -> float:
    """At equal strength everywhere, so that one long edge cannot pass for a scene."""
    details = (blur(grey, 2) - blur(grey, 5) for grey in (own, twin))
    one, other = ((detail / np.sqrt(local_mean(detail**2, 25) + 1))[region] for detail in details)
    return correlation(one, other)


def _size_odds(region: Mask, least: int) -> float:
    return float(3 * np.log(max(int(np.count_nonzero(region)), 1) / least))


def _solid_part(agreement: Agreement) -> Mask:
    """The largest agreeing part that is thicker than lettering. What is hidden within it does not part it."""
    solid = fill_holes(dilate(dilate(agreement.fits, 2), -2))
    depth = cv2.distanceTransform(np.pad(solid, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    count, labels, stats, _ = cv2.connectedComponentsWithStats((depth > THINNEST_PIECE).view(np.uint8))
    if count == 1:
        return np.zeros_like(solid)
    return dilate(labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax(), THINNEST_PIECE) & solid & agreement.overlap


def _covered(pair: Pair, agreement: Agreement) -> Floats:
    """The share of each side that the overlap takes."""
    sizes = np.array([pair.first.seen.sum(), pair.second.seen.sum() / abs(np.linalg.det(agreement.matrix))])
    return np.asarray(np.count_nonzero(agreement.overlap) / sizes)


def _is_symmetric(grey: Floats, region: Mask) -> bool:
    """Whether a region matches itself when turned half round. One bead or scale bar looks like any other."""
    if np.count_nonzero(region) > LARGEST_SYMMETRIC:
        return False
    window = window_of(fz.bounding_box(region))
    detail = (blur(grey[window], 1) - blur(grey[window], 2.5)) * region[window]
    size = [cv2.getOptimalDFTSize(2 * side) for side in detail.shape]
    # A picture convolved with itself is its correlation with its half turn, about every centre.
    turned = np.fft.irfft2(np.fft.rfft2(detail, size, (0, 1)) ** 2, size, (0, 1))
    return bool(np.abs(turned).max() > SYMMETRIC * np.vdot(detail, detail))


def _same_drawing(pair: Pair, agreement: Agreement) -> Fit | None:
    differing = np.count_nonzero(agreement.lively & (agreement.local < DISAGREES)) / np.count_nonzero(agreement.lively)
    if differing > SAME_DRAWING or _covered(pair, agreement).min() < 0.95:
        return None
    return pair.fit(agreement.matrix, agreement.overlap, MOST_ODDS / 2, whole=True, alike=True)
