"""From the network's view of each cell to the boxes of panels. All boxes here are in cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import cv2
import numpy as np

import fz
from fz_copymove.layout.architecture import BLOT, EDGE, GROUND, PAPER, PHOTO
from fz_copymove.shared.arrays import Floats, Mask, fill_holes, inner_share, window_of

# All were set by eye, on the figures and pages that the network was trained on.
EDGE_ODDS = -0.8  # log odds; generous, as a gap in an edge joins two panels and a stray edge does no harm
LEAST_SIDE, LEAST_AREA = 3, 60  # cells, inside the edge: a strip of 10 pixels
SEAM = 0.6  # the share of a row or column that must be edge to part two panels which a gap has joined
NESTED = 0.8  # the share of a box that lies in another, for it to be an inset or a scrap
ENCLOSED, OUTLINED = 0.75, 0.3  # the share of an outline that must be edge: within something else, and on the ground
MOST_OF = 0.3  # of the picture; a photograph so large may fade into a white ground
LEAST_FILL, INSET_FILL = 0.35, 0.7  # of its box, that a panel's own cells cover; a round inset covers 0.79
LEAST_ODDS = 1.0  # mean log odds of content against ground within a panel
ALIGNED = 2  # cells, within which two parts of one photograph line up
WEAKEST, SURE_SEAM = 0.3, 0.8  # a quantile along the edge between them, and the log odds below which it is none
LEAST_SHEET, SHEET_SHARE = 900, 0.04  # the paper that makes a document: in cells, and of the picture
SURE_PAPER = 1.5  # its mean log odds against a photograph


@dataclass(frozen=True)
class Panel:
    """A photograph or micrograph ("photo"), or a blot or gel ("blot"). An `inset` lies within another panel."""

    box: fz.Box
    kind: str
    inset: bool = False


def find_panels(odds: Floats, sheets: list[fz.Box]) -> list[Panel]:
    """The panels in (PLANES, h, w) log odds, in reading order."""
    content = np.maximum(odds[PHOTO], odds[BLOT]) - np.maximum(odds[GROUND], odds[PAPER])
    edges = odds[EDGE] > EDGE_ODDS
    pieces = [piece for box, mask in _parts((content > 0) & ~edges) for piece in _split(box, mask, edges)]
    panels: list[Panel] = []
    for box, mask in sorted(pieces, key=lambda piece: -piece[1].size):
        window = window_of(box)
        is_blot = (odds[BLOT][window] > odds[PHOTO][window])[mask].mean() > 0.5
        nested = any(inner_share(box, panel.box) > NESTED for panel in panels)
        on_paper = any(inner_share(box, sheet) > NESTED for sheet in sheets)
        may_fade = mask.size > MOST_OF * edges.size
        least_edge = ENCLOSED if nested or on_paper else 0 if may_fade else OUTLINED
        holds_sheet = any(inner_share(sheet, box) > NESTED for sheet in sheets)
        is_solid = mask.mean() > (INSET_FILL if nested else 0 if holds_sheet else LEAST_FILL)
        if is_solid and content[window][mask].mean() > LEAST_ODDS and _edge_share(box, mask, edges) >= least_edge:
            panels.append(Panel(box, "blot" if is_blot else "photo", nested))
    whole = [replace(panel, box=_with_edge(panel.box, edges.shape)) for panel in panels]
    return sorted(_rejoined(whole, odds[EDGE]), key=lambda panel: panel.box[1::-1])


def find_sheets(odds: Floats) -> list[fz.Box]:
    """The boxes of scanned or photographed documents."""
    lead = odds[PAPER] - np.maximum(odds[PHOTO], odds[BLOT])
    paper = (lead > 0) & (odds[PAPER] > odds[GROUND])
    large = [(box, mask) for box, mask in _parts(paper) if mask.sum() >= max(LEAST_SHEET, SHEET_SHARE * paper.size)]
    boxes = [box for box, mask in large if lead[window_of(box)][mask].mean() > SURE_PAPER]
    return [box for box in boxes if not any(inner_share(box, other) > NESTED for other in boxes if other != box)]


def _parts(mask: Mask) -> Iterator[tuple[fz.Box, Mask]]:
    """Each connected part that is large enough, as its box and its mask within that."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    for label, (x, y, width, height, area) in enumerate(stats.tolist()):
        if label and min(width, height) >= LEAST_SIDE and area >= LEAST_AREA:
            yield (x, y, width, height), labels[y : y + height, x : x + width] == label


def _split(box: fz.Box, mask: Mask, edges: Mask) -> Iterator[tuple[fz.Box, Mask]]:
    """Cut along the rows, or else the columns, that are mostly edge, for as long as there are any."""
    for axis in (1, 0):
        seams = (edges[window_of(box)].mean(axis, keepdims=True) > SEAM) & mask
        if seams.any():
            for (x, y, width, height), part in _parts(mask & ~seams):
                yield from _split((box[0] + x, box[1] + y, width, height), part, edges)
            return
    yield box, mask


def _edge_share(box: fz.Box, mask: Mask, edges: Mask) -> float:
    """Of a part's outline, as far as that is not the picture's own."""
    solid = np.pad(fill_holes(mask), 1).view(np.uint8)
    rim = cv2.dilate(solid, np.ones((3, 3), np.uint8)) > solid
    rows, columns = np.argwhere(rim).T + np.array(box[1::-1])[:, None] - 1
    inside = (rows >= 0) & (rows < len(edges)) & (columns >= 0) & (columns < edges.shape[1])
    return float(edges[rows[inside], columns[inside]].mean()) if inside.any() else 1.0


def _rejoined(panels: list[Panel], edge_odds: Floats) -> list[Panel]:
    """A horizon or a pole may pass for an edge, but seldom for a sure one along its whole length."""
    for one, other in permutations((panel for panel in panels if panel.kind == "photo" and not panel.inset), 2):
        for axis in (0, 1):
            start, across, length, breadth = (one.box[index] for index in (axis, 1 - axis, 2 + axis, 3 - axis))
            gap = other.box[axis] - (start + length)
            if max(abs(gap), abs(other.box[1 - axis] - across), abs(other.box[3 - axis] - breadth)) <= ALIGNED:
                lines = edge_odds if axis else edge_odds.T
                seam = lines[max(start + length - 2, 0) : start + length + 3, across : across + breadth].max(0)
                if np.quantile(seam, WEAKEST) < SURE_SEAM:
                    joined = replace(one, box=_union(one.box, other.box))
                    return _rejoined([joined, *(panel for panel in panels if panel not in (one, other))], edge_odds)
    return panels


def _union(box: fz.Box, other: fz.Box) -> fz.Box:
    left, top = min(box[0], other[0]), min(box[1], other[1])
    right, bottom = (max(one[axis] + one[axis + 2] for one in (box, other)) for axis in (0, 1))
    return left, top, right - left, bottom - top


def _with_edge(box: fz.Box, shape: tuple[int, ...]) -> fz.Box:
    """An edge is marked one cell deep on either side."""
    x, y, width, height = box
    left, top = max(x - 1, 0), max(y - 1, 0)
    return left, top, min(x + width + 1, shape[1]) - left, min(y + height + 1, shape[0]) - top
