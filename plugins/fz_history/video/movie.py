"""What the boxes of an MP4 or QuickTime file say beyond FFmpeg's tags: edit lists, rotation, a later date, XMP."""

import itertools
import math
import mmap
import struct
from datetime import datetime, timedelta

from fz_history import boxes
from fz_history.facts import Sheet
from fz_history.xmp import Xmp, describe_xmp

EPOCH = datetime(1904, 1, 1)
XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
MOST_LISTED = 10  # edits of one track, and boxes


def describe_movie(data: mmap.mmap, sheet: Sheet) -> None:
    kinds = [kind for kind, _ in itertools.groupby(box.kind for box in boxes.children(data) if box.kind.isalnum())]
    sheet.add("Boxes", b" ".join(kinds[:MOST_LISTED]) + b" ..." * (len(kinds) > MOST_LISTED))
    if not (header := boxes.content(data, "moov/mvhd")):
        return
    created, modified, movie_ticks = _times(header)
    if modified and modified != created:
        sheet.add("Modified", f"{EPOCH + timedelta(seconds=modified):%Y-%m-%dT%H:%M:%SZ}", notable=True)
    for number, track in enumerate(boxes.find(data, "moov/trak"), 1):
        cosine, sine = struct.unpack(">2l", boxes.content(data, "tkhd", track)[-44:-36])
        if angle := round(math.degrees(math.atan2(sine, cosine))) % 360:
            sheet.add("Turned for display", f"{angle}° right")
        if stored := boxes.content(data, "edts/elst", track):
            edits = _edits(stored, movie_ticks, _times(boxes.content(data, "mdia/mdhd", track))[2])
            more = [f"{len(edits) - MOST_LISTED:,} more"] * (len(edits) > MOST_LISTED)
            spliced = sum("from" in edit for edit in edits) > 1
            sheet.add(f"Edit list of stream {number}", ", then ".join(edits[:MOST_LISTED] + more), notable=spliced)
    own = (box for box in boxes.find(data, "uuid") if data[box.start : box.start + len(XMP_UUID)] == XMP_UUID)
    packet = next((data[box.start + len(XMP_UUID) : box.stop] for box in own), boxes.content(data, "moov/udta/XMP_"))
    if packet:
        describe_xmp(Xmp.parse(packet), sheet)


def _times(header: bytes) -> tuple[int, ...]:
    """Of a movie or a track: when it was made and changed, in seconds, and its ticks a second."""
    return struct.unpack_from(">QQL" if header[0] else ">LLL", header, 4)


def _edits(stored: bytes, movie_ticks: int, track_ticks: int) -> list[str]:
    edits = []
    for length, start, rate in struct.iter_unpack(">Qql" if stored[0] else ">Lll", stored[8:]):
        span = f"{length / movie_ticks:.3f} s" if length else "all"
        speed = f" at {rate / 0x10000:g} times the speed" * (rate != 0x10000)
        edits.append(f"{span} of nothing" if start < 0 else f"{span} from {start / track_ticks:.3f} s{speed}")
    return edits
