"""Finds the blocks of metadata in each picture format, without decoding any pixels."""

import contextlib
import mmap
import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import PIL.Image

import fz
from fz_history import boxes
from fz_history.xmp import MOST_BYTES

EXIF_LEAD, XMP_LEAD, PHOTOSHOP_LEAD = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"
TIFF_HEADER = re.compile(rb"II[*+]\0|MM\0[*+]|IIR[OS]|IIU\0")
SEARCHED_BYTES = 1 << 20  # from the start of a format that is not taken apart here
APP1, APP13, COMMENT, SCAN = 0xE1, 0xED, 0xFE, 0xDA
MARKER = re.compile(rb"\xff([^\0\xff\x01\xd0-\xd9])(..)", re.DOTALL)  # those that have a length


class Segment(NamedTuple):
    """One of a JPEG's header. `start` is where its `body` lies in the file."""

    code: int
    start: int
    body: bytes


@dataclass
class Blocks:
    """`exif` begins with its TIFF header, and `texts` are comments by their keys."""

    exif: bytes | mmap.mmap = b""
    xmp: bytes = b""
    photoshop: bytes = b""
    texts: dict[str, str] = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)


def fill_blocks(file: fz.File, blocks: Blocks) -> None:
    """In place, so that what was read before any damage is kept."""
    data = file.data
    if data[:2] == b"\xff\xd8":
        _from_jpeg(data, blocks)
    elif file.format == "PNG":
        _from_png(data, blocks)
    elif TIFF_HEADER.match(data):
        blocks.exif = data
    elif file.format == "JPEG XL":
        blocks.exif, blocks.xmp = _from_header(boxes.content(data, "Exif")), boxes.content(data, "xml ")
    elif file.format == "RAW":
        blocks.exif = _from_header(data[:SEARCHED_BYTES])
    else:
        _with_pillow(file, blocks)


def _from_header(block: bytes) -> bytes:
    header = TIFF_HEADER.search(block)
    return block[header.start() :] if header else b""


def _from_jpeg(data: mmap.mmap, blocks: Blocks) -> None:
    position = 2
    while (marker := MARKER.search(data, position)) and marker[1][0] != SCAN:
        position = marker.end() + max(int.from_bytes(marker[2]) - 2, 0)
        blocks.segments.append(Segment(marker[1][0], marker.end(), data[marker.end() : position]))

    def bodies(code: int, lead: bytes) -> list[bytes]:
        return [one.body[len(lead) :] for one in blocks.segments if one.code == code and one.body.startswith(lead)]

    # A block that is too long for one segment goes on in the next.
    blocks.exif, blocks.photoshop = b"".join(bodies(APP1, EXIF_LEAD)), b"".join(bodies(APP13, PHOTOSHOP_LEAD))
    blocks.xmp = b"".join(bodies(APP1, XMP_LEAD)[:1])
    blocks.texts["Comment"] = b" ".join(bodies(COMMENT, b"")).decode(errors="replace")


def _png_chunks(data: mmap.mmap) -> Iterator[tuple[bytes, bytes]]:
    position = 8
    while position + 12 <= len(data) and (kind := data[position + 4 : position + 8]) != b"IEND":
        stop = position + 8 + int.from_bytes(data[position : position + 4])
        if kind in (b"eXIf", b"tIME", b"tEXt", b"zTXt", b"iTXt"):
            yield kind, data[position + 8 : stop]
        position = stop + 4


def _from_png(data: mmap.mmap, blocks: Blocks) -> None:
    """Pillow decodes the picture to reach the chunks that follow it."""
    unpacked = 0
    for kind, body in _png_chunks(data):
        if kind == b"eXIf":
            blocks.exif = _from_header(body)
        elif kind == b"tIME":
            blocks.texts["tIME"] = "{}-{:02}-{:02} {:02}:{:02}:{:02}Z".format(*struct.unpack(">H5B", body))
        else:
            key, value = _png_text(kind, body, max(MOST_BYTES - unpacked, 1))
            unpacked += len(value)
            if key == "XML:com.adobe.xmp":
                blocks.xmp = value
            elif key in ("Raw profile type exif", "Raw profile type APP1"):  # ImageMagick's: a name, a length and hex
                blocks.exif = _from_header(bytes.fromhex(value.split(None, 2)[2].decode()))
            else:
                blocks.texts[key] = value.decode("utf-8" if kind == b"iTXt" else "latin-1", "replace")


def _png_text(kind: bytes, body: bytes, most_bytes: int) -> tuple[str, bytes]:
    key, _, value = body.partition(b"\0")
    packed = kind == b"zTXt" or (kind == b"iTXt" and value[0] == 1)
    value = value[2:].split(b"\0", 2)[2] if kind == b"iTXt" else value[packed:]
    return key.decode("latin-1"), zlib.decompressobj().decompress(value, most_bytes) if packed else value


def _with_pillow(file: fz.File, blocks: Blocks) -> None:
    with file.path.open("rb") as stream, contextlib.suppress(PIL.UnidentifiedImageError):  # a plugin's own format
        if file.format == "HEIF":
            import pillow_heif

            info = pillow_heif.open_heif(stream).info
        else:
            picture = PIL.Image.open(stream)
            resources = {number: value for number, _, value in getattr(picture, "resources", ())}  # Photoshop's
            info = {"exif": resources.get(1058), "xmp": resources.get(1060)} | picture.info
        blocks.exif, blocks.xmp = _from_header(info.get("exif") or b""), info.get("xmp") or b""
        blocks.texts["Comment"] = bytes(info.get("comment") or b"").decode(errors="replace")


def photoshop_resources(block: bytes) -> dict[int, bytes]:
    """By their numbers. Names and contents are padded to even lengths."""
    resources, position = {}, 0
    while block[position : position + 4] == b"8BIM":
        size_at = position + 6 + (block[position + 6] + 2) // 2 * 2
        size = int.from_bytes(block[size_at : size_at + 4])
        resources[int.from_bytes(block[position + 4 : position + 6])] = block[size_at + 4 : size_at + 4 + size]
        position = size_at + 4 + size + size % 2
    return resources
