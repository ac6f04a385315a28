"""Mends the layout where figures mislead it: black panels with a few cells, and grids with hairlines for gutters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

import fz
from fz_copymove.layout import Panel
from fz_copymove.shared.arrays import Bytes, Mask, inner_share, parts_touching, window_of

BLACK, DIM = 45, 140  # grey levels: of a dark field, and the most that an overlay on one could not be read at
LEAST_SIDE = 60  # pixels, of a panel that is added or split off
SOLID = 0.7  # the share of its box that a dark field covers
THICKEST_LINE = 8  # pixels
DEEP, LINE_CONTRAST = 140, 80  # grey levels: how dark or light a gutter is, and how far from its sides
MOST_VALUES = 30_000_000  # of a picture, so 10 MP; a larger one is not searched for fields and grids
ALL_ALONG = 0.95  # the share of its length that a ruled line must show on
MOST_SAMPLES = 400  # along a line


def mended_panels(pixels: Bytes, panels: Sequence[Panel]) -> list[Panel]:
    mended = list(panels)
    for box in _dark_fields(pixels):
        touching = [panel for panel in mended if max(inner_share(panel.box, box), inner_share(box, panel.box)) > 0.5]
        if sum(inner_share(box, panel.box) for panel in touching) < 0.85 and len(touching) < 2:
            mended = [*(panel for panel in mended if panel not in touching), Panel(box, "photo")]
    for box in _ruled_grids(pixels, mended):
        mended = [*(panel for panel in mended if inner_share(panel.box, box) < 0.5), Panel(box, "photo")]
    return [
        replace(panel, box=box)
        for panel in mended
        for box in (_cells(pixels, panel.box) if panel.kind == "photo" else [panel.box])
    ]


def _dark_fields(pixels: Bytes) -> Iterator[fz.Box]:
    """Black rectangles on a light page, with some colour in them."""
    if (
        pixels[:: len(pixels) // 20 + 1, :: pixels.shape[1] // 20 + 1].min(axis=2).mean() < 2 * BLACK
        or pixels.size > MOST_VALUES
    ):
        return
    dark = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)) < BLACK
    if dark.mean() < 0.01:
        return
    stats = cv2.connectedComponentsWithStats(dark.view(np.uint8), connectivity=4)[2][1:]
    solid = (stats[:, 2:4].min(axis=1) >= LEAST_SIDE) & (stats[:, 4] > SOLID * stats[:, 2] * stats[:, 3])
    for x, y, width, height in stats[solid, :4].tolist():
        inside = pixels[y + 3 : y + height - 3, x + 3 : x + width - 3]
        if (
            dark[y : y + height, x : x + width][[1, -2]].mean() > SOLID
            and (np.ptp(inside[::2, ::2], axis=2) > 30).mean() > 0.003
        ):
            yield x, y, width, height


def _ruled_grids(pixels: Bytes, panels: Sequence[Panel]) -> Iterator[fz.Box]:
    """Frames of dark lines, of which a panel was found that runs across a line and stops short of the next."""
    crossed = [one.box for one in panels if one.kind == "photo" and len(_cells(pixels, one.box)) > 1]
    if not crossed or pixels.size > MOST_VALUES:
        return
    ink = (pixels[..., 0] < 255 - LINE_CONTRAST) & (pixels[..., 1] < 255 - LINE_CONTRAST)
    stats = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2][1:]
    for x, y, width, height in stats[stats[:, 2:4].min(axis=1) > 2 * LEAST_SIDE, :4].tolist():
        inside = ink[y : y + height, x : x + width]
        closed = all(
            side[: 2 * THICKEST_LINE].any(axis=0).mean() > ALL_ALONG
            for side in (inside, inside[::-1], inside.T, inside.T[::-1])
        )
        box = x, y, width, height
        if closed and inside.mean() < 0.5 and any(inner_share(other, box) > 0.9 for other in crossed):
            yield box


def _cells(pixels: Bytes, box: fz.Box) -> list[fz.Box]:
    """The box, cut along each thin plain line that runs right across it."""
    green = pixels[window_of(box)][..., 1]
    for axis, lines in enumerate((green.T, green)):
        if gutter := _gutter(lines):
            before, after = list(box), list(box)
            before[axis + 2], after[axis], after[axis + 2] = gutter[0], box[axis] + gutter[1], len(lines) - gutter[1]
            return [cell for x, y, width, height in (before, after) for cell in _cells(pixels, (x, y, width, height))]
    return [box]


def _gutter(lines: Bytes) -> tuple[int, int] | None:
    """The first and the next-after-last of a few lines that are darker, or lighter, than both sides all along."""
    if len(lines) < 2 * LEAST_SIDE + THICKEST_LINE or lines.shape[1] < LEAST_SIDE:
        return None
    sample = lines[:, :: 1 + lines.shape[1] // MOST_SAMPLES].astype(np.int16)
    for darkness in (255 - sample, sample):
        # A scanned line is blurred and wanders a little.
        darkest = np.asarray(cv2.dilate(darkness, np.ones((3, 1), np.uint8)))[THICKEST_LINE:-THICKEST_LINE]
        sides = np.maximum(darkness[: -2 * THICKEST_LINE], darkness[2 * THICKEST_LINE :])
        # The median is slow, and the few lines on which it can pass are soon known.
        ruled = np.count_nonzero(darkest - sides > LINE_CONTRAST, axis=1) * 2 >= sample.shape[1]
        deep = (darkest[ruled] > DEEP).mean(axis=1) > ALL_ALONG
        ruled[ruled] = deep & (np.median(darkest[ruled] - sides[ruled], axis=1) > LINE_CONTRAST)
        edges = np.flatnonzero(np.diff(np.r_[False, ruled, False])) + THICKEST_LINE
        for start, stop in edges.reshape(-1, 2).tolist():
            if start >= LEAST_SIDE and stop <= len(lines) - LEAST_SIDE:
                return start, stop
    return None


def overlays(pixels: Bytes, drawn: Mask) -> Mask:
    """`drawn`, without the dim marks on a dark field: evenly stained cells are as flat as stickers."""
    if not drawn.any() or np.median(pixels[::8, ::8]) >= BLACK:
        return drawn
    bright = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)) > DIM
    return parts_touching(drawn, bright)
