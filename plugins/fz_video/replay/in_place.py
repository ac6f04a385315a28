"""Finds footage pasted at its own place, whole frames included: blocks that repeat their changes at one lag.

The limits that are not derived from chance were chosen on planted pastes and on authentic clips.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from fz_video.replay.block_votes import block_votes
from fz_video.replay.extent import SMOOTHING, Extent, Mask, find_extent, smoothed
from fz_video.replay.index import LEAST_LAG, Index
from fz_video.replay.match import Indices, Match, Words, agreement, caution, most_candidates, runs

_LEAST_VOTES = 3
_GAP = 48  # frames between two votes for one repeat, and beyond its votes over which it is followed
_LEAST_LEAD = 1.25  # times its rival's agreement, for a lag to be examined
_NEARBY = 150  # lags around 0 and around the candidate's at which rivals are sought
_PROFILE_WORDS = 300  # that are compared at each of those lags

_MOST_WORDS = 1600  # that count as evidence; more are no longer independent
_LEAST_EVIDENCE = 2.3  # lead in agreement, times the root of the words
_ECHO = 0.5  # share of a repeat's agreement that it keeps at a multiple of its lag, if it is a loop
_WHOLE_FRAMES = 0.4  # share of the blocks from which the whole picture repeats; the others may be too still to tell

_MOTION = 32  # an energy of two grey levels, which is more than an encoder adds by itself
_SMALL_AREA = 0.1  # share of the blocks that a clock or a fan takes at most
_ALL_MOTION = 0.7  # share of the moving words from which all that moves repeats
_BURSTS = 3  # times the median agreement of the frames, from which their mean comes from a few of them

_JUMP = 3  # times its twin's energy, from which a block jumps
_LEAST_JUMPS, _JUMP_LEAD = 2, 4  # blocks that jump in the copy: so many, and so many more for each in the source

_RHYTHM = "The noise of the whole clip repeats, with no motion in it. An earlier encoder's rhythm can do that too."
_MACHINE = "Part of the picture repeats from the clip's start to its end, with no seam. A screen or a machine does too."


class Agreements(NamedTuple):
    """Of some words: at their `own` lag, at the best unrelated lag, and at the best multiple of their own."""

    own: float
    rival: float
    echo: float


def find_in_place(index: Index) -> list[Match]:
    """Every candidate, weak ones included."""
    count, matches = len(index.keys), list[Match]()
    lags, frames, blocks = block_votes(index)
    groups = runs(lags, frames, gap=_GAP, least=_LEAST_VOTES)[: most_candidates(count)]
    for votes in sorted(groups, key=lambda votes: int(lags[votes[0]])):
        lag, first, last = int(lags[votes[0]]), frames[votes].min(), frames[votes].max()
        if any(_is_a_round_of(known, lag, first, last) for known in matches):
            continue
        voted = _agreements(index.signs, lag, frames[votes], blocks[votes])
        if voted.own <= _LEAST_LEAD * voted.rival:
            continue
        times = np.arange(max(first - _GAP, lag + 1), min(last + _GAP, count))
        extent = find_extent(index.signs, lag, times[index.may_repeat(times - lag, times, lag=1)])
        if extent and (match := _judged(index, lag, extent)):
            matches.append(match)
    return matches


def _is_a_round_of(known: Match, lag: int, first: int, last: int) -> bool:
    """A rhythm or a loop has candidates at every multiple of its length, and each would cost time for every frame."""
    inside = known.first - SMOOTHING <= first and last <= known.last + SMOOTHING
    return known.looped and known.strength >= 1 and lag % known.lag == 0 and inside


def _judged(index: Index, lag: int, extent: Extent) -> Match | None:
    """None if the repeat has a plainly innocent cause."""
    times, core, area, count = extent.times, extent.core, extent.area, len(index.keys)
    when, blocks = np.nonzero(core.reshape(len(core), -1))
    own, rival, echo = _agreements(index.signs, lag, times[when], blocks)
    first, last = int(times[0]) - 1, int(times[-1])  # the first change that repeats leads from one frame earlier
    looped = echo > _ECHO * own and last - first >= lag
    throughout = first - lag <= SMOOTHING and last >= count - 1 - SMOOTHING
    motion = index.energy[times] > _MOTION
    moves = _lasts(core & motion)

    is_a_clock = throughout and looped and area.mean() < _SMALL_AREA
    is_the_encoder = not moves and (_follows_key_frames(index.keys, lag, times) or _comes_in_bursts(extent))
    if is_a_clock or is_the_encoder:
        return None

    # In a loop every round ends in a seam, so only the start of the first repeat tells the twins apart.
    copy = _twin_with_seams(index, [first] if looped else [first, last + 1], lag, area)
    may_be_a_rhythm = throughout and looped and not moves
    may_be_a_machine = throughout and moves and not copy and (core & motion).sum() < _ALL_MOTION * motion.sum()
    doubt = _RHYTHM if may_be_a_rhythm else _MACHINE if may_be_a_machine else None
    box = (0, 0, *index.size) if area.mean() > _WHOLE_FRAMES else extent.box(index.size)
    strength = _evidence(own, rival, len(blocks)) / _LEAST_EVIDENCE / caution(count)
    return Match(first, last, lag, box, box, own, rival, strength, copy, looped, doubt, np.r_[core[:1], core])


def _evidence(own: float, rival: float, words: int) -> float:
    twice_the_agreement = own - 2 * rival
    # Slow motion resembles itself a few frames on, so there a copy shows only by leaving half its rival's mismatch.
    half_the_mismatch = (1 - rival) - 2 * (1 - own)
    return max(twice_the_agreement, half_the_mismatch, 0) * math.sqrt(min(words, _MOST_WORDS))


def _agreements(signs: Words, lag: int, frames: Indices, blocks: Indices) -> Agreements:
    """Of the words at these frames and blocks."""
    words, sample = signs.reshape(len(signs), -1), slice(None, None, len(frames) // _PROFILE_WORDS + 1)
    frames, blocks = frames[sample], blocks[sample]
    lags = np.unique(np.r_[-_NEARBY : _NEARBY + 1, lag - _NEARBY : lag + _NEARBY + 1, -lag, 2 * lag])
    other = frames - lags[:, None]
    inside = (other > 0) & (other < len(signs))
    alike = agreement(words[other * inside, blocks], words[frames, blocks]) * inside
    by_lag = alike.sum(1) / np.maximum(inside.sum(1), len(frames) / 2)  # a lag that few words reach counts less
    elsewhere = (abs(lags) >= LEAST_LAG) & (abs(lags - lag) > 1)
    multiple = (lags + 1) % lag <= 2  # give or take a frame
    # Opposite signs count too: flicker matches itself inverted half a period on.
    rival = abs(by_lag[elsewhere & ~multiple]).max(initial=0)
    return Agreements(float(by_lag[lags == lag][0]), float(rival), float(by_lag[elsewhere & multiple].max(initial=0)))


def _lasts(words: Mask) -> bool:
    """Whether some of the (frames, rows, columns) words are marked in most frames of a short run."""
    return bool(smoothed(np.asarray(words.any((1, 2)), np.float32)).max() > 0.5)


def _follows_key_frames(keys: Mask, lag: int, times: Indices) -> bool:
    """An encoder treats a still scene alike after each key frame."""
    starts = np.flatnonzero(keys[: times[-1] + 1])
    starts = starts[max(np.searchsorted(starts, times[0], "right") - 1, 0) :]
    return bool(len(starts) > 0 and starts[0] >= lag and keys[starts - lag].all() and not keys[times].all())


def _comes_in_bursts(extent: Extent) -> bool:
    """So did an earlier encoder, whose key frames are no longer marked."""
    by_frame = (extent.alike * extent.core).sum((1, 2))
    return bool(_BURSTS * np.median(by_frame) < by_frame.mean())


def _twin_with_seams(index: Index, ends: list[int], lag: int, area: Mask) -> Literal["earlier", "later"] | None:
    """The twin that jumps at each of the later one's `ends`, where the other runs on smoothly."""
    frames = np.array([frame for frame in ends if lag < frame < len(index.keys)], int)
    if not len(frames):
        return None
    later, earlier = _jumps(index, frames, frames - lag, area), _jumps(index, frames - lag, frames, area)
    if (later >= _LEAST_JUMPS + _JUMP_LEAD * earlier).all():
        return "later"
    return "earlier" if (earlier >= _LEAST_JUMPS + _JUMP_LEAD * later).all() else None


def _jumps(index: Index, frames: Indices, twins: Indices, area: Mask) -> Indices:
    """For each of the frames, how many blocks of the area change far more than in its twin."""
    own, other = (index.energy[when][:, area].astype(int) for when in (frames, twins))
    least = _MOTION * (1 + index.keys[frames, None])  # a key frame changes everything a little
    return np.asarray(np.count_nonzero((own > _JUMP * other) & (own > least), axis=1))
