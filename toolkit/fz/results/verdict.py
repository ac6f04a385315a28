"""The one verdict on a file, from the results of all its methods."""

from collections.abc import Sequence
from dataclasses import dataclass

from fz.results.records import Result, Status

RANKING: tuple[Status, ...] = ("found", "inconclusive", "failed", "not-found", "skipped")
"""What matters most first. So a file has nothing found only if every method that applies to it says so."""


@dataclass(frozen=True)
class Verdict:
    """What the results of one file come to.

    Attributes
    ----------
    status : the first in `RANKING` that any result has
    score : the highest among the results with that status
    methods : the names of the methods that gave it, highest score first
    """

    status: Status
    score: float
    methods: tuple[str, ...]

    @property
    def rank(self) -> tuple[int, float]:
        """Sorts the files to look at first to the front."""
        return RANKING.index(self.status), -self.score


def verdict(results: Sequence[Result]) -> Verdict:
    """The verdict on a file that has these results, in whatever order."""
    status = min((result.status for result in results), key=RANKING.index)
    deciding = sorted((-one.score, one.method or "") for one in results if one.status == status)
    return Verdict(status, -deciding[0][0], tuple(dict.fromkeys(method for _, method in deciding if method)))
