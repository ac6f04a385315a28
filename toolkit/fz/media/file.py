"""A file as it is stored, for the methods that judge its bytes and packets rather than what it shows."""

import contextlib
import mmap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fz.errors import MediaError
from fz.media.image import Image
from fz.media.movies import declared_end
from fz.media.parts import Contents, Kind, VideoPart
from fz.media.video_decoder import format_name, moving_streams, open_container

_PROPERTIES = {
    "video": ("width", "height", "pix_fmt", "average_rate", "sample_aspect_ratio"),
    "audio": ("sample_rate", "channels"),
}


@dataclass(frozen=True)
class Stream:
    """What a container declares of one stream.

    Attributes
    ----------
    kind : "video", "audio", "subtitle", "data" or "attachment"
    codec : FFmpeg's name for it; empty if FFmpeg cannot decode it
    duration : in seconds
    header : the codec's own set-up, such as H.264's parameter sets
    properties : `profile`, `bit_rate` and, by kind, `width`, `height`, `pix_fmt`, `average_rate`,
        `sample_aspect_ratio`, `sample_rate` and `channels`; only those that are declared
    """

    index: int
    kind: str
    codec: str
    duration: float | None
    tags: dict[str, str]
    header: bytes
    properties: dict[str, Any]


@dataclass(frozen=True)
class Container:
    """What a video file's header declares. `duration` is in seconds, and `main` is the index of the main video."""

    format: str
    duration: float | None
    tags: dict[str, str]
    streams: tuple[Stream, ...]
    main: int


@dataclass(frozen=True)
class Packet:
    """One coded piece of a stream, usually a frame.

    Attributes
    ----------
    time, decode_time : its timestamps as stored, in seconds; None where it has none
    hidden : whether an edit list keeps it from being shown
    """

    time: float | None
    decode_time: float | None
    key: bool
    hidden: bool
    data: memoryview = field(repr=False)


@dataclass(frozen=True)
class File:
    """A file of any media, read-only. `data` maps its bytes without loading them: slice it, or search it."""

    path: Path
    data: mmap.mmap = field(repr=False)
    _contents: Contents = field(repr=False)

    @property
    def kind(self) -> Kind:
        return self._contents.kind

    @property
    def format(self) -> str:
        return self._contents.format

    @property
    def tags(self) -> dict[str, str]:
        """What a PDF says of itself, such as its `Producer`. It may be compressed, and so not in `data`."""
        return dict(self._contents.tags)

    def end(self) -> int:
        """Where the file's own structure ends, if it is a JPEG, a PNG, or made of RIFF chunks or ISO boxes; else 0."""
        return declared_end(self.data)

    def image(self) -> Image:
        """The main picture of a picture file, from the one decode that all methods share."""
        if self.kind != "image":
            raise MediaError(f"This is a {self.kind}, not a picture.")
        return self._contents.pictures[0].image()

    def container(self) -> Container:
        """The header of the file's first video."""
        with self._opened() as (container, main):
            streams = tuple(map(_stream, container.streams))
            duration = container.duration and container.duration / 1e6
            return Container(format_name(container), duration, dict(container.metadata), streams, main)

    def packets(self, stream: int | None = None) -> Iterator[Packet]:
        """Those of the main video, or of another stream, in stored order and up to any damage. None is decoded."""
        import av

        with self._opened() as (container, main), contextlib.suppress(av.FFmpegError, IndexError):
            for packet in container.demux(container.streams[main if stream is None else stream]):
                if packet.size:
                    time, decode_time = (_seconds(ticks, packet) for ticks in (packet.pts, packet.dts))
                    data = memoryview(packet).toreadonly()
                    yield Packet(time, decode_time, packet.is_keyframe, packet.is_discard, data)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Any, int]]:
        if not self._contents.videos:
            raise MediaError("The file holds no video.")
        part = self._contents.videos[0]
        with open_container(part.open) as container:
            yield container, _main_stream(part)


def _main_stream(part: VideoPart) -> int:
    if part.stream is not None:
        return part.stream
    with open_container(part.open) as container:  # one of its own, as looking may use up packets
        return int(moving_streams(container)[0].index)


def _seconds(ticks: int | None, owner: Any) -> float | None:
    return None if ticks is None or not owner.time_base else float(ticks * owner.time_base)


def _stream(stream: Any) -> Stream:
    codec = stream.codec_context
    names = ("profile", "bit_rate", *_PROPERTIES.get(stream.type, ())) if codec else ()
    return Stream(
        stream.index,
        stream.type,
        codec.codec.canonical_name if codec else "",
        _seconds(stream.duration, stream),
        dict(stream.metadata),
        (codec and codec.extradata) or b"",
        {name: value for name in names if (value := getattr(stream, name))},
    )
