"""From the network's odds that something is drawn, to what is masked. Sizes are in cells."""

import cv2
import numpy as np

from fz_copymove.layout.panels import Panel
from fz_copymove.shared.arrays import Floats, Mask, local_mean, window_of

# The limits on log odds were set so that few bare photographs have anything masked.
MARKED = 0.5  # for a cell
SURE_MEAN = 2.4  # over a mark that stands alone
LIKELY_PEAK = 2.0  # enough where labels are usual, and for one of many that repeat, as a tiled watermark's do
LEAST_AREA = 12  # a smaller speck is a highlight more often than a letter
FIGURE = 4  # panels
CORNER = 0.14, 0.33  # shares of a panel's height and width
LEAST_TILES = 6
LEAST_PITCH = 24  # between tiles
TILED = 0.18  # the correlation of the marks with themselves, one tile on


def find_marks(odds: Floats, panels: list[Panel]) -> Mask:
    """A photograph is given the benefit of the doubt, as a wrong mask may hide a copy."""
    marked = odds > MARKED
    count, components = cv2.connectedComponents(marked.view(np.uint8))
    labels = np.asarray(components, np.int32)
    owners, values, peaks = labels[marked], odds[marked], np.zeros(count, np.float32)
    np.maximum.at(peaks, owners, values)
    areas, sums = (np.bincount(owners, weights, count) for weights in (None, values))
    likely = (areas >= LEAST_AREA) & (peaks > LIKELY_PEAK)
    sure = likely & (sums > SURE_MEAN * areas)
    expected = np.bincount(owners, _label_places(odds.shape, panels)[marked], count) > 0.7 * areas
    sure |= likely & expected
    is_tiled = (likely & ~sure).sum() >= LEAST_TILES and _repetition(odds) > TILED
    return np.asarray((likely if is_tiled else sure).take(labels))


def _label_places(shape: tuple[int, ...], panels: list[Panel]) -> Mask:
    """Where lettering is no surprise: anywhere in a figure, and else off the photographs or in their corners."""
    places = np.ones(shape, bool)
    for panel in panels if len(panels) < FIGURE else ():
        within = places[window_of(panel.box)]
        down, across = (round(share * side) for share, side in zip(CORNER, within.shape, strict=True))
        within[down : len(within) - down] = within[:, across : within.shape[1] - across] = False
    return places


def _repetition(odds: Floats) -> float:
    """The highest correlation of the marks with themselves some way off."""
    marks = np.clip(odds[::2, ::2], -1, SURE_MEAN)
    marks = marks - local_mean(marks, LEAST_PITCH // 2)
    shape = [cv2.getOptimalDFTSize(side * 3 // 2) for side in marks.shape]
    correlation = np.fft.irfft2(np.abs(np.fft.rfft2(marks, shape, (0, 1))) ** 2, shape, (0, 1))
    down, across = (np.minimum(np.arange(side), side - np.arange(side)) for side in shape)
    # A level or upright line matches itself, so only steps in both directions count.
    apart = (np.hypot(down[:, None], across) >= LEAST_PITCH / 2) & (down[:, None] > 3) & (across > 3)
    return float(correlation[apart].max(initial=0) / (correlation[0, 0] + 1e-6))
