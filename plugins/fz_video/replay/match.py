"""Compares 64-bit words of signs, and finds the alike ones among many without comparing all pairs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.replay.index import Turn

Words = NDArray[np.uint64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Match:
    """Frames `first` to `last` repeat the frames `lag` earlier; if backwards, a frame and its source add up to that.

    Attributes
    ----------
    box, earlier_box : where, in the later frames and in the earlier ones
    agreement : the correlation of the signs of the two, up to 1
    rival : the best correlation at any other lag: what a mere look-alike reaches here
    strength : 1 at the limit of what is reported
    copy : which of the two has the seams of a paste, if that is clear
    looped : whether the same `lag` frames come round again and again
    doubt : an innocent explanation that cannot be ruled out
    core : for twins at one place or its mirror image, (frames, rows, columns): the blocks that agree, from `first` on
    """

    first: int
    last: int
    lag: int
    box: fz.Box
    earlier_box: fz.Box
    agreement: float
    rival: float
    strength: float
    copy: Literal["earlier", "later"] | None = None
    looped: bool = False
    doubt: str | None = None
    core: NDArray[np.bool_] | None = field(default=None, compare=False, repr=False)
    turn: Turn = field(default_factory=Turn)

    def source_of(self, frames: Indices) -> Indices:
        return self.lag - frames if self.turn.backwards else frames - self.lag


def agreement(a: Words, b: Words) -> NDArray[np.float32]:
    """The correlation of two sets of 64 signs, from −1 to 1."""
    return np.asarray(1 - np.bitwise_count(a ^ b).astype(np.float32) / 32)


def neighbours(words: Words, turns: int) -> Iterator[tuple[Indices, Indices]]:
    """Pairs (earlier, later) of positions in each row that are adjacent once sorted, for several orders of the bits.

    Neighbours share about log2(length) leading bits, so the search is as fine as the length allows and yields
    one pair for each word and turn.
    """
    # With its position in place of a word's last bits, a plain sort does the work of an argsort, several times as fast.
    positions = np.arange(words.shape[-1], dtype=np.uint64)
    last_bits = np.uint64((1 << len(positions).bit_length()) - 1)
    for turn in np.arange(0, 64, 64 // turns, dtype=np.uint64):
        rotated = words << turn | words >> (64 - turn) % 64
        order = (np.sort(rotated & ~last_bits | positions) & last_bits).view(np.intp)
        yield np.minimum(order[..., :-1], order[..., 1:]), np.maximum(order[..., :-1], order[..., 1:])


def runs(keys: NDArray[np.int64], frames: NDArray[np.int64], *, gap: int, least: int) -> list[Indices]:
    """Groups of at least `least` votes with one key and no more than `gap` frames between them, the largest first."""
    order = np.lexsort((frames, keys))
    breaks = np.flatnonzero((np.diff(keys[order]) != 0) | (np.diff(frames[order]) > gap)) + 1
    starts, ends = np.r_[0, breaks], np.r_[breaks, len(order)]
    largest = np.argsort(starts - ends, kind="stable")[: np.count_nonzero(ends - starts >= least)]
    return [order[starts[i] : ends[i]] for i in largest]


def most_candidates(frames: int) -> int:
    """How many groups of votes are worth examining; the limit keeps the cost linear in the length."""
    return 20 + frames // 50


def caution(frames: int) -> float:
    """A longer clip has more pairs of frames for chance to work on, so it needs more evidence."""
    return 1 + 0.25 * math.log10(max(frames / 500, 1))
