"""Drives FFmpeg through PyAV: opens nothing but the file, numbers and times the frames, and notices damage."""

import contextlib
import itertools
import math
from array import array
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from fz.errors import MediaError
from fz.media.parts import VideoPart

MOST_PIXELS = 8192 * 4352
SIZE_LIMIT = f"the limit of {MOST_PIXELS // 10**6} MP (8K)"
RAW_STREAMS = ("h264", "hevc", "m4v", "mpegvideo", "mjpeg", "jpeg_pipe", "obu", "av1")
# Containers that hold their own frames. Playlists and concat scripts would make FFmpeg open other files and URLs.
CONTAINERS = "mov,matroska,avi,flv,asf,mpeg,mpegts,ogg,mxf,ivf,dhav,dv,yuv4mpegpipe"
RATE_SAMPLE = 48
LEAST_RESET = 0.5  # seconds; timestamps that are merely out of order go back by a few frames
LEAST_GAP = 1.75  # usual steps between frames; one dropped frame makes 2, and a wavering clock less than this
LONGEST_PAUSE = 600  # seconds; a clock that starts again further than this from its end was reset
MPEG_CLOCK = 2**33 / 90_000  # seconds after which the timestamps of MPEG streams start again from 0
# These demuxers step over damage in silence. A gap in time and of more bytes than their framing takes gives it away.
FRAMING_BYTES = {"matroska": 128, "asf": 4096}


@dataclass
class Reading:
    """What one pass over a stretch has read so far.

    Attributes
    ----------
    first, times : the index of the first frame, and the time of each frame from there on
    lost : frames that the file should hold but that could not be decoded; at least this many
    damaged : frames that were decoded with parts missing
    faults : a sentence for each further reason why not everything was seen
    resets : for each time that the clock was set back, the first frame after it and the step in seconds
    keys : the indices of the key frames
    """

    first: int = 0
    times: "array[float]" = field(default_factory=lambda: array("d"))
    lost: int = 0
    damaged: int = 0
    faults: list[str] = field(default_factory=list)
    resets: list[tuple[int, float]] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)

    def gaps(self) -> list[int]:
        """The frames before which the timestamps jump, forward or back."""
        steps = np.diff(self.times)
        late = np.flatnonzero(steps > LEAST_GAP * np.median(steps)) + self.first + 1 if steps.size else steps
        return sorted({*late.tolist(), *(index for index, _ in self.resets)})


class _Holes:
    """The spans of time, in seconds, at which both packets and bytes are missing."""

    def __init__(self) -> None:
        self.spans: set[tuple[float, float]] = set()
        self._ahead: tuple[int, float] | None = None
        self._jump: tuple[float, float] | None = None

    def note(self, packet: Any, stamp: float, most_bytes: int, most_seconds: float) -> None:
        position, newest = self._ahead or (packet.pos, stamp)
        jump = (newest, stamp) if stamp - newest > most_seconds else None
        if packet.pos - position > most_bytes and (span := jump or self._jump):  # ASF's positions lag by a packet
            self.spans.add(span)
        self._ahead, self._jump = (max(packet.pos, position) + packet.size, max(stamp, newest)), jump


class _Flags:
    """Counts the packets that the demuxer flags as corrupt, but for those just before the clock is reset.

    Where two recordings are joined, MPEG-TS's count of its pieces starts again, though none is missing.
    """

    def __init__(self) -> None:
        self._recent: deque[bool] = deque(maxlen=2)  # the parser holds a packet back
        self._stamp = -math.inf

    def note(self, packet: Any, flagged: bool) -> int:
        """By how much the count changes."""
        stamp = self._stamp if packet.dts is None else float(packet.dts * packet.time_base)
        reset, self._stamp = stamp < self._stamp - LEAST_RESET, stamp
        change = -sum(self._recent) if reset else int(flagged)
        self._recent.extend([False, False] if reset else [flagged])
        return change


@contextlib.contextmanager
def open_container(opener: Callable[[], BinaryIO], *, edit_list: bool = True) -> Iterator[Any]:
    import av

    settings = {
        "format_whitelist": ",".join([CONTAINERS, *RAW_STREAMS]),
        "protocol_whitelist": "none",
        "correct_ts_overflow": "0",  # it would take a clock that was set back for one that ran on for 26 hours
    } | ({} if edit_list else {"ignore_editlist": "1"})
    # PyAV 19 has no such argument, and no longer raises on a tag that is not UTF-8.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
    with opener() as file:
        named = "mjpeg" if file.read(3) == b"\xff\xd8\xff" else None  # FFmpeg would guess by the file's name
        file.seek(0)
        try:
            container = av.open(
                file, "r", named, options={"max_pixels": str(MOST_PIXELS)}, container_options=settings, **lenient
            )
        except (av.FFmpegError, OSError) as error:
            raise MediaError(
                "The video cannot be opened: it is damaged, cut short before its index, or in a format that fz "
                "does not read."
            ) from error
        with container:
            yield container


def format_name(container: Any) -> str:
    return str(container.format.name.split(",")[0])


def moving_streams(container: Any) -> list[Any]:
    """The video streams, largest first, without covers and single frames beside them. It may read packets."""
    import av

    streams = [s for s in container.streams.video if not s.disposition & type(s.disposition).attached_pic]
    if not streams:
        raise MediaError("The file holds no video" + (", only sound." if container.streams.audio else "."))
    streams = [stream for stream in streams if stream.codec_context]
    if not streams:
        raise MediaError("The video is in a codec that fz cannot decode.")
    packets = Counter({stream.index: stream.frames for stream in streams})
    if len(streams) > 1 and not all(packets.values()):  # the header does not count them
        with contextlib.suppress(av.FFmpegError, IndexError):
            for packet in container.demux(streams):
                packets[packet.stream.index] += bool(packet.size)
                if min(packets.values()) > 1:
                    break
    moving = [stream for stream in streams if packets[stream.index] > 1] or streams
    return sorted(moving, key=lambda stream: -stream.width * stream.height)


@contextlib.contextmanager
def open_decoder(part: VideoPart) -> Iterator["Decoder"]:
    index = part.stream
    if index is None:
        with open_container(part.open) as container:
            index = moving_streams(container)[0].index
    with open_container(part.open, edit_list=not part.hidden) as container:
        yield Decoder(container, index)


class Decoder:
    """One pass over a video stream of an open container.

    It decodes on one thread, because FFmpeg's threads swallow errors and conceal damage differently on each run.
    """

    def __init__(self, container: Any, index: int) -> None:
        self._container, self._stream = container, container.streams[index]
        self._format = format_name(container)
        self._codec = self._stream.codec_context
        if self._codec.width * self._codec.height > MOST_PIXELS:
            raise MediaError(f"The video declares {self._codec.width}×{self._codec.height}, more than {SIZE_LIMIT}.")
        self._codec.thread_count = 1
        self._codec.copy_opaque = True
        self._codec.options = {"max_pixels": str(MOST_PIXELS)}
        if self._codec.name == "hevc":  # the only way in which this decoder tells of damage
            self._codec.options["err_detect"] = "explode"
        self._packets, self._reached, self._holes = 0, -math.inf, _Holes()
        self._flags = _Flags()
        self.rate = float(self._stream.guessed_rate or self._stream.average_rate or 25)
        self.latest: float | None = None

    def facts(self) -> dict[str, Any]:
        aspect = float(self._stream.sample_aspect_ratio or 1)
        return {"format": self._format, "codec": self._codec.codec.canonical_name, "pixel_aspect": round(aspect, 4)}

    def frames(
        self, start: float, end: float | None, reading: Reading
    ) -> Iterator[tuple[int, float, float | None, Any]]:
        """Index, time, the step of the file's clock and PyAV frame for each frame with `start <= time < end`."""
        packets = self._demux(reading)
        head = list(itertools.islice(packets, RATE_SAMPLE))
        self._check_rate(head)
        origin, passed, packets = self._skip(itertools.chain(head, packets), head, start)
        index, previous = 0, None
        for frame in self._decode(packets, start, reading):
            # AVI stores no display times, so FFmpeg's are out of order wherever there are B-frames.
            ticks = None if self._format in RAW_STREAMS else frame.dts if self._format == "avi" else frame.pts
            stamp = None if ticks is None else float(ticks * self._stream.time_base)
            if stamp is not None and previous is not None and self._format in ("mpeg", "mpegts"):
                ran_over = stamp + MPEG_CLOCK * round((previous - stamp) / MPEG_CLOCK)
                stamp = ran_over if abs(ran_over - previous) < LONGEST_PAUSE else stamp
            if self.latest is None and passed:
                index = int(np.count_nonzero(np.asarray(passed) < ticks))
            if stamp is not None and origin is not None and (self.latest is None or stamp - origin > self.latest):
                self.latest = stamp - origin
            else:  # the first frame, no timestamp, or a clock that was set back
                self.latest = 0.0 if self.latest is None else self.latest + 1 / self.rate
                origin = origin if stamp is None else stamp - self.latest
            time = round(self.latest, 6)
            if end is not None and time >= end:
                break
            if time >= start:
                yield index, time, None if stamp is None or previous is None else round(stamp - previous, 6), frame
            index, previous = index + 1, stamp
        else:
            self._check_ending(reading)
        self._check_holes(start + (origin or 0), (origin or 0) + (end or math.inf), reading)

    def _demux(self, reading: Reading) -> Iterator[Any]:
        import av

        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                ticks = packet.dts if packet.pts is None or self._format == "avi" else packet.pts
                stamp = float((ticks or 0) * packet.time_base)
                self._reached = max(self._reached, stamp + float((packet.duration or 0) * packet.time_base))
                if self._format in FRAMING_BYTES and packet.pos is not None:
                    self._holes.note(packet, stamp, FRAMING_BYTES[self._format], 1.5 / self.rate)
                if packet.stream is self._stream:
                    self._packets += 1
                    packet.opaque = [packet.size]  # PyAV tells these apart by identity, which small numbers share
                    yield packet
        except (av.FFmpegError, OSError) as error:
            reading.faults.append(f"The rest of the file cannot be read: {error.strerror}.")
        except IndexError:  # PyAV's answer to a stream that appears mid-file, once all packets have been read
            return

    def _check_rate(self, packets: list[Any]) -> None:
        """Believe the header's rate only if the timestamps bear it out."""
        ticks = sorted({packet.pts if packet.dts is None else packet.dts for packet in packets} - {None})
        if len(ticks) > 2 and self._format not in RAW_STREAMS:
            measured = 1 / float(np.median(np.diff(ticks)) * self._stream.time_base)
            self.rate = self.rate if math.isclose(measured, self.rate, rel_tol=0.06) else measured

    def _skip(
        self, packets: Iterator[Any], head: list[Any], start: float
    ) -> tuple[float | None, "array[int]", Iterator[Any]]:
        """Go to the last key frame before `start` without decoding, where packets can be counted as frames.

        Returns the first frame's timestamp, those of the frames passed, and the packets to decode.
        """
        passed, shown = array("q"), [packet.pts for packet in head if not packet.is_discard]
        countable = self._format in ("mov", "matroska") and self._codec.name in ("h264", "hevc", "mjpeg")
        if not (start and countable and shown and head[0].is_keyframe) or None in shown:
            return None, passed, packets
        origin, group = float(min(shown) * self._stream.time_base), list[Any]()
        for packet in packets:
            late = packet.pts is None or packet.pts * self._stream.time_base - origin > start
            if packet.is_keyframe and not late:
                group.clear()
            group.append(packet)
            if late or len(group) > 1000:  # a file may have no further key frame
                break
            if not packet.is_discard:
                passed.append(packet.pts)
        return origin, passed, itertools.chain(group, packets)

    def _decode(self, packets: Iterator[Any], start: float, reading: Reading) -> Iterator[Any]:
        import av

        # Elsewhere a sound packet may give no frame: a field, a hidden reference, a "nothing changed".
        one_to_one, missing = self._codec.name in ("h264", "hevc") and not start, 0
        for packet in itertools.chain(packets, [None]):
            within = (self.latest or 0) + 1 / self.rate >= start
            missing += packet is not None and not packet.is_discard
            try:
                frames = self._codec.decode(packet)
            except av.FFmpegError:
                reading.lost += within
                continue
            if packet is not None:
                flagged = packet.is_corrupt and within and not any(frame.is_corrupt for frame in frames)
                reading.damaged += self._flags.note(packet, flagged)
            missing -= len(frames)
            one_to_one = one_to_one and not any(frame.interlaced_frame for frame in frames)
            yield from frames
        if one_to_one:
            reading.lost = max(reading.lost, missing)

    def _check_ending(self, reading: Reading) -> None:
        """A cut file just ends, without an error: compare what was read with what the header promised."""
        missing = 0
        if self._format == "mov":
            missing = len(self._stream.index_entries) - self._packets
        elif self._format == "avi":
            missing = round((float(self._stream.frames * self._stream.time_base) - self._reached) * self.rate)
        elif self._format in ("matroska", "flv", "asf") and self._container.duration:
            short = self._container.duration / 1e6 - self._reached
            missing = round(short * self.rate) if short > 3.5 / self.rate else 0  # muxers round, and pad for B-frames
        if self._packets and missing > 0:
            reading.lost += missing
            reading.faults.append("The file ends before its header says it should.")

    def _check_holes(self, first: float, last: float, reading: Reading) -> None:
        for before, after in self._holes.spans:
            reading.lost += max(0, round((min(after, last) - max(before, first)) * self.rate) - 1)
