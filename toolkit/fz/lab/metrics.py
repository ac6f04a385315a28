"""Figures of merit with 95% intervals. A figure whose denominator is 0 is undefined, never 0."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
RESAMPLES = 1000


class Counts(NamedTuple):
    """True and false positives, and false and true negatives: of files, pixels or frames."""

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, truth: ArrayLike, guess: ArrayLike) -> Self:
        """From two boolean arrays of one shape."""
        real, marked = np.asarray(truth, bool), np.asarray(guess, bool)
        both, positives, alarms = (int(np.count_nonzero(values)) for values in (real & marked, real, marked))
        return cls(both, alarms - both, positives - both, real.size - positives - alarms + both)


@dataclass(frozen=True)
class Estimate:
    """A figure over `n` files, pixels or frames, with its 95% interval. `value` is None if it is undefined.

    Attributes
    ----------
    hits : for a plain share, how many of the `n`
    """

    value: float | None
    interval: tuple[float, float] | None = None
    n: int = 0
    hits: int | None = None


def proportion(hits: int, n: int) -> Estimate:
    """A share of independent cases, with Wilson's interval, which stays sound at 0 and at 1."""
    if not n:
        return Estimate(None, hits=0)
    centre, reach = hits + Z**2 / 2, Z * (hits * (n - hits) / n + Z**2 / 4) ** 0.5
    low, high = (centre - reach) / (n + Z**2), (centre + reach) / (n + Z**2)
    return Estimate(hits / n, (low if hits else 0.0, high if hits < n else 1.0), n, hits)


def f1_score(counts: Counts) -> Estimate:
    """F1 of independent cases. It rises with the share J = TP / (TP + FP + FN), so J's interval carries over."""
    share = proportion(counts.tp, counts.tp + counts.fp + counts.fn)
    if share.value is None or share.interval is None or not counts.tp + counts.fn:
        return Estimate(None)
    value, low, high = (2 * j / (1 + j) for j in (share.value, *share.interval))
    return Estimate(value, (low, high), share.n)


def pooled_ratio(parts: ArrayLike, wholes: ArrayLike) -> Estimate:
    """The sum of each file's part over the sum of each file's whole. Files are resampled, not what is in them."""
    part, whole = np.asarray(parts, float), np.asarray(wholes, float)
    return _resampled(lambda weights: (weights @ part) / (weights @ whole), len(part), int(whole.sum()))


def mean_ratio(parts: ArrayLike, wholes: ArrayLike) -> Estimate:
    """The mean of each file's part over its whole, among the files for which that is defined."""
    part, whole = np.asarray(parts, float), np.asarray(wholes, float)
    return pooled_ratio(part[whole > 0] / whole[whole > 0], np.ones(np.count_nonzero(whole)))


class Ranking:
    """Scored cases, each file holding one or many, for the ROC curve and the area under it."""

    def __init__(self, files: Iterable[tuple[ArrayLike, ArrayLike]]) -> None:
        """`files` gives each file's truths and scores."""
        pairs = [(np.atleast_1d(truths), np.atleast_1d(scores)) for truths, scores in files]
        truths, scores = (np.concatenate([pair[side] for pair in pairs] or [np.empty(0)]) for side in (0, 1))
        order = np.argsort(-scores, kind="stable")
        self._files = len(pairs)
        self._owner = np.repeat(np.arange(len(pairs)), [len(pair[0]) for pair in pairs])[order]
        self._truths = truths[order].astype(bool)
        self._ties = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
        self._defined = self._truths.any() and not self._truths.all()

    def _tallies(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weight of the positives and of the negatives at each distinct score, from the highest down."""
        cases = weights[:, self._owner]
        return np.add.reduceat(cases * self._truths, self._ties, 1), np.add.reduceat(
            cases * ~self._truths, self._ties, 1
        )

    def curve(self) -> tuple[Floats, Floats] | None:
        """False and true positive rates at each threshold, or None unless there are cases of both kinds."""
        if not self._defined:
            return None
        positives, negatives = (np.r_[0, tally[0].cumsum()] for tally in self._tallies(np.ones((1, self._files))))
        return negatives / negatives[-1], positives / positives[-1]

    def auc(self) -> Estimate:
        """The chance that a positive outscores a negative; a tie counts half."""

        def area(weights: Floats) -> Floats:
            areas = []
            for some in np.array_split(weights, min(len(weights), 1 + len(weights) * len(self._owner) // 10**6)):
                positives, negatives = self._tallies(some)
                wins = (negatives * (positives.cumsum(1) - positives / 2)).sum(1)
                areas.append(wins / (positives.sum(1) * negatives.sum(1)))
            return np.concatenate(areas)

        return _resampled(area, self._files, len(self._owner) if self._defined else 0)


def _resampled(statistic: Callable[[Floats], NDArray[Any]], files: int, n: int) -> Estimate:
    """A percentile bootstrap. `statistic` maps (draws, files) weights to (draws,) values."""
    if not n:
        return Estimate(None)
    with np.errstate(invalid="ignore", divide="ignore"):  # a draw may lack forged or authentic files
        value, draws = float(statistic(np.ones((1, files)))[0]), statistic(_weights(files))
    low, high = np.nanpercentile(draws, [2.5, 97.5]).tolist()
    # Too few files, or files that all agree, show nothing of the spread: that is no proof that there is none.
    return Estimate(value, (low, high) if files > 2 and high - low > 1e-12 else None, n)


@lru_cache(2)
def _weights(files: int) -> Floats:
    """How often each file is drawn in each resample. Seeded, so that a table repeats exactly."""
    return np.random.default_rng(0).multinomial(files, np.full(files, 1 / files), RESAMPLES).astype(float)
