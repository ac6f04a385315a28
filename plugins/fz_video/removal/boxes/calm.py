"""Finds boxes in which nothing stirs while movers come up to their edges, although no edge is to be seen there.

A pillar or a sign hides movers too, but it shows in the picture. A frozen box continues its ground.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_video.removal.boxes.box import (
    LEAST_SIDE,
    USUAL_SIDE,
    Area,
    Box,
    Plane,
    blurred,
    fits,
    inside_and_around,
    seamlessness,
    shorter_side,
    weakest,
)
from fz_video.removal.cells import Grey
from fz_video.stretch import best_stretch

_HOP, _HOPS = 8, 3  # frames from one stretch that is searched to the next; hops in one
_NOISE = 0.6  # grey levels of mean change that count for as much as none, so that an encoder's blocks show no edge
_LEAST_STEP, _MOST_STEP = 0.7, 1.7  # by which the logarithm of the change falls across an edge
_SEEN_EDGE = 10.0  # grey levels across an edge of the picture, from which it explains that movers vanish there
_PICTURES = 9  # of a window, in which its edges are looked for
_EDGE_RUN = 15  # pixels along which an edge of the picture must hold, as those of a rough ground do not
_RUN = 7  # pixels along which a step must hold
_LINES = 5  # tried for each side
_STIRRING = 1.5  # grey levels of mean change
_STIR_COST = 0.5  # for each stirring pixel within a box, against 1 for a pixel of edge
_LIMIT = 14.0  # pixels of edge beside the strongest side's
_STILL = 0.09  # grey levels of change within; a gap in the traffic has straight edges too, but keeps its noise
_MENDING = 0.15  # grey levels of change that an encoder makes to a picture that stands still


def calm_boxes(frames: Grey, changes: Grey) -> Iterator[Box]:
    """Among (frames, height, width) grey levels, and how each differs from the one before."""
    hops = [changes[first : first + _HOP].sum(0, np.uint16) for first in range(1, len(frames) - _HOP + 1, _HOP)]
    upright, flat = _seen_edges(frames), _seen_edges(frames.swapaxes(1, 2))
    for number in range(len(hops) - _HOPS + 1):
        during = range(1 + number * _HOP, 1 + (number + _HOPS) * _HOP)
        stir = np.asarray(sum(hops[number : number + _HOPS]), np.float32) / len(during)
        if found := _best_area(stir, upright, flat):
            area, edge = found
            lasts, inside = lasting(area, during, changes), np.median(inside_and_around(changes[during], area)[0])
            shape = edge / _LIMIT, shorter_side(area) / USUAL_SIDE, seamlessness(frames[lasts.start], area)
            yield Box("frozen", area, lasts, weakest(*shape, _STILL / (inside + 0.01)))


def _seen_edges(frames: Grey) -> Plane:
    """(height, width) grey levels across the upright edges that are nearly always there, as a seam is not."""
    pictures = frames[np.linspace(0, len(frames) - 1, _PICTURES).astype(int)]
    lowest = second = np.full(frames.shape[1:], np.inf, np.float32)
    for picture in pictures:
        slopes = np.abs(blurred(cv2.Sobel(picture, cv2.CV_16S, 1, 0, ksize=1), 1, _EDGE_RUN))
        lowest, second = np.minimum(lowest, slopes), np.minimum(second, np.maximum(lowest, slopes))
    return np.asarray(cv2.dilate(second, np.ones((1, 3), np.uint8)), np.float32)


def _best_area(stir: Plane, upright: Plane, flat: Plane) -> tuple[Area, float] | None:
    """The box with most edge, and how much of that is not on its strongest side: one straight edge may be a path's."""
    level = cv2.log(stir + _NOISE)
    (left, right), (top, bottom) = _edges(level, upright), _edges(level.T, flat)
    if sum(side.any() for side in (left, right, top, bottom)) < 2:
        return None
    places = np.ix_(*_places(left, right, (top, bottom)), *_places(top, bottom, (left, right)))
    x0, x1, y0, y1 = places
    lines = (left, x0, y0, y1), (right, x1, y0, y1), (top, y0, x0, x1), (bottom, y1, x0, x1)
    sides = np.broadcast_arrays(*(_along(*line) for line in lines))
    strongest = np.max(sides, 0)
    edge = np.sum(sides, 0) - strongest - _STIR_COST * _count_within(stir > _STIRRING, *places)
    # Of equal boxes the smallest: a side that shows no edge is only known to be no nearer.
    scores = edge + strongest / 2 - 1e-3 * (x1 - x0 + y1 - y0)
    best = np.unravel_index(np.argmax(scores * (np.minimum(x1 - x0, y1 - y0) >= LEAST_SIDE - 1)), scores.shape)
    first_x, last_x, first_y, last_y = (int(tried.ravel()[at]) for tried, at in zip(places, best, strict=True))
    area = np.s_[first_y : last_y + 1, first_x : last_x + 1]
    return (area, float(edge[best])) if edge[best] > _LIMIT / 2 and fits(area, stir.shape) else None


def _count_within(marked: Plane, x0: Plane, x1: Plane, y0: Plane, y1: Plane) -> Plane:
    """The marked pixels of each box, without those on its lines and next to them."""
    total = cv2.integral(marked.view(np.uint8))
    left, right, top, bottom = (
        np.minimum(x0 + 2, x1),
        np.maximum(x1 - 1, x0),
        np.minimum(y0 + 2, y1),
        np.maximum(y1 - 1, y0),
    )
    return np.asarray(np.abs(total[bottom, right] - total[top, right] - total[bottom, left] + total[top, left]))


def _edges(level: Plane, seen: Plane) -> tuple[Plane, Plane]:
    """(height, width) from 0 to 1: where the change falls off sharply to the right, and where it does to the left."""
    wide = np.pad(level, ((0, 0), (3, 3)), "edge")
    left, right = (wide[:, 2:-4], wide[:, :-6]), (wide[:, 4:-2], wide[:, 6:])
    steps = np.minimum(*left) - np.maximum(*right), np.minimum(*right) - np.maximum(*left)
    if max(one.max() for one in steps) < _LEAST_STEP:
        return np.zeros_like(level), np.zeros_like(level)
    unseen, run = (2 - 2 * seen / _SEEN_EDGE).clip(0, 1), np.ones((_RUN, 1), np.uint8)
    falls, rises = (
        cv2.morphologyEx(((one - _LEAST_STEP) / (_MOST_STEP - _LEAST_STEP)).clip(0, 1), cv2.MORPH_OPEN, run) * unseen
        for one in steps
    )
    return falls, rises


def _places(low: Plane, high: Plane, across: tuple[Plane, Plane]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Columns to try for both sides: those with most edge, and the ends of the strongest edges that run across."""
    ends = [end for side in across if side.any() for end in np.flatnonzero(side[:, side.sum(0).argmax()])[[0, -1]]]
    lows, highs = (np.unique([*np.argsort(side.sum(0))[-_LINES:], *ends]) for side in (low, high))
    return lows, highs


def _along(edges: Plane, column: NDArray[np.intp], first: NDArray[np.intp], last: NDArray[np.intp]) -> Plane:
    total = np.pad(edges[:, column.ravel()].cumsum(0), ((1, 0), (0, 0)))
    which = np.arange(column.size).reshape(column.shape)
    return np.asarray((total[last + 1, which] - total[first, which]).clip(0))


def lasting(area: Area, during: range, changes: Grey) -> range:
    """For as long as the inside changes as little as it does `during` the stretch in which it was found."""
    inside, around = inside_and_around(changes, area)
    own = float(np.quantile(inside[during], 0.75))
    excess = np.log((inside + _MENDING) / (2 * own + 2 * _MENDING))
    gains = np.where(excess > 0, -4 * excess, np.log((around + _MENDING) / (inside + _MENDING)).clip(0.02, 1))
    gains[during[len(during) // 2]] = len(gains)
    stretch = best_stretch(gains)
    return range(max(stretch.start - 1, 0), stretch.stop)
