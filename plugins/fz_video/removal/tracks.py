"""Links the cells that the network marks into tracks, frame by frame, so that no logits need to be kept."""

import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]

PEAK_CELLS = 4
GAP = 5
"""Frames for which a track may go unseen."""
_REACH = 2  # cells by which it may jump
_EDGE = 3
_MOST_SPOTS = 16  # in a frame


@dataclass(frozen=True, slots=True)
class Spot:
    """Connected cells of one frame whose logits are positive.

    Attributes
    ----------
    box : left, top, right and bottom, in cells
    cells : how many
    peak : the mean of the four highest logits; missing cells count as 0
    summit : the row and column of the highest
    rise, fall : how much lower the logits of these cells are three frames before, and three frames after
    stir : the share of their pixels that plainly change about this frame
    """

    frame: int
    box: tuple[int, int, int, int]
    cells: int
    peak: float
    summit: tuple[int, int]
    rise: float
    fall: float
    stir: float

    def touches(self, other: "Spot", reach: int = _REACH) -> bool:
        return all(self.box[i] < other.box[i + 2] + reach and other.box[i] < self.box[i + 2] + reach for i in (0, 1))


Track = list[Spot]


@dataclass(frozen=True)
class Marks:
    """What the network marked in a clip.

    Attributes
    ----------
    tracks : each in the order of its frames
    peaks : (frames,) the mean of each frame's highest logits, marked or not
    busy : (rows, columns) the share of the frames in which each cell was marked
    """

    tracks: list[Track]
    peaks: NDArray[np.float64]
    busy: NDArray[np.float64]


def follow(frames: Iterable[Logits]) -> Marks:
    """Link the spots of at least one frame of (2, rows, columns) logits and stir."""
    ended: list[Track] = []
    going: list[Track] = []
    peaks, fired = [], np.zeros((1, 1), int)
    for frame, ((before, _), (logits, stir), (after, _)) in enumerate(_with_neighbours(frames)):
        peaks.append(np.sort(logits, None)[-PEAK_CELLS:].mean())
        fired = fired + (logits > 0)
        for spot in sorted(_spots(before, logits, after, stir, frame), key=lambda spot: -spot.peak)[:_MOST_SPOTS]:
            met = [track for track in going if _continues(track, spot)]
            going = [track for track in going if not any(track is other for other in met)]
            going.append(_joined(met))
            going[-1].append(spot)
        ended += [track for track in going if track[-1].frame < frame - GAP]
        going = [track for track in going if track[-1].frame >= frame - GAP]
    return Marks(ended + going, np.array(peaks, float), fired / len(peaks))


def _with_neighbours(frames: Iterable[Logits]) -> Iterator[tuple[Logits, Logits, Logits]]:
    """Each frame between those `_EDGE` before and after it; beyond the clip, its first or last."""
    held: deque[Logits] = deque(maxlen=2 * _EDGE + 1)
    for logits in frames:
        held.extend([logits] * (1 if held else _EDGE + 1))
        if len(held) == held.maxlen:
            yield held[0], held[_EDGE], held[-1]
    for _ in range(_EDGE):
        held.append(held[-1])
        if len(held) == held.maxlen:
            yield held[0], held[_EDGE], held[-1]


def _spots(before: Logits, logits: Logits, after: Logits, stir: Logits, frame: int) -> Iterator[Spot]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    for label, (x, y, width, height, cells) in enumerate(stats[1:].tolist(), 1):
        area = np.s_[y : y + height, x : x + width]
        inside = labels[area] == label
        own = logits[area] * inside
        row, column = divmod(int(own.argmax()), width)
        rise, fall = (float((own - other[area])[inside].mean()) for other in (before, after))
        peak = float(np.sort(own, None)[-PEAK_CELLS:].sum()) / PEAK_CELLS
        box, stirred = (x, y, x + width, y + height), float((own * stir[area]).sum() / own.sum())
        yield Spot(frame, box, cells, peak, (y + row, x + column), rise, fall, stirred)


def _continues(track: Track, spot: Spot) -> bool:
    for old in reversed(track):
        if old.frame < spot.frame - GAP - 1:
            break
        if old.touches(spot):
            return True
    return False


def _joined(tracks: list[Track]) -> Track:
    """Merges into the longest, in place: a lamp's track may last for hours."""
    longest, *others = sorted(tracks, key=len, reverse=True) or [[]]
    for spot in (spot for other in others for spot in other):
        bisect.insort(longest, spot, key=lambda spot: spot.frame)
    return longest
