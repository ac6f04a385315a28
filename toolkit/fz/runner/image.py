"""Runs image methods on every page of a picture, and merges the pages into one result for each method."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fz.errors import MediaError
from fz.media.image import Image, ImageFile
from fz.results import Detection, Result
from fz.runner.plan import Plan
from fz.runner.step import Attempt, attempt, blank_result

MOST_PAGES = 200


def analyse_image_file(path: Path, plan: Plan) -> list[Result]:
    with ImageFile(path) as file:
        return analyse_pages(file.read, file.pages, file.format, plan)


def analyse_pages(read: Callable[[int], Image], pages: int, file_format: str, plan: Plan) -> list[Result]:
    """Decode each page once for all methods. A page that cannot be read ends the file, and the results say so."""
    steps = plan.steps_for("image")
    attempts: list[list[Attempt]] = [[] for _ in steps]
    sizes: list[list[int]] = []
    why_unread = f"The limit is {MOST_PAGES} pages."
    for page in range(min(pages, MOST_PAGES)):
        try:
            image = read(page)
        except MediaError as error:
            if page == 0:
                raise
            why_unread = str(error)
            break
        sizes.append([image.width, image.height])
        for step, own in zip(steps, attempts, strict=True):
            own.append(attempt(step, image, plan.runtime))
    unread = f"Pages {len(sizes)} to {pages - 1} were not analysed. {why_unread}" if len(sizes) < pages else None
    media = {"kind": "image", "format": file_format, "pages": pages, "sizes": sizes}
    return [
        _merged(replace(blank_result(step, plan.runtime), media=media), own, unread)
        for step, own in zip(steps, attempts, strict=True)
    ]


def _merged(blank: Result, attempts: list[Attempt], unread: str | None) -> Result:
    paged = blank.media["pages"] > 1
    blank = replace(blank, seconds=round(sum(one.seconds for one in attempts), 4))
    detections = {page: one.detection for page, one in enumerate(attempts) if one.detection}
    reasons = {page: one.detection.reason if one.detection else one.reason for page, one in enumerate(attempts)}
    reason = " ".join(filter(None, [_explained(reasons, paged), unread])) or None
    found = {page: detection for page, detection in detections.items() if detection.status == "found"}
    if len(detections) < len(attempts) and not found:
        return replace(blank, reason=reason)
    shown = {page: detection for page, detection in (found or detections).items() if detection.findings}
    doubtful = unread or any(detection.status == "inconclusive" for detection in detections.values())
    details: dict[str, Any] = max(detections.values(), key=lambda detection: detection.score).details
    return replace(
        blank,
        status="found" if found else "inconclusive" if doubtful else "not-found",
        reason=reason,
        score=max(detection.score for detection in detections.values()),
        findings=tuple(
            replace(finding, regions=tuple(replace(r, page=page if paged else None) for r in finding.regions))
            for page, detection in shown.items()
            for finding in detection.findings
        ),
        labels={page: _labels(detection, *blank.media["sizes"][page]) for page, detection in shown.items()},
        details=details,
        areas=tuple(
            replace(area, page=page if paged else None) for page, one in detections.items() for area in one.areas
        ),
    )


def _explained(reasons: dict[int, str | None], paged: bool) -> str:
    """Each distinct reason once, with the pages that it holds for."""
    sentences = []
    for reason in filter(None, dict.fromkeys(reasons.values())):
        pages = [str(page) for page, own in reasons.items() if own == reason]
        sentences.append(f"Page{'s' * (len(pages) > 1)} {', '.join(pages)}: {reason}" if paged else reason)
    return " ".join(sentences)


def _labels(detection: Detection, width: int, height: int) -> NDArray[np.uint8]:
    if detection.labels is not None:
        return detection.labels
    labels = np.zeros((height, width), np.uint8)
    for number, finding in enumerate(detection.findings[:255], 1):
        for x, y, w, h in (region.box for region in finding.regions):
            labels[y : y + h, x : x + w] = number
    return labels
