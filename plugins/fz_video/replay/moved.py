"""Finds footage pasted at another place: landmarks whose twins agree on one lag and one shift."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.replay.index import REACH, Index
from fz_video.replay.match import Indices, Match, agreement, caution, most_candidates, neighbours, runs
from fz_video.stretch import best_stretch

_ALIKE = 0.5
_JITTER = 2  # working pixels by which a peak moves when it is encoded again
_GAP = 25
_NEARBY = 60  # frames around a landmark and its twin in which rivals are sought
_LEAST_FRAMES = 10
_CONTESTED = 40  # twins that are set against their rivals
_LEAST_WINNING_SHARE = 1 / 3
_LEAST_WINNERS = 30


def find_moved(index: Index, skip: NDArray[np.bool_]) -> Iterator[Match]:
    """Every candidate outside the frames marked in `skip`, weak ones included."""
    marks = _Landmarks(index, skip)
    earlier, later = marks.alike_pairs()
    lags, shifts = marks.frame[later] - marks.frame[earlier], marks.place[later] - marks.place[earlier]
    keys = lags << 32 | (shifts // 4 + 2**15) @ [2**16, 1]
    for votes in runs(keys, marks.frame[later], gap=_GAP, least=5)[: most_candidates(len(index.keys))]:
        if marks.contest(earlier[votes], later[votes], 12)[2] < 0.2:
            continue
        times = marks.frame[later[votes]]
        if match := _match_at(marks, int(lags[votes[0]]), np.median(shifts[votes], 0), times.min(), times.max()):
            yield match


class _Landmarks:
    """The index's landmarks as plain columns, in the order of their frames."""

    def __init__(self, index: Index, skip: NDArray[np.bool_]) -> None:
        self.index, kept = index, index.landmarks[~skip[index.landmarks["frame"]]]
        self.frame = kept["frame"].astype(np.int64)
        self.place = np.c_[kept["x"], kept["y"]].astype(np.int32)
        self.code = np.ascontiguousarray(kept["code"])

    def between(self, first: int, last: int) -> Indices:
        return np.arange(*np.searchsorted(self.frame, [first, last + 1]))

    def agreement(self, a: Indices, b: Indices) -> NDArray[np.float32]:
        return np.asarray(agreement(self.code[a], self.code[b]).mean(-1))

    def alike_pairs(self) -> tuple[Indices, Indices]:
        count, pairs = max(len(self.frame), 1), []
        for earlier, later in (pair for word in self.code.T for pair in neighbours(word, 4)):
            keep = self.index.may_repeat(self.frame[earlier], self.frame[later])
            keep &= abs(self.place[later] - self.place[earlier]).max(1) > _JITTER
            keep &= self.agreement(earlier, later) > _ALIKE
            pairs.append(earlier[keep] * count + later[keep])
        return np.divmod(np.unique(np.concatenate(pairs)), count)

    def contest(self, earlier: Indices, later: Indices, most: int) -> tuple[float, float, float]:
        """For a sample of twins: their mean agreement, their rivals', and the share that beat their rival.

        Anything that glides matches itself further along its way, at every lag. A paste matches at one lag alone.
        """
        sample = slice(None, None, len(later) // most + 1)
        own = self.agreement(earlier[sample], later[sample])
        rivals = np.array(list(map(self._rival, earlier[sample], later[sample])))
        return float(own.mean()), float(rivals.mean()), float(np.mean(own > rivals + 0.03))

    def _rival(self, earlier: int, later: int) -> float:
        """The best agreement of `later` with a landmark of any other frame near it or near its twin."""
        frames = self.frame[[earlier, later]]
        others = np.concatenate([self.between(frame - _NEARBY, frame + _NEARBY) for frame in frames])
        others = others[(abs(self.frame[others, None] - frames) > 1).all(1)]
        return float(self.agreement(others, np.array([later])).max(initial=0))

    def box(self, chosen: Indices) -> fz.Box:
        low, high = np.quantile(self.place[chosen], [0.02, 0.98], axis=0) + np.array([[-REACH], [REACH]]) / 2
        x, y, width, height = (int(value * self.index.scale) for value in (*low, *(high - low)))
        return x, y, width, height


def _match_at(marks: _Landmarks, lag: int, shift: NDArray[np.float64], first: int, last: int) -> Match | None:
    """The repeat at this lag and shift about the frames `first` to `last`, unless too few of them hold twins."""
    twins = _twins_at(marks, lag, shift, range(first - _GAP, last + _GAP + 1))
    frames = marks.frame[twins[:, 1]]
    if len(np.unique(frames)) < _LEAST_FRAMES:
        return None
    earlier, later = twins[_in_the_dense_stretch(frames)].T
    own, rival, winners = marks.contest(earlier, later, _CONTESTED)
    by_share = winners / _LEAST_WINNING_SHARE
    by_count = winners * len(later) / _LEAST_WINNERS / caution(len(marks.index.keys))
    first, last = marks.frame[later[[0, -1]]].tolist()
    return Match(first, last, lag, marks.box(later), marks.box(earlier), own, rival, min(by_share, by_count))


def _twins_at(marks: _Landmarks, lag: int, shift: NDArray[np.float64], frames: range) -> Indices:
    """(twins, 2) landmarks that look alike, the later one in `frames`."""
    pairs = []
    for frame in frames:
        old, new = marks.between(frame - lag, frame - lag), marks.between(frame, frame)
        i, j = np.nonzero(abs(marks.place[new] - marks.place[old, None] - shift).max(2) <= _JITTER)
        pairs.append(np.c_[old[i], new[j]])
    twins: Indices = np.concatenate(pairs)
    in_order = marks.index.may_repeat(marks.frame[twins[:, 0]], marks.frame[twins[:, 1]], lag=1)
    return twins[in_order & (marks.agreement(*twins.T) > _ALIKE)]


def _in_the_dense_stretch(frames: Indices) -> NDArray[np.bool_]:
    """Rules out the strays before and after: frames with under a quarter of the usual number of twins."""
    counts = np.bincount(frames - frames[0])
    dense = best_stretch(counts - counts[counts > 0].mean() / 4)
    return np.asarray((frames >= frames[0] + dense.start) & (frames < frames[0] + dense.stop))
