"""Finds stretches in which everything that moves takes longer or shorter strides, from one step to the next.

Real movers have inertia, and do not change their pace together. So each sudden change of stride is weighed as an edge,
and a stretch needs two opposite edges that stand out from all others of the clip.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fz_video.cadence import Series
from fz_video.survey import BATCH, Steps, Survey
from fz_video.timeline.events import weighed

WINDOW = 6
"""Steps on either side of an edge that show the pace."""
NEAR = 3
"""Steps on either side that show the same movers."""
_MADE_UP = 0.4  # share of a shift

_STILL, _MOVING = 1.5, 7.5  # grey levels of change over which a cell's weight as a mover rises
_TRAVEL_NOISE = 0.02  # pixels
_LEAST_SHIFT = 0.3  # doublings of the stride, for an edge to be examined
_MOST_SHIFT = 2.6  # doublings: the flow loses movers at over six times their speed, so more is a mover that appears
# A logistic fit to 550 edges of 2 to 4 times the speed against 4,100 changes of stride in authentic footage, rounded.
_WEIGHTS = {"sudden": 3.7, "lasting": 2.5, "unsteady": -1.2, "drift": -1.2, "movers": 0.65, "blur": 2.1, "course": 0.75}
_EDGE_LIMIT = 11.2

_LEAST_EDGE = -5.0  # evidence with which an edge can still be one of a pair
_RIVALS = 3  # the strongest other edges of the clip, which show what its movers do by themselves
_NO_RIVAL = -4.0  # the evidence of the rivals in a clip that has none
_LEAST_STEPS = 8  # in a stretch: at a few frames a second, one gesture lasts as long as six
_PARTNERS = 8  # later edges with which an edge is paired
_USUAL_STEPS = 40  # in a stretch; a longer one has more chances of meeting an unrelated edge
_CONTEXT = 30  # steps on either side with which a stretch is compared as a whole
# A second fit, to 73 stretches against 8,500 pairs of opposite edges in authentic footage, none of which it passes.
_PAIR_WEIGHTS = {"edges": 0.9, "rivals": -1.45, "plateau": 6.4, "length": -3.2, "slower": -2.0}
_PAIR_LIMIT = 8.3


class Stretch(NamedTuple):
    """The distinct frames from `first` up to `stop` run `factor` times as fast as those around."""

    evidence: float
    first: int
    stop: int
    factor: float


@dataclass(frozen=True)
class Edge:
    """From `step` on, strides are longer by `shift` doublings."""

    step: int
    shift: float
    evidence: float


def measure_strides(survey: Survey) -> Series:
    """(distinct frames,) the logarithm of the stride, up to a constant, summed from the ratio of each step to the last.

    A ratio is taken over the cells that move in both steps, so movers that come and go leave it alone.
    """
    distinct, ratios = survey.cadence.distinct, [np.zeros(1)]
    for first in range(0, len(distinct) - 1, BATCH):
        steps = survey.steps(distinct[first : first + BATCH + 1])
        movers = _as_movers(np.minimum(steps.change[1:], steps.change[:-1]))
        growth = np.diff(np.log2(np.linalg.norm(steps.travel, axis=-1) + _TRAVEL_NOISE), axis=0)
        ratios.append((movers * growth).sum((1, 2)) / (movers.sum((1, 2)) + 1))
    return np.cumsum(np.concatenate(ratios))


def _as_movers(change: Series) -> Series:
    return np.asarray(change.clip(_STILL, _MOVING) - _STILL)


def of_other_stride(survey: Survey, strides: Series) -> Iterator[Stretch]:
    """Each stretch between two opposite edges, however weak."""
    distinct, sizes = survey.cadence.distinct, abs(np.diff(strides, prepend=0))
    haste = -np.log2(np.diff(distinct, prepend=-1))
    sudden = np.flatnonzero((sizes >= _LEAST_SHIFT) & (sizes <= _MOST_SHIFT)).tolist()
    examined = (_edge(survey, strides, step) for step in sudden if WINDOW < step <= len(distinct) - WINDOW)
    edges = [edge for edge in examined if edge.evidence >= _LEAST_EDGE]
    strongest = sorted(edges, key=lambda edge: -edge.evidence)
    for number, start in enumerate(edges):
        for end in edges[number + 1 : number + 1 + _PARTNERS]:
            steps = end.step - start.step
            if start.shift * end.shift >= 0 or steps < _LEAST_STEPS:
                continue
            shift = (start.shift - end.shift) / 2
            if made_up(haste, start.step, end.step, shift):
                continue
            measures = {
                "edges": start.evidence + end.evidence,
                "rivals": _rivals(strongest, start, end),
                "plateau": _plateau(math.copysign(1, shift) * survey.levels[distinct, 1], start.step, end.step),
                "length": math.log(max(steps / _USUAL_STEPS, 1)),
                "slower": shift < 0,  # rare without repeats, and common among real movers
            }
            yield Stretch(weighed(_PAIR_WEIGHTS, measures) - _PAIR_LIMIT, start.step, end.step, 2**shift)


def _rivals(strongest: list[Edge], start: Edge, end: Edge) -> float:
    """The mean evidence of the strongest edges that are no part of a stretch's own."""
    others = (edge.evidence for edge in strongest if min(abs(edge.step - start.step), abs(edge.step - end.step)) > 1)
    rivals = [*itertools.islice(others, _RIVALS), *[_NO_RIVAL] * _RIVALS]
    return max(float(np.mean(rivals[:_RIVALS])), _NO_RIVAL)


def _plateau(levels: Series, first: int, stop: int) -> float:
    """The chance that a step of the stretch has a higher level than one around it."""
    around = np.r_[levels[max(first - _CONTEXT, 1) : first], levels[stop : stop + _CONTEXT]]
    return float((levels[first:stop, None] > around).mean())


def _edge(survey: Survey, strides: Series, step: int) -> Edge:
    """The log odds that the speed changes at a step, in the direction in which the stride does."""
    sudden = float(strides[step] - strides[step - 1])
    sign = math.copysign(1, sudden)
    before, after = sign * strides[step - WINDOW : step], sign * strides[step : step + WINDOW]
    shift = float(after[:NEAR].mean() - before[-NEAR:].mean())
    if shift < _LEAST_SHIFT:
        return Edge(step, sudden, -math.inf)
    measures = {
        "sudden": min(abs(sudden), 1),
        "lasting": min(float(after.mean() - before.mean()), 1.2),
        "unsteady": math.log2(before.std() + after.std() + 0.1),
        "drift": abs(shift - abs(sudden)),
    } | _of_movers(survey.steps(survey.cadence.distinct[step - NEAR : step + NEAR]), sign)
    return Edge(step, sign * shift, weighed(_WEIGHTS, measures) - _EDGE_LIMIT)


def _of_movers(steps: Steps, sign: float) -> dict[str, float]:
    """Of the cells that move on both sides of the middle of `steps`: how many they are, in doublings, how much more
    of them the flow leaves unexplained on the faster side, and how well they keep their course, as a cosine."""
    change, residual, travel = (
        cells.reshape(2, NEAR, *cells.shape[1:]).mean(1) for cells in (steps.change, steps.residual, steps.travel)
    )
    movers = _as_movers(change.min(0))
    weights = movers / (movers.sum() + _MOVING / 2)
    cosine = (travel[0] * travel[1]).sum(-1) / (np.linalg.norm(travel, axis=-1).prod(0) + _TRAVEL_NOISE**2)
    return {
        "movers": min(math.log2(1 + np.count_nonzero(movers)), 6),
        "blur": sign * float((weights * np.log2((residual[1] + 0.5) / (residual[0] + 0.5))).sum()),
        "course": float((weights * cosine).sum()),
    }


def made_up(other: Series, first: int, stop: int, shift: float) -> bool:
    """Whether a stretch's `shift` in stride or in cadence is undone at both its ends by the `other`, in doublings.

    A recorder that lowers its rate takes longer strides and shows each for longer, at the true speed.
    """
    at_start = other[first : first + NEAR].mean() - other[first - NEAR : first].mean()
    at_end = other[stop - NEAR : stop].mean() - other[stop : stop + NEAR].mean()
    return bool(min(-at_start / shift, -at_end / shift) > _MADE_UP)
