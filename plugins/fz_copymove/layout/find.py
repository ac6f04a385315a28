"""Finds the layout of a picture, once for all methods."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

import fz
from fz_copymove.layout.architecture import CELL, DRAWN, GROUND, PAPER
from fz_copymove.layout.marks import find_marks
from fz_copymove.layout.network import Network, load_network
from fz_copymove.layout.panels import Panel, find_panels, find_sheets
from fz_copymove.shared.arrays import Bytes, Floats, Mask, window_of

MOST_PIXELS = 1_500_000  # the network sees a larger picture reduced; this keeps the strips of a journal's figure
LONGEST_SIDE = 12_000  # pixels, likewise
THIN, PAGE_MARGIN = 100, 32  # pixels: a picture with a shorter side, and the white that is put around it
STRIP = 40  # pixels; a picture with a shorter side has no room for a layout, and is one panel or none
FAINTEST_BAND = 232  # grey level
# A scan whose paper was bleached looks like typeset text, but less surely so. Set between two such and ten screens.
BLEACHED = -6.6  # log odds of paper against ground, at its letters
UNMARKED = 0.01  # the share of a picture that may be marked while nothing is drawn on it
LEAST_DETAIL = 0.01  # the share of pixels that differ from the next; a panel with fewer is a plain fill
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
    drawn_odds : the log odds behind `marks`, which also show what was too unsure to be masked
    """

    panels: tuple[Panel, ...]
    documents: tuple[fz.Box, ...]
    size: tuple[int, int]
    marks: Mask
    drawn_odds: Floats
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

    def odds_at(self, points: Floats) -> Floats:
        """`drawn_odds` at (..., 2) points of the picture."""
        x, y = np.moveaxis(np.clip(points / self.cell, 0, np.array(self.marks.shape[::-1]) - 1).astype(int), -1, 0)
        return np.asarray(self.drawn_odds[y, x], np.float32)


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
    odds, cell = _odds(network, _reduced(pixels, reduction)), CELL * reduction
    sheets = find_sheets(odds)
    found = find_panels(odds, sheets)
    marks = find_marks(odds[DRAWN], found)
    panels = tuple(replace(one, box=_in_pixels(one.box, cell, pixels)) for one in found)
    panels = tuple(
        panel for panel in panels if _has_detail(pixels[window_of(panel.box)]) and not _is_blank(panel, pixels)
    )
    if not panels and not sheets and marks.any() and np.median((odds[PAPER] - odds[GROUND])[marks]) > BLEACHED:
        sheets = [(0, 0, marks.shape[1], len(marks))]
    if panels and min(width, height) < STRIP:
        panels = (Panel((0, 0, width, height), max(panels, key=lambda one: one.box[2] * one.box[3]).kind),)
    if not panels and not sheets and marks.mean() < UNMARKED and _has_detail(pixels):
        panels = (Panel((0, 0, width, height), "photo"),)  # neither text nor graphics, and so not to be passed over
    documents = tuple(_in_pixels(box, cell, pixels) for box in sheets)
    return Layout(panels, documents, (width, height), marks, odds[DRAWN].astype(np.float16), cell, network.sha256)


def _odds(network: Network, pixels: Bytes) -> Floats:
    """The network knows strips from figures, so a picture that is but one strip is shown to it on a page."""
    if min(pixels.shape[:2]) >= THIN:
        return network(pixels)
    on_page = np.pad(pixels, ((PAGE_MARGIN,) * 2, (PAGE_MARGIN,) * 2, (0, 0)), constant_values=255)
    return network(on_page)[:, PAGE_MARGIN // CELL : -PAGE_MARGIN // CELL, PAGE_MARGIN // CELL : -PAGE_MARGIN // CELL]


def _is_blank(panel: Panel, pixels: Bytes) -> bool:
    """The mottle of scanned paper can pass for a pale blot, but has no band."""
    return panel.kind == "blot" and bool(pixels[window_of(panel.box)].min() > FAINTEST_BAND)


def _has_detail(pixels: Bytes) -> bool:
    rows = pixels[:: 1 + len(pixels) // 200]
    return bool(np.count_nonzero(rows[:, 1:] != rows[:, :-1]) > LEAST_DETAIL * rows.size)


def _reduced(pixels: Bytes, reduction: float) -> Bytes:
    if reduction == 1:
        return pixels
    size = math.ceil(pixels.shape[1] / reduction), math.ceil(len(pixels) / reduction)
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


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
