"""A fill whose pieces overlap so far that none is exact: each shows its source's grain in its middle, and nowhere else.

Look-alikes that agree in such fine detail are nearly always edges, and go on agreeing further out.
"""

import numpy as np
from numpy.typing import NDArray

from fz_copymove.clone.shifts import Shifts, cut_squares
from fz_copymove.shared.arrays import Floats, Mask

# All were set on one such fill, against the authentic training scenes.
LEAST_GRAIN = -0.15  # as in `Shifts`
SIDE, MIDDLE, INNER = 25, np.s_[:, 8:17, 8:17], np.s_[5:20, 5:20]  # pixels: all that is looked at, and parts of it
EDGE = 0.5  # the coherence of gradients from which a patch is one
UNRELATED = 0.2  # the correlation of gradients, outside INNER, below which a match has ended
EVEN_COUNT, COUNT_STEP = 10, 2.5  # pieces at one spot for even odds, and for each further log odds
LEAST_SHARE = 0.4  # of all such pairs in the picture; a rendered texture has them everywhere


def mosaic_odds(grey: Floats, shifts: Shifts, there: Mask) -> float:
    """Log odds that the pairs which end `there` are the pieces of such a fill."""
    grainy = shifts.grain > LEAST_GRAIN
    if (grainy & there).sum() < EVEN_COUNT:
        return -np.inf
    is_piece = _are_pieces(grey, shifts.take(grainy))
    count = (is_piece & there[grainy]).sum()
    return float((count - EVEN_COUNT) / COUNT_STEP) if count > LEAST_SHARE * is_piece.sum() else -np.inf


def _gradients(squares: Floats) -> NDArray[np.complex64]:
    down, across = np.gradient(squares, axis=(1, 2))
    return np.asarray(across + 1j * down, np.complex64)


def _are_pieces(grey: Floats, shifts: Shifts) -> Mask:
    own, twin = (_gradients(cut_squares(grey, ends, SIDE)) for ends in (shifts.first, shifts.second))
    coherence = np.abs((own[MIDDLE] ** 2).sum((1, 2))) / ((np.abs(own[MIDDLE]) ** 2).sum((1, 2)) + 1e-6)
    ring = np.ones((SIDE, SIDE), bool)
    ring[INNER] = False
    own, twin = own[:, ring], twin[:, ring]
    correlation = (own * twin.conj()).real.sum(1) / (np.linalg.norm(own, axis=1) * np.linalg.norm(twin, axis=1) + 1e-6)
    return np.asarray((coherence < EDGE) & (correlation < UNRELATED))
