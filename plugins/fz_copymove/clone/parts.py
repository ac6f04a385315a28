"""Decides, from a picture's layout, what `clone` examines and what it sets aside."""

from dataclasses import dataclass

import cv2
import numpy as np

import fz
from fz_copymove.layout import Layout, Panel
from fz_copymove.shared.arrays import Bytes, Floats, Mask, dilate, inner_share, window_of
from fz_copymove.shared.scene import LEAST_SIDE, reduction_for

WORDS = {"photo": "photograph", "blot": "blot"}
DOCUMENT, GRAPHICS, OVERLAY, INSET, TOO_SMALL = "document", "text or graphics", "overlay", "inset", "too small"
UNDRAWN = -6.0  # the log odds that the layout gives most of a photograph
FLAT = 0.45  # the share of an opaque overlay's pixels that equal the next, at least
LOCAL = 0.4  # of a picture; marks that spread further may be a watermark, through which noise shows
# These were set on the few public photographs that the layout splits.
UNLABELLED = 0.02  # the share of a picture that is marked, at most, if it is no figure
MOST_OF, RAGGED = 0.7, 0.93  # the share of the picture that the panels' hull covers, and of that which they do
TOUCHING = 0.9  # the share of the panels' area that is all of a piece
SLIVER = 20  # length over breadth
WORD_GAP = 4  # cells of the layout; marks that are twice as near are listed as one
MOST_MARKS = 24  # that are listed, the largest first


@dataclass(frozen=True, eq=False)
class Part:
    """A panel or a document as if it had been cropped out. All boxes but `box` are in its own pixels."""

    box: fz.Box
    kind: str
    pixels: Bytes
    layout: Layout | None = None
    ignore: tuple[fz.Box, ...] = ()
    insets: tuple[fz.Box, ...] = ()
    documents: tuple[fz.Box, ...] = ()

    @property
    def reduction(self) -> int:
        return reduction_for(self.box[3], self.box[2])

    def drawn(self) -> Mask | None:
        if self.layout is None or not (drawn := self.layout.drawn_in(self.box)).any():
            return None
        return None if self.reduction > 1 and _is_scene_lettering(self.pixels, drawn) else drawn

    def drawn_odds(self, points: Floats) -> Floats:
        """The layout's log odds that something is drawn at (..., 2) points of the working size."""
        if self.layout is None:
            return np.full(points.shape[:-1], UNDRAWN)
        return self.layout.odds_at(points * self.reduction + self.box[:2])


def _is_scene_lettering(pixels: Bytes, drawn: Mask) -> bool:
    """The layout sees a large picture reduced, without the camera's noise that lies on print and not on a caption."""
    width, height = fz.bounding_box(drawn)[2:]
    rows, marked = pixels[::8, :, 1], drawn[::8, 1:]
    flat = np.count_nonzero((rows[:, 1:] == rows[:, :-1]) & marked)
    return bool(flat < FLAT * marked.sum() and width * height < LOCAL * drawn.size)


def find_parts(image: fz.Image, layout: Layout, ignore: tuple[fz.Box, ...] = ()) -> list[Part]:
    """An inset is searched with its host, so that a window which passes for one hides no copy."""
    insets = tuple(panel.box for panel in layout.panels if panel.inset)
    parts = []
    for panel in _hosts(layout):
        if is_large_enough(panel.box):
            box = panel.box
            within = tuple(one for one in layout.documents if inner_share(one, box) > 0.9)
            others = (_within(box, boxes) for boxes in (ignore, insets, within))
            parts.append(Part(box, WORDS[panel.kind], image.pixels[window_of(box)], layout, *others))
    for box in layout.documents:
        pictures = tuple(panel.box for panel in layout.panels if inner_share(box, panel.box) < 0.5)
        parts.append(Part(box, DOCUMENT, image.pixels[window_of(box)], None, _within(box, ignore + pictures)))
    return parts


def _hosts(layout: Layout) -> list[Panel]:
    panels = [panel for panel in layout.panels if not panel.inset]
    return [Panel((0, 0, *layout.size), "photo")] if _is_one_photograph(layout, panels) else panels


def _is_one_photograph(layout: Layout, panels: list[Panel]) -> bool:
    """Whether shelves or door frames have passed for edges: the pieces touch, fill the picture, and form no grid."""
    if (
        len(panels) < 2
        or layout.documents
        or layout.marks.mean() > UNLABELLED
        or 2 * sum(one.kind == "blot" for one in panels) >= len(panels)
    ):
        return False
    covered = np.zeros(layout.marks.shape, bool)
    for panel in panels:
        x, y, width, height = (round(value / layout.cell) for value in panel.box)
        covered[y : y + height, x : x + width] = True
    groups = cv2.connectedComponentsWithStats(dilate(covered, 1).view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    pieces_touch = bool(groups.max() > TOUCHING * groups.sum())
    _, _, width, height = fz.bounding_box(covered)
    is_ragged = covered.sum() < RAGGED * width * height
    has_sliver = any(max(one.box[2:]) > SLIVER * min(one.box[2:]) for one in panels)
    return pieces_touch and width * height > MOST_OF * covered.size and bool(is_ragged or has_sliver)


def is_large_enough(box: fz.Box) -> bool:
    return min(box[2:]) >= LEAST_SIDE * reduction_for(box[3], box[2])


def _within(frame: fz.Box, boxes: tuple[fz.Box, ...]) -> tuple[fz.Box, ...]:
    """Those of `boxes` that reach into `frame`, from its corner and cut to start there."""
    moved = ((x - frame[0], y - frame[1], w, h) for x, y, w, h in boxes if inner_share((x, y, w, h), frame) > 0)
    return tuple((max(x, 0), max(y, 0), w + min(x, 0), h + min(y, 0)) for x, y, w, h in moved)


def list_areas(layout: Layout, parts: list[Part]) -> tuple[fz.Area, ...]:
    """What was examined, and then what was not."""
    aside = [(panel.box, INSET) for panel in layout.panels if panel.inset]
    aside += [(panel.box, TOO_SMALL) for panel in _hosts(layout) if not is_large_enough(panel.box)]
    aside += _drawn_areas(layout, [part.box for part in parts]) if parts else [((0, 0, *layout.size), GRAPHICS)]
    examined = [fz.Area(part.box, part.kind) for part in parts]
    return (*examined, *(fz.Area(box, kind, examined=False) for box, kind in aside))


def _drawn_areas(layout: Layout, examined: list[fz.Box]) -> list[tuple[fz.Box, str]]:
    """The margins around all that was examined, and the largest marks between or on its parts."""
    boxes, (width, height) = np.array(examined), layout.size
    (left, top), (right, bottom) = boxes[:, :2].min(0).tolist(), (boxes[:, :2] + boxes[:, 2:]).max(0).tolist()
    margins = [(0, 0, width, top), (0, bottom, width, height - bottom)]
    margins += [(0, top, left, bottom - top), (right, top, width - right, bottom - top)]
    areas = [(box, GRAPHICS) for box in margins if min(box[2:]) >= LEAST_SIDE]
    words = dilate(dilate(layout.marks, WORD_GAP), -WORD_GAP)
    cells = cv2.connectedComponentsWithStats(words.view(np.uint8))[2][1:, :4]
    marks = []
    for x, y, w, h in (cells[np.argsort(-cells[:, 2] * cells[:, 3], kind="stable")] * layout.cell).astype(int).tolist():
        box = x, y, max(1, min(w, width - x)), max(1, min(h, height - y))
        on_paper = any(inner_share(box, sheet) > 0.5 for sheet in layout.documents)
        if not on_paper and inner_share(box, (left, top, right - left, bottom - top)) > 0.5:
            marks.append((box, OVERLAY if any(inner_share(box, one) > 0.5 for one in examined) else GRAPHICS))
    return areas + marks[:MOST_MARKS]
