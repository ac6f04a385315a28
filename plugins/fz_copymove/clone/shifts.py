"""Finds small patches that recur exactly, moved but not turned: what brushes, fills and tiny copies leave.

The general search needs some 24 pixels around a keypoint to know its angle. Knowing that there is none, this needs 10.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import fz
from fz_copymove.shared.arrays import Bytes, Floats, Ints, Mask, blur, local_mean, sample
from fz_copymove.shared.keypoints import find_extrema
from fz_copymove.shared.matching import LEAST_DISTANCE
from fz_copymove.shared.neighbours import NEIGHBOURS, near_neighbours
from fz_copymove.shared.patches import SIDE as PATCH
from fz_copymove.shared.patches import compare
from fz_copymove.shared.scene import make_fine_band

# All were set on copies, brushes and fills in the training scenes, after JPEG.
SAMPLES = 5  # along the side of a descriptor
CONTRAST_UNIT, BRIGHTNESS_UNIT = 3, 300  # natural logs and grey levels in one unit of a descriptor
SLOPE_WEIGHT = 0.5  # of the two slowest cosines, which a healing brush changes most
LEAST_CHECKED, MOST_CHECKED = 100, 3000  # pairs that are compared pixel by pixel
SIDE, LEEWAY = 17, 2  # pixels compared, and how far off their middle the best fit may lie
WORST_FIT = -0.75  # misfit, as for `Band`
SHARED_GRAIN = 0.95  # the agreement in both fine bands, a correlation of 0.74, that chance seldom reaches
GAP_FLOOR, VARIANCE_FLOOR = 0.3, 0.1  # grey levels and their square, that rounding leaves between twins
WELL_OUT_OF_LINE = 2  # the log of pixels off level or upright, beyond which more does not matter
NOISE_BANDS = 0.25, 0.75, 0.5  # coarse, medium, fine: compression leaves a difference of fine detail only
# Log odds for each unit of the terms in `_measured`: logistic regressions on pairs in the training scenes, rounded.
EXACTNESS = {"support": 1, "misfit": -0.5, "boldness": -0.35, "out_of_line": 0.75, "prior": -2.5}
EXACTNESS |= {"brightness_gap": -1.1, "difference": -1.5, "noise": 1}
RESEMBLANCE = {"support": 1, "misfit": -1, "boldness": -0.5, "out_of_line": 1, "prior": -6, "edges": 0.3}
BAND_ROWS = 512  # described at once, to spare memory


@dataclass(frozen=True)
class Grain:
    """How finely to look, and how hard.

    Attributes
    ----------
    sigma, spacing, apart : in pixels: the blur, and the distances between a descriptor's samples and between points
    trees : for `near_neighbours`
    checked : pairs that are compared pixel by pixel, as a share of the points
    """

    sigma: float
    spacing: float
    apart: int
    trees: int = 2
    checked: float = 0.04


DENSE = Grain(0.7, 1.5, 3)  # a few points in a copy of 16 pixels
SPARSE = Grain(1.3, 3, 11, trees=6)  # as many in one of 64, for the full size of a large picture


@dataclass(frozen=True)
class Shifts:
    """Pairs of (n, 2) whole pixels whose surroundings agree, one pair for each move.

    Attributes
    ----------
    exactness : log odds that the pair is a plain copy, by how little is left of one patch less the other
    resemblance : the same for a copy that was healed or relit, by what is left once shading is taken out
    grain : above 0 if the two share their finest detail, which chose neither; it holds up when pieces overlap
    softening : log of the fine detail at `second` over that at `first`
    """

    first: Floats
    second: Floats
    exactness: Floats
    resemblance: Floats
    grain: Floats
    softening: Floats

    def take(self, rows: Ints | Mask) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def reduced(self, reduction: int) -> Self:
        """For the picture reduced by a whole factor, in which they no longer lie on whole pixels."""
        return replace(self, first=(self.first + 0.5) / reduction - 0.5, second=(self.second + 0.5) / reduction - 0.5)

    def outside(self, boxes: tuple[fz.Box, ...], reduction: int) -> Self:
        """Those with neither end in any of `boxes`, which are in pixels before the `reduction`."""
        kept = np.ones(len(self.first), bool)
        for box in np.divide(boxes, reduction):
            for end in (self.first, self.second):
                kept &= ((end < box[:2]) | (end >= box[:2] + box[2:])).any(1)
        return self.take(kept)

    def most_telling(self, count: int) -> Self:
        """The `count` best by exactness and by resemblance, in turns."""
        orders = (np.argsort(-measure, kind="stable")[:count] for measure in (self.exactness, self.resemblance))
        return self.take(np.array(list(dict.fromkeys(np.column_stack(list(orders)).ravel())), np.intp))


NO_SHIFTS = Shifts(np.empty((0, 2)), np.empty((0, 2)), *np.empty((4, 0)))


def find_shifts(grey: NDArray[Any], allowed: Bytes, grain: Grain = DENSE) -> Shifts:
    """Search (H, W) grey levels where `allowed` is not 0."""
    places, descriptors = _described(grey, allowed, grain)
    if len(places) <= NEIGHBOURS:
        return NO_SHIFTS
    first, moves, ambiguity = _clearest_pairs(places, descriptors, grain)
    if not len(first):
        return NO_SHIFTS
    first, misfit = _best_fits(grey, first, moves)
    fitting = np.flatnonzero(misfit < WORST_FIT)
    fitting = fitting[np.argsort((misfit + ambiguity)[fitting], kind="stable")]
    # Points are in order of rows, so only a level move can also be found backwards.
    keys = np.abs(moves[fitting] @ (1, 2 * grey.shape[1]))
    _, best, votes = np.unique(keys, return_index=True, return_counts=True)
    rows = fitting[best]
    return _measured(grey, first[rows], moves[rows], misfit[rows], votes) if len(rows) else NO_SHIFTS


def _clearest_pairs(places: Floats, descriptors: Floats, grain: Grain) -> tuple[Floats, Floats, Floats]:
    """The first pixel, the move and the ambiguity of the pairs that are worth checking."""
    one, other, ambiguity = near_neighbours(descriptors, grain.trees)
    count = int(np.clip(grain.checked * len(places), LEAST_CHECKED, MOST_CHECKED))
    clearest = np.argsort(ambiguity)[: 4 * grain.trees * count]  # each tree may have found a pair, and from both ends
    one, other = np.sort([one[clearest], other[clearest]], axis=0)
    moves = np.rint(places[other] - places[one])
    rows = np.sort(np.unique(one * len(places) + other, return_index=True)[1])
    rows = rows[np.abs(moves[rows]).max(1) >= LEAST_DISTANCE][:count]
    return np.rint(places[one[rows]]), moves[rows], ambiguity[clearest[rows]]


def _measured(grey: NDArray[Any], first: Floats, moves: Floats, misfit: Floats, votes: Ints) -> Shifts:
    own, twin = (cut_squares(grey, ends, PATCH).reshape(len(first), -1) for ends in (first, first + moves))
    bands = compare(own, twin)
    edges, boldness = (bands.energy + bands.twin_energy)[:, :2].T / 2
    out_of_line = np.minimum(np.log1p(np.abs(moves).min(1)), WELL_OUT_OF_LINE)  # a level or upright edge matches itself
    terms = {
        "support": np.log(votes),
        "misfit": misfit,
        "brightness_gap": np.log(np.abs((own - twin).mean(1)) + GAP_FLOOR),
        "difference": np.log((own - twin).var(1) + VARIANCE_FLOOR),
        "noise": bands.residual[:, 1:] @ NOISE_BANDS,
        "edges": edges + bands.agreement[:, 1],
        "boldness": boldness,
        "out_of_line": out_of_line,
        "prior": np.ones(len(first)),
    }
    exactness, resemblance = (
        np.sum([weight * terms[name] for name, weight in weights.items()], 0) for weights in (EXACTNESS, RESEMBLANCE)
    )
    grain = np.where(out_of_line > WELL_OUT_OF_LINE / 2, bands.agreement[:, 2:].min(1), 0) / SHARED_GRAIN - 1
    softening = (bands.twin_energy - bands.energy)[:, 1:].mean(1)
    return Shifts(first, first + moves, exactness, resemblance, grain, softening)


def _described(grey: NDArray[Any], allowed: Bytes, grain: Grain) -> tuple[Floats, Floats]:
    """(n, 2) blobs, from top to bottom, and their descriptors."""
    down, across = (np.indices((SAMPLES, SAMPLES), np.float32).reshape(2, -1) - SAMPLES // 2) * grain.spacing
    margin = grain.apart + round(SAMPLES * grain.spacing)
    places, values = [np.empty((0, 2))], [np.empty((0, SAMPLES**2), np.float32)]
    for top in range(0, len(grey), BAND_ROWS):
        start = max(top - margin, 0)
        image = blur(grey[start : top + BAND_ROWS + margin].astype(np.float32), grain.sigma)
        x, y = find_extrema(image, grain.apart)
        kept = (y + start >= top) & (y + start < top + BAND_ROWS) & (allowed[y.astype(int) + start, x.astype(int)] > 0)
        if kept.any():
            values.append(sample(image, x[kept, None] + across, y[kept, None] + down))
            places.append(np.column_stack([x[kept], y[kept] + start]))
    terms = np.concatenate(values) @ _COSINES
    brightness, shapes = terms[:, :1], terms[:, 1:]
    contrast = np.sqrt(np.einsum("ij,ij->i", shapes, shapes))[:, None] + np.float32(1e-3)
    return np.concatenate(places), np.hstack(
        [shapes / contrast, np.log(contrast) / CONTRAST_UNIT, brightness / BRIGHTNESS_UNIT]
    )


def _cosine_basis() -> Floats:
    """From samples to their mean, and cosines that are weighed by their frequency, so that shading counts little."""
    frequency = np.hypot(*np.indices((SAMPLES, SAMPLES)).reshape(2, -1))
    waves = np.cos(np.pi * np.outer(np.arange(SAMPLES) + 0.5, np.arange(SAMPLES)) / SAMPLES)
    waves /= np.linalg.norm(waves, axis=0)
    weights = np.select([frequency == 0, frequency == 1], [1 / SAMPLES, SLOPE_WEIGHT], frequency)
    return np.asarray(np.kron(waves, waves) * weights, np.float32)


_COSINES = _cosine_basis()


def _best_fits(grey: NDArray[Any], places: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """The spot near each place that fits its move best, and its misfit: a point may lie at a copy's very rim."""
    # The patches are set side by side as one picture, so that one call filters them all.
    own, twin = (
        cut_squares(grey, ends, SIDE).transpose(1, 0, 2).reshape(SIDE, -1) for ends in (places, places + moves)
    )
    band = make_fine_band(own)
    misfit = local_mean(band.levelled_misfit(band.image - blur(twin, band.sigma), np.s_[:, :]), 5)
    near = slice(SIDE // 2 - LEEWAY, SIDE // 2 + LEEWAY + 1)
    middles = misfit.reshape(SIDE, -1, SIDE)[near, :, near].transpose(1, 0, 2).reshape(len(places), -1)
    down, across = np.divmod(middles.argmin(1), 2 * LEEWAY + 1)
    return places + np.column_stack([across, down]) - LEEWAY, middles.min(1)


def cut_squares(grey: NDArray[Any], centres: Floats, side: int) -> Floats:
    """(n, side, side) values around (n, 2) pixels; beyond the picture, those of its rim."""
    x, y = centres.astype(np.intp).T[..., None] + np.arange(side) - side // 2
    at = y.clip(0, len(grey) - 1)[..., None] * grey.shape[1] + x.clip(0, grey.shape[1] - 1)[:, None]
    return np.asarray(grey.take(at), np.float32)
