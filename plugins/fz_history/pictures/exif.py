"""EXIF: the camera, the dates and the program."""

import io
import mmap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import PIL.Image
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from fz_history import generated
from fz_history.facts import PEOPLE, PLACE, SERIAL, TEXT, Sheet, joined, text
from fz_history.pictures.maker_note import serial_number

DATES = (
    ("Taken", Tag.DateTimeOriginal, Tag.OffsetTimeOriginal),
    ("Digitised", Tag.DateTimeDigitized, Tag.OffsetTimeDigitized),
    ("Modified", Tag.DateTime, Tag.OffsetTime),
)
PERSONAL = {
    SERIAL: (Tag.BodySerialNumber, Tag.LensSerialNumber, Tag.CameraSerialNumber),
    PEOPLE: (Tag.Artist, Tag.CameraOwnerName, Tag.Copyright),
    TEXT: (Tag.ImageDescription,),
}
TURNS = {2: "mirrored", 3: "180°", 4: "flipped", 5: "transposed", 6: "90° right", 7: "transversed", 8: "90° left"}


@dataclass(frozen=True)
class Exif:
    """`tags` are those of the first directory and of the EXIF one; `thumbnail` those of the second."""

    tags: Mapping[int, Any]
    place: Mapping[int, Any]
    thumbnail: Mapping[int, Any]


class _MappedFile(io.BufferedIOBase):
    """A map as a stream. Pillow asks more of one than a map has, and `BytesIO` would copy a TIFF of any size."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data

    def read(self, size: int | None = -1) -> bytes:
        return self._data.read(size)

    def seek(self, offset: int, whence: Any = io.SEEK_SET) -> int:
        self._data.seek(offset, whence)
        return self._data.tell()

    def tell(self) -> int:
        return self._data.tell()


def read_exif(block: bytes | mmap.mmap, sheet: Sheet) -> Exif:
    """Each directory by itself, as one that is damaged leaves the others whole."""
    exif, found = PIL.Image.Exif(), dict[int, Any]()
    if not block:
        return Exif({}, {}, {})
    stream: Any = io.BytesIO(block) if isinstance(block, bytes) else _MappedFile(block)
    with sheet.reading("The EXIF"):
        # Given the header's values, Pillow also reads BigTIFF, and the RAW files whose signature is their maker's.
        exif.endian, exif.bigtiff = "<" if block[:2] == b"II" else ">", b"+" in block[2:4]
        first = block[8:16] if exif.bigtiff else block[4:8]
        exif.load_from_fp(stream, int.from_bytes(first, "little" if exif.endian == "<" else "big"))
        found[0] = dict(exif)
    for directory in (IFD.Exif, IFD.GPSInfo, IFD.IFD1) if found.get(0) else ():
        with sheet.reading("The EXIF"):
            found[directory] = exif.get_ifd(directory)
    return Exif(found.get(0, {}) | found.get(IFD.Exif, {}), found.get(IFD.GPSInfo, {}), found.get(IFD.IFD1, {}))


def describe_exif(exif: Exif, size: tuple[int, int] | None, sheet: Sheet) -> None:
    def field(tag: int) -> str:
        value = exif.tags.get(tag)
        if isinstance(value, str):  # Pillow reads UTF-8 as Latin-1. What follows a terminator is left-over memory.
            value = value.encode("latin-1", "replace").partition(b"\0")[0]
        return text(value)

    for name, tags in PERSONAL.items():
        sheet.add(name, *map(field, tags))
    make, model = field(Tag.Make), field(Tag.Model)
    sheet.add("Camera", model if model.startswith(make) else f"{make} {model}", notable=True)
    sheet.add("Lens", field(Tag.LensModel))
    programs = [field(Tag.Software), field(Tag.ProcessingSoftware)]
    sheet.add("Software", *programs, notable=True)
    for name, tag, zone in DATES:
        sheet.add(name, field(tag) and field(tag) + field(zone), notable=name != "Digitised")
    comment = _comment(exif.tags.get(Tag.UserComment))
    sheet.add(TEXT, comment)
    generated.note_generators(programs, sheet)
    generated.note_settings({"UserComment": comment, "ImageDescription": field(Tag.ImageDescription)}, sheet)
    if isinstance(note := exif.tags.get(Tag.MakerNote), bytes):
        sheet.add("Maker note", f"{len(note):,} bytes in the maker's own form, which may hold personal data")
        sheet.add(SERIAL, serial_number(note, make))
    sheet.add(PLACE, _place(exif.place))
    sheet.add("Exposure", _exposure(exif.tags))
    sheet.add("Turned for display", TURNS.get(exif.tags.get(Tag.Orientation, 1)))
    declared = exif.tags.get(Tag.ExifImageWidth), exif.tags.get(Tag.ExifImageHeight)
    if size and all(declared) and declared not in (size, size[::-1]):
        sheet.add("Size in the EXIF", "{}×{}, while the picture is {}×{}".format(*declared, *size))


def _comment(stored: object) -> str:
    """Its first 8 bytes name its encoding. Writers disagree on the order of UTF-16, so the zeros decide."""
    if not isinstance(stored, bytes):
        return text(stored)
    body = stored[8:]
    if stored.startswith(b"UNICODE"):
        return body.decode("utf-16-be" if body[::2].count(0) > body[1::2].count(0) else "utf-16-le", "replace")
    return text(body)


def _exposure(tags: Mapping[int, Any]) -> str:
    def positive(tag: int) -> float:
        value = tags.get(tag)
        return float(value) if hasattr(value, "denominator") and value > 0 else 0  # type: ignore[arg-type,operator]

    seconds = positive(Tag.ExposureTime)
    shutter = f"1/{1 / seconds:.0f} s" if 0 < seconds <= 0.25 else f"{seconds:.3g} s"
    forms = {Tag.FNumber: "f/{:.3g}", Tag.ISOSpeedRatings: "ISO {:.0f}", Tag.FocalLength: "{:.4g} mm"}
    return joined([shutter * bool(seconds), *(form.format(positive(t)) for t, form in forms.items() if positive(t))])


def _place(gps: Mapping[int, Any]) -> str:
    """Empty where a camera without a fix wrote zeros, or nothing."""
    parts = []
    for tag, side in ((GPS.GPSLatitude, GPS.GPSLatitudeRef), (GPS.GPSLongitude, GPS.GPSLongitudeRef)):
        stored = gps.get(tag, ())
        if isinstance(stored, str | bytes):  # against the standard, but a place all the same
            return joined([gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLongitude)])
        numbers = map(float, stored if isinstance(stored, tuple) else [stored])
        degrees = sum(number / 60**power for power, number in enumerate(numbers) if number == number)  # 0/0 is NaN
        parts.append((degrees, text(gps.get(side))))
    return ", ".join(f"{degrees:.6f}° {side}" for degrees, side in parts) * any(degrees for degrees, _ in parts)
