"""Turns judged candidates into findings in the picture's own pixels, and into words."""

import cv2
import numpy as np

import fz
from fz_copymove.shared.arrays import Bytes, Floats, Mask, Window
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import apply, around, origin, pull, translation
from fz_copymove.shared.wording import in_words, transform_facts

CLEAR_LEAD = 1.0  # of `copy_lead`; at this it is rarely wrong


def paint(labels: Bytes, number: int, candidate: Candidate, reduction: int) -> tuple[fz.Box, fz.Box] | None:
    """Mark both twins in `labels`, which is `reduction` times the working size, and return their boxes.

    Marks nothing if earlier findings cover both: of three copies, two pairs say all.
    """
    twins = [_placed(candidate, to_picture, labels.shape) for to_picture in _placements(candidate, reduction)]
    if not all(mask.any() for _, mask in twins) or all((labels[w][mask] > 0).mean() > 0.7 for w, mask in twins):
        return None
    boxes = []
    for window, mask in twins:
        labels[window][mask & (labels[window] == 0)] = number
        x, y, width, height = fz.bounding_box(mask)
        boxes.append((x + window[1].start, y + window[0].start, width, height))
    return boxes[0], boxes[1]


def _enlargement(reduction: int) -> Floats:
    return translation(*[(reduction - 1) / 2] * 2) @ np.diag([reduction, reduction, 1])


def _placements(candidate: Candidate, reduction: int) -> tuple[Floats, Floats]:
    corner, enlarge = translation(*origin(candidate.window)), _enlargement(reduction)
    return enlarge @ corner, enlarge @ candidate.matrix @ corner


def _placed(candidate: Candidate, to_picture: Floats, shape: tuple[int, ...]) -> tuple[Window, Mask]:
    x, y, width, height = fz.bounding_box(candidate.mask)
    corners = np.array([[x, y], [x + width, y], [x, y + height], [x + width, y + height]]) - 0.5
    window = around(apply(to_picture, corners), 1, shape)
    soft = pull(candidate.mask * np.uint8(255), np.linalg.inv(to_picture), window, interpolation=cv2.INTER_LINEAR)
    return window, soft > 127


def make_finding(
    candidate: Candidate, boxes: tuple[fz.Box, fz.Box], *, score: float, copy_lead: float, reduction: int
) -> fz.Finding:
    """The source comes first where it is known, and else the twin that is read first."""
    enlarge = _enlargement(reduction)
    matrix, gain = enlarge @ candidate.affine @ np.linalg.inv(enlarge), 1 / candidate.gain
    known = abs(copy_lead) > CLEAR_LEAD
    if copy_lead > 0 if known else boxes[1][1::-1] < boxes[0][1::-1]:
        boxes, matrix, gain = (boxes[1], boxes[0]), np.linalg.inv(matrix), 1 / gain
    x, y, width, height = boxes[0]
    centre = np.array([[x + (width - 1) / 2, y + (height - 1) / 2]])
    facts = transform_facts(matrix[:2, :2]) | {"contrast": round(gain, 2)}
    (a, b, c), (d, e, f) = (matrix[:2].round(5) + 0.0).tolist()
    return fz.Finding(
        score,
        (fz.Region(boxes[0], "source" if known else "either"), fz.Region(boxes[1], "copy" if known else "either")),
        in_words(facts, (apply(matrix, centre) - centre)[0]),
        ((a, b, c), (d, e, f)),
        details=facts,
    )
