"""Finds a tiled watermark in the network's odds. Sizes are in cells.

The network misses tiles on busy ground, and among those that it sees, it marks bright things in the scene as well.
Both errors vanish in the median over the tiles.
"""

import cv2
import numpy as np

from fz_copymove.shared.arrays import Floats, Ints, Mask, local_mean, quantiles

# All were set on rendered watermarks, against the public photographs' façades.
ODDS_RANGE = -3.0, 2.4  # log odds; surer cells count no more, or a sticker would outweigh the tiles
LEAST_SHARE = 0.003  # of the cells, that are more likely drawn than not
LEAST_PITCH = 16  # between tiles
LEAST_OVERLAP = 0.3  # of the panel with itself, some tiles on
TILED = 0.15  # the correlation of the odds with themselves, a whole number of tiles on
LEAST_STEPS, MOST_STEPS = 4, 10  # such moves, each of which is also taken backwards
LETTERS = 0.97  # the quantile of the median that lies within the watermark's letters
LETTER_ODDS, LETTER_LEAD = -1.2, 1.3  # the log odds that they need there, and over the rest of the panel
EVEN, LEAST_NINTHS = 0.25, 7  # of the tiles' mean density, that so many ninths of the panel must have
FRINGE = 0.4  # of the way from the rest to the letters, from which a cell is masked


def find_tiles(odds: Floats) -> Mask | None:
    """The cells of a panel that a tiled watermark covers, if it has one."""
    if min(odds.shape) < 4 * LEAST_PITCH or (odds > 0).mean() < LEAST_SHARE:
        return None
    odds = np.clip(odds, *ODDS_RANGE)
    steps = _lattice_steps(odds)
    if len(steps) < LEAST_STEPS or not _is_lattice(steps):
        return None
    consensus = _median_over(odds, np.vstack([steps, -steps]))
    rest, letters = quantiles(consensus[::3, ::3].ravel(), [0.5, LETTERS])
    if letters < max(LETTER_ODDS, rest + LETTER_LEAD):
        return None
    tiles = np.asarray(consensus > rest + FRINGE * (letters - rest))
    return tiles if _is_everywhere(tiles) else None


def _lattice_steps(odds: Floats) -> Ints:
    """(n, 2) moves down and across under which the odds are most like themselves."""
    (height, width), detail = odds.shape, odds - local_mean(odds, LEAST_PITCH)
    padding = (cv2.getOptimalDFTSize(round((2 - LEAST_OVERLAP) * side)) - side for side in odds.shape)
    spectrum = cv2.dft(np.pad(detail, [(0, more) for more in padding]))
    products = np.fft.fftshift(cv2.idft(cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True)))
    down, across = (np.arange(side) - side // 2 for side in products.shape)
    overlap = np.outer(np.maximum(1 - np.abs(down) / height, 0), np.maximum(1 - np.abs(across) / width, 0))
    likeness = products / np.float32(products.max() + 1e-6)
    is_peak = likeness >= cv2.dilate(likeness, np.ones((LEAST_PITCH + 1,) * 2, np.uint8))
    rows, columns = np.nonzero(is_peak & (overlap > LEAST_OVERLAP) & (likeness > TILED * overlap))
    steps = np.column_stack([down[rows], across[columns]])[np.argsort(-likeness[rows, columns], kind="stable")]
    forwards = steps @ (2 * width, 1) > 0
    return np.asarray(steps[forwards & (np.hypot(*steps.T) >= LEAST_PITCH)][:MOST_STEPS])


def _is_lattice(steps: Ints) -> bool:
    """Whether the moves run in two directions, as those of a rail do not, and most are the sum of two others."""
    both_ways = np.vstack([steps, -steps])
    sums = (both_ways[:, None] + both_ways).reshape(-1, 1, 2)
    is_sum = (np.abs(sums - steps).max(2) <= 1).any(0)
    return bool(is_sum.mean() > 0.5 and np.linalg.svd(steps, compute_uv=False)[1] > 2 * LEAST_PITCH)


def _is_everywhere(tiles: Mask) -> bool:
    """The lines of a caption repeat too, but leave the middle free."""
    ninths = cv2.resize(tiles.astype(np.float32), (3, 3), interpolation=cv2.INTER_AREA)
    return bool((ninths > EVEN * tiles.mean()).sum() >= LEAST_NINTHS)


def _median_over(odds: Floats, steps: Ints) -> Floats:
    """Of each cell and those that `steps` lead to, as far as they lie within the panel."""
    (height, width), reach = odds.shape, int(np.abs(steps).max())
    padded = np.pad(odds, reach, constant_values=np.inf)
    stack = np.sort(np.dstack([odds, *(padded[y : y + height, x : x + width] for y, x in steps + reach)]))
    return np.asarray(np.take_along_axis(stack, np.isfinite(stack).sum(2, keepdims=True) // 2, 2)[..., 0])
