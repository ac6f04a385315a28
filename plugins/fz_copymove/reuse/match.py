"""`reuse` between files: the same landmarks and the same checks as within one, behind fz's index."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fz
from fz_copymove.layout import Panel, find_layout
from fz_copymove.reuse.findings import box_within, in_pictures
from fz_copymove.reuse.marks import Landmarks
from fz_copymove.reuse.pieces import LEAST_SIDE, Piece, covered, cut_piece, cut_pieces, resizing, to_picture
from fz_copymove.reuse.relations import relate
from fz_copymove.reuse.search import DRAWING, find_landmarks, find_matches
from fz_copymove.shared.arrays import Floats, resized
from fz_copymove.shared.wording import to_score

KINDS = ("photo", "blot", DRAWING)
SPOTS_A_PICTURE, LEAST_SPOTS = 1300, 300  # the former are shared among its panels, by area, down to the latter
KEPT_SHARE = 0.55  # of those, in a library, which then holds under 100 kB of a photograph
AMONG_MANY = 3.0  # log odds that blots need more than within a figure, as each meets so many more
SAME_SCENE = "It shows the same scene as another file, but in another shot."


def describe(image: fz.Image, options: fz.ScreeningOptions, runtime: fz.Runtime) -> fz.Features:
    layout, whole = find_layout(image), (0, 0, image.width, image.height)
    pieces = cut_pieces(image.pixels, layout, options.ignore)
    if not pieces and min(whole[2:]) >= LEAST_SIDE:
        pieces = [
            cut_piece(
                image.pixels,
                Panel(whole, DRAWING),
                covered(np.zeros(image.pixels.shape[:2], bool), whole, options.ignore),
            )
        ]
    areas = np.array([piece.drawn.size for piece in pieces], int)
    most = np.maximum(SPOTS_A_PICTURE * areas // max(areas.sum(), 1), LEAST_SPOTS)
    marks = find_landmarks(pieces, most.tolist())
    spots = np.flatnonzero(~marks.is_run)  # by piece, and the best of each first
    kept = marks.is_run.copy()
    kept[spots] = (
        np.arange(len(spots)) - np.searchsorted(marks.piece[spots], marks.piece[spots])
        < KEPT_SHARE * most[marks.piece[spots]]
    )
    return replace(_features(marks, pieces, whole[2:]), fewer=_features(marks.take(kept), pieces, whole[2:]))


def _features(marks: Landmarks, pieces: Sequence[Piece], size: tuple[int, int]) -> fz.Features:
    """With places as shares of the picture's sides, from its middle."""
    panels, from_picture = [piece.panel for piece in pieces], np.linalg.inv(resizing((1, 1), size))
    to_shares = np.reshape([from_picture @ to_picture(panel) for panel in panels], (-1, 3, 3))
    arrays: dict[str, NDArray[Any]] = {
        "frames": _moved(marks.frames, to_shares[marks.piece]).astype(np.float16),
        "marks": np.array([marks.dark, marks.is_run, marks.piece], np.uint16),
        "boxes": np.reshape([panel.box for panel in panels], (-1, 4)) / np.tile(size, 2),
        "kinds": np.array([(KINDS.index(panel.kind), panel.inset) for panel in panels], np.uint8).reshape(-1, 2),
    }
    masks = {f"drawn {number}": _halved(piece.drawn) for number, piece in enumerate(pieces) if piece.drawn.any()}
    return fz.Features(marks.vectors, arrays | masks)


def _halved(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return resized(mask, (max(mask.shape[1] // 2, 1), max(len(mask) // 2, 1)))


def _moved(frames: Floats, maps: Floats) -> Floats:
    moved = maps[:, :2, :2] @ frames
    moved[:, :, 2] += maps[:, :2, 2]
    return np.asarray(moved)


def _panels(picture: fz.Candidate) -> list[Panel]:
    """At the size at which the picture is given."""
    arrays, panels = picture.features.arrays, []
    for shares, (kind, inset) in zip(arrays["boxes"], arrays["kinds"], strict=True):
        x, y, width, height = (shares * np.tile(picture.size, 2)).tolist()
        corners = np.array([[x, y], [x + width, y + height]]) - 0.5
        panels.append(Panel(box_within(corners, (0, 0, *picture.size)), KINDS[kind], bool(inset)))
    return panels


def _landmarks(picture: fz.Candidate, panels: Sequence[Panel], first_number: int) -> Landmarks:
    dark, is_run, piece = picture.features.arrays["marks"].astype(int)
    to_pieces = np.array([np.linalg.inv(to_picture(panel)) @ resizing((1, 1), picture.size) for panel in panels])
    frames = _moved(picture.features.arrays["frames"].astype(float), to_pieces[piece]).astype(np.float32)
    return Landmarks(picture.features.vectors, frames, dark > 0, is_run > 0, piece + first_number)


def check(
    pair: tuple[fz.Candidate, fz.Candidate, NDArray[np.int32]], options: fz.ScreeningOptions, runtime: fz.Runtime
) -> fz.Detection:
    first, second, rows = pair
    own, others = _panels(first), _panels(second)
    panels = [*own, *others]

    @cache
    def piece(number: int) -> Piece:
        picture, within = (first, number) if number < len(own) else (second, number - len(own))
        drawn = picture.features.arrays.get(f"drawn {within}", np.zeros((1, 1), bool))
        return cut_piece(picture.read().pixels, panels[number], drawn)

    marks = Landmarks.joined([_landmarks(first, own, 0), _landmarks(second, others, len(own))])
    shift = np.array([0, len(first.features.vectors)])
    matches = find_matches(marks, rows + shift, piece)
    if matches and min(len(own), len(others)) > 1:
        # Figures that share one panel often share another, which the many files in the index may have crowded out.
        matches = find_matches(marks, np.concatenate([rows, _nearest_rows(first, second)]) + shift, piece)
    matches = [one.less_sure(AMONG_MANY * one.of_lanes) for one in matches]
    sure = [
        (one, in_pictures(panels[one.first], panels[one.second], one.fit))
        for one in matches
        if one.fit.odds >= options.least_odds()
    ]
    score = max((to_score(one.fit.odds) for one in matches), default=0)
    if not sure:
        same_scene = any(one.fit.corners is None and not one.of_lanes for one in matches)
        return fz.Detection("not-found", score, reason=SAME_SCENE if same_scene else None)
    return fz.Detection("found", score, tuple(relate(sure, own, first, second)))


def _nearest_rows(first: fz.Candidate, second: fz.Candidate) -> NDArray[np.intp]:
    """Each vector of the first with the most alike of the second."""
    vectors = first.features.vectors
    nearest = [(some @ second.features.vectors.T).argmax(axis=1) for some in np.array_split(vectors, 16)]
    return np.column_stack([np.arange(len(vectors)), np.concatenate(nearest)])
