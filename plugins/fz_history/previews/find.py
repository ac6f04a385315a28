"""The previews that a file declares as such. Other embedded pictures may be other shots, and are never compared."""

import io
import mmap
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image
import PIL.ImageOps
from PIL.ExifTags import Base as Tag

from fz_history.facts import Sheet, counted
from fz_history.pictures.blocks import Segment
from fz_history.pictures.exif import Exif, read_exif
from fz_history.previews.align import Pixels

SHOWN_SIDE = 480  # pixels; a larger preview is decoded at a fraction of its size
MOST_PIXELS = 50_000_000
PHOTOSHOP_THUMBNAIL, PHOTOSHOP_HEADER_BYTES = 1036, 28
APP2, MPF_LEAD, MPF_ENTRIES = 0xE2, b"MPF\0", 0xB002
JPEG_START = b"\xff\xd8\xff\xdb\0"  # with its tables first, as cameras write a preview
MPF_PREVIEW = 0x01  # the class of "large thumbnails" in CIPA DC-007


@dataclass(frozen=True)
class Preview:
    """A JPEG, with the EXIF orientation of the picture that it stands for."""

    name: str
    data: bytes
    orientation: int

    def decoded(self) -> tuple[Pixels, tuple[int, int]]:
        """As displayed, and its stored size."""
        picture = PIL.Image.open(io.BytesIO(self.data), formats=["JPEG"])
        size = picture.size
        if size[0] * size[1] > MOST_PIXELS:
            raise ValueError("too large for a preview")
        picture.thumbnail((SHOWN_SIDE, SHOWN_SIDE), PIL.Image.Resampling.BOX, reducing_gap=1.0)
        bare = PIL.Image.fromarray(np.asarray(picture.convert("RGB")))
        bare.getexif()[Tag.Orientation] = self.orientation
        return np.asarray(PIL.ImageOps.exif_transpose(bare)), size

    def is_whole(self) -> bool:
        """A decoder fills what is lost with grey or garbage, which would pass for a difference."""
        import simplejpeg

        try:
            simplejpeg.decode_jpeg(self.data, "GRAY", min_height=1, min_width=1, strict=True)
        except ValueError:
            return False
        return True


def exif_previews(block: bytes | mmap.mmap, exif: Exif, orientation: int) -> list[Preview]:
    start, size = exif.thumbnail.get(Tag.JpegIFOffset), exif.thumbnail.get(Tag.JpegIFByteCount)
    previews = [Preview("EXIF thumbnail", block[start : start + size], orientation)] if start and size else []
    note = exif.tags.get(Tag.MakerNote)
    if isinstance(note, bytes) and (start := note.find(JPEG_START)) >= 0 and b"\xff\xd9" in note[start:]:
        previews.append(Preview("Maker's preview", note[start:], orientation))
    return previews


def photoshop_previews(resources: Mapping[int, bytes], orientation: int) -> list[Preview]:
    data = resources.get(PHOTOSHOP_THUMBNAIL, b"")[PHOTOSHOP_HEADER_BYTES:]
    return [Preview("Photoshop thumbnail", data, orientation)] if data else []


def listed_previews(data: mmap.mmap, segments: Sequence[Segment], orientation: int, sheet: Sheet) -> list[Preview]:
    """Those in a JPEG's list of further pictures (MPF), which has the form of EXIF."""
    previews, others = list[Preview](), 0
    for segment in [one for one in segments if one.code == APP2 and one.body.startswith(MPF_LEAD)][:1]:
        block, origin = segment.body.removeprefix(MPF_LEAD), segment.start + len(MPF_LEAD)
        entries = read_exif(block, sheet).tags[MPF_ENTRIES]
        for kind, size, start, _ in struct.iter_unpack("<4L" if block[:2] == b"II" else ">4L", entries):
            stored = data[origin + start : origin + start + size]
            if start and kind >> 16 & 0xFF == MPF_PREVIEW and stored.startswith(b"\xff\xd8"):
                previews.append(Preview(f"Large preview {len(previews) + 1}", stored, orientation))
            elif start:
                others += 1
    if others:
        sheet.add("Further pictures", f"{counted(others, 'picture')} listed, such as a gain map; not compared")
    return previews
