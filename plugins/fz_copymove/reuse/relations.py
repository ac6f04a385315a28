"""From the panels that two pictures share to what the pictures are to each other."""

from collections.abc import Sequence

import cv2
import numpy as np

import fz
from fz_copymove.layout import Panel
from fz_copymove.reuse.findings import (
    WHOLE,
    Shared,
    area,
    box_within,
    corners_of,
    extent_in_words,
    make_finding,
    overlap_of,
)
from fz_copymove.reuse.pairing import correlation
from fz_copymove.reuse.search import Match
from fz_copymove.shared.arrays import Bytes, Floats, blur, inner_share, window_of
from fz_copymove.shared.maps import apply, pull

ONE_MAP = 0.02  # of a picture's size, within which the maps of two panels are one
EXPLAINED = 0.6  # the share of the panels in an overlap that must be shared, for the overlap itself to be
ALL_PANELS = 0.9  # the same, where several panels are shared: two figures may have most of theirs in common
SAME_PICTURE, PART, OVERLAP, PIECE = "the same picture", "one is part of the other", "they overlap", "a piece is shared"
SAME_LOOK = 0.97  # a panel's correlation with its place in the other picture; two loading controls reach 0.9

Entry = tuple[Match, Shared]


def relate(
    sure: Sequence[Entry], panels: Sequence[Panel], first: fz.Candidate, second: fz.Candidate
) -> list[fz.Finding]:
    """One finding for the pictures as wholes, if a map explains all that they have in common. Else one for each panel.

    `panels` are those of the first, and the surest match comes first.
    """
    bounds, twin_bounds, zoom = (0, 0, *first.size), (0, 0, *second.size), second.reduction / first.reduction

    def as_wholes(together: Sequence[Entry], matrix: Floats, explained: bool) -> list[fz.Finding]:
        outline = overlap_of(bounds, twin_bounds, matrix)
        twin = apply(matrix, outline)
        least, most = sorted((area(outline) / area(corners_of(bounds)), area(twin) / area(corners_of(twin_bounds))))
        # Two figures that share a panel also overlap, once they are laid so that it coincides.
        if not explained or (most < WHOLE and all(min(shared.shares) >= WHOLE for _, shared in together)):
            return []
        relation = SAME_PICTURE if least >= WHOLE else PART if most >= WHOLE else OVERLAP
        boxes = box_within(outline, bounds), box_within(twin, twin_bounds)
        return [make_finding(boxes, (0, 1), matrix, together[0][0].fit, relation, zoom, relation=relation)]

    def as_piece(match: Match, shared: Shared) -> fz.Finding:
        words = extent_in_words(shared, of_lanes=match.of_lanes)
        words = PIECE if words == PIECE else f"{PIECE}: {words}"
        return make_finding(shared.boxes, (0, 1), shared.matrix, shared.fit, words, zoom, relation=PIECE)

    def content(matrix: Floats) -> dict[fz.Box, float]:
        """The area of each panel that lies in both."""
        common = box_within(overlap_of(bounds, twin_bounds, matrix), bounds)
        return {one.box: inner_share(one.box, common) * one.box[2] * one.box[3] for one in panels if not one.inset}

    # The map of one small blot is too rough to carry across a figure, and many blots are too plain to be sure of.
    if len(sure) > 1 and (joint := _joint_map(sure, second.size)) is not None:
        areas, own, twin = content(joint), first.read().grey, second.read().grey
        alike = sum(size for box, size in areas.items() if size and _looks_same(own, twin, joint, box))
        if whole := as_wholes(sure, joint, alike > ALL_PANELS * sum(areas.values())):
            return whole
    findings = []
    for together in _by_map(sure, first.size):
        matrix = together[0][1].matrix
        shared_area = sum(area(shared.outline) for _, shared in together if shared.fit.corners is None)
        enough = EXPLAINED if len(together) == 1 else ALL_PANELS
        explained = shared_area >= enough * max(sum(content(matrix).values()), 1)
        findings += as_wholes(together, matrix, explained) or [as_piece(*entry) for entry in together]
    return findings


def _joint_map(matches: Sequence[Entry], twin_size: tuple[int, int]) -> Floats | None:
    here, there = (np.concatenate(side) for side in zip(*(shared.outlines for _, shared in matches), strict=True))
    matrix = cv2.estimateAffine2D(here, there, ransacReprojThreshold=ONE_MAP / 4 * max(twin_size))[0]
    return None if matrix is None or abs(np.linalg.det(matrix[:, :2])) < 1e-4 else np.vstack([matrix, (0, 0, 1)])


def _looks_same(grey: Bytes, twin_grey: Bytes, matrix: Floats, box: fz.Box) -> bool:
    window = window_of(box)
    own, twin = (blur(one.astype(np.float32), 1.5) for one in (grey[window], pull(twin_grey, matrix, window)))
    return abs(correlation(own - own.mean(), twin - twin.mean())) > SAME_LOOK


def _by_map(matches: Sequence[Entry], size: tuple[int, int]) -> list[list[Entry]]:
    """Panels that moved together, as those of a figure do if all of it is reused."""
    sets: list[list[Entry]] = []
    for entry in matches:
        outline, there = entry[1].outlines
        agreeing = (
            own
            for own in sets
            if np.abs(apply(np.linalg.inv(own[0][1].matrix), there) - outline).max() < ONE_MAP * max(size)
        )
        if (together := next(agreeing, None)) is None:
            sets.append(together := [])
        together.append(entry)
    return sets
