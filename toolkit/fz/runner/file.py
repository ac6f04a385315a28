"""Runs the methods that judge a file as a whole, after the others and on what those have already read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from fz.media.file import File
from fz.media.parts import Contents, mapped
from fz.media.video import open_part
from fz.results import Result
from fz.runner.image import Pictures, on_pages, page_labels
from fz.runner.merge import merged
from fz.runner.plan import Plan, Step
from fz.runner.step import attempt_on, blank_result


def keep_main_picture(contents: Contents) -> None:
    """Have it decoded once, whoever asks for it."""
    if contents.kind == "image":
        main, *others = contents.pictures
        contents.pictures = [replace(main, read=cache(main.image)), *others]


def analyse_whole(path: Path, contents: Contents, plan: Plan, earlier: Sequence[Result]) -> list[Result]:
    """`earlier` are the results of the other methods, whose record of the media these share."""
    records = (result.media for result in earlier if result.media.get("kind") == contents.kind)
    media = next(records, None) or _own_record(path, contents)
    with mapped(path) as data:
        return [_result(step, File(path, data, contents), media, plan) for step in plan.steps_for("file")]


def _own_record(path: Path, contents: Contents) -> dict[str, Any]:
    """Of a video, only what its first frame tells: decoding the rest would take longer than the methods do."""
    if contents.kind == "video":
        video = open_part(path, contents.videos[0])
        shape = {"sizes": [[video.width, video.height]], "rate": round(video.rate, 4), "parts": []}
        return {"kind": "video", **video.facts, **contents.facts, **shape, "unread": [], "notes": []}
    pictures = Pictures(contents)
    for _ in pictures.read():
        pass
    return pictures.record()


def _result(step: Step, file: File, media: Mapping[str, Any], plan: Plan) -> Result:
    """Regions can lie only in the main picture of a picture file."""
    sizes = {0: tuple(media["sizes"][0])} if file.kind == "image" else {}
    outcome = attempt_on(step, file, plan.runtime, sizes)
    blank = replace(blank_result(step, plan.runtime), media=dict(media))
    result, shown = merged(blank, {0: outcome}, [""], media["unread"], media["notes"])
    if not (detection := outcome.detection):
        return result
    result = replace(result, findings=detection.findings, facts=detection.facts, illustrations=detection.illustrations)
    if not sizes:
        return result
    findings = tuple(on_pages(finding, media) for finding in detection.findings)
    return replace(result, findings=findings, labels=page_labels(shown, media))
