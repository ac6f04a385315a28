"""From pairs of landmarks that look alike to rough maps from one piece to another."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from fz_copymove.shared.arrays import Floats, Ints, Mask

MOST_VOTERS = 300
SLACK, DRIFT = 3.0, 0.3  # a landmark's map may miss another's twin by these pixels, and this share of their distance
SAME_FRAME = 0.45  # relative difference between the linear parts of two maps that agree
MANY_VOTERS, FRAME_WEIGHT = 10, 100  # with fewer, the frames count as one more point would at 10 pixels
ON_THE_MAP = 2.5  # pixels
SCALES, MOST_STRETCH = (0.3, 3.3), 3  # of one blot against another, whose strips are often made to fit a box
RUN_SLACK, RUN_DRIFT, SAME_WIDTH = 2.0, 0.08, 0.15  # as SLACK, DRIFT and SAME_FRAME, along a strip
MAPS_A_PAIR = 2  # of blots
CELL = 6  # pixels; the same spot, seen at two scales, is one witness


@dataclass(frozen=True)
class Guess:
    """A rough 3×3 map from the first piece to the second.

    Attributes
    ----------
    points : (n, 2), in the first piece, at which it is known to hold
    inverted : whether one is the negative of the other
    merit : orders guesses of one kind
    nearby : like `points`, but also those whose twins lie only roughly where it puts them
    """

    matrix: Floats
    points: Floats
    inverted: bool
    merit: float
    nearby: Floats


def maps_between(frames: Floats, twin_frames: Floats) -> Floats:
    """(n, 2, 3): what each pair of landmarks says the map is."""
    linear = twin_frames[:, :, :2] @ np.linalg.inv(frames[:, :, :2])
    return np.concatenate([linear, twin_frames[:, :, 2:] - linear @ frames[:, :, 2:]], axis=2)


def agreed_map(frames: Floats, twin_frames: Floats, inverted: Mask, least: int) -> Guess | None:
    """The affine map that most pairs of spots agree on, if `least` at different places do. Give the best first."""
    frames, twin_frames, inverted = frames[:MOST_VOTERS], twin_frames[:MOST_VOTERS], inverted[:MOST_VOTERS]
    maps = maps_between(frames, twin_frames)
    voters = _largest_party(maps, frames[:, :, 2], twin_frames[:, :, 2], inverted)
    if len(voters) < least:
        return None
    points, twins = (np.ascontiguousarray(own[voters, :, 2]) for own in (frames, twin_frames))
    matrix: Any = (
        cv2.estimateAffine2D(points, twins, ransacReprojThreshold=ON_THE_MAP, maxIters=300)[0]
        if len(voters) >= MANY_VOTERS
        else None
    )
    if matrix is None:
        matrix = _steadied(points, twins, maps[voters, :, :2].mean(axis=0))
    on_map = np.hypot(*(points @ matrix[:, :2].T + matrix[:, 2] - twins).T) < ON_THE_MAP
    if min(len(np.unique(own[on_map] // CELL, axis=0)) for own in (points, twins)) < least:
        return None
    return Guess(
        np.vstack([matrix, (0, 0, 1)]),
        points[on_map].astype(float),
        bool(inverted[voters[0]]),
        int(on_map.sum()),
        points.astype(float),
    )


def _steadied(points: Floats, twins: Floats, linear: Floats) -> Floats:
    """Least squares that lean on what the landmarks' own frames say, as any three points fit some affine map."""
    weights = np.ones(len(points))
    for _ in range(3):
        centre, twin_centre = (np.average(own, axis=0, weights=weights) for own in (points, twins))
        weighted = (points - centre) * weights[:, None]
        spread = (points - centre).T @ weighted + FRAME_WEIGHT * np.eye(2)
        fitted = ((twins - twin_centre).T @ weighted + FRAME_WEIGHT * linear) @ np.linalg.inv(spread)
        weights = 1 / (1 + (((points - centre) @ fitted.T + twin_centre - twins) ** 2).sum(axis=1))
    return np.column_stack([fitted, twin_centre - fitted @ centre])


def _largest_party(maps: Floats, points: Floats, twins: Floats, inverted: Mask) -> Ints:
    """The rows that agree with the pair that has most on its side."""
    linear = maps[:, :, :2].reshape(-1, 4)
    size = (linear**2).sum(axis=1)
    alike = size[:, None] + size - 2 * linear @ linear.T < SAME_FRAME**2 * np.minimum(size[:, None], size)
    one, other = np.nonzero(alike & (inverted[:, None] == inverted))
    step, twin_step = points[other] - points[one], twins[other] - twins[one]
    expected = np.einsum("nij,nj->ni", (maps[one, :, :2] + maps[other, :, :2]) / 2, step)
    agreed = np.hypot(*(expected - twin_step).T) < SLACK + DRIFT * np.hypot(*twin_step.T)
    apart = agreed & (np.hypot(*step.T) > CELL)
    return np.asarray(other[agreed & (one == np.bincount(one[apart], minlength=1).argmax())])


def lane_maps(frames: Floats, twin_frames: Floats, inverted: Mask, likeness: Floats) -> list[Guess]:
    """The shifts and scales that most pairs of runs agree on. `likeness` is the product of their vectors."""
    maps, weight = maps_between(frames, twin_frames), 1 / (1.02 - likeness.clip(max=1))
    across, down = maps[:, 0, 0], maps[:, 1, 1]
    x, twin_x = frames[:, 0, 2], twin_frames[:, 0, 2]
    missed = np.abs(across[:, None] * x + maps[:, 0, 2:] - twin_x)
    agreed = missed < RUN_SLACK + RUN_DRIFT * np.abs(twin_x - twin_x[:, None])
    agreed &= (np.abs(across / across[:, None] - 1) < SAME_WIDTH) & (down * down[:, None] > 0)
    merit = agreed @ weight * _likely(maps)
    guesses: list[Guess] = []
    while len(guesses) < MAPS_A_PAIR and merit.max() > 0:
        best = int(merit.argmax())
        matrix, ends = _pooled(frames[agreed[best]], twin_frames[agreed[best]], weight[agreed[best]])
        guesses.append(Guess(matrix, ends, bool(inverted[best]), float(merit[best]), ends))
        merit[agreed[best]] = 0
    return guesses


def single_run(frames: Floats, twin_frames: Floats, inverted: Mask, likeness: Floats) -> list[Guess]:
    """The map of the most alike pair alone. One copied lane has no others to vote with it."""
    merit = likeness * _likely(maps_between(frames, twin_frames))
    best = np.argmax(merit, keepdims=True)
    matrix, ends = _pooled(frames[best], twin_frames[best], np.ones(1))
    return [Guess(matrix, ends, bool(inverted[best[0]]), float(merit.max()), ends)] if merit.max() > 0 else []


def _likely(maps: Floats) -> Mask:
    sizes = np.abs(maps[:, [0, 1], [0, 1]])
    return np.asarray((sizes.min(1) > SCALES[0]) & (sizes.max(1) < np.minimum(SCALES[1], MOST_STRETCH * sizes.min(1))))


def _pooled(frames: Floats, twin_frames: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The map that fits the ends of all these runs, and those ends in the first piece."""
    sides = np.array([[-1, 1], [0, 0], [1, 1]], float)
    ends, twin_ends = ((own @ sides).transpose(0, 2, 1).reshape(-1, 2) for own in (frames, twin_frames))
    across, left = np.polyfit(ends[:, 0], twin_ends[:, 0], 1, w=np.repeat(weight, 2) ** 0.5)
    down = np.median(twin_frames[:, 1, 1] / frames[:, 1, 1])
    return np.array([[across, 0, left], [0, down, np.median(twin_ends[:, 1] - down * ends[:, 1])], [0, 0, 1]]), ends
