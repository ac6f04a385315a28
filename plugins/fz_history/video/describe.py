"""All that a video file says of itself."""

import itertools
import re
from collections.abc import Mapping

import fz
from fz_history import generated
from fz_history.facts import PEOPLE, PLACE, SERIAL, TEXT, Sheet, joined
from fz_history.video.movie import describe_movie
from fz_history.video.timing import UNTIMED, describe_timing

CONTAINERS = {"mov": "MP4 or QuickTime", "matroska": "Matroska or WebM", "mpegts": "MPEG-TS", "mpeg": "MPEG-PS"}
# By the end of a tag's key, as in "com.apple.quicktime.model". Tags that are not listed are never printed.
TAGS = {
    "Camera": r"make|manufacturer|model",
    "Encoder": r"encoder",
    "Software": r"software|android\.version|firmware|encoded_by_tool|writingapp",
    "Created": r"creation_time|creationdate|date|date_recorded",
    "Modified": r"modification_time|modification_date",
    "Time code": r"timecode",
    PLACE: r"location|location\.iso6709|location\.name|xyz|gps\w*",
    SERIAL: r"\w*serial\w*|camera\.identifier",
    PEOPLE: r"artist|author|copyright",
    TEXT: r"title|comment|description",
}
NOTABLE = ("Camera", "Encoder", "Software", "Created", "Modified")
SEARCHED_PACKETS, SEARCHED_BYTES = 2, 8192
LIBRARY = re.compile(rb"x264 - core \d+[ \w]*|x265 \(build \d+\) - [\w.+-]+|Lavc\d+[\d.]+|XviD\d{4}|DivX\d{3}\w*")
SETTINGS = re.compile(rb" - options: ([ -~]+)")


def describe_video(file: fz.File, sheet: Sheet) -> None:
    with sheet.reading("The header"):
        container = file.container()
        _describe_container(container, sheet)
        for tags in (container.tags, *(stream.tags for stream in container.streams)):
            _describe_tags(tags, sheet)
        _describe_encoder(file, container.streams[container.main], sheet)
        timed = container.format not in UNTIMED
        for stream in container.streams:
            sheet.add(f"Stream {stream.index + 1}", _stream(stream, timed), notable=stream.index == container.main)
        if container.format == "mov":
            with sheet.reading("The boxes"):
                describe_movie(file.data, sheet)
        with sheet.reading("The timestamps"):
            describe_timing(file.packets(), container.format, sheet)


def _describe_container(container: fz.Container, sheet: Sheet) -> None:
    brand, compatible = (container.tags.get(key, "").strip() for key in ("major_brand", "compatible_brands"))
    brands = joined(re.findall(".{1,4}", compatible), " ")
    parts = [CONTAINERS.get(container.format, container.format.upper())]
    if container.format == "mov":  # FFmpeg copies these tags into other containers
        parts += [brand and f"brand {brand}", brands and f"compatible with {brands}"]
    sheet.add("Container", joined(parts), notable=True)
    sheet.add("Declared duration", container.duration and f"{container.duration:.3f} s")


def _describe_tags(tags: Mapping[str, str], sheet: Sheet) -> None:
    for name, keys in TAGS.items():
        pattern = re.compile(rf"(.*\.)?({keys})(-\w{{3}})?", re.IGNORECASE)  # a language may follow
        values = [value for key, value in tags.items() if pattern.fullmatch(key)]
        sheet.add(name, *[joined(values, " ")] if name == "Camera" else values, notable=name in NOTABLE)
        if name in ("Encoder", "Software"):
            generated.note_generators(values, sheet)
    generated.note_settings(tags, sheet)


def _describe_encoder(file: fz.File, stream: fz.Stream, sheet: Sheet) -> None:
    """Some encoders write their name and settings into the stream, where they outlive a change of container."""
    packets = itertools.islice(file.packets(), SEARCHED_PACKETS)
    data = b"\0".join([stream.header, *(bytes(packet.data[:SEARCHED_BYTES]) for packet in packets)])
    if library := LIBRARY.search(data):
        sheet.add("Encoder", library[0], notable=True)
    if settings := SETTINGS.search(data):
        sheet.add("Encoder settings", settings[1])


def _stream(stream: fz.Stream, timed: bool) -> str:
    own = {key: value for key, value in stream.properties.items() if timed or key != "average_rate"}
    forms = {
        "width": "{width}×{height}",
        "pix_fmt": "{pix_fmt}",
        "average_rate": "{rate:.5g} frames/s",
        "sample_rate": "{sample_rate} Hz",
        "channels": "{channels}-channel",
        "bit_rate": "{kilobits:,.0f} kbit/s",
    }
    values = {"height": 0, **own, "rate": float(own.get("average_rate", 0)), "kilobits": own.get("bit_rate", 0) / 1000}
    parts = [stream.kind.capitalize(), joined([stream.codec, own.get("profile")], " ")]
    parts += [form.format_map(values) for key, form in forms.items() if key in own]
    if own.get("sample_aspect_ratio", 1) != 1:
        parts.append(f"pixel aspect {own['sample_aspect_ratio']}")
    parts.append(f"{stream.duration:.3f} s" if stream.duration else "")
    return joined(parts) + "; not decoded, and it may hold places" * (stream.kind == "data")
