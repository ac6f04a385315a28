"""From what two pieces share to boxes in their pictures, and to words."""

from dataclasses import dataclass

import cv2
import numpy as np

import fz
from fz_copymove.layout import Panel
from fz_copymove.reuse.pairing import Fit
from fz_copymove.reuse.pieces import to_picture
from fz_copymove.shared.arrays import Floats
from fz_copymove.shared.maps import apply
from fz_copymove.shared.wording import in_words, to_score, transform_facts

WHOLE = 0.85  # the share of a panel or a picture from which all of it counts as shared
SNAP = 1.5  # pixels within which a region's side is its panel's


@dataclass(frozen=True, eq=False)
class Shared:
    """A fit in the pixels of its two pictures. `outline` is (n, 2) corners in the first."""

    panels: tuple[Panel, Panel]
    fit: Fit
    matrix: Floats
    outline: Floats

    @property
    def outlines(self) -> tuple[Floats, Floats]:
        return self.outline, apply(self.matrix, self.outline)

    @property
    def boxes(self) -> tuple[fz.Box, fz.Box]:
        first, second = (box_within(own, panel.box) for own, panel in zip(self.outlines, self.panels, strict=True))
        return first, second

    @property
    def shares(self) -> tuple[float, float]:
        """Of each panel's area."""
        first, second = (
            area(own) / area(corners_of(one.box)) for own, one in zip(self.outlines, self.panels, strict=True)
        )
        return first, second


def in_pictures(first: Panel, second: Panel, fit: Fit) -> Shared:
    matrix = to_picture(second) @ fit.matrix @ np.linalg.inv(to_picture(first))
    outline = (
        overlap_of(first.box, second.box, matrix) if fit.corners is None else apply(to_picture(first), fit.corners)
    )
    return Shared((first, second), fit, matrix, outline)


def corners_of(box: fz.Box) -> Floats:
    x, y, width, height = box
    return np.asarray(np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]]) - 0.5)


def overlap_of(box: fz.Box, twin_box: fz.Box, matrix: Floats) -> Floats:
    """The corners of the part of `box` that the map takes into `twin_box`."""
    twin = apply(np.linalg.inv(matrix), corners_of(twin_box))
    corners = cv2.intersectConvexConvex(corners_of(box).astype(np.float32), cv2.convexHull(twin.astype(np.float32)))[1]
    return corners_of(box) if corners is None else np.asarray(corners, float).reshape(-1, 2)


def area(corners: Floats) -> float:
    return float(cv2.contourArea(corners.astype(np.float32)))


def box_within(corners: Floats, bounds: fz.Box) -> fz.Box:
    low, high = np.array(bounds[:2]), np.add(bounds[:2], bounds[2:])
    start, stop = np.rint(corners.min(axis=0) + 0.5), np.rint(corners.max(axis=0) + 0.5)
    start = np.where(start < low + SNAP, low, np.minimum(start, high - 1))
    stop = np.where(stop > high - SNAP, high, np.maximum(stop, start + 1))
    x, y, width, height = (int(value) for value in (*start, *(stop - start)))
    return x, y, width, height


def extent_in_words(shared: Shared, *, of_lanes: bool) -> str:
    least, most = sorted(shared.shares)
    if least >= WHOLE:
        return "the same blot" if of_lanes else "the same panel"
    if of_lanes:
        return "the same lanes"
    if shared.fit.corners is not None:
        return "a piece is shared"
    return "one panel is part of the other" if most >= WHOLE else f"the panels overlap by {most:.0%}"


def make_finding(
    boxes: tuple[fz.Box, fz.Box],
    parts: tuple[int, int],
    matrix: Floats,
    fit: Fit,
    words: str,
    zoom: float = 1,
    **details: str,
) -> fz.Finding:
    """`zoom` turns the scale of the map into that between the files themselves."""
    facts = transform_facts(matrix[:2, :2] * zoom)
    # Any two panels lie apart, so a mere shift says nothing.
    change = in_words(facts | {"contrast": 1}, np.zeros(2)).removeprefix("moved ")
    description = ", ".join(filter(None, [words, change, "inverted" * fit.inverted]))
    regions = tuple(fz.Region(box, part=part) for box, part in zip(boxes, parts, strict=True))
    first, second = matrix[:2].round(6).tolist()
    record = {**details, **facts, "inverted": fit.inverted}
    return fz.Finding(to_score(fit.odds), regions, description, (tuple(first), tuple(second)), details=record)
