"""The landmarks of a blot, which has too few keypoints: each run of a few lanes, from one band or gap to another."""

from collections.abc import Iterator

import cv2
import numpy as np

from fz_copymove.reuse.marks import Landmarks
from fz_copymove.reuse.pieces import Piece, resizing
from fz_copymove.shared.arrays import Floats, Ints, blur, resized, sample

LARGEST = (240, 40)  # pixels at which runs are found
SMOOTHING = (1 / 110, 1 / 45)  # of the strip's length: for many lanes, and for few
RUNS = (2, 3, 4, 6, 9, 13)  # steps from a band to a gap or back, so 2 is one lane
BAND_LEVELS = (0.4, 0.6)  # shares of its peak at which a single band is taken to end
SHORTEST = 10  # pixels
REACH = 2.2  # standard deviations of the ink above and below its centre that a run takes in
COLUMNS, ROWS = 24, 10  # samples of a run
# The orders of a run's cosine terms. None is constant along the strip, as all lanes share those.
ALONG, ACROSS = np.mgrid[1:9, 0:4].reshape(2, -1)


def is_dark(grey: Floats) -> bool:
    """Whether the bands are darker than their ground, which is what shows along the strip's edges."""
    return bool(((grey - np.median(grey[[0, -1]])) ** 3).mean() < 0)


def find_runs(piece: Piece, number: int) -> Landmarks | None:
    dark = is_dark(piece.grey)
    size = min(piece.size[0], LARGEST[0]), min(piece.size[1], LARGEST[1])
    ink = blur(resized(-piece.grey if dark else piece.grey, size), 0.8)
    ink = np.maximum(ink - np.percentile(ink, 25), 0)
    starts, stops = _runs(ink.mean(axis=0))
    if not len(starts):
        return None
    middle, spread = _heights(ink**2, starts, stops)
    centre, half = np.array([(starts + stops) / 2, middle]), np.array([(stops - starts) / 2, REACH * spread])
    terms = _cosine_terms(ink, centre, half)
    # Each run is flipped until its terms that are odd in one direction add up to more than 0.
    odd = np.array([(ALONG % 2 == 1) & (ACROSS % 2 == 0), (ALONG % 2 == 0) & (ACROSS % 2 == 1)])
    flips = np.where(odd @ terms.T < 0, -1, 1)
    terms *= flips[0][:, None] ** ALONG * flips[1][:, None] ** ACROSS
    frames = np.zeros((len(starts), 3, 3))
    frames[:, [0, 1], [0, 1]], frames[:, :2, 2], frames[:, 2, 2] = (half * flips).T, centre.T, 1
    in_piece = (resizing(size, piece.size) @ frames)[:, :2]
    return Landmarks.of(terms, in_piece, np.full(len(starts), dark), is_run=True, piece=number)


def _runs(profile: Floats) -> tuple[Ints, Ints]:
    """First and last columns. The ends of the strip count as gaps."""
    runs = set()
    for share in SMOOTHING:
        slope = np.diff(blur(profile[None], max(share * len(profile), 1))[0]) > 0
        anchors = [0, *(np.flatnonzero(slope[1:] != slope[:-1]) + 1).tolist(), len(profile) - 1]
        runs |= {pair for steps in (*RUNS, len(anchors) - 1) for pair in zip(anchors, anchors[steps:], strict=False)}
    runs |= set(_bands(blur(profile[None], 1)[0]))
    starts, stops = np.array(sorted(run for run in runs if run[1] - run[0] >= SHORTEST), int).reshape(-1, 2).T
    return starts, stops


def _bands(profile: Floats) -> Iterator[tuple[int, int]]:
    """Each band by its own width, with a margin. Where the gaps lie depends on its neighbours, which a copy changes."""
    for level in BAND_LEVELS:
        peaks = cv2.dilate(profile[None], np.ones((1, len(profile) // 10 | 1), np.uint8))[0]
        for start, stop in (
            np.flatnonzero(np.diff(np.r_[False, profile > level * peaks + 1, False])).reshape(-1, 2).tolist()
        ):
            margin = (stop - start + 2) // 5
            yield max(start - margin, 0), min(stop - 1 + margin, len(profile) - 1)


def _heights(weight: Floats, starts: Ints, stops: Ints) -> tuple[Floats, Floats]:
    """The mean row of the weight in each run, and its standard deviation. Neither moves if the strip is cropped."""
    total = np.pad(np.cumsum(weight, axis=1, dtype=float), ((0, 0), (1, 0)))
    rows, share = np.arange(len(weight))[:, None], total[:, stops + 1] - total[:, starts] + 1e-6
    share /= share.sum(axis=0)
    middle = (share * rows).sum(axis=0)
    return middle, np.sqrt((share * (rows - middle) ** 2).sum(axis=0) + 0.25)


def _cosine_terms(ink: Floats, centre: Floats, half: Floats) -> Floats:
    """(n, 32), weighted so that the finer ones count as much as the coarse."""
    x, y = (own.ravel() for own in np.meshgrid(*((np.arange(count) + 0.5) / count for count in (COLUMNS, ROWS))))
    places = centre[..., None] + half[..., None] * (2 * np.array([x, y])[:, None] - 1)
    cosines = np.cos(np.pi * ALONG[:, None] * x) * np.cos(np.pi * ACROSS[:, None] * y)
    return np.asarray(sample(ink, places[0], places[1], cv2.INTER_LINEAR) @ cosines.T * np.sqrt(ALONG * (1 + ACROSS)))
