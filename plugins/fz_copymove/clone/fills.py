"""Content-aware fill: one area that is pieced together from many small patches, each from another place.

No one piece proves much. What does is that so many end in one area, while their other ends are scattered.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_copymove.clone.evidence import rounded
from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.mosaic import mosaic_odds
from fz_copymove.clone.shifts import DENSE, Shifts, find_shifts
from fz_copymove.shared.arrays import Floats, Mask, blur, dilate, parts_touching
from fz_copymove.shared.scene import Scene

# All were set on fills in the training scenes.
REACH = 40  # pixels each way from a spot, within which ends count as being there
GRAIN_ODDS = 8  # log odds for each unit of shared grain
LEAST_WEIGHT = 0.02  # of a pair that is looked at
LEAST_CROWD = {"exact": 1.3, "relit": 1.5, "blended": 5}  # summed weights at a spot that is worth judging
ON_GRID = 0.8  # the share of its moves that go by whole JPEG blocks, from which a crowd is compression's own
SPOTS = 150  # the weightiest pairs, whose ends are tried as spots
THOROUGH = replace(DENSE, trees=8, checked=0.15)  # for the outline, once a fill is found
GATHERING = 12  # pixels; the σ over which ends are spread, to tell where they crowd
CROWDED = 0.2  # the share of the peak's density that is still part of the fill
WEIGHTY = 0.12  # the share of the weightiest piece's weight that another needs to count for the outline
PIECE_RADIUS = 7  # pixels that a piece reaches beyond its middle


@dataclass(frozen=True)
class Crowd:
    """A spot (x, y) at which many pairs end, the statistics by which the model judges it, and a rule's verdict."""

    spot: Floats
    evidence: Evidence
    mosaic_odds: float


def _weights(shifts: Shifts) -> dict[str, Floats]:
    """The chance that each pair is a piece, if pieces were pasted in each of three ways."""
    odds = {"exact": shifts.exactness, "relit": shifts.resemblance, "blended": GRAIN_ODDS * shifts.grain}
    return {name: 0.5 + 0.5 * np.tanh(value / 2) for name, value in odds.items()}


def _near(spots: Floats, ends: Floats, reach: float = REACH) -> NDArray[np.bool_]:
    """(spots, ends)"""
    across, down = (np.abs(spots[:, axis, None] - ends[:, axis]) < reach for axis in (0, 1))
    return np.asarray(across & down)


def find_crowds(scene: Scene, shifts: Shifts) -> list[Crowd]:
    """The spot where pairs crowd most by each weighing, if enough do."""
    shifts = shifts.take(np.max([*_weights(shifts).values()], 0) > LEAST_WEIGHT)
    weights = _weights(shifts)
    best = shifts.take(np.argsort(-sum(weights.values(), np.zeros(1)), kind="stable")[:SPOTS])
    spots = np.vstack([best.first, best.second])
    ends_there = _near(spots, shifts.first) | _near(spots, shifts.second)
    crowds = {name: ends_there @ weight for name, weight in weights.items()}
    peaks = {int(crowd.argmax()) for name, crowd in crowds.items() if crowd.max(initial=0) > LEAST_CROWD[name]}
    found = (
        Crowd(
            spots[peak],
            _evidence(scene, shifts, spots, crowds, peak),
            mosaic_odds(scene.grey, shifts, ends_there[peak]),
        )
        for peak in sorted(peaks)
    )
    return [crowd for crowd in found if crowd.evidence["exact_on_jpeg_grid"] < ON_GRID]


def _evidence(scene: Scene, shifts: Shifts, spots: Floats, crowds: dict[str, Floats], peak: int) -> Evidence:
    spot = spots[peak, None]
    at_first, at_second = _near(spot, shifts.first)[0], _near(spot, shifts.second)[0]
    there, elsewhere = at_first | at_second, ~_near(spot, spots, 3 * REACH)[0]
    pieces = shifts.take(there)
    sources = np.where(at_first[there, None], pieces.second, pieces.first)
    evidence = {"pixels": np.log(scene.grey.size), "pairs": np.log(len(there)), "pieces": np.log(len(sources))}
    for name, weight in _weights(shifts).items():
        crowd, rival, own = crowds[name][peak], crowds[name][elsewhere].max(initial=0), weight[there] + 1e-9
        evidence |= {
            f"{name}_crowd": crowd,
            f"{name}_lead": np.log((crowd + 0.3) / (rival + 0.3)),
            f"{name}_share": crowd / (weight.sum() + 1),
            f"{name}_outside": np.log1p(weight[~there].sum()),
            f"{name}_mean": own.mean(),
        }
        evidence |= {
            f"{name}_{key}": np.average(values, weights=own)
            for key, values in _traits(pieces, sources, own, at_first[there]).items()
        }
    for name, values in (("exactness", pieces.exactness), ("resemblance", pieces.resemblance), ("grain", pieces.grain)):
        ranked = np.sort(values)[::-1]
        evidence |= {f"{name}_of_{rank}": ranked[min(rank, len(ranked)) - 1] for rank in (1, 3, 6, 12)}
    return rounded(evidence)


def _traits(pieces: Shifts, sources: Floats, weight: Floats, filled_first: Mask) -> dict[str, Floats | Mask]:
    """What sets each piece of a fill apart from a pair in a pattern, or in the blocks of a JPEG."""
    moves = pieces.second - pieces.first
    lengths = np.hypot(*moves.T)
    in_parallel = np.abs((moves / lengths[:, None]) @ (moves / lengths[:, None]).T) > 0.995
    return {
        "distance": np.log(lengths),
        "in_line": np.abs(moves).min(1) < 3,
        "on_jpeg_grid": (moves % 8 == 0).any(1),
        "parallel": in_parallel @ weight / weight.sum(),
        "shared_source": _near(sources, sources) @ weight / weight.sum(),
        "softening": np.where(filled_first, 1, -1) * pieces.softening,
        "exactness": pieces.exactness,
        "resemblance": pieces.resemblance,
        "grain": pieces.grain,
    }


def outline_fill(scene: Scene, spot: Floats) -> Mask:
    """The area around `spot` in which pieces crowd, by a more thorough search, as a mask of the scene."""
    shifts = find_shifts(scene.grey, scene.searched, THOROUGH)
    there = _near(spot[None], shifts.first)[0] | _near(spot[None], shifts.second)[0]
    # The weighing in which the spot stands out most from the rest of the picture tells how it was filled.
    weight = max(_weights(shifts).values(), key=lambda own: own[there].sum() ** 2 / (own.sum() + 10))
    distances = [np.abs(ends - spot).max(1) for ends in (shifts.first, shifts.second)]
    ends = np.where((distances[0] < distances[1])[:, None], shifts.first, shifts.second)
    return _crowded_area(ends, weight, spot, scene.grey.shape) & (scene.allowed > 0)


def _crowded_area(ends: Floats, weight: Floats, spot: Floats, shape: tuple[int, ...]) -> Mask:
    """The hull of the weighty `ends` that crowd around `spot`."""
    x, y = np.clip(ends.astype(int), 0, np.array(shape[::-1]) - 1).T
    placed, area = np.zeros(shape, np.float32), np.zeros(shape, np.uint8)
    np.add.at(placed, (y, x), weight)
    around_spot = cv2.circle(area.copy(), spot.astype(int).tolist(), REACH // 2, 1, cv2.FILLED) > 0
    density = blur(placed, GATHERING)
    crowded = parts_touching(density > CROWDED * density[around_spot].max(), around_spot)[y, x]
    pieces = crowded & (weight > WEIGHTY * weight[crowded].max(initial=0))
    hull = cv2.convexHull(np.vstack([ends[pieces], spot]).astype(np.int32))
    return dilate(cv2.fillConvexPoly(area, hull, 1) > 0, PIECE_RADIUS)
