"""From pieces to their landmarks, and from landmarks that look alike to the pieces that share content."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fz_copymove.reuse import blots, textures
from fz_copymove.reuse.lanes import find_runs
from fz_copymove.reuse.marks import Landmarks
from fz_copymove.reuse.pairing import Fit, make_pair
from fz_copymove.reuse.pieces import Piece
from fz_copymove.reuse.spots import find_spots
from fz_copymove.reuse.votes import MOST_VOTERS, Guess, agreed_map, lane_maps, single_run
from fz_copymove.shared.arrays import Ints

DRAWING = "drawing"  # the kind of a piece that stands for a whole picture without panels
STRIP = 2.5  # width over height, from which any panel may be a blot
LEAST_SPOTTED = 28  # pixels across; a thinner piece has no room for keypoints
LEAST_VOTES = 4  # spots on one map, for the pixels to be compared
MOST_PARTNERS = 8  # for one piece; more add nothing but pairs within a group that is known
TRIES_A_BLOT = (2, 1)  # maps that are fitted, from many runs and from one; the true one was nearly always among those
SCALES = (0.12, 8)  # between two pieces
WORTH_NAMING = -3.5  # log odds


@dataclass(frozen=True)
class Match:
    """Two pieces by their numbers, which may be one, and what they share."""

    first: int
    second: int
    fit: Fit
    of_lanes: bool

    def less_sure(self, log_odds: float) -> "Match":
        return replace(self, fit=replace(self.fit, odds=self.fit.odds - log_odds))


def find_landmarks(pieces: Sequence[Piece], most_spots: Sequence[int]) -> Landmarks:
    parts = []
    for number, (piece, most) in enumerate(zip(pieces, most_spots, strict=True)):
        (width, height), kind = piece.size, piece.panel.kind
        if kind == "blot" or (kind != DRAWING and width > STRIP * height):
            parts.append(find_runs(piece, number))
        if min(width, height) >= LEAST_SPOTTED * (2 if kind == "blot" else 1):  # a gel is mostly told by its lanes
            parts.append(find_spots(piece, number, most))
    return Landmarks.joined(parts)


def find_matches(marks: Landmarks, pairs: Ints, piece: Callable[[int], Piece]) -> list[Match]:
    """The best match of each two pieces that (m, 2) pairs of rows of `marks` point to, best first.

    `piece` is called only once landmarks agree on a map, as it may have to decode a picture.
    """
    best: dict[tuple[int, int], Match] = {}
    for first, second, guess, by_runs in _guesses(marks, pairs):
        kinds = {piece(first).panel.kind, piece(second).panel.kind}
        if of_lanes := by_runs or kinds == {"blot"}:
            fit = blots.fit_blots(
                make_pair(piece(first), piece(second), guess, blots.LARGEST), one_strip=first == second
            )
        else:
            pair = make_pair(piece(first), piece(second), guess, textures.LARGEST)
            fit = textures.fit_textures(pair, drawing=DRAWING in kinds)
        known = best.get((first, second))
        if fit and fit.odds > (known.fit.odds if known else WORTH_NAMING) and (known is None or known.of_lanes):
            best[first, second] = Match(first, second, fit, of_lanes)
    return sorted(best.values(), key=lambda match: (-match.fit.odds, match.first, match.second))


def _guesses(marks: Landmarks, pairs: Ints) -> Iterator[tuple[int, int, Guess, bool]]:
    """The two pieces, a map, and whether runs gave it. Those from spots come first, and are not overruled."""
    of_runs: dict[Callable[..., list[Guess]], list[tuple[int, int, Guess, bool]]] = {lane_maps: [], single_run: []}
    partners = Counter[int]()
    for first, second, one, other in _by_pieces(marks, pairs):
        evidence = marks.frames[one], marks.frames[other], marks.dark[one] != marks.dark[other]
        if marks.is_run[one[0]]:
            likeness = np.einsum("ij,ij->i", marks.vectors[one], marks.vectors[other])
            for propose, own in of_runs.items():
                own += [(first, second, guess, True) for guess in propose(*evidence, likeness)]
        elif len(one) >= LEAST_VOTES and min(partners[first], partners[second]) < MOST_PARTNERS:
            guess = agreed_map(*evidence, LEAST_VOTES)
            if guess and _is_plausible(guess):
                partners.update((first, second))
                yield first, second, guess, False
    strips = len(np.unique(marks.piece[marks.is_run]))
    for own, tries in zip(of_runs.values(), TRIES_A_BLOT, strict=True):
        yield from sorted(own, key=lambda entry: -entry[2].merit)[: tries * strips]


def _is_plausible(guess: Guess) -> bool:
    most, least = np.linalg.svd(guess.matrix[:2, :2], compute_uv=False)
    return bool(SCALES[0] < least and most < min(SCALES[1], 2.5 * least))


def _by_pieces(marks: Landmarks, pairs: Ints) -> Iterator[tuple[int, int, Ints, Ints]]:
    """The pairs of one kind between each two pieces, nearest first. The pieces with most come first."""
    one, other = np.divmod(
        np.unique(pairs.min(axis=1) * len(marks.piece) + pairs.max(axis=1)), max(len(marks.piece), 1)
    )
    reach = np.abs(marks.frames[:, 0, 0])
    apart = np.abs(marks.frames[one, 0, 2] - marks.frames[other, 0, 2]) >= reach[one] + reach[other]
    within = marks.piece[one] == marks.piece[other]  # a copy within a photograph is for `clone` to find
    kept = (marks.is_run[one] == marks.is_run[other]) & (~within | (marks.is_run[one] & apart))
    one, other = one[kept], other[kept]
    leftward = within[kept] & (marks.frames[one, 0, 2] > marks.frames[other, 0, 2])
    one, other = np.where(leftward, other, one), np.where(leftward, one, other)
    key = (marks.piece[one] * (marks.piece.max(initial=0) + 1) + marks.piece[other]) * 2 + marks.is_run[one]
    order = np.lexsort((-np.einsum("ij,ij->i", marks.vectors[one], marks.vectors[other]), key))
    for rows in sorted(np.split(order, np.flatnonzero(np.diff(key[order])) + 1), key=len, reverse=True):
        if len(rows):
            yield (
                int(marks.piece[one[rows[0]]]),
                int(marks.piece[other[rows[0]]]),
                one[rows[:MOST_VOTERS]],
                other[rows[:MOST_VOTERS]],
            )
