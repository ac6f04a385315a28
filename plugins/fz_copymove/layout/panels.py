"""From the network's view of each cell to the boxes of panels. All boxes here are in cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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
ENCLOSED = 0.75  # the share of an inset's rim that is edge
LEAST_FILL = 0.35  # of its box, that a panel's own cells cover; a host may lose much to its inset
LEAST_ODDS = 1.0  # mean log odds of content against ground within a panel
LEAST_SHEET = 900  # cells of paper that make a document


@dataclass(frozen=True)
class Panel:
    """A photograph or micrograph ("photo"), or a blot or gel ("blot"). An `inset` lies within another panel."""

    box: fz.Box
    kind: str
    inset: bool = False


def find_panels(odds: Floats) -> list[Panel]:
    """The panels in (PLANES, h, w) log odds, in reading order."""
    content = np.maximum(odds[PHOTO], odds[BLOT]) - np.maximum(odds[GROUND], odds[PAPER])
    edges = odds[EDGE] > EDGE_ODDS
    pieces = [piece for box, mask in _parts((content > 0) & ~edges) for piece in _split(box, mask, edges)]
    panels: list[Panel] = []
    for box, mask in sorted(pieces, key=lambda piece: -piece[1].size):
        window = window_of(box)
        nested = any(inner_share(box, panel.box) > NESTED for panel in panels)
        if content[window][mask].mean() < LEAST_ODDS or (nested and not _is_enclosed(box, mask, edges)):
            continue
        if mask.mean() > LEAST_FILL or (odds[PAPER][window] > odds[GROUND][window])[~mask].mean() > 0.5:
            is_blot = (odds[BLOT][window] > odds[PHOTO][window])[mask].mean() > 0.5
            panels.append(Panel(box, "blot" if is_blot else "photo", nested))
    whole = [replace(panel, box=_with_edge(panel.box, edges.shape)) for panel in panels]
    return sorted(whole, key=lambda panel: panel.box[1::-1])


def find_sheets(odds: Floats) -> list[fz.Box]:
    """The boxes of scanned or photographed documents."""
    paper = odds[PAPER] > odds[[GROUND, PHOTO, BLOT]].max(0)
    return [box for box, mask in _parts(paper) if np.count_nonzero(mask) >= LEAST_SHEET]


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


def _is_enclosed(box: fz.Box, mask: Mask, edges: Mask) -> bool:
    solid = np.pad(fill_holes(mask), 1).view(np.uint8)
    rim = cv2.dilate(solid, np.ones((3, 3), np.uint8)) > solid
    around = np.pad(edges, 1, constant_values=True)[window_of((*box[:2], box[2] + 2, box[3] + 2))]
    return bool(around[rim].mean() > ENCLOSED and solid[1:-1, 1:-1].mean() > 0.7)  # a disc fills 0.79 of its box


def _with_edge(box: fz.Box, shape: tuple[int, ...]) -> fz.Box:
    """An edge is marked one cell deep on either side."""
    x, y, width, height = box
    left, top = max(x - 1, 0), max(y - 1, 0)
    return left, top, min(x + width + 1, shape[1]) - left, min(y + height + 1, shape[0]) - top
