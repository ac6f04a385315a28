"""From the network's odds that something is drawn, to what is masked. Sizes are in cells."""

import cv2
import numpy as np

from fz_copymove.layout.panels import Panel
from fz_copymove.layout.tiling import find_tiles
from fz_copymove.shared.arrays import Floats, Mask, dilate, window_of

# The limits on log odds were set so that few bare photographs have anything masked.
MARKED = 0.5  # for a cell
SURE_MEAN = 2.4  # over a mark that stands alone
LIKELY_PEAK = 2.0  # enough where labels are usual
LEAST_AREA = 12  # a smaller speck is a highlight more often than a letter
FIGURE = 4  # panels
CORNER = 0.14, 0.33  # shares of a panel's height and width
AT_HOME = 0.7  # the share of a mark that lies where labels are usual, for it to be expected
TILE_FRINGE = 2  # around a watermark's tiles, in which nothing else is looked for


def find_marks(odds: Floats, panels: list[Panel]) -> Mask:
    """A photograph is given the benefit of the doubt, as a wrong mask may hide a copy."""
    tiles = np.zeros(odds.shape, bool)
    for panel in panels if len(panels) < FIGURE else ():
        if (own := find_tiles(odds[window_of(panel.box)])) is not None:
            tiles[window_of(panel.box)] = own
    marked = (odds > MARKED) & ~dilate(tiles, TILE_FRINGE)
    count, components = cv2.connectedComponents(marked.view(np.uint8))
    labels = np.asarray(components, np.int32)
    owners, values, peaks = labels[marked], odds[marked], np.zeros(count, np.float32)
    np.maximum.at(peaks, owners, values)
    areas, sums = (np.bincount(owners, weights, count) for weights in (None, values))
    likely = (areas >= LEAST_AREA) & (peaks > LIKELY_PEAK)
    expected = np.bincount(owners, _label_places(odds.shape, panels)[marked], count) > AT_HOME * areas
    marks = (likely & (expected | (sums > SURE_MEAN * areas))).take(labels)
    return np.asarray(tiles | (dilate(marks, TILE_FRINGE) & (odds > MARKED)) if tiles.any() else marks)


def _label_places(shape: tuple[int, ...], panels: list[Panel]) -> Mask:
    """Where lettering is no surprise: anywhere in a figure, and else off the photographs or in their corners."""
    places = np.ones(shape, bool)
    for panel in panels if len(panels) < FIGURE else ():
        within = places[window_of(panel.box)]
        down, across = (round(share * side) for share, side in zip(CORNER, within.shape, strict=True))
        within[down : len(within) - down] = within[:, across : within.shape[1] - across] = False
    return places
