"""Pairs blocks that lie near each other in the sorted order, and counts the pairs that share a shift."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import fz
from fz_copymove.blocks.arrays import Array, Backend
from fz_copymove.blocks.features import Descriptor
from fz_copymove.blocks.options import BlockOptions

Matches = NDArray[np.int64]
"""(n, 4): y and x of the upper block, and dy and dx from it to its twin."""

MOST_PAIRS = 1 << 27  # a gigabyte of block numbers

_ROW_MASK = 0xFF  # the last bits of a float32 distance, which give way to a row's number; `rows` is at most 255
_NO_MATCH = 0x7F000000  # above the bits of any float32 distance
_LEAST_BATCH = 256  # blocks; with fewer, the calls cost more than the arithmetic
_LEAST_WIDTH = 4  # numbers that a pair of blocks takes up, however short their features

_CELL_BITS = 6
_CELL = 1 << _CELL_BITS  # pixels along the side of a cell, within which votes for one shift are counted together
_PLACE_BITS = 2 * _CELL_BITS  # y and x within the cell
_TEMPORARIES = 32  # numbers that packing one vote takes up
_POSITION_BITS = 32  # enough for the position of any vote


def match_neighbours(
    features: Array, order: Array, columns: int, descriptor: Descriptor, options: BlockOptions, on: Backend
) -> tuple[Array, Array]:
    """Compare each block with the `options.rows` blocks that follow it in `order`.

    Parameters
    ----------
    features : (N, D), for a grid of blocks with `columns` columns
    order : (M,) numbers of blocks, M > 1

    Returns
    -------
    The numbers of the two blocks of each match.
    """
    xp, rows = on.xp, min(options.rows, len(order) - 1)
    # The last block again, so that every block has rows to follow it.
    order = xp.concat([order, order[-1:][on.arange(rows) * 0]])
    batch = max(on.batch // (rows * max(features.shape[1], _LEAST_WIDTH)), _LEAST_BATCH)
    total, firsts, seconds = 0, [], []
    for start in range(0, len(order) - rows, batch):
        blocks = order[start : start + batch + rows]
        distances = _feature_distances(on.take(features, blocks), rows, descriptor, on)
        refused = _lie_too_near(blocks, rows, columns, options.min_distance, on)
        refused |= distances > descriptor.limit
        first, ahead = _nearest(distances, refused, on) if options.nearest_only else _all_accepted(refused, on)
        total += len(first)
        if total > MOST_PAIRS and not options.nearest_only:
            raise fz.MediaError("Too many pairs of blocks match to keep them all. Leave `nearest_only` on.")
        firsts.append(blocks[first])
        seconds.append(blocks[first + ahead])
    return xp.concat(firsts), xp.concat(seconds)


def _with_following(values: Array, rows: int, on: Backend) -> tuple[Array, Array]:
    """Of (D, n + rows) values: the first n as (D, 1, n), and the `rows` that follow each as (D, rows, n)."""
    windows = on.windows(on.put(values), rows + 1, 1).mT
    return windows[:, :1], windows[:, 1:]


def _feature_distances(features: Array, rows: int, descriptor: Descriptor, on: Backend) -> Array:
    """(rows, n) from each of n blocks to those that follow it, given the (n + rows, D) features."""
    own, others = _with_following(on.contiguous(features.T), rows, on)
    return descriptor.distance(own, others) if descriptor.distance else on.sum_of_squares(others - own)


def _lie_too_near(blocks: Array, rows: int, columns: int, min_distance: int, on: Backend) -> Array:
    """(rows, n) which pairs are so near in the picture that they are alike by nature."""
    y = blocks // columns
    own, others = _with_following(on.xp.stack([y, blocks - y * columns]), rows, on)
    return on.sum_of_squares(others - own) < min_distance**2


def _nearest(distances: Array, refused: Array, on: Backend) -> tuple[Array, Array]:
    """The blocks that have a match, and how many rows ahead the best one lies."""
    # Positive floats order like their bits. With the row in the last ones, a minimum does an argmin's work.
    ahead = on.arange(len(distances) + 1, "int32")[1:, None]
    ranks = distances.view(on.xp.int32) & ~_ROW_MASK | ahead | on.put(refused, "int32") * _NO_MATCH
    best = on.xp.amin(ranks, 0)
    first = on.xp.where(best < _NO_MATCH)[0]
    return first, best[first] & _ROW_MASK


def _all_accepted(refused: Array, on: Backend) -> tuple[Array, Array]:
    """For every match, its first block and how many rows ahead the second lies."""
    row, first = on.xp.where(~refused)
    return first, row + 1


@dataclass(frozen=True)
class Votes:
    """Matches, sorted by shift and then by the cell of the picture in which the upper block lies.

    Each is packed in one integer: dy, dx + width, the cell's number, and y and x within the cell.
    """

    packed: Array
    width: int
    cells: int

    def shifts(self, chosen: Array | slice = slice(None)) -> Array:
        """A number for the shift of each chosen vote."""
        return (self.packed[chosen] >> _PLACE_BITS) // self.cells

    def unpack(self, chosen: Array | slice, on: Backend) -> Array:
        """The chosen votes, laid out as `Matches`."""
        packed, shift, across = self.packed[chosen], self.shifts(chosen), _cells_along(self.width)
        cell = (packed >> _PLACE_BITS) % self.cells
        y = cell // across * _CELL + (packed >> _CELL_BITS) % _CELL
        x = cell % across * _CELL + packed % _CELL
        dy = shift // (2 * self.width)
        dx = shift % (2 * self.width) - self.width
        return on.xp.stack([y, x, dy, dx], 1)


def cast_votes(first: Array, second: Array, shape: tuple[int, int], on: Backend) -> Votes:
    """Turn the matches in a grid of blocks of this shape into votes for their shifts."""
    xp, (height, width), batch = on.xp, shape, on.batch // _TEMPORARIES
    across = _cells_along(width)
    cells = across * _cells_along(height)
    packed = on.empty((len(first),), "int64")
    for start in range(0, len(first), batch):
        part = slice(start, start + batch)
        upper, lower = xp.minimum(first[part], second[part]), xp.maximum(first[part], second[part])
        y, twin_y = upper // width, lower // width
        x, twin_x = upper - y * width, lower - twin_y * width
        shift = on.put((twin_y - y) * 2 * width + twin_x - x + width, "int64")
        cell = (y >> _CELL_BITS) * across + (x >> _CELL_BITS)
        place = (y & _CELL - 1) << _CELL_BITS | x & _CELL - 1
        packed[part] = (shift * cells + cell) << _PLACE_BITS | place
    return Votes(on.sorted(packed), width, cells)


def _cells_along(blocks: int) -> int:
    return -(-blocks // _CELL)


def runs(values: Array, on: Backend) -> tuple[Array, Array]:
    """Where each run of equal values starts, and its length."""
    ends = on.xp.concat([on.xp.where(values[1:] != values[:-1])[0] + 1, on.put([len(values)], "int64")])
    starts = on.xp.concat([ends[:1] * 0, ends[:-1]])
    return starts, ends - starts


def seeds(votes: Votes, *, min_votes: int, most: int, on: Backend) -> Array:
    """One match, unpacked, for each of the `most` largest groups of votes for one shift from one cell."""
    starts, counts = runs(votes.packed >> _PLACE_BITS, on)
    enough = counts >= min_votes
    middles, counts = starts[enough] + counts[enough] // 2, counts[enough]
    by_size = on.sorted(-counts << _POSITION_BITS | middles)
    largest = by_size[:most] & (1 << _POSITION_BITS) - 1
    return votes.unpack(largest, on)
