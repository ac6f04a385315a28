"""Describes each step from one distinct frame to the next, for the network: its liveliest cells, and the whole picture.

Sizes are taken as logarithms, so that a change of pace looks the same in slow and in quick movement, and scaled to
about 1. Each description is laid out as what comes before the step, the step itself, and what comes after it.
Any change here needs new weights.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fz_video.cadence import MOVEMENT
from fz_video.motion import Plane
from fz_video.survey import Steps, Survey

CELLS = 24
"""The cells that are described at each step: a few walkers fill as many."""
CELL_SIDE, WHOLE_SIDE = 19, 3
"""How many measures, of a cell and of the whole picture, describe either side of the step."""

_NEAR = 3  # steps on either side over which a cell is followed; a walker takes longer to cross it
_FAR = 5  # steps on either side whose change in all is set against that of the one step
_LEVEL_NOISE = 0.3  # grey levels between two frames of a still scene
_TRAVEL_NOISE = 0.04  # pixels of a thumbnail
_MARGIN = _FAR + 1
# Pairs of frames, counted from the one that a step leads into: before the step, across it, and after it.
_SPANS = ((-1 - _FAR, -1), (-1, 0), (-2, 1), (-1 - _FAR, _FAR), (0, _FAR))
_QUANTILES = np.array([0.25, 0.5, 0.75, 0.9, 0.99])  # of the cells, which describe the whole picture


def measure(survey: Survey, order: NDArray[np.intp], steps: range) -> tuple[Plane, Plane]:
    """(steps, `CELLS`, measures) and (steps, measures), for some `steps` through the distinct frames in `order`."""
    distinct = survey.cadence.distinct
    numbers = order.take(np.arange(steps.start - _MARGIN, steps.stop + _MARGIN), mode="clip")
    # The first frame has no step into it, so there and beyond the ends the nearest step stands in.
    frames = distinct[numbers.clip(min=1)]
    moves, glimpses = survey.steps(frames), _by_cell(survey.glimpses[distinct[numbers]])
    own = np.arange(_MARGIN, len(numbers) - _MARGIN)
    leaps = np.stack([_apart(glimpses[own + first], glimpses[own + last]) for first, last in _SPANS], -1)
    durations = np.diff(distinct, prepend=-1)[numbers[own]] / survey.cadence.period
    timing = np.c_[np.log2(durations), np.full(len(own), np.log2(survey.cadence.period)), survey.keys[frames[own]]]
    return _of_cells(moves, leaps, glimpses, own), _of_picture(moves, leaps, glimpses, own, timing)


def _of_cells(moves: Steps, leaps: Plane, glimpses: Plane, own: NDArray[np.intp]) -> Plane:
    count = len(moves.change)
    travel = (moves.travel[..., 0] + 1j * moves.travel[..., 1]).reshape(count, -1)
    nearby = ndimage.maximum_filter(moves.change, (1, 3, 3))  # follows a mover that is too quick for one cell
    levels = [_log(plane.reshape(count, -1)) for plane in (moves.change, moves.residual, nearby)]
    sizes = np.stack([*levels, _log(abs(travel), _TRAVEL_NOISE)], -1)
    liveliness = ndimage.uniform_filter1d(levels[0], 2 * _NEAR + 1, axis=0)[own]
    chosen = np.argsort(-liveliness).take(range(CELLS), axis=1, mode="wrap")
    rows = np.arange(len(own))[:, None]

    def beside(values: Plane, offset: int) -> Plane:
        return values[own[:, None] + offset, chosen]

    def side(way: int, leap: Plane) -> list[Plane]:
        offsets = range(way, way * (_NEAR + 1), way)
        growth = [beside(sizes, offset) - beside(sizes, offset - way) for offset in offsets]
        turns = [_turn(beside(travel, offset - way), beside(travel, offset)) for offset in offsets]
        return [*growth, *turns, leap]

    spans = _log(leaps[rows, chosen])
    one_step = spans[..., 1:2]
    texture = _log(np.ptp(glimpses[own[:, None], :, chosen], axis=-1, keepdims=True))
    middle = [beside(sizes, 0) / 2, one_step / 2, spans[..., 2:4] - one_step, texture / 2 - 2]
    return np.concatenate([*side(-1, spans[..., :1] - one_step), *middle, *side(1, spans[..., 4:] - one_step)], -1)


def _turn(one: Plane, other: Plane) -> Plane:
    """Of two travels as complex numbers: the cosine between them, and their difference as a share of their size."""
    cosine = (one * other.conj()).real / (abs(one) * abs(other) + _TRAVEL_NOISE**2)
    return np.stack([cosine, 2 * abs(one - other) / (abs(one) + abs(other) + 2 * _TRAVEL_NOISE)], -1)


def _of_picture(moves: Steps, leaps: Plane, glimpses: Plane, own: NDArray[np.intp], timing: Plane) -> Plane:
    change, residual = (plane.reshape(len(plane), -1) for plane in (moves.change, moves.residual))
    speed = np.hypot(moves.travel[..., 0], moves.travel[..., 1]).reshape(change.shape)
    spans = _log(np.sqrt(np.square(leaps).mean(1)))
    one_step = spans[:, 1:2]

    def side(way: int, leap: Plane) -> list[Plane]:
        """By how many doublings all movers together change their speed and their change."""
        weights = np.minimum(change[own], change[own + way]).clip(1, 3 * MOVEMENT) - 1
        ratios = (
            _log(speed[own + way], _TRAVEL_NOISE) - _log(speed[own], _TRAVEL_NOISE),
            _log(change[own + way]) - _log(change[own]),
        )
        return [
            *((weights * ratio).sum(1, keepdims=True) / (weights.sum(1, keepdims=True) + 1) for ratio in ratios),
            leap,
        ]

    ranks = (_QUANTILES * change.shape[1]).astype(int)
    spread = [_log(np.sort(plane[own])[:, ranks]) / 2 for plane in (change, residual)]
    spread.append(_log(np.sort(speed[own])[:, ranks[1::2]], _TRAVEL_NOISE) / 2)
    # What appears from nowhere, in cells' worth, and the share of the change that goes one way, as light does.
    novel = (residual[own] - 1.5 * np.maximum(residual[own - 1], residual[own + 1]) - MOVEMENT).clip(0).sum(1)
    lighter = (glimpses[own] - glimpses[own - 1]).reshape(len(own), -1)
    one_way = abs(lighter.mean(1)) / (abs(lighter).mean(1) + _LEVEL_NOISE)
    middle = [*spread, one_step / 2, spans[:, 2:4] - one_step, np.c_[np.log1p(novel / 10), one_way], timing]
    sides = side(-1, spans[:, :1] - one_step), side(1, spans[:, 4:] - one_step)
    return np.concatenate([*sides[0], *middle, *sides[1]], -1, dtype=np.float32)


def _by_cell(glimpses: NDArray[np.uint8]) -> Plane:
    """(frames, 4, cells): the four pixels that a glimpse has for each cell."""
    corners = [glimpses[:, down::2, across::2].reshape(len(glimpses), -1) for down in (0, 1) for across in (0, 1)]
    return np.stack(corners, 1, dtype=np.float32)


def _apart(one: Plane, other: Plane) -> Plane:
    """(frames, cells) mean difference in grey levels, less that of the whole picture's brightness."""
    difference = one - other
    return np.asarray(abs(difference - difference.mean((1, 2), keepdims=True)).mean(1))


def _log(sizes: Plane, noise: float = _LEVEL_NOISE) -> Plane:
    return np.asarray(np.log2(sizes + noise))
