"""The landmarks of a photograph or micrograph: the clearest of the keypoints that `clone` uses."""

import numpy as np

from fz_copymove.reuse.marks import Landmarks
from fz_copymove.reuse.pieces import Piece
from fz_copymove.shared.arrays import Ints, dilate
from fz_copymove.shared.keypoints import CONTRAST_UNIT, RINGS, Keypoints, build_pyramid, find_keypoints

# A point's merit is its log contrast and these. They were set to find pieces pasted at any angle and scale.
LEVEL_CREDIT = 0.1  # for each level: coarse points survive reduction and compression
ROUND_CREDIT, PEAK_CREDIT = 1, 2  # for the logs of its share that is no slope, and of how its centre stands out
CELLS, CROWDING = 10, 3  # of a grid along a side; and the loss for each factor of e in those ahead of it in its cell
CLEARANCE = 4  # pixels around overlays
SMALL = 15_000  # pixels; a piece below this is described enlarged

_ORDERS = np.array([order for *_, highest in RINGS for order in range(highest + 1)])
# Inverting a patch turns it half round and mirrors it, which negates these of its real and imaginary parts.
_INVERTED = np.column_stack([np.where(_ORDERS % 2, 1, -1), np.where(_ORDERS % 2, -1, 1)]).ravel().astype(np.float32)
# A basis that is the same for every picture, as an index needs: the 32 parts that vary most. One fitted to pictures
# found no more. Left out are the imaginary parts of the means, which are 0, and the innermost ring's harmonics.
_KEPT = np.column_stack([_ORDERS >= 0, _ORDERS > 0]) & ~np.isin(np.arange(len(_ORDERS)), (1, 2))[:, None]


def find_spots(piece: Piece, number: int, most: int) -> Landmarks | None:
    allowed = (~dilate(piece.drawn, CLEARANCE)).view(np.uint8)
    pyramid = build_pyramid(piece.grey, zoom=int(piece.grey.size < SMALL))
    points = find_keypoints(pyramid, np.broadcast_to(np.float32(0), (*piece.grey.shape, 2)), allowed)
    if points is None:
        return None
    rows = _clearest(points, piece.size)[:most]
    dark = points.shape[rows, 0] < 0
    shapes = np.where(dark[:, None], points.shape[rows] * _INVERTED, points.shape[rows])
    across = points.direction[rows] * points.scale[rows] * np.where(dark, -1, 1)
    down = across * np.where(points.left_handed[rows] != dark, -1j, 1j)
    columns = np.column_stack([across, down, points.place[rows]])
    frames = np.stack([columns.real, columns.imag], axis=1)
    return Landmarks.of(shapes[:, _KEPT.ravel()], frames, dark, is_run=False, piece=number)


def _clearest(points: Keypoints, size: tuple[int, int]) -> Ints:
    """Spread evenly, so that a faint part has its share. A point on an edge slides along it, and is of little use."""
    slope, peak = (points.shape[:, np.repeat(_ORDERS == 1, 2)] ** 2).sum(axis=1), np.abs(points.shape[:, 0])
    form = ROUND_CREDIT * np.log(1.02 - slope) + PEAK_CREDIT * np.log(peak + 0.05)
    merit = CONTRAST_UNIT * points.tone[:, 0] + LEVEL_CREDIT * points.level + form
    order, side = np.argsort(-merit, kind="stable"), (size[0] * size[1]) ** 0.5 / CELLS
    cells = points.place[order].real // side * (size[1] + 1) + points.place[order].imag // side
    grouped = np.argsort(cells, kind="stable")
    ahead = np.empty(len(cells))
    ahead[grouped] = np.arange(len(cells)) - np.searchsorted(cells[grouped], cells[grouped])
    return order[np.argsort(CROWDING * np.log1p(ahead) - merit[order], kind="stable")]
