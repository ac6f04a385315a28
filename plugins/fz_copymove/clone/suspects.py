"""Judges what was found in one part of a picture, and outlines what may be shown."""

from dataclasses import dataclass, field

import numpy as np

import fz
from fz_copymove.clone.characters import find_pasted_characters
from fz_copymove.clone.closeup import with_closeups
from fz_copymove.clone.direction import copy_lead
from fz_copymove.clone.examine import Examination, examine
from fz_copymove.clone.fills import outline_fill
from fz_copymove.clone.innocent import PATTERN, box_of
from fz_copymove.clone.likeness import Evidence
from fz_copymove.clone.model import Model
from fz_copymove.clone.outline import redraw
from fz_copymove.clone.parts import DOCUMENT, INSET, Part
from fz_copymove.shared.arrays import Floats, Mask, dilate, inner_share, window_of
from fz_copymove.shared.growth import Candidate
from fz_copymove.shared.maps import pull, rewindow

MAYBE_FILL = -1.5  # log odds of a crowd, at which a sure copy that ends in it is taken for one of its pieces
CAPTIONED, SPECK = 0.03, 1200  # the share of a panel that is drawn over, and pixels; set on real memes
SPECK_SHARE = 0.01  # of the panel
BRUSH_REACH = 90  # pixels; whoever paints something out takes the paint from nearby
# Set on the public façades; hardly any forgery in training has so many.
PATTERN_SEEDS, PATTERN_AGREEMENT = 250, 2.9  # seeds that fit and were left over; the fourth best rival's agreement
PATTERN_AREA, PATTERN_ODDS = 4000, 0.5  # pixels; the most that a smaller match among them is given: a doubt
NEARLY_PLAIN = 0.3  # how far the map of a piece may be off a shift; one that was fitted to 16 pixels is rough
SURE_FILL, PIECE = 1.0, 900  # log odds below which a crowd takes no larger piece than so many pixels
IN_FILL = 0.3  # the share of one end of a copy that lies in a filled area, for it to be a piece of that
REACH = 20  # pixels, within which a piece adjoins a filled area
MAIN_PIECE = 0.6  # of a filled area; what covers so much of it is a copy, and the rest were its look-alikes


@dataclass(frozen=True, eq=False)
class Copy:
    """Two regions of a part, at its working size. `lead` is that of `copy_lead`; `what` says more than "a copy".

    An `excusable` one is never more than a doubt.
    """

    part: Part
    odds: float
    candidate: Candidate
    reduction: int
    lead: float = 0.0
    what: str = ""
    excusable: bool = False


@dataclass(frozen=True)
class Fill:
    """An area of a part, as a mask at its working size, that was pieced together."""

    part: Part
    odds: float
    mask: Mask


@dataclass(frozen=True)
class Judgement:
    """The suspects that are worth showing, the highest log odds of any match, and the repeats that were set aside."""

    suspects: list[Copy | Fill] = field(default_factory=list)
    highest: float = -np.inf
    aside: list[fz.Area] = field(default_factory=list)


def judge(part: Part, model: Model, least_odds: float, discount: float) -> Judgement:
    """Only matches with `least_odds` become suspects, as outlining one takes time. The judges' odds lose `discount`."""
    if part.kind == DOCUMENT:
        pasted = find_pasted_characters(part)
        copies = [Copy(part, odds, one, 1, what="print with its ground") for one, odds in pasted if odds >= least_odds]
        return Judgement([*copies], max((odds for _, odds in pasted), default=-np.inf))
    seen = examine(part)
    odds = model.match_odds(seen.evidence)
    if part.reduction > 1:
        odds = with_closeups(odds, part, seen, model)
    else:  # a larger picture has seeds to spare, whatever it shows
        odds = np.minimum(odds, [PATTERN_ODDS if _is_in_pattern(one) else np.inf for one in seen.evidence])
    odds -= discount
    outlined = [
        (redraw(seen.scene, seen.candidates[i], model.outline), odds[i]) for i in np.flatnonzero(odds >= least_odds)
    ]
    copies = [
        Copy(
            part, float(own), one, part.reduction, copy_lead(seen.scene, one), excusable=_is_excusable(part, seen, one)
        )
        for one, own in outlined
    ]
    crowd_odds = model.fills([crowd.evidence for crowd in seen.crowds])
    crowd_odds = np.maximum(crowd_odds, [crowd.mosaic_odds for crowd in seen.crowds]) - discount
    suspects = _with_fills(part, seen, crowd_odds, copies, least_odds)
    return Judgement(suspects, max(odds.max(initial=-np.inf), crowd_odds.max(initial=-np.inf)), _set_aside(part, seen))


def _is_in_pattern(evidence: Evidence) -> bool:
    """Whether a small match is one of hundreds that are nearly exact, as in a rendered texture or a regular façade."""
    abound = evidence["stray_seeds"] > np.log(PATTERN_SEEDS) and evidence["fourth_rival"] > PATTERN_AGREEMENT
    return bool(abound and evidence["area"] < np.log(PATTERN_AREA))


def _is_excusable(part: Part, seen: Examination, candidate: Candidate) -> bool:
    """Whoever gives a picture a new caption often paints an old one out first, and that leaves specks of copies."""
    drawn = seen.scene.drawn
    is_speck = candidate.area * part.reduction**2 < SPECK and candidate.area < SPECK_SHARE * seen.scene.grey.size
    is_near = np.linalg.norm(candidate.twin_points.mean(0) - candidate.centre) * part.reduction < BRUSH_REACH
    return drawn is not None and bool(drawn.mean() > CAPTIONED and is_speck and is_near)


def _with_fills(
    part: Part, seen: Examination, odds: Floats, copies: list[Copy], least_odds: float
) -> list[Copy | Fill]:
    """Each filled area takes the place of the copies that are its pieces."""
    fills: list[Fill] = []
    for index in np.argsort(-odds, kind="stable"):
        spot = seen.crowds[index].spot
        known = any(_share_within(spot[None], fill.mask) for fill in fills)
        if known or odds[index] < (min(MAYBE_FILL, least_odds) if copies else least_odds):
            continue
        area = outline_fill(seen.scene, spot)
        if not area.any():
            continue
        mask, ends = _with_pieces(
            area, [one for one in copies if odds[index] > SURE_FILL or one.candidate.area < PIECE]
        )
        is_one_copy = any(end.sum() > MAIN_PIECE * mask.sum() for end in ends.values())
        best = max([odds[index], *(copy.odds for copy in ends)])
        if not is_one_copy and best >= least_odds:
            fills.append(Fill(part, float(best), mask))
            copies = [copy for copy in copies if copy not in ends]
    return [*fills, *copies]


def _with_pieces(area: Mask, copies: list[Copy]) -> tuple[Mask, dict[Copy, Mask]]:
    """`area` with the ends of the copies that adjoin it, or adjoin those; and each of these copies with its end."""
    ends: dict[Copy, Mask] = {}
    while more := {c: end for c in copies if c not in ends and (end := _end_within(c.candidate, area)) is not None}:
        ends |= more
        area = np.logical_or.reduce([area, *more.values()])
    return dilate(dilate(area, REACH), -REACH), ends


def _share_within(points: Floats, mask: Mask) -> float:
    return float(Candidate(np.eye(3), 1, np.s_[0 : len(mask), 0 : mask.shape[1]], mask).covers(points).mean())


def _end_within(candidate: Candidate, area: Mask) -> Mask | None:
    """That end of a plain copy which lies in `area` or against it, as a mask of the same size."""
    if np.abs(candidate.affine[:2, :2] - np.eye(2)).max() > NEARLY_PLAIN:
        return None
    near, whole = dilate(area, REACH), np.s_[0 : len(area), 0 : area.shape[1]]
    near[window_of(fz.bounding_box(area))] = True  # a hull of pieces cuts the corners
    own_share, twin_share = (_share_within(points, near) for points in (candidate.points, candidate.twin_points))
    if max(own_share, twin_share) < IN_FILL:
        return None
    own = rewindow(candidate.mask, candidate.window, whole)
    return own if own_share > twin_share else pull(own * np.uint8(255), np.linalg.inv(candidate.matrix), whole) > 127


def _set_aside(part: Part, seen: Examination) -> list[fz.Area]:
    """The insets and patterns that only the search has shown to be such."""
    areas: list[fz.Area] = []
    known = list(part.insets)
    for candidate, kind in seen.innocent:
        ends = [box_of(points * part.reduction) for points in (candidate.points, candidate.twin_points)]
        box = (0, 0, *part.box[2:]) if kind == PATTERN else max(ends, key=lambda end: end[2] * end[3])
        if kind in (INSET, PATTERN) and not any(inner_share(box, other) > 0.5 for other in known):
            known.append(box)
            areas.append(fz.Area((box[0] + part.box[0], box[1] + part.box[1], box[2], box[3]), kind, examined=False))
    return areas
