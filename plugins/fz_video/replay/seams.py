"""Finds whole frames that repeat, starting from the seams of the paste.

The signs of changes miss a repeat of slow or smooth movement, which resembles itself at other lags too, and one whose
noise an encoder removed. But a paste begins and ends with a jump. So each stretch between two jumps is looked up, by
its pictures, in the rest of the clip.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from fz_video.motion import Grey, Plane
from fz_video.replay.index import LEAST_LAG, Turn
from fz_video.replay.match import Indices, Match, caution
from fz_video.replay.turns import TURNS
from fz_video.survey import BATCH, Survey

_NOISE = 0.1  # grey levels, added to a difference that is divided by
_AROUND = 4  # distinct frames on either side of a step that show what is usual
_LEAST_JUMP = 1.3  # times the second largest of those steps
_MOST_JUMPS = 40  # the largest of a clip, as each costs a search of all its frames
_PARTNERS = 4  # later jumps with which a jump is paired
_LEAST_FRAMES = 8  # distinct ones between two jumps
_PROBES = 5  # frames of a stretch that are looked up
_SAMPLE = 40  # frames of a stretch that are then compared with their source

# Chosen so that nearly all of 90 planted pastes pass. In other footage, no stretch with seams came near the first.
_MOST_MISMATCH = 0.3  # share of the movement within a stretch by which it differs from its source
_LEAST_SEAM = 2.5  # times the difference from the source, by which the picture jumps at both ends
_LEAST_MOVEMENT = 2.0  # grey levels; an encoder's noise, which may repeat by itself, has less
_LEAST_LEAD = 1.5  # times the source's step at the same end; a blinking lamp or a clock jumps alike every time
_MOST_STRENGTH = 3.0  # a score of 0.9


def find_between_seams(survey: Survey, size: tuple[int, int]) -> Iterator[Match]:
    """Every candidate, weak ones included, in the positions of all frames, repeats among them."""
    glimpses, distinct = survey.glimpses, survey.cadence.distinct
    jumps = _jumps(glimpses, distinct)
    stretches = [
        range(distinct[first], distinct[stop])
        for number, first in enumerate(jumps)
        for stop in jumps[number + 1 : number + 1 + _PARTNERS]
        if stop - first >= _LEAST_FRAMES
    ]
    if not stretches:
        return
    coarse = _coarse(glimpses)
    for stretch in stretches:
        if source := _likeliest_source(coarse, stretch):
            yield _weighed(glimpses, stretch, *source, size)


def _jumps(glimpses: Grey, distinct: Indices) -> list[int]:
    """The distinct frames into which the picture changes more than it does around them, in order."""
    if len(distinct) <= 2 * _LEAST_FRAMES:
        return []
    batches = np.array_split(distinct[1:], len(distinct) // BATCH + 1)
    steps = np.concatenate([_apart(glimpses[frames], glimpses[frames - 1]) for frames in batches])
    beside = np.arange(-_AROUND, _AROUND + 1) != 0
    rises = steps / (ndimage.rank_filter(steps, -2, footprint=beside, mode="mirror") + _NOISE)
    largest = np.argsort(-rises)[:_MOST_JUMPS]
    return sorted((largest[rises[largest] >= _LEAST_JUMP] + 1).tolist())


def _apart(one: Grey, other: Grey) -> Plane:
    """RMS difference of (..., height, width) pictures in grey levels, whatever their mean brightness."""
    return np.asarray(np.subtract(one, other, dtype=np.float32).std((-2, -1)))


def _coarse(glimpses: Grey) -> Plane:
    """At half the size and about zero, so that products keep their precision."""
    coarse = np.full(glimpses[:, ::2, ::2].shape, -4 * 128, np.float32)
    for down, across in np.ndindex(2, 2):
        coarse += glimpses[:, down::2, across::2]
    return coarse


def _likeliest_source(coarse: Plane, stretch: range) -> tuple[int, Turn] | None:
    """The first frame of the other stretch that looks most like this one, and the turn between them."""
    length, flat = len(stretch), coarse.reshape(len(coarse), -1)
    starts = np.arange(len(coarse) - length + 1)
    starts = starts[(starts + length <= stretch.start) | (starts >= stretch.stop)]
    if not len(starts):
        return None
    offsets, norms = np.linspace(0, length - 1, _PROBES).astype(int), np.einsum("ij,ij->i", flat, flat)
    probes = coarse[stretch.start + offsets]
    # Squared distances, less each probe's own norm, which is the same for every source.
    distances = [norms - 2 * own.reshape(_PROBES, -1) @ flat.T for own in (probes, probes[..., ::-1])]
    turns, costs = (Turn(), *TURNS), []
    for turn in turns:
        sources = starts + (length - 1 - offsets if turn.backwards else offsets)[:, None]
        costs.append(np.take_along_axis(distances[turn.mirrored], sources, 1).sum(0))
    way, start = divmod(int(np.argmin(costs)), len(starts))
    return int(starts[start]), turns[way]


def _weighed(glimpses: Grey, stretch: range, start: int, turn: Turn, size: tuple[int, int]) -> Match:
    """The stretch as a copy of the frames from `start` on. It is as strong as the weakest of its four traits."""
    copies, twins = _in_step(glimpses, stretch, start, turn)
    mismatch, movement = _mismatch(copies, twins)
    seams = _end_steps(glimpses, stretch.start, len(stretch))
    source_steps = _end_steps(glimpses, start, len(stretch))[:: -1 if turn.backwards else 1]
    strength = min(
        _MOST_MISMATCH / max(mismatch, _MOST_MISMATCH / _MOST_STRENGTH),
        seams.min() / (np.median(_apart(copies, twins)) + _NOISE) / _LEAST_SEAM,
        movement / _LEAST_MOVEMENT,
        (seams / (source_steps + _NOISE)).max() / _LEAST_LEAD,
    )
    rival = min(_mismatch(*_in_step(glimpses, stretch, start + slip, turn))[0] for slip in (-LEAST_LAG, LEAST_LAG))
    earlier, first = sorted([start, stretch.start])
    last, whole = first + len(stretch) - 1, (0, 0, *size)
    return Match(
        first,
        last,
        earlier + last if turn.backwards else first - earlier,
        whole,
        whole,
        _as_correlation(mismatch),
        _as_correlation(rival),
        float(strength) / caution(len(glimpses)),
        "later" if start < stretch.start else "earlier",
        core=np.ones((len(stretch), 1, 1), bool),
        turn=turn,
    )


def _in_step(glimpses: Grey, stretch: range, start: int, turn: Turn) -> tuple[Grey, Grey]:
    """A sample of the stretch's frames, turned back, and the source of each."""
    offsets = np.unique(np.linspace(0, len(stretch) - 1, _SAMPLE).astype(int))
    sources = start + (len(stretch) - 1 - offsets if turn.backwards else offsets)
    copies = glimpses[stretch.start + offsets][..., :: -1 if turn.mirrored else 1]
    # Where frames were padded at an uneven ratio afterwards, a frame's twin may lie one further on.
    near = glimpses.take(sources + np.array([[-1], [0], [1]]), 0, mode="clip")
    return copies, near[_apart(near, copies).argmin(0), np.arange(len(offsets))]


def _mismatch(copies: Grey, twins: Grey) -> tuple[float, float]:
    """How much the two differ where the copies move, as a share of that movement; and the movement in grey levels."""
    own, other = (frames - frames.mean((1, 2), keepdims=True, dtype=np.float32) for frames in (copies, twins))
    variance = own.var(0) + _NOISE**2
    movement = math.sqrt(np.average(variance, weights=variance))
    return math.sqrt(np.average(np.square(own - other).mean(0), weights=variance)) / movement, movement


def _end_steps(glimpses: Grey, first: int, length: int) -> Plane:
    """The change into a stretch, and that out of it. At the ends of the clip, anything may have happened."""
    ends = np.array([first, first + length])
    steps = _apart(*glimpses.take([ends - 1, ends], 0, mode="clip"))
    return np.where((ends > 0) & (ends < len(glimpses)), steps, np.float32(np.inf))


def _as_correlation(mismatch: float) -> float:
    return max(1 - mismatch**2 / 2, 0)
