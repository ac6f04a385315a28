"""All that a picture file says of itself."""

import re

from PIL.ExifTags import Base as Tag

import fz
from fz_history import generated
from fz_history.facts import PEOPLE, PLACE, TEXT, Sheet
from fz_history.pictures.blocks import Blocks, fill_blocks, photoshop_resources
from fz_history.pictures.exif import describe_exif, read_exif
from fz_history.pictures.jpeg import describe_jpeg
from fz_history.previews.find import Preview, exif_previews, listed_previews, photoshop_previews
from fz_history.xmp import Xmp, describe_xmp, thumbnails

TEXT_FIELDS = {
    "Software": "Software",
    "Creation Time": "Created",
    "tIME": "Modified",
    "Author": PEOPLE,
    "Copyright": PEOPLE,
    **dict.fromkeys(("Comment", "comment", "Title", "Description", "parameters", "prompt"), TEXT),
}
# Programs that sign their work in a comment. Only the signature is printed, as the rest is free text.
SIGNATURES = re.compile(
    r"Created with (The )?GIMP|gd-jpeg v[\d.]+|Lavc[\d.]+|File written by Adobe Photoshop|LEAD Technologies"
    r"|Intel\(R\) JPEG Library|AppleMark|Optimized by JPEGmini|Compressed by jpeg-recompress"
)
IPTC_RESOURCE = 1028
IPTC_FIELDS = {80: PEOPLE, 116: PEOPLE, 90: PLACE, 92: PLACE, 95: PLACE, 101: PLACE, 105: TEXT, 120: TEXT}
IPTC_CREDIT = 110


def describe_picture(file: fz.File, sheet: Sheet) -> list[Preview]:
    """Returns the previews that the metadata holds."""
    blocks, previews, size = Blocks(), [], _size(file)
    with sheet.reading("The header"):
        fill_blocks(file, blocks)
    exif = read_exif(blocks.exif, sheet)
    turn = exif.tags.get(Tag.Orientation, 1)
    with sheet.reading("The EXIF"):
        describe_exif(exif, size, sheet)
    with sheet.reading("The previews"):
        previews += exif_previews(blocks.exif, exif, turn)
        previews += listed_previews(file.data, blocks.segments, turn, sheet)
    _describe_texts(blocks.texts, sheet)
    with sheet.reading("The XMP"):
        if packet := blocks.xmp or exif.tags.get(Tag.XMLPacket):
            describe_xmp(
                xmp := Xmp.parse(packet.encode("latin-1") if isinstance(packet, str) else bytes(packet)), sheet
            )
            previews += [Preview("XMP thumbnail", data, turn) for data in thumbnails(xmp)]
    with sheet.reading("Photoshop's block"):
        resources = photoshop_resources(blocks.photoshop or bytes(exif.tags.get(Tag.ImageResources, b"")))
        previews += photoshop_previews(resources, turn)
        _describe_iptc(resources.get(IPTC_RESOURCE, b""), sheet)
    with sheet.reading("The JPEG tables"):
        describe_jpeg(blocks.segments, sheet)
    present = {"EXIF": blocks.exif, "XMP": blocks.xmp, "Photoshop's block": blocks.photoshop}
    present |= {"text": "".join(blocks.texts.values()).encode()}
    sheet.add(
        "Metadata",
        ", ".join(name for name, block in present.items() if block) or "No EXIF, XMP or comment",
        notable=not any(present.values()),
    )
    # The camera renders a RAW file's previews with corrections of the lens that fz does not make.
    return [] if file.format == "RAW" or not size else previews


def _size(file: fz.File) -> tuple[int, int] | None:
    """None if the first of its pages cannot be decoded."""
    try:
        return file.image().width, file.image().height
    except fz.MediaError:
        return None


def _describe_texts(texts: dict[str, str], sheet: Sheet) -> None:
    for key, name in TEXT_FIELDS.items():
        sheet.add(name, texts.get(key), notable=name not in (PEOPLE, TEXT))
    if signature := SIGNATURES.search(texts.get("Comment", "")):
        sheet.add("Software", signature[0], notable=True)
    generated.note_generators((texts.get(key, "") for key in ("Software", "Source")), sheet)
    generated.note_settings(texts, sheet)


def _describe_iptc(block: bytes, sheet: Sheet) -> None:
    position = 0
    while block[position : position + 1] == b"\x1c" and position + 5 <= len(block):
        record, number = block[position + 1 : position + 3]
        start, position = position + 5, position + 5 + int.from_bytes(block[position + 3 : position + 5])
        if record == 2 and number in IPTC_FIELDS:
            sheet.add(IPTC_FIELDS[number], block[start:position])
        elif record == 2 and number == IPTC_CREDIT:
            generated.note_generators([block[start:position].decode(errors="replace")], sheet)
