"""Turns suspects into findings in the picture's own pixels."""

import cv2
import numpy as np

import fz
from fz_copymove.clone.suspects import Copy, Fill
from fz_copymove.shared.arrays import Bytes, Floats, Mask, Window
from fz_copymove.shared.maps import apply, around, origin, pull, translation
from fz_copymove.shared.wording import in_words, to_score, transform_facts

CLEAR_LEAD = 1.0  # of `copy_lead`; at this it is rarely wrong
COVERED = 0.7  # the share of a region that earlier findings mark, for it to be no news
MOST_FINDINGS = 255  # as labels are bytes
FILLED = "filled with patches from elsewhere in the picture"


def make_findings(
    suspects: list[Copy | Fill], image: fz.Image, *, accuse: bool
) -> tuple[tuple[fz.Finding, ...], Bytes]:
    """The findings and their labels. Without `accuse`, neither twin of a match is called the copy."""
    findings: list[fz.Finding] = []
    labels = np.zeros((image.height, image.width), np.uint8)
    for suspect in suspects[:MOST_FINDINGS]:
        if not (boxes := _paint(labels, len(findings) + 1, suspect)):
            continue
        if isinstance(suspect, Fill):
            region = fz.Region(boxes[0], "altered")
            findings.append(fz.Finding(to_score(suspect.odds), (region,), FILLED, details={"kind": "fill"}))
        else:
            findings.append(_pair(suspect, boxes, suspect.lead if accuse else 0))
    return tuple(findings), labels


def _to_picture(box: fz.Box, reduction: int) -> Floats:
    """From a part's working size to the picture."""
    centring = (reduction - 1) / 2
    return translation(box[0] + centring, box[1] + centring) @ np.diag([reduction, reduction, 1])


def _paint(labels: Bytes, number: int, suspect: Copy | Fill) -> list[fz.Box]:
    """Mark a suspect's regions in `labels`, and return their boxes.

    Marks nothing if earlier findings cover them all: of three copies, two pairs say all.
    """
    maps: list[Floats]
    if isinstance(suspect, Fill):
        mask, maps, reduction = suspect.mask, [np.eye(3)], suspect.part.reduction
    else:
        corner = translation(*origin(suspect.candidate.window))
        mask, maps, reduction = suspect.candidate.mask, [corner, suspect.candidate.matrix @ corner], suspect.reduction
    panel = suspect.part.box
    regions = [_placed(mask, _to_picture(panel, reduction) @ one, panel) for one in maps]
    if not all(own.any() for _, own in regions) or all((labels[w][own] > 0).mean() > COVERED for w, own in regions):
        return []
    boxes = []
    for window, own in regions:
        labels[window][own & (labels[window] == 0)] = number
        x, y, width, height = fz.bounding_box(own)
        boxes.append((x + window[1].start, y + window[0].start, width, height))
    return boxes


def _placed(mask: Mask, to_picture: Floats, panel: fz.Box) -> tuple[Window, Mask]:
    """`mask` where the map takes it, cut off at the panel's edge."""
    x, y, width, height = fz.bounding_box(mask)
    corners = np.array([[x, y], [x + width, y], [x, y + height], [x + width, y + height]]) - 0.5
    rows, columns = around(apply(to_picture, corners) - panel[:2], 1, (panel[3], panel[2]))
    window = np.s_[rows.start + panel[1] : rows.stop + panel[1], columns.start + panel[0] : columns.stop + panel[0]]
    return window, pull(mask * np.uint8(255), np.linalg.inv(to_picture), window, interpolation=cv2.INTER_LINEAR) > 127


def _pair(copy: Copy, boxes: list[fz.Box], lead: float) -> fz.Finding:
    """The source comes first where it is known, and else the twin that is read first."""
    to_picture = _to_picture(copy.part.box, copy.reduction)
    matrix, gain = to_picture @ copy.candidate.affine @ np.linalg.inv(to_picture), 1 / copy.candidate.gain
    known = abs(lead) > CLEAR_LEAD
    if lead > 0 if known else boxes[1][1::-1] < boxes[0][1::-1]:
        boxes, matrix, gain = boxes[::-1], np.linalg.inv(matrix), 1 / gain
    x, y, width, height = boxes[0]
    centre = np.array([[x + (width - 1) / 2, y + (height - 1) / 2]])
    facts = transform_facts(matrix[:2, :2]) | {"contrast": round(gain, 2)}
    (a, b, c), (d, e, f) = (matrix[:2].round(5) + 0.0).tolist()
    return fz.Finding(
        to_score(copy.odds),
        (fz.Region(boxes[0], "source" if known else "either"), fz.Region(boxes[1], "copy" if known else "either")),
        ", ".join(filter(None, [copy.what, in_words(facts, (apply(matrix, centre) - centre)[0])])),
        ((a, b, c), (d, e, f)),
        details=facts,
    )
