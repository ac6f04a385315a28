"""Masks, overlays and aligned close-ups for a result on pictures."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from fz.media.pixels import Pixels
from fz.report.drawing import Mark, draw_areas, draw_boxes, fitted, jpeg, png, sketch, tinted
from fz.report.views import MOST_SHOWN, Picture, Save, Views
from fz.report.words import ROLE_LABELS, part_name, place
from fz.results import Area, Box, Finding, Region, Result
from fz.results.places import box_on_page, moved_box, moved_finding, to_page

OVERVIEW_SIZE = (960, 720)
AREAS_SIZE = (480, 360)
CLOSEUP_SIZE = (280, 280)
MOST_CLOSEUPS = 4
MARGIN = 0.15
DIFFERENCE_GAIN = 4
FAINT = 96  # grey levels; close-ups that span fewer are shown with their contrast raised

Read = Callable[[str | None, int], Pixels]
"""The pixels of a part, by its number, of the result's own file (None) or of the one with that SHA-256."""


def part_of(place: Region | Area) -> int:
    """A picture file's parts are its pages."""
    return (place.page or 0) if place.part is None else place.part


def image_views(result: Result, read: Read, save: Save | None, others: Mapping[str, Any] | None = None) -> Views:
    """Without `save`, only the terminal's sketch. Pictures are read only where there is something to mark.

    `others` has the `media` of each other file that a region lies in, by its SHA-256.
    """
    media: dict[str | None, Any] = {None: result.media} | dict((others or {}).items())
    findings = [_in_pixels(finding, media) for finding in result.findings]
    marks: dict[tuple[str | None, int], list[Mark]] = {}
    for number, finding in enumerate(findings, 1):
        for region in finding.regions:
            marks.setdefault((region.sha256, part_of(region)), []).append((number, region))
    views = Views(next((sketch(read(*where), own) for where, own in marks.items()), None))
    if not save:
        return views
    _save_masks(result, save)
    for (file, part), own in marks.items():
        if file and len(views.overviews) >= MOST_SHOWN:
            continue
        overlay = draw_boxes(read(file, part).copy() if file else _tinted_part(result, part, read(file, part)), own)
        if not file:
            save(f"overlay{_suffix(result, part)}", "png", png(overlay))
        if len(views.overviews) < MOST_SHOWN:
            name = ", ".join(filter(None, [own[0][1].path, part_name(own[0][1], media[file])])) or "The picture"
            caption = f"{name if file else name[0].upper() + name[1:]}, with one colour for each finding"
            views.overviews.append(Picture(caption, jpeg(fitted(overlay, *OVERVIEW_SIZE))))
    for number, (stored, finding) in enumerate(zip(result.findings[:MOST_SHOWN], findings, strict=False), 1):
        captions = [f"{ROLE_LABELS[one.role].capitalize()}: {place(one, result.media)}" for one in stored.regions]
        if finding.regions and not result.illustrations:
            _add_closeups(views, number, finding, captions, read)
    if result.media["kind"] == "image" and any(not area.examined for area in result.areas):
        views.overviews.append(_areas(result, read))
    return views


def _in_pixels(finding: Finding, media: Mapping[str | None, Any]) -> Finding:
    """With its boxes and its map in the pixels of its parts, rather than in the units of their pages."""
    maps: list[Any] = []
    sizes = []
    for region in finding.regions:
        own = media[region.sha256]
        part = own["parts"][region.part] if region.part is not None else None
        maps.append(np.linalg.inv(to_page(part)) if part else np.eye(3))
        sizes.append(part["size"] if part else own["sizes"][region.page or 0])
    return moved_finding(finding, maps, sizes)


def _suffix(result: Result, part: int) -> str:
    return f"-part-{part}" if result.media["kind"] == "document" else f"-page-{part}" * bool(part)


def _save_masks(result: Result, save: Save) -> None:
    """One for each page of a picture file; of a document, for its first page and those with findings."""
    marked = {region.page or 0 for finding in result.findings for region in finding.regions if not region.path}
    for page, size in enumerate(result.media["sizes"]):
        if all(size) and (result.media["kind"] == "image" or not page or page in marked):
            save("mask" + f"-page-{page}" * bool(page), "png", png(result.marked(page).view(np.uint8) * np.uint8(255)))


def _tinted_part(result: Result, part: int, pixels: Pixels) -> Pixels:
    placed = result.media["parts"][part] if result.media["kind"] == "document" else None
    page = placed["page"] if placed else part
    labels = result.labels_on(page)
    if placed:
        x, y, width, height = box_on_page(placed, result.media["sizes"][page])
        within = labels[y : y + height, x : x + width]
        labels = np.asarray(cv2.resize(within, placed["size"], interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    on_page = [any((r.page or 0) == page and not r.path for r in finding.regions) for finding in result.findings]
    return tinted(pixels, labels, [number for number, there in enumerate(on_page, 1) if there])


def _areas(result: Result, read: Read) -> Picture:
    """Of the first page on which something was set aside."""
    first = next(area for area in result.areas if not area.examined)
    pixels = read(None, part_of(first))
    small = fitted(pixels, *AREAS_SIZE).copy()
    scale = np.diag([small.shape[1] / pixels.shape[1], small.shape[0] / pixels.shape[0], 1])
    size = small.shape[1], small.shape[0]
    areas = [replace(one, box=moved_box(one.box, scale, size)) for one in result.areas if one.page == first.page]
    where = f" on {name}" if (name := part_name(first, result.media)) else ""
    return Picture(
        f"What was examined{where}, outlined in green. The rest is dimmed.", jpeg(draw_areas(small, areas), 70)
    )


def _add_closeups(views: Views, number: int, finding: Finding, captions: list[str], read: Read) -> None:
    regions = finding.regions[:MOST_CLOSEUPS]
    pictures = [PIL.Image.fromarray(read(region.sha256, part_of(region))) for region in regions]
    crops = [crop(picture, region.box) for picture, region in zip(pictures, regions, strict=True)]
    if len(regions) > 1:
        crops[1] = crop(pictures[1], regions[0].box, alignment(finding), pictures[0].size)
        captions[1] += ", aligned with the first" if finding.matrix else ", aligned by its centre only"
        difference = cv2.convertScaleAbs(cv2.absdiff(crops[0], crops[1]), alpha=DIFFERENCE_GAIN)
        caption = f"Difference ×{DIFFERENCE_GAIN}; black where equal"
        views.differences[number] = Picture(caption, _enlarged(np.asarray(difference, np.uint8)))
    low, high = np.percentile(crops[0], [0.5, 99.5])
    if 0 < high - low < FAINT:
        crops = [np.clip((one - low) * (255 / (high - low)), 0, 255).astype(np.uint8) for one in crops]
        captions = [f"{caption}; contrast ×{255 / (high - low):.1f}" for caption in captions]
    views.closeups[number] = [Picture(caption, _enlarged(one)) for caption, one in zip(captions, crops, strict=False)]


def _enlarged(pixels: Pixels) -> bytes:
    return jpeg(fitted(pixels, *CLOSEUP_SIZE, enlarge=True), 85)


def alignment(finding: Finding) -> NDArray[np.float64]:
    """The 2×3 map from the first region to the second; the shift between their centres if the method gave none."""
    if finding.matrix:
        return np.array(finding.matrix, float)
    first, second = (np.add(region.box[:2], np.divide(region.box[2:], 2)) for region in finding.regions[:2])
    return np.column_stack([np.eye(2), np.rint(second - first)])


def crop(
    picture: PIL.Image.Image, box: Box, matrix: NDArray[np.float64] | None = None, within: tuple[int, int] | None = None
) -> Pixels:
    """The box with a margin; with a matrix, what lies where that maps it, turned back to match.

    `within` is the size of the picture that the box lies in, if that is another.
    """
    (x, y, width, height), (columns, rows) = box, within or picture.size
    margin = max(4, round(MARGIN * min(max(width, height), 2 * min(width, height))))
    left, top = max(0, x - margin), max(0, y - margin)
    right, bottom = min(columns, x + width + margin), min(rows, y + height + margin)
    # Pillow counts from a pixel's corner, and the matrix from its centre.
    matrix = np.eye(2, 3) if matrix is None else matrix
    origin = matrix @ (left - 0.5, top - 0.5, 1) + 0.5
    inverse = np.column_stack([matrix[:, :2], origin]).ravel().tolist()
    size = right - left, bottom - top
    return np.asarray(picture.transform(size, PIL.Image.Transform.AFFINE, inverse, PIL.Image.Resampling.BILINEAR))
