"""Runs image methods on every picture of a file, each of which is decoded once for all of them."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.media.image import Image
from fz.media.parts import MOST_PICTURES, Contents
from fz.plugin.specs import Described
from fz.results import Area, Detection, Finding, Result
from fz.results.places import box_on_page, moved_box, moved_finding, page_map
from fz.runner.merge import about, merged
from fz.runner.plan import Plan, Step
from fz.runner.step import Attempt, attempt, attempt_on, blank_result

Labels = NDArray[np.uint8]
UNREAD = (0, 0)  # the size of a picture that could not be decoded


@dataclass
class Pictures:
    """What has been read of a file's pictures so far."""

    contents: Contents
    sizes: list[tuple[int, int]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The only picture of a picture file needs none."""
        parts = self.contents.pictures
        if len(parts) == 1 and self.contents.kind == "image":
            return [""]
        return [part.name or f"picture {number}" for number, part in enumerate(parts, 1)]

    def read(self) -> Iterator[tuple[int, Image]]:
        """Each picture that can be decoded, with its number. Raises the first `MediaError` if none can."""
        parts, names = self.contents.pictures, self.names
        most = MOST_PICTURES if self.contents.kind == "image" else len(parts)  # a document's reader has its own limits
        troubles: dict[str, list[str]] = {}
        for number, part in enumerate(parts[:most]):
            try:
                image = part.image()
            except MediaError as error:
                troubles.setdefault(str(error), []).append(names[number])
                self.sizes.append(UNREAD)
                continue
            if image.damage:
                troubles.setdefault(image.damage, []).append(names[number])
            self.sizes.append((image.width, image.height))
            yield number, image
        if set(self.sizes) == {UNREAD}:
            raise MediaError(next(iter(troubles)))
        self.unread = [*self.contents.unread, *(about(own, trouble) for trouble, own in troubles.items())]
        if rest := names[most:]:
            self.unread.append(
                f"{len(rest):,} of its pictures were not analysed, from {rest[0]} on: the limit is {most}."
            )

    def record(self) -> dict[str, Any]:
        """The `media` of the file's results."""
        contents, sizes = self.contents, [list(size) for size in self.sizes]
        media: dict[str, Any] = {"kind": contents.kind, "format": contents.format, **contents.facts}
        if contents.kind == "image":
            media |= {"pages": len(contents.pictures), "sizes": sizes}
            parts: list[dict[str, Any]] = [{"name": name} for name in self.names[: len(sizes)] if name]
        else:
            media |= {"pages": len(contents.page_sizes), "sizes": [list(size) for size in contents.page_sizes]}
            parts = [
                {"name": name, "page": part.page, "box": [round(value, 2) for value in part.box or ()], "size": size}
                for name, part, size in zip(self.names, contents.pictures, sizes, strict=True)
            ]
        return media | {"parts": parts, "unread": self.unread, "notes": contents.notes}


def analyse_pictures(contents: Contents, plan: Plan) -> list[Result]:
    steps, pictures = plan.steps_for("image"), Pictures(contents)
    attempts: list[dict[int, Attempt]] = [{} for _ in steps]
    for number, image in pictures.read():
        for step, own in zip(steps, attempts, strict=True):
            if step.method.describe:
                own[number] = attempt(step.method.describe, image, step.options, plan.runtime)
            else:
                own[number] = attempt_on(step, image, plan.runtime, {0: pictures.sizes[number]})
    return [_result(step, own, pictures, plan) for step, own in zip(steps, attempts, strict=True)]


def _result(step: Step, attempts: dict[int, Attempt], pictures: Pictures, plan: Plan) -> Result:
    media = pictures.record()
    if step.method.describe:
        attempts = _compared(step, attempts, pictures, plan)
    else:
        attempts = {part: _in_part(one, part) for part, one in attempts.items()}
    blank = replace(blank_result(step, plan.runtime), media=media)
    result, shown = merged(blank, attempts, pictures.names, pictures.unread, pictures.contents.notes)
    areas = [area for one in attempts.values() if one.detection for area in one.detection.areas]
    return replace(
        result,
        findings=tuple(on_pages(finding, media) for detection in shown.values() for finding in detection.findings),
        areas=tuple(_area_on_page(area, media) for area in areas) if result.status != "failed" else (),
        labels=page_labels(shown, media),
    )


def _compared(step: Step, descriptions: dict[int, Attempt], pictures: Pictures, plan: Plan) -> dict[int, Attempt]:
    """The one attempt of a method that compares pictures, or those to describe one that failed."""
    if failed := {part: one for part, one in descriptions.items() if one.reason}:
        return failed
    parts = pictures.contents.pictures
    described = [
        Described(part, parts[part].series, one.answer, parts[part].page) for part, one in descriptions.items()
    ]
    outcome = attempt_on(step, described, plan.runtime, {part: pictures.sizes[part] for part in descriptions})
    return {0: replace(outcome, seconds=outcome.seconds + sum(one.seconds for one in descriptions.values()))}


def _in_part(one: Attempt, part: int) -> Attempt:
    if not (detection := one.detection):
        return one
    findings = tuple(replace(f, regions=tuple(replace(r, part=part) for r in f.regions)) for f in detection.findings)
    areas = tuple(replace(area, part=part) for area in detection.areas)
    return replace(one, answer=replace(detection, findings=findings, areas=areas))


def _place(part: int | None, media: Mapping[str, Any]) -> dict[str, Any]:
    """`page` and `part` as results have them: a picture file's parts are its pages."""
    if media["kind"] == "document":
        return {"page": media["parts"][part or 0]["page"], "part": part or 0}
    return {"page": part or 0 if media["pages"] > 1 else None, "part": None}


def on_pages(finding: Finding, *media: Mapping[str, Any]) -> Finding:
    """A finding whose regions name their parts, as it stands in a result. Give one `media`, or that of each region."""
    own = list(zip(finding.regions, itertools.cycle(media)))
    if any(record["kind"] == "document" for record in media):
        maps, sizes = zip(*(page_map(record, region.part or 0) for region, record in own), strict=True)
        finding = moved_finding(finding, list(maps), list(sizes))
    places = (_place(region.part, record) for region, record in own)
    return replace(
        finding, regions=tuple(replace(one, **place) for one, place in zip(finding.regions, places, strict=True))
    )


def _area_on_page(area: Area, media: Mapping[str, Any]) -> Area:
    return replace(area, box=moved_box(area.box, *page_map(media, area.part or 0)), **_place(area.part, media))


def page_labels(detections: Mapping[int, Detection], media: Mapping[str, Any]) -> dict[int, Labels]:
    """For each page with findings, k on the pixels of its k-th: the detector's outline, or else the boxes."""
    labels: dict[int, Labels] = {}
    counts: dict[int, int] = {}
    for part, detection in detections.items():
        for number, finding in enumerate(detection.findings, 1):
            regions = on_pages(finding, media).regions
            for page in dict.fromkeys(region.page or 0 for region in regions):
                counts[page] = counts.get(page, 0) + 1
                own = labels.setdefault(page, np.zeros(media["sizes"][page][::-1], np.uint8))
                for x, y, width, height in (region.box for region in regions if (region.page or 0) == page):
                    if detection.labels is None:
                        own[y : y + height, x : x + width] = min(counts[page], 255)
                if detection.labels is not None and media["kind"] == "document":
                    _paste(own, detection.labels == number, media["parts"][part], min(counts[page], 255))
        if detection.labels is not None and media["kind"] == "image":
            labels[part] = detection.labels
    return labels


def _paste(page: Labels, marked: NDArray[np.bool_], part: Mapping[str, Any], label: int) -> None:
    x, y, width, height = box_on_page(part, (page.shape[1], page.shape[0]))
    page[y : y + height, x : x + width][np.asarray(PIL.Image.fromarray(marked).resize((width, height)))] = label
