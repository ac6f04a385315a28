"""Pairs keypoints with their nearest twins, in another picture or their own, and picks the pairs worth a look."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fz_copymove.shared.arrays import Floats, Ints, Mask
from fz_copymove.shared.keypoints import STEP, Keypoints
from fz_copymove.shared.neighbours import near_neighbours, neighbours_between

# All were set on the public sets.
KEPT, LEAST_KEPT = 0.4, 2000  # matches: for each keypoint, and however few those are
MOST_LEVELS_APART = 4  # a factor of 2.5 in size
LEAST_DISTANCE = 12  # pixels between twins
PATCH_REACH = 8  # pixels of a level, within which two keypoints describe the same patch
CELLS = (28, 56, 112)  # sides of the grids in which matches look for support
WITNESSES = 5  # matches between the same two cells that each is compared with
CROWDING = 0.6  # the rank that a match loses for each factor of e in those ahead of it in its cell


@dataclass(frozen=True)
class Matches:
    """Pairs of keypoints. Near `first`, a point z maps to `second` + `turn` × (z − `first`), conjugated if `mirrored`.

    `ambiguity` is the log of the descriptors' squared distance over that of the runner-up. If both ends are in
    `one_picture`, which of them is first means nothing.
    """

    first: NDArray[np.complex64]
    second: NDArray[np.complex64]
    turn: NDArray[np.complex64]
    mirrored: Mask
    level: Ints
    second_level: Ints
    ambiguity: Floats
    one_picture: bool

    def take(self, rows: Ints) -> Self:
        columns = {name: column.take(rows) for name, column in vars(self).items() if name != "one_picture"}
        return replace(self, **columns)


def pair_up(first: Keypoints, second: Keypoints, one: Ints, other: Ints, ambiguity: Floats) -> Matches:
    """The matches of rows `one` of `first` with rows `other` of `second`, however those were found."""
    mirrored = first.left_handed[one] != second.left_handed[other]
    level, second_level = first.level[one], second.level[other]
    undone = np.where(mirrored, first.direction[one], first.direction[one].conj())
    turn = second.direction[other] * undone * (second.scale[other] / first.scale[one])
    places = first.place[one], second.place[other]
    return Matches(*places, turn, mirrored, level, second_level, ambiguity, first is second)


def match_between(first: Keypoints, second: Keypoints, descriptors: Floats, second_descriptors: Floats) -> Matches:
    """Each point of `first` with its nearest in `second`, if that stands out. Compares all pairs."""
    return pair_up(first, second, *neighbours_between(descriptors, second_descriptors))


def match_within(points: Keypoints, descriptors: Floats) -> Matches:
    """The most distinctive near-neighbour pairs, in linear time."""
    one, other, ambiguity = near_neighbours(descriptors)
    one, other = np.minimum(one, other), np.maximum(one, other)  # points are in order of level
    level, second_level = points.level.take(one), points.level.take(other)
    distance = np.abs(points.place.take(one) - points.place.take(other))
    apart = distance > np.maximum(LEAST_DISTANCE, PATCH_REACH * points.scale.take(other))
    rows = np.flatnonzero(apart & (second_level - level <= MOST_LEVELS_APART))
    # A pair that was found several times gets the mean of its ambiguities.
    key = one[rows] * len(points.place) + other[rows]
    order = np.argsort(key)
    rows, starts = rows[order], np.flatnonzero(np.diff(key[order], prepend=-1))
    ambiguity = np.add.reduceat(ambiguity[rows], starts) / np.diff(starts, append=len(rows))
    best = np.argsort(ambiguity)[: max(int(KEPT * len(points.place)), LEAST_KEPT)]
    return pair_up(points, points, one[rows[starts[best]]], other[rows[starts[best]]], ambiguity[best])


def _cells(places: NDArray[np.complex64], side: float) -> Ints:
    return np.asarray((places.real / side + 0.3).astype(np.int64) << 12 | (places.imag / side + 0.3).astype(np.int64))


def _cell_pairs(matches: Matches, side: float) -> Ints:
    """One number for the two grid cells that a match joins."""
    one, other = _cells(matches.first, side), _cells(matches.second, side)
    if matches.one_picture:
        one, other = np.minimum(one, other), np.maximum(one, other)
    return np.asarray((one << 24 | other) << 1 | matches.mirrored)


def support(matches: Matches) -> Floats:
    """For each match, how many others nearby imply the same map."""
    votes = np.zeros(len(matches.first), np.float32)
    for side in CELLS:
        key = _cell_pairs(matches, side)
        order = np.argsort(key, kind="stable")
        key, own = key[order], np.zeros_like(votes)
        for lag in range(1, WITNESSES + 1):
            rows = np.flatnonzero(key[lag:] == key[:-lag])
            one, other = order[rows], order[rows + lag]
            agreed = _agree(matches.take(one), matches.take(other))
            own[one[agreed]] += 1
            own[other[agreed]] += 1
        votes += own / len(CELLS)
    return votes


def _agree(one: Matches, other: Matches) -> Mask:
    swapped = one.one_picture & (np.abs(other.first - one.first) > np.abs(other.second - one.first))
    here = np.where(swapped, other.second, other.first) - one.first
    there = np.where(swapped, other.first, other.second) - one.second
    turn = np.where(swapped, 1 / np.where(other.mirrored, other.turn.conj(), other.turn), other.turn)
    error = np.abs((one.turn + turn) / 2 * np.where(one.mirrored, here.conj(), here) - there)
    # The same blob seen on two levels is no second witness.
    distinct = np.abs(here) > 3 * STEP ** np.maximum(one.level, other.level).astype(np.float32)
    return np.asarray(distinct & (error < 1 + 0.2 * np.abs(there)) & (np.abs(turn / one.turn - 1) < 0.45))


def spread_order(rank: Floats, matches: Matches, cell: float) -> Ints:
    """Lowest rank first, but each match waits for those before it in its cells: one façade must not take every turn."""
    order = np.argsort(rank, kind="stable")
    cells = _cells(np.column_stack([matches.first[order], matches.second[order]]).ravel(), cell)
    grouped = np.argsort(cells, kind="stable")
    ahead = np.empty(len(cells))
    ahead[grouped] = np.arange(len(cells)) - np.searchsorted(cells[grouped], cells[grouped])
    return order[np.argsort(rank[order] + CROWDING * np.log1p(ahead.reshape(-1, 2).min(1)), kind="stable")]


def promising(matches: Matches, count: int) -> tuple[Matches, Floats]:
    """Up to `count` matches, each the best between its two neighbourhoods, and their support."""
    votes = support(matches)
    order = np.argsort(matches.ambiguity - np.log1p(2 * votes), kind="stable")[: 20 * count]
    firsts = np.unique(_cell_pairs(matches.take(order), CELLS[0]), return_index=True)[1]
    chosen = order[np.sort(firsts)[:count]]
    return matches.take(chosen), votes[chosen]
