"""The panels of a picture, cut out at the size at which they are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

import fz
from fz_copymove.layout import Layout, Panel
from fz_copymove.layout.mending import mended_panels, overlays
from fz_copymove.shared.arrays import Bytes, Floats, Mask, dilate, filled_in, inner_share, resized, window_of

MOST_PIXELS = 300_000  # of a piece; reuse survives reduction, and a library could not keep more
LONGEST_BLOT = 480  # pixels; a band has no finer detail than this shows
LEAST_SIDE = 8  # pixels
FRINGE = 2  # pixels along a panel's edge and around overlays, which a frame or the compression reaches
PURE_WHITE, COLOURED = 250, 12  # a grey level, and levels between two channels
DEEPEST_FRAME = 12  # pixels
PLAIN_LINE, FRAME_STEP = 25, 20  # grey levels along a frame's line, and from it to the next


@dataclass(frozen=True, eq=False)
class Piece:
    """A panel without its frame, at its `working_size`. `drawn` marks lettering, insets and what the user left out."""

    panel: Panel
    pixels: Bytes
    drawn: Mask

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def hidden(self) -> Mask:
        """What may not be compared: the overlays, and the rim."""
        hidden = dilate(self.drawn, FRINGE).copy()
        hidden[:FRINGE] = hidden[-FRINGE:] = hidden[:, :FRINGE] = hidden[:, -FRINGE:] = True
        return hidden

    @cached_property
    def grey(self) -> Floats:
        """Centred on 0. What is hidden is filled in from around it, so that no filter spreads it."""
        grey = np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), np.float32) - 128
        if min(self.size) <= 2 * FRINGE:
            return grey
        inner = np.s_[FRINGE:-FRINGE, FRINGE:-FRINGE]
        return np.pad(filled_in(grey[inner], ~self.hidden[inner]), FRINGE, "edge")


def working_size(panel: Panel) -> tuple[int, int]:
    width, height = panel.box[2:]
    longest = max(width, height) / LONGEST_BLOT if panel.kind == "blot" else 1
    reduction = max(1, (width * height / MOST_PIXELS) ** 0.5, longest)
    return max(1, round(width / reduction)), max(1, round(height / reduction))


def to_picture(panel: Panel) -> Floats:
    """The map from a panel's piece to its picture."""
    return resizing(working_size(panel), panel.box[2:], panel.box[:2])


def resizing(old: tuple[int, int], new: tuple[int, int], corner: tuple[int, int] = (0, 0)) -> Floats:
    """The map of pixel centres from a picture of one size to the same at another, whose top left is `corner`."""
    across, down = np.divide(new, old)
    return np.array([[across, 0, corner[0] + (across - 1) / 2], [0, down, corner[1] + (down - 1) / 2], [0, 0, 1]])


def cut_piece(pixels: Bytes, panel: Panel, drawn: Mask) -> Piece:
    """`drawn` covers the panel, at any size."""
    size = working_size(panel)
    return Piece(panel, resized(pixels[window_of(panel.box)], size), resized(drawn, size))


def cut_pieces(pixels: Bytes, layout: Layout, ignore: Sequence[fz.Box]) -> list[Piece]:
    pieces = []
    panels = mended_panels(pixels, layout.panels)
    for found in panels:
        panel = Panel(inside_frame(pixels, found.box), found.kind, found.inset)
        insets = [one.box for one in panels if one.inset and one is not found and inner_share(found.box, one.box) < 0.5]
        if min(working_size(panel)) >= LEAST_SIDE and not (
            panel.kind == "blot" and _is_illustration(pixels, panel.box)
        ):
            pieces.append(
                cut_piece(
                    pixels,
                    panel,
                    covered(
                        overlays(pixels[window_of(panel.box)], layout.drawn_in(panel.box)),
                        panel.box,
                        [*insets, *ignore],
                    ),
                )
            )
    return pieces


def _is_illustration(pixels: Bytes, box: fz.Box) -> bool:
    """Colour on pure white. A stain that colours a blot's bands tints its ground too."""
    colours = pixels[window_of(box)][::2, ::2].reshape(-1, 3)
    least, most = colours.min(axis=1), colours.max(axis=1)
    return bool((least >= PURE_WHITE).mean() > 0.1 and (most - least > COLOURED).mean() > 0.1)


def covered(drawn: Mask, box: fz.Box, others: Sequence[fz.Box]) -> Mask:
    """The mask of what is drawn in `box`, with other boxes of the picture marked too."""
    drawn = drawn.copy() if others else drawn
    for x, y, width, height in others:
        left, top = x - box[0], y - box[1]
        drawn[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = True
    return drawn


def inside_frame(pixels: Bytes, box: fz.Box) -> fz.Box:
    """The box without any frame or margin that it takes in: plain lines along its sides, up to a sharp step."""
    x, y, width, height = box
    green = pixels[window_of(box)][..., 1]
    top, bottom, left, right = map(_frame_depth, (green, green[::-1], green.T, green.T[::-1]))
    return x + left, y + top, width - left - right, height - top - bottom


def _frame_depth(lines: Bytes) -> int:
    reach, margin = min(len(lines) // 4, DEEPEST_FRAME), lines.shape[1] // 5
    outer = np.sort(lines[: reach + 1, margin : lines.shape[1] - margin : 1 + lines.shape[1] // 200], axis=1).astype(
        int
    )
    low, high = outer[:, outer.shape[1] // 10], outer[:, -1 - outer.shape[1] // 10]
    plain = np.cumprod(high - low < PLAIN_LINE)[:-1] > 0
    steps = np.flatnonzero(plain & (np.abs(np.diff(low + high)) > 2 * FRAME_STEP))
    return int(steps[-1]) + 1 if len(steps) else 0
