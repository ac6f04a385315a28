"""Streams the frames of a video as they are displayed."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fz.errors import MediaError
from fz.media.parts import VideoPart
from fz.media.pixels import Pixels
from fz.media.video_decoder import LEAST_RESET, SIZE_LIMIT, Reading, open_decoder

if TYPE_CHECKING:
    from av import VideoFrame

Orientation = tuple[bool, int, int]
"""Whether to swap the axes, and then the steps (1 or -1) along y and x."""

_PLAIN_LUMA = ("yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p", "nv12")
_CODINGS = {1: "I", 2: "P", 3: "B"}  # AVPictureType
_FULL_RANGE = 2  # AVCOL_RANGE_JPEG
_TO_FULL_RANGE = np.clip(np.rint((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame as displayed. Its arrays are read-only, because several methods share them.

    Attributes
    ----------
    index : from 0 at the file's first frame, in display order
    time : seconds since the file's first frame, from the timestamps
    key : whether it was coded without reference to other frames
    clock_step : seconds by which the file's own timestamps moved since the frame before; None for the first frame,
        or without timestamps. Where the clock was set back it is negative, while `time` runs on.
    """

    index: int
    time: float
    key: bool
    clock_step: float | None
    _decoded: "VideoFrame" = field(repr=False)
    _orientation: Orientation = field(repr=False)
    _arrays: dict[str, Pixels] = field(default_factory=dict, repr=False)

    @property
    def coding(self) -> str:
        """One of "I", "P" and "B", as the encoder coded it; "?" if the codec does not say."""
        return _CODINGS.get(int(self._decoded.pict_type), "?")

    @property
    def coded_bytes(self) -> int:
        """The size of the packet that it was decoded from; 0 if that is not known."""
        sizes: Any = self._decoded.opaque
        return int(sizes[0]) if sizes else 0

    @property
    def grey(self) -> Pixels:
        """(height, width) luma from 0 to 255."""
        return self._array("gray")

    @property
    def pixels(self) -> Pixels:
        """(height, width, 3) RGB."""
        return self._array("rgb24")

    def _array(self, layout: str) -> Pixels:
        if layout not in self._arrays:
            swap, down, right = self._orientation
            stored = _converted(self._decoded, layout)
            array = np.ascontiguousarray((stored.swapaxes(0, 1) if swap else stored)[::down, ::right])
            array.flags.writeable = False
            self._arrays[layout] = array
        return self._arrays[layout]


@dataclass(frozen=True)
class Video:
    """A stretch of a video file. Iterate over it for its frames; each further iteration decodes it again.

    Attributes
    ----------
    width, height : of every frame, after rotation
    rate : the usual number of frames a second; take times from `Frame.time`, as the rate may vary
    start, end : the stretch holds the frames with `start <= time < end`
    facts : container, codec and pixel aspect ratio, for the record
    """

    path: Path
    width: int
    height: int
    rate: float
    start: float | None = None
    end: float | None = None
    facts: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    _part: VideoPart | None = field(default=None, compare=False, repr=False)
    _orientation: Orientation = field(default=(False, 1, 1), repr=False)
    _shared: list[Iterator[Frame]] = field(default_factory=list, compare=False, repr=False)

    def __iter__(self) -> Iterator[Frame]:
        return self._shared.pop() if self._shared else self.read(Reading())

    def stretch(self, start: float | None, end: float | None) -> "Video":
        """The frames of the same video with `start <= time < end`."""
        return replace(self, start=start, end=end, _shared=[])

    def read(self, reading: Reading) -> Generator[Frame]:
        """Decode the frames, and note in `reading` what was read and what was not."""
        size = None
        with open_decoder(self._part or VideoPart(lambda: self.path.open("rb"))) as decoder:
            for index, time, clock_step, decoded in decoder.frames(self.start or 0, self.end, reading):
                if size is None:
                    size, reading.first = (decoded.width, decoded.height), index
                if size != (decoded.width, decoded.height):  # resampling would erase the traces, and fake others
                    reading.faults.append(
                        f"The frame size changes from {size[0]}×{size[1]} to {decoded.width}×{decoded.height} at "
                        f"frame {index}, where reading stopped; analyse the rest with --start {time}."
                    )
                    return
                if clock_step is not None and clock_step < -LEAST_RESET:
                    reading.resets.append((index, clock_step))
                if decoded.key_frame:
                    reading.keys.append(index)
                reading.times.append(time)
                reading.damaged += decoded.is_corrupt
                yield Frame(index, time, bool(decoded.key_frame), clock_step, decoded, self._orientation)


def open_part(path: Path, part: VideoPart, start: float | None = None, end: float | None = None) -> Video:
    """Raises `MediaError` with the reason if the stretch has no frame."""
    if part.hidden:
        start, end = max(part.hidden[0], start or 0), min(part.hidden[1], end or math.inf)
    first, rate, facts = _first_frame(part, start or 0, end)
    # A rotation may be stored in the stream's first frame alone.
    orientation = _orientation(_first_frame(part, 0, None)[0] if start else first)
    width, height = (first.height, first.width) if orientation[0] else (first.width, first.height)
    return Video(path, width, height, rate, start, end, facts, part, orientation)


def _first_frame(part: VideoPart, start: float, end: float | None) -> tuple["VideoFrame", float, dict[str, Any]]:
    """With the rate and the facts of its stream."""
    with open_decoder(part) as decoder:
        for *_, decoded in decoder.frames(start, end, Reading()):
            return decoded, decoder.rate, decoder.facts()
        if decoder.latest is not None:
            raise MediaError(f"The chosen stretch holds no frame: the video was read up to {decoder.latest:.2f} s.")
        raise MediaError(f"No frame can be decoded: the video is damaged, or its frames exceed {SIZE_LIMIT}.")


def _orientation(decoded: "VideoFrame") -> Orientation:
    """From the display matrix, which PyAV does not apply. Its `rotation` alone would miss a mirror."""
    matrix: Any = decoded.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    swap = abs(b) > abs(a)
    down, right = (b, c) if swap else (d, a)
    return swap, -1 if down < 0 else 1, -1 if right < 0 else 1


def _converted(decoded: "VideoFrame", layout: str) -> Pixels:
    import cv2
    from av.video.reformatter import VideoReformatter

    if layout != "gray" or decoded.format.name not in _PLAIN_LUMA:
        # A reformatter of its own: the frame's would be shared between the methods' threads.
        return np.asarray(VideoReformatter().reformat(decoded, format=layout, threads=1).to_ndarray(), np.uint8)
    plane: Any = decoded.planes[0]
    luma = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: decoded.height, : decoded.width]
    if decoded.color_range == _FULL_RANGE or decoded.format.name.startswith("yuvj"):
        return luma.copy()
    return np.asarray(cv2.LUT(luma, _TO_FULL_RANGE), np.uint8)
