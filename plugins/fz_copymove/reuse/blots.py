"""Aligns two blots, finds the lanes that they share, and weighs that against how alike any two bands are."""

import cv2
import numpy as np

import fz
from fz_copymove.reuse.pairing import Fit, Pair, correlation, drawn_edges, refined, toned
from fz_copymove.shared.arrays import Floats, Mask, blur, window_of
from fz_copymove.shared.maps import mask_points

LARGEST = (300, 48)  # pixels at which blots are compared
ROUNDS = ((1.5, 0.6), (1.5, 0.8), (0.7, 0.85))  # the blur of each fit, and the correlation below which it gives up
MOST_POINTS, LEAST_PIXELS = 600, 100
MOST_SHEAR = 0.2
SAME_LANE = 0.85  # the correlation above which a column adds to a run
PERIODIC = 0.97  # a correlation; a row of bands as even as that could not be told from another either
BOTH_ENDS = 0.15  # the least share of all change along a run that goes either way
WHOLE = 0.9  # the share of the overlap from which a run counts as all of it
# Two exposures of one film differ by more than this factor in contrast, or do not lie so near a straight tone curve.
SAME_CONTRAST, STRAIGHT_CURVE = 1.7, 0.99

# A logistic regression on 46 planted pairs against 1,322 innocent ones from the same figures and from papers.
WEIGHTS = {"agreement": 3.4, "length": 2.5, "strength": -2.2, "residual": -3.1, "sharpness": 1.1}
OFFSET = -23.1
SHORTEST = 2.3  # as "length", 10 columns: fewer hold only one end of a band
FAINTEST = 0.7  # the strength of the faintest of those, below which the regression says nothing


def outline(grey: Floats) -> Floats:
    """The shape of the bands, differentiated along the strip, which drops what all its lanes share."""
    return np.asarray(cv2.Sobel(blur(grey, 1.3) - blur(grey, 3), cv2.CV_32F, 1, 0, ksize=1))


def fit_blots(pair: Pair, *, one_strip: bool = False) -> Fit | None:
    """Refit the map and the run of shared lanes in turn. In `one_strip`, a run must not reach its own twin."""
    matrix, own = pair.matrix, pair.first.grey
    shape, columns = outline(own), np.arange(own.shape[1])
    run = (columns >= pair.points[:, 0].min()) & (columns <= pair.points[:, 0].max())
    allowed = _apart_from_twin(columns, pair) if one_strip else np.ones(len(columns), bool)
    overlap = pair.overlap(matrix) & allowed
    for round_, (sigma, least) in enumerate(ROUNDS, 1):
        if np.count_nonzero(overlap & run) < LEAST_PIXELS:
            return None
        points = mask_points(overlap & run, pair.first.whole, MOST_POINTS)
        matrix = refined((blur(own, sigma), blur(pair.second.grey, sigma)), matrix, points, 4)
        overlap = pair.overlap(matrix) & allowed
        region = overlap & run
        if np.count_nonzero(region) < LEAST_PIXELS or np.abs(matrix[[0, 1], [1, 0]]).max() > MOST_SHEAR:
            return None
        raw = pair.twin(matrix)
        twin = toned(raw, own, region)
        twin_shape = outline(twin)
        if correlation(shape[region], twin_shape[region]) < least:
            return None
        if round_ < len(ROUNDS):
            run = _best_run(shape * overlap, twin_shape * overlap)
    # A band is sharp above and below, but fades at its ends.
    if drawn_edges(own, region, axes=(1,)) is not None or _is_periodic(shape * pair.first.seen, region):
        return None
    if not _rises_and_falls(own, region):
        return None
    whole = bool(region.sum() > WHOLE * overlap.sum()) and not one_strip
    measured = measures(own, twin, region)
    if measured["length"] < SHORTEST:
        return None
    odds = OFFSET + sum(WEIGHTS[name] * value for name, value in measured.items())
    return pair.fit(matrix, region, odds, whole=whole, alike=_same_exposure(own, raw, region))


def _apart_from_twin(columns: np.typing.NDArray[np.integer], pair: Pair) -> Mask:
    """The columns that are nearer to the guessed run than to its twin. A mirrored band would match itself."""
    middle = pair.points.mean(axis=0)
    twin = (pair.first.from_piece @ np.linalg.inv(pair.second.from_piece) @ pair.matrix @ (*middle, 1))[0]
    return np.asarray(np.abs(columns - middle[0]) < np.abs(columns - twin))


def _best_run(shape: Floats, twin_shape: Floats) -> Mask:
    """The consecutive columns that agree best."""
    agreement = (2 * shape * twin_shape - SAME_LANE * (shape**2 + twin_shape**2)).sum(axis=0)
    total = np.r_[0, np.cumsum(agreement)]
    stop = int(np.argmax(total - np.minimum.accumulate(total)))
    start, columns = int(np.argmin(total[: stop + 1])), np.arange(len(agreement))
    return np.asarray((columns >= start) & (columns < stop))


def _rises_and_falls(grey: Floats, region: Mask) -> bool:
    """Whether a band begins and ends in the region. One edge or slope fits any other."""
    steps = (np.diff(blur(grey, 1.5)) * (region[:, 1:] & region[:, :-1])).sum(axis=0)
    return bool(min(steps.clip(min=0).sum(), -steps.clip(max=0).sum()) > BOTH_ENDS * np.abs(steps).sum())


def _is_periodic(shape: Floats, region: Mask) -> bool:
    """Whether the region repeats itself at least twice more, as a drawn pattern does and no row of bands."""
    rows, columns = window_of(fz.bounding_box(region))
    third = (columns.stop - columns.start) // 3
    if third < 6:
        return False
    strip = np.ascontiguousarray(shape[rows], np.float32)
    along = cv2.matchTemplate(strip, strip[:, columns.start + third : columns.start + 2 * third], cv2.TM_CCORR_NORMED)[
        0
    ]
    return bool(np.count_nonzero(np.diff((along > PERIODIC).astype(int), prepend=0) == 1) >= 3)


def measures(own: Floats, twin: Floats, region: Mask) -> dict[str, float]:
    """Any two bands agree somewhat. Strong ones, which saturate, agree more; so do short runs, and blurred ones."""
    shape, twin_shape = outline(own) * region, outline(twin) * region
    energy = (shape**2 + twin_shape**2) / 2
    by_column = blur(energy.sum(axis=0)[None], 1.5)
    inner = region[:, 1:] & region[:, :-1]
    return {
        "agreement": float(np.arctanh(min(correlation(shape, twin_shape), 0.9999))),
        "length": float(np.log(by_column.sum() ** 2 / (by_column**2).sum())),
        "strength": float(np.log(max(np.sqrt(energy[region].mean()), FAINTEST))),
        "residual": float(np.log(max(blur(own - twin, 0.8)[region].std() / (own[region].std() + 1e-3), 0.005))),
        "sharpness": float(np.log(np.diff(shape)[inner].std() / (shape[region].std() + 1e-6) + 0.01)),
    }


def _same_exposure(own: Floats, twin: Floats, region: Mask) -> bool:
    one, other = (values - values.mean() for values in (blur(own, 1)[region], blur(twin, 1)[region]))
    contrast = (one.std() + 1e-3) / (other.std() + 1e-3)
    return bool(1 / SAME_CONTRAST < contrast < SAME_CONTRAST and correlation(one, other) > STRAIGHT_CURVE)
