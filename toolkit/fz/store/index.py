"""Looks up vectors by their nearest neighbours, with FAISS."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]

EXACT = 4000  # vectors; up to here, comparing all is as quick
VECTORS_A_CELL = 50
MOST_CELL_BITS = 10  # for each half of a vector, so a million cells
CELLS_SEARCHED, MOST_COMPARED = 16, 600  # for one query, however large the index: that keeps its cost flat
SAMPLE_A_CENTRE = 64


def new_index(sample: Vectors, size: int) -> Any:
    """An empty index, fitted to `sample`, for about `size` vectors that are added with their numbers.

    It is an inverted multi-index (Babenko and Lempitsky 2012) of 4-bit values, whose many cells cost little to find.
    """
    import faiss

    dimensions = sample.shape[1]
    if size <= EXACT:
        return faiss.IndexIDMap(faiss.IndexFlatL2(dimensions))
    bits = min(round(math.log2(size / VECTORS_A_CELL) / 2), MOST_CELL_BITS)
    # The rotation gives both halves their share of the variance.
    index = faiss.index_factory(dimensions, f"RR{dimensions + dimensions % 2},IMI2x{bits},SQ4")
    index.train(np.ascontiguousarray(sample[:: max(1, len(sample) // (SAMPLE_A_CENTRE << bits))]))
    return index


def search(index: Any, vectors: Vectors, count: int) -> tuple[Vectors, Rows]:
    """(n, count) squared distances and numbers, nearest first; the number is -1 where there are no more."""
    import faiss

    if cells := faiss.try_extract_index_ivf(index):
        cells.nprobe, cells.max_codes = CELLS_SEARCHED, MOST_COMPARED
    distances, numbers = index.search(vectors, count)
    return distances, numbers


def nearest_pairs(vectors: NDArray[Any], count: int) -> Rows:
    """(m, 2): each row of (n, d) vectors with each of about `count` others that are nearest to it."""
    rows, values = np.arange(len(vectors)), np.ascontiguousarray(vectors, np.float32)
    if len(rows) < 2:
        return np.zeros((0, 2), np.int64)
    index = new_index(values, len(rows))
    index.add_with_ids(values, rows)
    others = search(index, values, count + 1)[1]
    row, place = np.nonzero((others >= 0) & (others != rows[:, None]))
    return np.column_stack([row, others[row, place]])
