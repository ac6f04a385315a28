"""The sentences that the terminal and the report share. None says that a file is genuine, or that it is forged."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fz.plugin.specs import ErrorRates, Method
from fz.report.text import counted, prose
from fz.results import Area, Fact, Region, Result, verdict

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

NOT_MEASURED = "Its author states no error rates, so nothing is known of how often it is wrong."

NEVER_EXAMINED = {
    "image": "Whether the scene was staged, or is what it is said to be.",
    "video": "Sound, any frames outside those that were read, and whether the scene is what it is said to be.",
    "document": "Text and vector drawings, and whether the pictures are what they are said to be.",
}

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
        "Flickering light, glare, blur, drops on the lens, and changes of exposure or focus.",
        "Privacy masks, clocks and captions that the camera draws.",
        "Heavy compression, or a transmission error that the player concealed.",
        "Motion that really repeats, and replays or loops made openly in editing.",
    ),
    "file": (
        "A preview that a camera made from another moment, or before it added a stamp or an effect.",
        "Damage to a few bytes of the file, which leaves blocks of false colour in the preview or the picture.",
        "A harmless edit by a program that does not renew the preview, such as hiding a face or adding an arrow.",
        "Any change to a signed file by a program that does not sign again, even a new caption or a turn.",
    ),
}


def file_remarks(results: Sequence[Result]) -> list[str]:
    """What the reader said of the file. Every result's reason repeats it, so it is shown once, above them."""
    said = (sentence for one in results for key in ("unread", "notes") for sentence in one.media.get(key, ()))
    return list(dict.fromkeys(said))


def answer(result: Result, methods: Mapping[str, Method], remarks: Sequence[str] = ()) -> str:
    """What follows a result's status label, in a sentence or two, without the `remarks` that are shown anyway."""
    reason = result.reason or ""
    for remark in remarks:
        reason = reason.replace(remark, "")
    reason = prose(reason)
    if result.status == "found":
        return f"{_what_was_found(result)} {reason}".strip()
    if result.status == "not-found":
        return f"{looked_for(methods.get(result.method or ''))} {reason}".strip()
    if result.status == "inconclusive" and result.findings:
        shown = f"Shown for reference, not as evidence of editing: {counted(len(result.findings), 'place')}."
        return f"{reason} {shown}".strip()
    return reason or "Nothing was found in what could be read."


def file_sentence(results: Sequence[Result]) -> str:
    """The verdict on a file in one sentence."""
    outcome = verdict(results)
    by = listed(outcome.methods)
    placed = [bool(finding.regions) for one in results if one.status == "found" for finding in one.findings]
    counts = [f"{counted(sum(placed), 'place')} to look at"] * any(placed)
    counts += [f"{counted(placed.count(False), 'contradiction')} within the file"] * (not all(placed))
    return {
        "found": f"{listed(counts)}, found by {by}.",
        "inconclusive": f"Nothing was found, but {by} could not judge all of the file.",
        "failed": f"Nothing was found, but {by} failed on the file." if by else "The file could not be analysed.",
        "not-found": f"Nothing was found by {by}, which does not show that the file is unaltered.",
        "skipped": "None of the chosen methods applies to the file.",
    }[outcome.status]


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def coverage(result: Result) -> str:
    """What a method examined and what it set aside, unless that is simply the whole picture."""
    if len(result.areas) <= len(result.media.get("parts") or [0]) and all(area.examined for area in result.areas):
        return ""
    sentences = []
    for examined, lead in ((True, "Examined"), (False, "Set aside")):
        kinds = Counter(area.kind for area in result.areas if area.examined == examined)
        if kinds:
            sentences.append(f"{lead}: {', '.join(f'{kind} ({count})' for kind, count in kinds.most_common())}.")
    return " ".join(sentences)


def looked_for(method: Method | None) -> str:
    if method and method.looks_for:
        return f"Looked for {prose(method.looks_for).rstrip('.')}."
    summary = f" ({prose(method.summary).rstrip('.')})" if method and method.summary else ""
    return f"Looked only for what this method detects{summary}."


def _what_was_found(result: Result) -> str:
    """A finding about the file itself is best told in its own words."""
    own = [one for one in result.findings if not one.regions or (result.facts and one.description)]
    sizes = [len(finding.regions) for finding in result.findings if finding not in own]
    matched = sum(size > 1 for size in sizes)
    parts = [f"{counted(matched, 'set')} of matching regions"] if matched else []
    if single := sizes.count(1):
        parts.append(f"{counted(single, 'place')} to look at")
    sentence = listed([*parts, *dict.fromkeys(prose(finding.description) or "a contradiction" for finding in own)])
    return f"{sentence[:1].upper()}{sentence[1:]}."


def facts(results: Sequence[Result]) -> list[Fact]:
    return list(dict.fromkeys(fact for result in results for fact in result.facts))


def not_examined(results: Sequence[Result]) -> list[str]:
    """What no method looked at, beyond the areas that each says it set aside."""
    answered = [one for one in results if one.status not in ("failed", "skipped")]
    if not answered:
        return ["All of it."]
    left = [*dict.fromkeys(sentence for one in answered for sentence in one.media.get("unread", ()))]
    if all(one.facts for one in answered):
        return ["What the file shows: only what it says of itself was read.", *left]
    kinds = dict.fromkeys(one.media["kind"] for one in answered)
    return [*left, *(NEVER_EXAMINED[kind] for kind in kinds)]


def rate(count: tuple[int, int] | None) -> str:
    """With the upper end of Wilson's 95% interval: none wrong of 10 promises far less than none of 1,000."""
    if not count:
        return "not measured"
    (wrong, total), z = count, 1.96
    upper = (wrong + z * z / 2 + z * math.sqrt(wrong * (total - wrong) / total + z * z / 4)) / (total + z * z)
    return f"{wrong:,} of {total:,} ({wrong / total:.0%}, at most {math.ceil(round(100 * upper, 6))}%)"


def error_rates(rates: ErrorRates) -> str:
    counts = (("missed", rates.missed), ("false alarms", rates.false_alarms))
    return f"{prose(rates.data).rstrip('.')}: {'; '.join(f'{name} {rate(count)}' for name, count in counts if count)}."


def untested(method: Method) -> str:
    return f"Never tested on {prose(method.untested).rstrip('.')}." if method.untested else ""


def clock(seconds: float) -> str:
    """As a player shows it: 1:02.50, or 1:00:02.50."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    lead = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{lead}:{hundredths / 100:05.2f}"


def part_name(place: Region | Area, media: Mapping[str, Any]) -> str:
    """As a person would say it, counting from 1; empty in a file of one part."""
    part = place.page if place.part is None else place.part
    if part is None or (media["kind"] == "video" and not part and len(media.get("parts", ())) > 1):
        return ""
    return str(media["parts"][part]["name"]) if media.get("parts") else f"page {part + 1}"


def place(region: Region, media: Mapping[str, Any]) -> str:
    """`media` is that of the result, so a region in another file is named by that file and its page."""
    if region.path:
        return f"{box_on_page(region)}, in {region.path}"
    return ", ".join(filter(None, [box_on_page(replace(region, page=None)), part_name(region, media)]))


def box_on_page(region: Region) -> str:
    x, y, width, height = region.box
    return f"{width}×{height} at {x}, {y}" + ("" if region.page is None else f", page {region.page + 1}")


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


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
    size, parts = "{}×{}".format(*media["sizes"][0]), len(media.get("parts", ()))
    if media["kind"] == "document":
        return f"{media['format']}, {counted(media['pages'], 'page')}, {counted(parts, 'picture')}"
    if media["kind"] == "image":
        return f"{media['format']}, {size}" + (f", {media['pages']:,} pictures" if media["pages"] > 1 else "")
    coded = f"{media['codec']} in {media['format']}, {size}, {media['rate']:.4g} frames/s"
    if "frames" not in media:  # no method asked for them
        return f"{coded}, frames not decoded"
    read = span(Region((0, 0, 0, 0), frames=media["frames"], times=media["times"]))
    whole = "every one that players show read" if media.get("frames_hidden") else "every stored one read"
    others = f"; {counted(parts - 1, 'further part')}" if parts > 1 else ""
    return f"{coded}, frames {read}, {whole if media['complete'] else 'not all could be read'}{others}"
