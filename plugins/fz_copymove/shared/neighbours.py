"""Finds, among many descriptors, the pairs that are clearly nearer to each other than to the rest."""

import numpy as np

from fz_copymove.shared.arrays import Floats, Ints

TREES = 4
LEAF = 192  # descriptors that are all compared with each other, at most; no more than PLACES
NEIGHBOURS = 3  # the last is the runner-up, against which the others are measured
CLEAR = -0.1  # the ambiguity below which a neighbour is kept
FLOOR = 0.01  # the squared distance that noise leaves between twins
TABLE = 150_000  # distances computed at once, to stay in the cache
STEPS = 64  # to a unit of a descriptor, when rounded; finer ones would overflow float32's 24 bits
PLACES = 256  # in a leaf, that the low bits of a distance can name
LANES = 16  # groups within a leaf, of which each gives only its nearest
FAR = np.float32(2**30)


def near_neighbours(descriptors: Floats, trees: int = TREES) -> tuple[Ints, Ints, Floats]:
    """Pairs of rows and their ambiguity, by exhaustive search within the leaves of a few random-projection trees.

    The ambiguity is the log of a pair's squared distance over that of the runner-up.
    """
    depth, rng = max(0, int(np.ceil(np.log2(len(descriptors) / LEAF)))), np.random.default_rng(0)
    queries, keys = _as_products(np.rint((descriptors - descriptors[::16].mean(0)) * STEPS))
    keys *= PLACES
    found = []
    for _ in range(trees if depth else 1):
        leaves = _leaves(descriptors, depth, rng)
        rows, size = leaves.ravel(), leaves.shape[1]
        distances, places = _unpacked(_nearest_in_leaves(queries, keys, leaves))
        nearest = rows.take(np.arange(len(rows)) // size * size + np.minimum(places[:-1], size - 1))
        found.append(_clear_pairs(rows, nearest, distances))
    one, other, ambiguity = (np.concatenate(column) for column in zip(*found, strict=True))
    return one, other, ambiguity


def _leaves(descriptors: Floats, depth: int, rng: np.random.Generator) -> Ints:
    """(2 ** depth, n) rows, halved along random axes. The few that do not divide are left out."""
    count, dimensions = descriptors.shape
    members = np.delete(np.arange(count), rng.choice(count, count % 2**depth, replace=False))[None]
    axes = np.linalg.qr(rng.standard_normal((dimensions, depth)))[0].astype(np.float32)
    for projected in axes.T @ descriptors.T:
        halves = np.argpartition(projected.take(members), members.shape[1] // 2, axis=1)
        halves += np.arange(0, members.size, members.shape[1])[:, None]
        members = members.take(halves).reshape(2 * len(members), -1)
    return members


def _as_products(descriptors: Floats) -> tuple[Floats, Floats]:
    """Queries and keys whose product is their squared distance."""
    squares, ones = np.einsum("ij,ij->i", descriptors, descriptors), np.ones(len(descriptors), np.float32)
    return np.column_stack([descriptors, squares, ones]), np.column_stack([-2 * descriptors, ones, squares])


def _nearest_in_leaves(queries: Floats, keys: Floats, leaves: Ints) -> Floats:
    """(NEIGHBOURS, leaves.size) whole numbers: a squared distance times PLACES, plus that neighbour's place.

    With the place in the number, one pass of `min` does the work of three of `argmin`, which is slower besides.
    """
    size, places = leaves.shape[1], np.arange(leaves.shape[1])
    together = min(len(leaves), 2 ** int(np.log2(TABLE / size**2)))
    table = np.full((-(-size // LANES) * LANES, together, size), FAR)
    least = np.empty((len(leaves) // together, LANES, together * size), np.float32)
    for group, lanes in zip(leaves.reshape(-1, together, size), least, strict=True):
        own = keys.take(group, 0)
        own[..., -1] += places
        np.matmul(own, queries.take(group, 0).transpose(0, 2, 1), out=table[:size].transpose(1, 0, 2))
        table[places, :, places] = FAR  # a point is not its own neighbour
        table.reshape(-1, *lanes.shape).min(0, out=lanes)
    best = np.full((NEIGHBOURS, len(least), together * size), FAR)
    for lane in least.transpose(1, 0, 2):
        for rank in range(NEIGHBOURS - 1, 0, -1):  # a step of an insertion sort
            np.minimum(best[rank], np.maximum(best[rank - 1], lane), out=best[rank])
        np.minimum(best[0], lane, out=best[0])
    return best.reshape(NEIGHBOURS, -1)


def _unpacked(packed: Floats) -> tuple[Floats, Ints]:
    return packed * np.float32(1 / (PLACES * STEPS**2)), packed.astype(np.int32) & (PLACES - 1)


def neighbours_between(descriptors: Floats, others: Floats) -> tuple[Ints, Ints, Floats]:
    """As `near_neighbours`, from each of `descriptors` to `others`. Compares all pairs."""
    queries, keys = _as_products(descriptors)[0], _as_products(others)[1]
    found = []
    for rows in np.array_split(np.arange(len(queries)), 1 + len(queries) * len(keys) // (10 * TABLE)):
        table = queries[rows] @ keys.T
        nearest = np.argpartition(table, range(NEIGHBOURS), axis=1)[:, :NEIGHBOURS]
        found.append(_clear_pairs(rows, nearest.T[:-1], np.take_along_axis(table, nearest, 1).T))
    one, other, ambiguity = (np.concatenate(column) for column in zip(*found, strict=True))
    return one, other, ambiguity


def _clear_pairs(rows: Ints, nearest: Ints, distances: Floats) -> tuple[Ints, Ints, Floats]:
    """`distances` has a row for each of `nearest`, and one more for the runner-up."""
    logs = np.log(np.maximum(distances, 0) + np.float32(FLOOR))
    ambiguity = (logs[:-1] - logs[-1]).ravel()
    clear = np.flatnonzero(ambiguity < CLEAR)
    return rows.take(clear, mode="wrap"), nearest.take(clear), ambiguity.take(clear)
