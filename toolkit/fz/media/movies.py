"""Lists the videos in a file: its streams, what its edit list hides, and what was appended to it."""

import io
import itertools
import mmap
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from fz.errors import MediaError
from fz.media.jpeg import START, find_extent
from fz.media.parts import Contents, Slice, VideoPart, mapped
from fz.media.video_decoder import format_name, moving_streams, open_container

FEWEST_HIDDEN = 16  # frames in a row; no method judges fewer, and muxers hide a few as they round
MOST_APPENDED = 20

SIGNATURE = re.compile(
    rb".{4}(ftyp(?!M4[AB] )|moov|mdat|wide)|\x1a\x45\xdf\xa3|RIFF.{4}AVI |FLV\x01|\x30\x26\xb2\x75|YUV4MPEG2|DKIF|DHAV"
    rb"|\0\0\x01[\xb0\xb3\xba]|\0?\0\0\x01[\x09\x27\x40\x46\x67]|(.{4})?G.{187}(.{4})?G.{187}(.{4})?G.{187}(.{4})?G"
    rb"|OggS.{0,400}\x80theora|\x1f\x07\0[\x3f\xbf]|\x12\0\x0a|\x06\x0e\x2b\x34\x02\x05\x01\x01",
    re.DOTALL,
)
# Starts that are too long to occur by chance: a word to search for, its offset from the start, and the whole start.
_STARTS = (
    (b"ftyp", 4, re.compile(rb"\0\0\0[\x10-\xff]ftyp(?!avi[fs]|hei|m[is]f1|jp2|jxl|crx|M4[AB] )[\w ]{4}")),
    (b"\x1a\x45\xdf\xa3", 0, re.compile(rb".{4,48}(matroska|webm)", re.DOTALL)),
    (b"AVI LIST", 8, re.compile(rb"RIFF")),
)
_MOTION_PHOTO = re.compile(rb"MotionPhoto|MicroVideo")

Opener = Callable[[], BinaryIO]


def read_movie(path: Path) -> Contents:
    whole, *appended = _files_within(path)
    contents = read_container(whole[1])
    add_videos(contents, appended)
    return contents


def add_appended_videos(contents: Contents, path: Path) -> None:
    """Add the videos that follow a picture."""
    if appended := _files_within(path)[1:]:
        with mapped(path) as data:
            companion = len(appended) == 1 and bool(_MOTION_PHOTO.search(data))
        add_videos(contents, appended)
        if companion:
            contents.videos = [replace(part, name="the motion clip", companion=True) for part in contents.videos[:1]]


def add_videos(contents: Contents, appended: list[tuple[int, Opener]]) -> None:
    for start, opener in appended[:MOST_APPENDED]:
        name = f"the video appended at byte {start:,}"
        try:
            own = read_container(opener)
        except MediaError as error:
            contents.unread.append(f"{name.capitalize()} was not analysed. {error}")
            continue
        parts = [replace(part, name=f"{part.name} of {name}" if n else name) for n, part in enumerate(own.videos)]
        contents.videos = [*contents.videos, *parts]
        contents.unread += own.unread
    if appended[MOST_APPENDED:]:
        contents.unread.append(f"Only {MOST_APPENDED} of the {len(appended)} appended videos were analysed.")


def _files_within(path: Path) -> list[tuple[int, Opener]]:
    """The start of the file itself and of each video that was appended to it, each with a way to open it."""
    with mapped(path) as data:
        size, end = len(data), declared_end(data)
        starts = {start: word for word, offset, whole in _STARTS for start in _found(data, word, offset, whole)}
        if 0 < end < size and end not in starts and SIGNATURE.match(data[end : end + 1024]):
            starts[end] = b""
    ordered = sorted({0: b"", **starts}.items())
    files: list[tuple[int, Opener]] = []
    for number, (start, word) in enumerate(ordered):
        # Only a file of its own kind ends it. One of another kind may lie within it, as an attachment does.
        stop = next((later for later, kind in ordered[number + 1 :] if word and kind == word), size)
        files.append((start, partial(_open_slice, path, start, stop)))
    return files


def _open_slice(path: Path, start: int, stop: int) -> BinaryIO:
    return path.open("rb") if (start, stop) == (0, path.stat().st_size) else io.BufferedReader(Slice(path, start, stop))


def _found(data: mmap.mmap, word: bytes, offset: int, whole: re.Pattern[bytes]) -> Iterator[int]:
    position = offset - 1
    while (position := data.find(word, position + 1)) >= 0:
        if whole.match(data[position - offset : position + 64]):
            yield position - offset


def declared_end(data: mmap.mmap) -> int:
    """Where the file's own structure ends, for the formats that say; else 0."""
    if data[:3] == START:
        return find_extent(data).stop + 2
    if data[:4] == b"\x89PNG":
        return data.find(b"IEND\xaeB`\x82") + 8
    if data[:4] == b"RIFF":
        return 8 + int.from_bytes(data[4:8], "little")
    end = 0
    while data[4:8] == b"ftyp" and data[end + 4 : end + 8].isalpha():
        size = int.from_bytes(data[end : end + 4])
        size = int.from_bytes(data[end + 8 : end + 16]) if size == 1 else size
        if size < 8 or end + size > len(data):
            break
        end += size
    return end


def read_container(opener: Opener) -> Contents:
    """Each video stream, the main one first, and each stretch that an edit list hides."""
    with open_container(opener) as container:
        streams = [stream for stream in container.streams.video if stream.codec_context]
        moving, undecodable = moving_streams(container), len(container.streams.video) - len(streams)
        contents = Contents(format_name(container))
        shown = {stream.index: _shown_positions(stream) for stream in moving if contents.format == "mov"}
        numbers = {stream.index: number for number, stream in enumerate(container.streams.video, 1)}
        parts = [VideoPart(opener, f"stream {numbers[stream.index]}", stream.index) for stream in moving]
        if stills := len(streams) - len(moving):
            contents.notes.append(f"Still pictures beside the video, such as a cover, were left out: {stills}.")
    if undecodable:
        contents.unread.append(f"Video streams in a codec that fz cannot decode were left out: {undecodable}.")
    contents.videos, contents.facts["frames_hidden"] = [*parts], 0
    for part in parts:
        for first, last, times in _hidden_runs(part, shown.get(part.stream)):
            name = f"stored frames {first} to {last}" + (f" of {part.name}" if len(parts) > 1 else "")
            contents.facts["frames_hidden"] += last - first + 1
            if last - first + 1 >= FEWEST_HIDDEN:
                contents.notes.append(f"An edit list hides {last - first + 1} frames from players: {name}.")
                contents.videos.append(replace(part, name=f"hidden {name}", hidden=times))
            else:
                contents.notes.append(f"An edit list hides {name} from players; they are too few to analyse.")
    return contents


def _shown_positions(stream: Any) -> set[int] | None:
    """Where the frames that players show lie in the file; None if that is all of them."""
    positions = {entry.pos for entry in stream.index_entries if not entry.is_discard}
    return positions if len(positions) < stream.frames else None


def _hidden_runs(part: VideoPart, shown: set[int] | None) -> Iterator[tuple[int, int, tuple[float, float]]]:
    """First and last frame, and start and end in seconds, as they are with the edit list set aside."""
    import av

    if shown is None:
        return
    stored = []
    with open_container(part.open, edit_list=False) as container:
        stream = container.streams[part.stream]
        try:
            for packet in container.demux(stream):
                if packet.size and packet.pts is not None:
                    stored.append((float(packet.pts * stream.time_base), packet.pos not in shown))
        except av.FFmpegError:  # reading the frames will name the damage
            return
    stored.sort()
    for hidden, run in itertools.groupby(range(len(stored)), lambda index: stored[index][1]):
        if hidden:
            indices = list(run)
            first, last = (round(stored[index][0] - stored[0][0], 6) for index in (indices[0], indices[-1]))
            yield indices[0], indices[-1], (first, last + 1e-6)
