"""Reads JPEG files, whole or damaged, and tells them from streams of JPEG frames."""

import io
import mmap
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.media.image import Image, check_size, displayed
from fz.media.parts import MOST_PICTURES, Contents, PicturePart, mapped

START, END = b"\xff\xd8\xff", b"\xff\xd9"
FEWEST_FRAMES = 3  # two pictures in a row are pages
MOST_BETWEEN_FRAMES = 512  # bytes: a network camera puts an HTTP header before each

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # not a stuffed byte, a restart marker or padding
_FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = (0xC2, 0xCA)
_SCAN, _END_OF_IMAGE, _APP2 = 0xDA, 0xD9, 0xE2
_BETWEEN_SCANS = frozenset({0xC4, 0xCC, _SCAN, 0xDB, 0xDC, 0xDD, 0xFE, *range(0xE0, 0xF0)})
_LOSSES = re.compile("premature end|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)  # libjpeg's words


@dataclass(frozen=True)
class Extent:
    """Where one JPEG lies among a file's bytes, and what its header says.

    Attributes
    ----------
    stop : where its data stops, before any end marker
    ended : whether an end marker follows
    indexed : whether it lists the pictures that follow it as its previews or maps (MPF)
    to_come : the coefficients of a block, over all components, whose last scan has not begun
    """

    start: int
    stop: int
    ended: bool = False
    size: tuple[int, int] = (0, 0)
    bits: int = 8
    indexed: bool = False
    to_come: int = 64


def find_extent(data: bytes | mmap.mmap, start: int = 0) -> Extent:
    """Follow the segments, up to the end marker, a marker that has no place there, or the end of the data."""
    extent, position, scanned, progressive = Extent(start, len(data)), start + 2, False, False
    while marker := _MARKER.search(data, position):
        code, position = marker[0][1], marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if code == _END_OF_IMAGE or (scanned and (extent.to_come <= 0 or code not in _BETWEEN_SCANS)):
            return replace(extent, stop=marker.start(), ended=code == _END_OF_IMAGE)
        if position > len(data):
            return replace(extent, stop=marker.start())
        body = data[marker.end() + 2 : min(position, marker.end() + 16)]
        if code in _FRAME_HEADERS and len(body) >= 6:
            size, progressive = (int.from_bytes(body[3:5]), int.from_bytes(body[1:3])), code in _PROGRESSIVE
            extent = replace(extent, bits=body[0], size=size, to_come=64 * body[5])
        elif code == _APP2 and body.startswith(b"MPF\0"):
            extent = replace(extent, indexed=True)
        elif code == _SCAN and len(body) >= 6:
            first, last, bits = body[-3:]
            finished = (last - first + 1) * (bits & 0x0F == 0) if progressive else 64
            extent, scanned = replace(extent, to_come=extent.to_come - body[0] * finished), True
    return extent


def _in_a_row(data: bytes | mmap.mmap, most: int) -> list[Extent]:
    """The JPEGs that follow each other from the start of the data, but for the previews and maps of the first."""
    extents = [find_extent(data)]
    while len(extents) < most and not extents[0].indexed:
        start = data.find(START, extents[-1].stop, extents[-1].stop + MOST_BETWEEN_FRAMES)
        if start < 0:
            break
        extents.append(find_extent(data, start))
    return extents


def is_motion_jpeg(head: bytes, path: Path) -> bool:
    if not head.startswith(START) or path.suffix.lower() in (".mjpeg", ".mjpg"):
        return head.startswith(START)
    with mapped(path) as data:
        extents = _in_a_row(data, FEWEST_FRAMES)
    return len(extents) == FEWEST_FRAMES and len({extent.size for extent in extents}) == 1


def read_jpeg(path: Path) -> Contents:
    with mapped(path) as data:
        first, *others = _in_a_row(data, MOST_PICTURES + 1)
        # Cameras append previews without listing them. One of those is far smaller than the picture.
        extents = [first, *(extent for extent in others if 2 * max(extent.size) > max(first.size))]
        streams = [data[extent.start : extent.stop] + END for extent in extents]
    check_size(*first.size)
    parts = [
        PicturePart(partial(_decode, stream, extent), f"picture {number}")
        for number, (stream, extent) in enumerate(zip(streams, extents, strict=True), 1)
    ]
    notes = [] if first.ended else ["The JPEG has no end marker where its data stops."]
    return Contents("MPO" if first.indexed else "JPEG", parts, notes=notes)


def _decode(stream: bytes, extent: Extent) -> Image:
    """`stream` has an end marker, at which libjpeg fills whatever is missing with grey."""
    from PIL.JpegImagePlugin import JpegImageFile

    if not all(extent.size):
        raise MediaError("The picture is damaged or cut short: its header cannot be read.")
    check_size(*extent.size)
    if extent.bits == 8:
        return Image.from_array(displayed(JpegImageFile(io.BytesIO(stream))), _damage(stream, extent))
    return Image.from_array(_deep(stream), None if extent.ended else "The JPEG may be cut short.")


def _deep(stream: bytes) -> NDArray[Any]:
    import imagecodecs

    return np.asarray(imagecodecs.jpeg8_decode(stream))


def _damage(stream: bytes, extent: Extent) -> str | None:
    """Pillow hides libjpeg's warnings. They come from the entropy decoder, so the smallest size will do."""
    import simplejpeg

    lost = extent.to_come > 0 and not extent.ended
    try:
        simplejpeg.decode_jpeg(stream, colorspace="GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        lost |= bool(_LOSSES.search(str(warning)))
    cause = "its data is corrupt or ends early" if extent.ended else "its data breaks off"
    return f"The JPEG is damaged: {cause}, so a part of the picture is lost." if lost else None
