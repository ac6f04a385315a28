"""The sentences that the terminal and the report share. None says that a file is genuine, or that it is forged."""

from collections.abc import Mapping

from fz.plugin.specs import Method
from fz.report.text import counted, prose
from fz.results import Region, Result

STATUS_LABELS = {
    "found": "Found",
    "inconclusive": "Inconclusive",
    "failed": "Failed",
    "not-found": "Nothing found",
    "skipped": "Skipped",
}
"""In the order of the ranking."""

ROLE_LABELS = {"source": "source", "copy": "copy", "either": "twin", "altered": "marked"}

NOT_PROOF = "A finding is a place to look at, not proof of tampering."
NOT_A_CLEARANCE = "Other kinds of editing were not tested, and a careful edit can be missed."

INNOCENT_CAUSES = {
    "image": (
        "Things that really are alike: windows, tiles, wallpaper, fabric, letters, logos, icons.",
        "Reflections, and symmetric objects.",
        "Layout: an enlarged inset, a collage, a panel shown twice on purpose, a watermark.",
        "Automatic processing: panorama stitching, or a border filled in after straightening.",
        "Retouching that changes no meaning, such as removing dust from a scan.",
    ),
    "video": (
        "A recorder that repeats or drops frames, or records only while something moves.",
        "Flickering light, glare, and changes of exposure or focus.",
        "Privacy masks, clocks and captions that the camera draws.",
        "Heavy compression, or a transmission error that the player concealed.",
        "Motion that really repeats, and replays or loops made openly in editing.",
    ),
}


def verdict(result: Result, methods: Mapping[str, Method]) -> str:
    """What follows the status label, in a sentence or two."""
    reason = prose(result.reason or "")
    if result.status == "found":
        return f"{_what_was_found(result)} {reason}".strip()
    if result.status == "not-found":
        return f"{looked_for(methods.get(result.method or ''))} {reason}".strip()
    if result.status == "inconclusive" and result.findings:
        return f"{reason} Shown for reference, not as evidence of editing: {counted(len(result.findings), 'place')}."
    return reason


def looked_for(method: Method | None) -> str:
    if method and method.looks_for:
        return f"Looked for {prose(method.looks_for).rstrip('.')}."
    summary = f" ({prose(method.summary).rstrip('.')})" if method and method.summary else ""
    return f"Looked only for what this method detects{summary}."


def _what_was_found(result: Result) -> str:
    matched = sum(len(finding.regions) > 1 for finding in result.findings)
    parts = [f"{counted(matched, 'set')} of matching regions"] if matched else []
    if single := len(result.findings) - matched:
        parts.append(f"{counted(single, 'region')} that may have been altered")
    return f"{' and '.join(parts)}."


def clock(seconds: float) -> str:
    """As a player shows it: 1:02.50, or 1:00:02.50."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    lead = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{lead}:{hundredths / 100:05.2f}"


def place(region: Region) -> str:
    x, y, width, height = region.box
    return f"{width}×{height} at {x}, {y}" + ("" if region.page is None else f", page {region.page}")


def span(region: Region) -> str:
    """The frames and times of a region of a video."""
    if region.frames is None:
        return ""
    times = f" ({clock(region.times[0])} to {clock(region.times[1])})" if region.times else ""
    return f"{region.frames[0]}–{region.frames[1]}{times}"


def extent(result: Result) -> str:
    """What was read: the format and size, and for a video its frames."""
    media = result.media
    if not media.get("sizes"):
        return ""
    size = "{}×{}".format(*media["sizes"][0])
    if media["kind"] == "image":
        return f"{media['format']}, {size}" + (f", {media['pages']} pages" if media["pages"] > 1 else "")
    read = span(Region((0, 0, 0, 0), frames=media["frames"], times=media["times"]))
    return f"{size}, frames {read}, " + ("every one read" if media["complete"] else "not all could be read")
