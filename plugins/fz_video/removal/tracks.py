"""Links the cells that the network marks into tracks, frame by frame, so that no logits need to be kept."""

import bisect
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fz_video.removal.cells import PEAK_CELLS, Logits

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


class Follower:
    """Takes the (rows, columns) logits and stir of at least one frame, one by one."""

    def __init__(self) -> None:
        self._held: deque[tuple[Logits, Logits]] = deque(maxlen=2 * _EDGE + 1)
        self._ended: list[Track] = []
        self._going: list[Track] = []
        self._peaks: list[float] = []
        self._fired = np.zeros((1, 1), int)

    def add(self, logits: Logits, stir: Logits) -> None:
        """A frame is linked once `_EDGE` more have come. Beyond the clip, its first or last frame stands in."""
        self._held.extend([(logits, stir)] * (1 if self._held else _EDGE + 1))
        if len(self._held) == self._held.maxlen:
            self._link(self._held[0][0], *self._held[_EDGE], self._held[-1][0])

    def marks(self) -> Marks:
        """Ask for them once, after the last frame."""
        for _ in range(_EDGE):
            self.add(*self._held[-1])
        return Marks(self._ended + self._going, np.array(self._peaks), self._fired / len(self._peaks))

    def _link(self, before: Logits, logits: Logits, stir: Logits, after: Logits) -> None:
        frame, going = len(self._peaks), self._going
        self._peaks.append(float(np.sort(logits, None)[-PEAK_CELLS:].mean()))
        self._fired = self._fired + (logits > 0)
        spots = _spots(before, logits, after, stir, frame) if logits.max() > 0 else iter(())
        for spot in sorted(spots, key=lambda spot: -spot.peak)[:_MOST_SPOTS]:
            met = [track for track in going if _continues(track, spot)]
            going = [track for track in going if not any(track is other for other in met)]
            going.append(_joined(met))
            going[-1].append(spot)
        self._ended += [track for track in going if track[-1].frame < frame - GAP]
        self._going = [track for track in going if track[-1].frame >= frame - GAP]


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
