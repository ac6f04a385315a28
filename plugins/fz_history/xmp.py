"""XMP: the programs, dates and edits that a file records."""

import base64
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, fromstring

from fz_history import generated
from fz_history.facts import PEOPLE, PLACE, SERIAL, TEXT, Sheet, counted, joined

MOST_BYTES = 1 << 24
MOST_EVENTS = 12
NOT_IN_XML = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]")  # which writers copy from EXIF all the same
DATES = {
    "DateTimeOriginal": "Taken (XMP)",
    "CreateDate": "Created (XMP)",
    "ModifyDate": "Modified (XMP)",
    "MetadataDate": "Metadata changed (XMP)",
}
PERSONAL = {
    PLACE: ("GPSLatitude", "GPSLongitude", "GpsLatitude", "GpsLongitude", "Location", "Sublocation", "City", "Country"),
    SERIAL: ("SerialNumber", "BodySerialNumber", "LensSerialNumber", "CameraSerialNumber"),
    PEOPLE: ("creator", "OwnerName", "PersonInImage", "rights"),
    TEXT: ("title", "description", "subject", "UserComment"),
}


def parse_xml(data: bytes) -> Element:
    if len(data) > MOST_BYTES or b"<!ENTITY" in data.replace(b"\0", b""):
        raise ValueError("entities can swell without bound")
    return fromstring(data)


def _local(name: str) -> str:
    return name.rpartition("}")[2]


@dataclass(frozen=True)
class Xmp:
    """A packet, or a structure within one. Properties go by their local names, as writers vary in the rest."""

    root: Element

    @classmethod
    def parse(cls, packet: bytes) -> "Xmp":
        end = packet.rfind(b"<?xpacket end")
        xml = packet[packet.find(b"<") : end if end > 0 else None].decode(errors="replace")
        return cls(parse_xml(NOT_IN_XML.sub("", xml).encode()))

    @cached_property
    def _properties(self) -> dict[str, list[str | Element]]:
        properties = defaultdict[str, list[str | Element]](list)
        for element in _own_elements(self.root):
            properties[_local(element.tag)].append(element)
            for name, value in element.items():
                properties[_local(element.tag if _local(name) == "resource" else name)].append(value)
        return properties

    def values(self, *names: str) -> list[str]:
        """Whether written as attributes, as elements or as lists."""
        found = (one for name in names for one in self._properties.get(name, ()))
        texts = (text for one in found for text in ([one] if isinstance(one, str) else one.itertext()))
        return [text.strip() for text in texts if text.strip()]

    def items(self, name: str) -> list["Xmp"]:
        lists = (one for one in self._properties.get(name, ()) if isinstance(one, Element))
        return [Xmp(item) for one in lists for item in one.iterfind("*/{*}li")]


def _own_elements(parent: Element) -> Iterator[Element]:
    """The pantry holds the whole XMP of other files that went into this one."""
    yield parent
    for child in parent:
        if _local(child.tag) != "Pantry":
            yield from _own_elements(child)


def describe_xmp(xmp: Xmp, sheet: Sheet) -> None:
    sheet.add("Software", *xmp.values("CreatorTool"), notable=True)
    sheet.add("Camera (XMP)", joined(xmp.values("Make", "Model"), " "))
    for name, label in DATES.items():
        sheet.add(label, *xmp.values(name))
    events = [_event(item) for item in xmp.items("History")] or (xmp.values("History")[:1] and ["kept as free text"])
    sheet.add("Edit history", _shortened(events), notable=True)
    if sources := len(xmp.items("DocumentAncestors")) + len(xmp.items("Ingredients")):
        sheet.add("Other files used", f"{counted(sources, 'file')} placed or pasted in while it was edited")
    if xmp.values("HasSettings", "ProcessVersion"):
        sheet.add("Development", "Camera Raw settings" + ", with retouched spots" * _is_retouched(xmp))
    for host in filter(None, (urlsplit(address).hostname for address in xmp.values("provenance"))):
        sheet.add("Remote credentials", f"Said to be kept at {host}; not fetched, so not verified", notable=True)
    generated.note_source_types(xmp.values("DigitalSourceType", "DigitalSourceFileType"), "the XMP", sheet)
    generated.note_generators(xmp.values("CreatorTool", "Credit", "softwareAgent"), sheet)
    generated.note_settings(
        {name: joined(xmp.values(name)) for name in ("AIGC", "description") if xmp.values(name)}, sheet
    )
    for label, names in PERSONAL.items():
        sheet.add(label, *xmp.values(*names))


def _is_retouched(xmp: Xmp) -> bool:
    return bool(xmp.items("RetouchAreas") or xmp.items("RetouchInfo"))


def _event(item: Xmp) -> str:
    """Without its parameters, which may hold paths."""
    parts = (("", "action"), ("by ", "softwareAgent"), ("at ", "when"))
    return " ".join(lead + value for lead, name in parts for value in item.values(name)[:1])


def _shortened(events: list[str]) -> str:
    distinct = [event for event, _ in itertools.groupby(filter(None, events))]
    if len(distinct) > MOST_EVENTS:
        half = MOST_EVENTS // 2
        distinct[half:-half] = [f"{len(distinct) - MOST_EVENTS:,} more"]
    return "; ".join(distinct)


def thumbnails(xmp: Xmp) -> list[bytes]:
    return [base64.b64decode(value) for item in xmp.items("Thumbnails") for value in item.values("image")]
