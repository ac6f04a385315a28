"""Reduces each frame's change from the frame before to under 3 kB, which is all that the search ever sees.

Footage pasted from another time repeats its own frame-to-frame changes, down to the sensor noise. The signs of the
high-passed change keep that pattern and drop brightness, contrast and the still background.
"""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 8
"""A block is 8×8 signs: one 64-bit word."""
LANDMARK = np.dtype([("frame", "u4"), ("x", "u2"), ("y", "u2"), ("code", "u8", 2)])
REACH = 17
"""How far a landmark's code looks from its centre, in working pixels."""

_BLOCKS = 230
_LANDMARKS = 26
_WORKING_PIXELS = 300_000
_LEAST_LANDMARK = 1.5  # grey levels of band-passed change; weaker peaks do not survive another encoding
_NOTHING = 0.005  # grey levels of change, which have no sign
_GRID = np.mgrid[-15:16:3, -15:16:3].reshape(2, -1)
_AXIS = np.array([[-13, -10, -5, 1, 5, 10, 13], np.zeros(7, int)])  # fills the 128 bits, and keeps the taps symmetric
_TAPS = np.random.default_rng(0).permutation(np.concatenate([_GRID, _AXIS], 1), axis=1)
MIRRORED_TAPS = np.array([_TAPS.T.tolist().index([y, -x]) for y, x in _TAPS.T.tolist()])
"""For each bit of a landmark's code, the bit that takes its place in a mirror."""
LEAST_LAG = 6
"""Nearer frames resemble each other by nature, and rate conversion repeats them."""


@dataclass(frozen=True)
class Turn:
    """How a repeat differs from its source."""

    mirrored: bool = False
    backwards: bool = False

    def __bool__(self) -> bool:
        return self.mirrored or self.backwards


@dataclass(frozen=True)
class Index:
    """What is kept of a clip. Entry t describes the change from frame t − 1 to frame t.

    Attributes
    ----------
    signs : (frames, rows, columns) uint64, on a fixed grid, for pastes at the same place
    energy : (frames, rows, columns) uint8, the mean size of the change in sixteenths of a grey level, capped
    landmarks : the strongest peaks of change, wherever they lie, for pastes at another place
    keys : (frames,) which were key frames
    size : the picture's width and height
    scale : pixels of the picture to one working pixel of a landmark's position
    turn : if any, the first half of the frames are the second half, turned that way
    """

    signs: NDArray[np.uint64]
    energy: NDArray[np.uint8]
    landmarks: NDArray[np.void]
    keys: NDArray[np.bool_]
    size: tuple[int, int]
    scale: int
    turn: Turn = field(default_factory=Turn)

    def of(self, frames: NDArray[np.intp]) -> "Index":
        """The index of some of the frames, in rising order, where the others only repeat them."""
        if len(frames) == len(self.keys):
            return self
        landmarks = self.landmarks[np.isin(self.landmarks["frame"], frames)]
        landmarks["frame"] = np.searchsorted(frames, landmarks["frame"])
        signs, energy, keys = self.signs[frames], self.energy[frames], np.logical_or.reduceat(self.keys, frames)
        return replace(self, signs=signs, energy=energy, landmarks=landmarks, keys=keys)

    def may_repeat(self, earlier: NDArray[np.intp], later: NDArray[np.intp], lag: int = LEAST_LAG) -> NDArray[np.bool_]:
        """Whether the changes `earlier` lie at least `lag` before those `later`, and in the turned half if any."""
        if not self.turn:
            return later - earlier >= lag
        half = len(self.keys) // 2
        source = half - earlier if self.turn.backwards else earlier
        return (earlier < half) & (later - half - source >= lag)


class Indexer:
    """Takes a clip's grey frames one by one."""

    def __init__(self, width: int, height: int, rate: float) -> None:
        share = 30 / min(max(rate, 30), 120)  # a faster clip gets less for each frame, and as much for each minute
        block = max(math.sqrt(width * height / (_BLOCKS * share)), SIDE)
        self._grid = max(int(height / block), 1), max(int(width / block), 1)
        self._picture = width, height
        self._count = int(_LANDMARKS * share)
        self._scale = math.ceil(math.sqrt(width * height / _WORKING_PIXELS))
        self._size = max(width // self._scale, 1), max(height // self._scale, 1)
        self._before: NDArray[np.float32] | None = None
        self._coins = np.random.PCG64(0)
        self._signs, self._energy, self._landmarks = bytearray(), bytearray(), bytearray()
        self._keys: list[bool] = []

    def add(self, grey: NDArray[np.uint8], key: bool = False) -> None:
        whole = grey[: self._size[1] * self._scale, : self._size[0] * self._scale]
        now = cv2.resize(whole, self._size, interpolation=cv2.INTER_AREA).astype(np.float32)
        change = now - (now if self._before is None else self._before)
        self._before = now
        rows, columns = self._grid
        cells = cv2.resize(change, (columns * SIDE, rows * SIDE), interpolation=cv2.INTER_AREA)
        detail = cells - cv2.blur(cells, (3, 3))
        blocks = detail.reshape(rows, SIDE, columns, SIDE).swapaxes(1, 2).reshape(rows, columns, -1)
        self._signs += self._pack(blocks).tobytes()
        self._energy += np.ceil(np.abs(blocks).mean(-1) * 16 - 0.01).clip(0, 255).astype(np.uint8).tobytes()
        self._landmarks += self._peaks(change).tobytes()
        self._keys.append(key)

    def finish(self) -> Index:
        return Index(
            np.frombuffer(self._signs, np.uint64).reshape(-1, *self._grid),
            np.frombuffer(self._energy, np.uint8).reshape(-1, *self._grid),
            np.frombuffer(self._landmarks, LANDMARK),
            np.array(self._keys),
            self._picture,
            self._scale,
        )

    def _pack(self, values: NDArray[np.floating]) -> NDArray[np.uint64]:
        """Where nothing changed the sign is a coin toss, so still scenes and repeated frames match nothing."""
        above, not_below = (np.packbits(values > limit, axis=-1).view(np.uint64) for limit in (_NOTHING, -_NOTHING))
        return np.asarray(above | not_below & self._coins.random_raw(above.shape))

    def _peaks(self, change: NDArray[np.float32]) -> NDArray[np.void]:
        smooth = cv2.GaussianBlur(change, (5, 5), 1.2)
        band = smooth - cv2.blur(smooth, (7, 7))
        strength = np.abs(band)
        peaks = (strength >= cv2.dilate(strength, np.ones((15, 15), np.uint8))) & (strength > _LEAST_LANDMARK)
        inner = peaks[REACH:-REACH, REACH:-REACH]
        y, x = (axis + REACH for axis in np.unravel_index(np.flatnonzero(inner), inner.shape))
        strongest = np.argsort(-strength[y, x], kind="stable")[: self._count]
        y, x = y[strongest], x[strongest]
        found = np.empty(len(x), LANDMARK)
        found["frame"], found["x"], found["y"] = len(self._keys), x, y
        found["code"] = self._pack(band[y[:, None] + _TAPS[0], x[:, None] + _TAPS[1]])
        return found
