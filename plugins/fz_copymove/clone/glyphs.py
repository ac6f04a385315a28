"""Reads a document as ink on a ground, and pairs each glyph with the one most like it."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from fz_copymove.clone.parts import Part
from fz_copymove.shared.arrays import Floats, Ints, Mask, Window, blur, window_of

# All were set on rendered cards and letters with simulated scanning, and on four real receipts.
SOFTENING = 0.8  # pixels of σ, which take away most of what compression adds
GROUND_STEP, GROUND_SPAN = 6, 15  # the ground is the median of so many samples each way, so many pixels apart
LEAST_INK = 24  # grey levels off the ground
INK = 0.45  # the share of the ink's contrast at which a glyph ends
HEIGHTS, SHAPES = (10, 240), (0.3, 6)  # of a glyph: in pixels, and its width over that; rules and dots are too plain
MOST_GLYPHS = 500  # of one height
TIPPING = 0.15  # pixels by which noise may move a glyph's centre
SAME_SHAPE = 0.93  # correlation of the ink


@dataclass(frozen=True)
class Sheet:
    """`ink` is each pixel's distance from the ground in grey levels, and `contrast` that of the strokes."""

    grey: Floats
    ink: Floats
    contrast: float
    allowed: Mask


@dataclass(frozen=True)
class Pair:
    """The box of a glyph, and the whole pixels to its twin."""

    box: tuple[int, int, int, int]
    move: tuple[int, int]

    def windows(self, across: int, down: int, shape: tuple[int, ...]) -> tuple[Window, Window]:
        """Both ends with a margin, as far as both lie in the picture."""
        own, twin = [], []
        for start, length, margin, step, size in zip(
            self.box[1::-1], self.box[:1:-1], (down, across), self.move[::-1], shape, strict=True
        ):
            first = max(start - margin, 0, -step)
            last = max(first, min(start + length + margin, size, size - step))
            own.append(slice(first, last))
            twin.append(slice(first + step, last + step))
        return (own[0], own[1]), (twin[0], twin[1])


def read_sheet(part: Part) -> Sheet:
    grey, allowed = cv2.cvtColor(part.pixels, cv2.COLOR_RGB2GRAY), np.ones(part.pixels.shape[:2], bool)
    for box in part.ignore:
        allowed[window_of(box)] = False
    ground = cv2.resize(cv2.medianBlur(grey[::GROUND_STEP, ::GROUND_STEP].copy(), GROUND_SPAN), grey.shape[::-1])
    ink = blur(cv2.absdiff(grey, ground).astype(np.float32), SOFTENING) * allowed
    strokes = ink[::2, ::2][ink[::2, ::2] > LEAST_INK]
    return Sheet(grey.astype(np.float32), ink, float(np.quantile(strokes, 0.8)) if strokes.size else 255.0, allowed)


def pair_glyphs(sheet: Sheet) -> list[Pair]:
    _, _, stats, middles = cv2.connectedComponentsWithStats((sheet.ink > INK * sheet.contrast).view(np.uint8))
    boxes, centres = np.asarray(stats[1:, :4], np.intp), np.asarray(middles[1:], float)
    heights, shapes = boxes[:, 3], boxes[:, 2] / boxes[:, 3]
    wanted = (heights >= HEIGHTS[0]) & (heights <= HEIGHTS[1]) & (shapes >= SHAPES[0]) & (shapes <= SHAPES[1])
    best: dict[tuple[int, int], tuple[float, Pair]] = {}
    for height in np.unique(heights[wanted]).tolist():
        rows = np.flatnonzero(wanted & (np.abs(heights - height - 0.5) < 1))[:MOST_GLYPHS]
        for one, other, likeness, move in _nearest(sheet, boxes[rows], centres[rows]):
            key = min(rows[one], rows[other]), max(rows[one], rows[other])
            if likeness > best.get(key, (SAME_SHAPE,))[0]:
                best[key] = likeness, Pair(tuple(boxes[rows[one]].tolist()), move)
    return [pair for _, pair in best.values()]


def _nearest(sheet: Sheet, boxes: Ints, centres: Floats) -> Iterator[tuple[int, int, float, tuple[int, int]]]:
    """For glyphs of one height: the row of each, that of the one most like it, their correlation and the move."""
    # A glyph whose centre lies near the boundary of two pixels takes part from both.
    tips = [(dx, dy) for dx in (-TIPPING, TIPPING) for dy in (-TIPPING, TIPPING)]
    tipped = np.vstack([np.column_stack([np.rint(centres + tip), range(len(boxes))]) for tip in tips])
    x, y, row = np.unique(tipped, axis=0).astype(int).T
    across, down = (np.arange(-reach, reach + 1) for reach in boxes[:, 2:].max(0) // 2)
    columns, lines = (
        (x[:, None] + across).clip(0, sheet.ink.shape[1] - 1),
        (y[:, None] + down).clip(0, len(sheet.ink) - 1),
    )
    own_width = np.abs(across) <= boxes[row, 2, None] // 2
    inks = (sheet.ink[lines[..., None], columns[:, None]] * own_width[:, None]).reshape(len(x), -1)
    inks /= np.linalg.norm(inks, axis=1, keepdims=True) + 1e-6
    apart = (np.abs(x - x[:, None]) >= boxes[row, 2]) | (np.abs(y - y[:, None]) >= boxes[row, 3])
    likeness = np.where(apart, inks @ inks.T, 0)
    for one, other in enumerate(likeness.argmax(1)):
        yield row[one], row[other], likeness[one, other], (int(x[other] - x[one]), int(y[other] - y[one]))
