"""Finds where a run of evidence starts and ends."""

import numpy as np
from numpy.typing import NDArray


def best_stretch(gains: NDArray[np.floating]) -> slice:
    """The consecutive entries with the greatest sum."""
    total = np.r_[0, np.cumsum(gains)]
    end = int(np.argmax(total - np.minimum.accumulate(total)))
    return slice(int(np.argmin(total[: end + 1])), end)


def true_runs(marked: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first position and the stop of each run of true entries."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
