"""Data after the end of a file's own structure, which viewers ignore."""

import re

import fz
from fz_history.facts import Sheet, counted

SEARCHED_BYTES = 1 << 24
KINDS = {
    b"\xff\xd8\xff\xdb": "a JPEG",
    b"\xff\xd8\xff\xe0": "a JPEG",
    b"\xff\xd8\xff\xe1": "a JPEG",
    b"\x89PNG\r\n": "a PNG",
    b"ftyp": "a video",
    b"PK\x03\x04": "a ZIP archive",
    b"Rar!\x1a": "a RAR archive",
    b"%PDF-": "a PDF",
    b"SEFT": "Samsung's camera data",
}
# What follows may still be the video: its last box if the file is cut short, a large AVI's next part, the next frame.
VIDEO_GOES_ON = re.compile(rb".{4}(mdat|moo[fv])|RIFF.{4}AVIX", re.DOTALL)
SHORTEST_FILE = 12  # bytes; an end before this was not found


def describe_trailer(file: fz.File, sheet: Sheet) -> None:
    end = file.data.rfind(b"%%EOF") + len(b"%%EOF") if file.format == "PDF" else file.end()
    if end < SHORTEST_FILE or not (trailer := file.data[end : end + SEARCHED_BYTES]).strip(b"\r\n"):
        return
    if file.kind == "video" and (file.format == "mjpeg" or VIDEO_GOES_ON.match(trailer)):
        return
    where = f"{counted(len(file.data) - end, 'byte')} from byte {end:,}"
    if not trailer.strip(b"\0\xff\r\n ") and len(trailer) < SEARCHED_BYTES:
        return sheet.add("Trailing data", f"{where}, only padding")
    kinds = dict.fromkeys(kind for signature, kind in KINDS.items() if signature in trailer)
    where += f", with the signature of {' and '.join(kinds)}" * bool(kinds)
    listed = file.format == "MPO"
    sheet.add("Trailing data", where + "; the header lists pictures there" * listed, notable=not listed)
