"""Between the pixels of a picture in a document, and the units of the page that it lies on."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fz.results.records import Box, Finding

Map = NDArray[np.float64]
"""3×3, acting on (x, y, 1) at the centres of pixels."""


def to_page(part: Mapping[str, Any]) -> Map:
    """From the pixels of an entry of `media.parts` to its page."""
    (x, y, width, height), (columns, rows) = part["box"], part["size"]
    across, down = width / columns, height / rows
    return np.array([[across, 0, x + (across - 1) / 2], [0, down, y + (down - 1) / 2], [0, 0, 1]])


def page_map(media: Mapping[str, Any], part: int) -> tuple[Map, tuple[int, int]]:
    """From the pixels of a file's picture to its page, and that page's size. Outside a document, they are one."""
    if media["kind"] != "document":
        return np.eye(3), media["sizes"][part]
    return to_page(media["parts"][part]), media["sizes"][media["parts"][part]["page"]]


def moved_box(box: Box, matrix: Map, size: tuple[int, int]) -> Box:
    """The whole pixels that a box covers after a scale and a shift, kept within `size`."""
    x, y, width, height = box
    corners = np.array([[x, x + width], [y, y + height]]) - 0.5
    (left, right), (top, bottom) = (matrix[:2, :2] @ corners + matrix[:2, 2:] + 0.5).round(3).tolist()
    left, top = min(max(math.floor(left), 0), size[0] - 1), min(max(math.floor(top), 0), size[1] - 1)
    return left, top, max(min(math.ceil(right), size[0]) - left, 1), max(min(math.ceil(bottom), size[1]) - top, 1)


def box_on_page(part: Mapping[str, Any], page_size: tuple[int, int]) -> Box:
    """The whole units of its page that an entry of `media.parts` covers."""
    return moved_box((0, 0, part["size"][0], part["size"][1]), to_page(part), page_size)


def moved_finding(finding: Finding, maps: list[Map], sizes: list[tuple[int, int]]) -> Finding:
    """With each region moved by its own map, into a space of its own size."""
    regions = tuple(
        replace(region, box=moved_box(region.box, matrix, size))
        for region, matrix, size in zip(finding.regions, maps, sizes, strict=True)
    )
    if finding.matrix is None or len(regions) < 2:
        return replace(finding, regions=regions)
    first, second = (maps[1] @ np.vstack([finding.matrix, (0, 0, 1)]) @ np.linalg.inv(maps[0]))[:2].round(8).tolist()
    return replace(finding, regions=regions, matrix=(tuple(first), tuple(second)))
