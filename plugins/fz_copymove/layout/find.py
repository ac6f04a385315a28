"""Finds the layout of a picture, once for all methods."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

import fz
from fz_copymove.layout.architecture import CELL, DRAWN
from fz_copymove.layout.network import Network, load_network
from fz_copymove.layout.panels import Panel, find_panels, find_sheets
from fz_copymove.shared.arrays import Bytes, Mask, window_of

MOST_PIXELS = 1_500_000  # the network sees a larger picture reduced; this keeps the strips of a journal's figure
LONGEST_SIDE = 12_000  # pixels, likewise
LEAST_MARK = 12  # cells; a smaller speck is a highlight more often than a letter
SURE_MARK = 2.0  # log odds that some cell of a mark must reach
RIM = 2  # cells; a panel that ends so near the picture's rim ends there
CLEAR_STEP = 4  # grey levels, in the mean along a side, at which a panel visibly ends


@dataclass(frozen=True, eq=False)
class Layout:
    """What a camera made in a picture, and what was drawn. Boxes are in the picture's pixels.

    Attributes
    ----------
    panels : photographs, micrographs and blots, in reading order
    documents : scans and photographs of printed paper, which are not panels
    size : the picture's width and height
    marks : `drawn` in the network's cells, each of which spans `cell` pixels
    """

    panels: tuple[Panel, ...]
    documents: tuple[fz.Box, ...]
    size: tuple[int, int]
    marks: Mask
    cell: float
    weights_sha256: str = ""

    @cached_property
    def drawn(self) -> Mask:
        """(height, width): letters, scale bars, arrows, stickers, watermarks and frames. Meant for within panels."""
        return self.drawn_in((0, 0, *self.size))

    def drawn_in(self, box: fz.Box) -> Mask:
        """`drawn` within a box, without the cost of the rest."""
        x, y, width, height = box
        rows, columns = (
            (np.arange(start, start + side) / self.cell).astype(int) for start, side in ((y, height), (x, width))
        )
        return np.asarray(self.marks.take(columns, 1, mode="clip").take(rows, 0, mode="clip"))


_KNOWN: WeakKeyDictionary[fz.Image, Layout] = WeakKeyDictionary()


def find_layout(image: fz.Image, weights: str = "") -> Layout:
    """The layout of `image`, kept for as long as that lives. `weights` is a folder that `fz train clone` wrote."""
    network, known = load_network(weights), _KNOWN.get(image)
    if known is None or known.weights_sha256 != network.sha256:
        known = _KNOWN[image] = _layout(image.pixels, network)
    return known


def _layout(pixels: Bytes, network: Network) -> Layout:
    height, width = pixels.shape[:2]
    reduction = max(1, (height * width / MOST_PIXELS) ** 0.5, max(height, width) / LONGEST_SIDE)
    odds, cell = network(_reduced(pixels, reduction)), CELL * reduction
    panels = tuple(replace(one, box=_in_pixels(one.box, cell, pixels)) for one in find_panels(odds))
    documents = tuple(_in_pixels(box, cell, pixels) for box in find_sheets(odds))
    return Layout(panels, documents, (width, height), _marks(odds[DRAWN]), cell, network.sha256)


def _reduced(pixels: Bytes, reduction: float) -> Bytes:
    if reduction == 1:
        return pixels
    size = math.ceil(pixels.shape[1] / reduction), math.ceil(len(pixels) / reduction)
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def _marks(odds: np.typing.NDArray[np.floating]) -> Mask:
    """The connected marks that are large enough, and sure somewhere."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats((odds > 0).view(np.uint8))
    kept = np.zeros(count, bool)
    kept[np.asarray(labels, np.int32)[odds > SURE_MARK]] = True
    return (kept & (stats[:, cv2.CC_STAT_AREA] >= LEAST_MARK)).take(np.asarray(labels, np.int32))


def _in_pixels(box: fz.Box, cell: float, pixels: Bytes) -> fz.Box:
    """A box of cells, with each side moved to where the picture changes most, within a cell of it."""
    x, y, width, height = (round(value * cell) for value in box)
    rows, columns = window_of((x, y, width, height))
    left, right = (_snapped(pixels[rows].swapaxes(0, 1), side, cell) for side in (x, x + width))
    top, bottom = (_snapped(pixels[:, columns], side, cell) for side in (y, y + height))
    return left, top, max(1, right - left), max(1, bottom - top)


def _snapped(lines: Bytes, side: int, cell: float) -> int:
    """The boundary between two of `lines` that is near `side` and clearest."""
    if min(side, len(lines) - side) <= RIM * cell:
        return 0 if side < len(lines) - side else len(lines)
    reach = math.ceil(cell)
    start = side - reach - 1
    steps = np.abs(np.diff(lines[start : side + reach + 1].astype(np.int16), axis=0)).mean((1, 2))
    nearness = 1 - 0.5 * np.abs(np.arange(len(steps)) - reach) / reach  # a frame has two sides: take the nearer
    return start + 1 + int((steps * nearness).argmax()) if steps.max() > CLEAR_STEP else side
