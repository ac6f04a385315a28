"""What a PDF, Word or PowerPoint file says of its making."""

import mmap
import re
import zipfile
from collections import Counter

import fz
from fz_history.facts import PEOPLE, TEXT, Sheet, counted
from fz_history.xmp import MOST_BYTES, Xmp, describe_xmp, parse_xml

PDF_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(Z|[+-]\d\d)?'?(\d\d)?.*")
SECTION_END = re.compile(rb"startxref\s+(\d+)\s+%%EOF")
CROSS_REFERENCES = re.compile(rb"\s*(xref|\d+\s+\d+\s+obj)")
OFFICE_FIELDS = {
    "Application": "Software",
    "AppVersion": "Software version",
    "created": "Created",
    "modified": "Modified",
    "lastPrinted": "Printed",
    "revision": "Revision number",
    "TotalTime": "Minutes of editing",
    **dict.fromkeys(("creator", "lastModifiedBy", "Company"), PEOPLE),
    **dict.fromkeys(("title", "subject", "description", "keywords"), TEXT),
}
NOTABLE = ("Software", "Created", "Modified")


def describe_document(file: fz.File, sheet: Sheet) -> None:
    if file.format == "PDF":
        _describe_pdf(file, sheet)
    elif file.data[:2] == b"PK":
        with sheet.reading("The document's properties"):
            _describe_office(file, sheet)


def _describe_pdf(file: fz.File, sheet: Sheet) -> None:
    sheet.add("Producer", file.tags.get("Producer"), notable=True)
    sheet.add("Software", file.tags.get("Creator"), notable=True)
    for key, name in (("CreationDate", "Created"), ("ModDate", "Modified")):
        sheet.add(name, _pdf_date(file.tags.get(key, "")), notable=True)
    sheet.add(PEOPLE, file.tags.get("Author"))
    sheet.add(TEXT, *map(file.tags.get, ("Title", "Subject", "Keywords")))
    if earlier := revision_ends(file.data)[:-1]:
        ends = ", ".join(f"{end:,}" for end in earlier)
        words = f"{len(earlier):,}, as after signing, annotating or editing; earlier versions end at byte {ends}"
        sheet.add("Later revisions", words, notable=True)
    else:
        sheet.add("Later revisions", "None appended")
    if file.data.find(b"/ByteRange") >= 0:
        sheet.add("Digital signature", "Present; fz does not verify it", notable=True)
    with sheet.reading("The XMP"):
        if xmp := _own_xmp(file.data, file.tags.get("Producer")):
            describe_xmp(xmp, sheet)


def _pdf_date(stored: str) -> str:
    if not (match := PDF_DATE.fullmatch(stored)):
        return stored
    zone = match[7] or ""
    return match.expand(r"\1-\2-\3 \4:\5:\6") + (f"{zone}:{match[8] or '00'}" if zone[1:] else zone)


def revision_ends(data: bytes | mmap.mmap) -> list[int]:
    """The length of the file as it was after each save that only appended to it.

    Not every end marker ends a version: a linearised file has one after its first page, an attached PDF has its own,
    and Word adds a second table without any object.
    """
    ends, origin = [0], max(data.find(b"%PDF-", 0, 1024), 0)
    for match in SECTION_END.finditer(data):
        table = origin + int(match[1])
        if not (origin < table and ends[-1] <= table < match.start() and CROSS_REFERENCES.match(data, table)):
            continue
        if data.find(b"endobj", ends[-1], match.start()) < 0 and ends[1:]:
            ends.pop()
        ends.append(match.end())
    return ends[1:]


def _own_xmp(data: mmap.mmap, producer: str | None) -> Xmp | None:
    """The last packet that names the document's producer, as the figures within it have packets too."""
    end = len(data)
    while (start := data.rfind(b"<x:xmpmeta", 0, end)) >= 0:
        stop = data.find(b"</x:xmpmeta>", start, min(end, start + MOST_BYTES))
        if stop > 0 and data.find(b":Producer", start, stop) > 0:
            xmp = Xmp.parse(data[start:stop] + b"</x:xmpmeta>")
            if not producer or producer.strip() in xmp.values("Producer"):
                return xmp
        end = start
    return None


def _describe_office(file: fz.File, sheet: Sheet) -> None:
    with zipfile.ZipFile(file.path) as package:
        names = set(package.namelist())
        for name in sorted(names & {"docProps/app.xml", "docProps/core.xml"}):
            for element in parse_xml(package.read(name)):
                if label := OFFICE_FIELDS.get(element.tag.rpartition("}")[2]):
                    sheet.add(label, element.text, notable=label in NOTABLE)
        if "word/document.xml" in names:
            marks = Counter(re.findall(rb"<w:(ins|del) ", package.read("word/document.xml")))
            changes = f"{counted(marks[b'ins'], 'insertion')} and {counted(marks[b'del'], 'deletion')}"
            sheet.add("Tracked changes", changes if marks else "None", notable=bool(marks))
