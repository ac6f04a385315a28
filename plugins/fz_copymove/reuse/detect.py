"""`reuse` within a file: every panel against every other, across its pictures and pages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

import fz
from fz_copymove.layout import find_layout
from fz_copymove.layout.network import load_network
from fz_copymove.reuse.everyday import is_on_paper
from fz_copymove.reuse.findings import WHOLE, Shared, extent_in_words, in_pictures, make_finding
from fz_copymove.reuse.innocent import innocent_kind
from fz_copymove.reuse.marks import Landmarks
from fz_copymove.reuse.pieces import Piece, cut_pieces
from fz_copymove.reuse.search import Match, find_landmarks, find_matches
from fz_copymove.shared.arrays import Ints

SPOTS_A_PANEL = 400
NEIGHBOURS = {False: 5, True: 10}  # of a spot and of a run, which has many like it in its own strip
DOUBT = 0.7  # log odds below the bar at which a match is still shown
ONE_MAKE = 2.0  # log odds; the panels of one file share lettering, symbols and set-ups, as two files rarely do
FEW_BLOTS = 20  # about as many as the figures had on which the blots' odds were fitted
SAME_PLACE = 4  # pixels
MOST_FINDINGS, MOST_DOUBTFUL = 200, 3
KINDS = {"photo": "photograph or micrograph", "blot": "blot or gel"}
LOOK_ALIKE = "These panels match, but not closely enough to tell reuse from two things that look alike."


@dataclass(frozen=True)
class Placed:
    """A piece, with where it lies. `on_paper` is None in a document."""

    piece: Piece
    part: int
    page: int | None
    series: int | None
    on_paper: bool | None


def describe(image: fz.Image, options: fz.ScreeningOptions, runtime: fz.Runtime) -> tuple[list[Piece], bool]:
    layout = find_layout(image)
    return cut_pieces(image.pixels, layout, options.ignore), is_on_paper(
        image.pixels, [one.box for one in layout.panels]
    )


# The matrices are too small to share among threads, and one thread always rounds the same way.
@threadpool_limits.wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
def detect(pictures: Sequence[fz.Described], options: fz.ScreeningOptions, runtime: fz.Runtime) -> fz.Detection:
    panels = [
        Placed(piece, one.part, one.page, one.series, one.description[1] if one.page is None else None)
        for one in pictures
        for piece in one.description[0]
    ]
    blots = sum(one.piece.panel.kind == "blot" for one in panels)
    series = {one.series for one in panels}
    one_each = len({one.part for one in panels}) == len(panels)
    details = {"layout_weights_sha256": load_network().sha256, "panels": len(panels)}
    if not blots and (len(panels) < 2 or (one_each and len(series) == 1 and None not in series)):
        return fz.Detection("not-found", details=details)
    pieces = [one.piece for one in panels]
    marks = find_landmarks(pieces, [SPOTS_A_PANEL] * len(pieces))
    matches = find_matches(marks, _alike(marks, panels), pieces.__getitem__)
    # Among many blots, more pairs look alike by chance.
    doubts = {False: ONE_MAKE, True: float(np.log(max(blots / FEW_BLOTS, 1)))}
    weighed = [one.less_sure(doubts[one.of_lanes]) for one in matches]
    verdict = _verdict(sorted(weighed, key=lambda match: -match.fit.odds), panels, options.least_odds())
    return replace(verdict, details=details | verdict.details)


def _alike(marks: Landmarks, panels: Sequence[Placed]) -> Ints:
    """(m, 2) rows of landmarks that look alike, but for those in two pictures of one series."""
    found = []
    for is_run, count in NEIGHBOURS.items():
        rows = np.flatnonzero(marks.is_run == is_run)
        found.append(rows[fz.nearest_pairs(marks.vectors[rows], count)])
    pairs = np.concatenate(found)
    parts, series = np.array([(one.part, np.nan if one.series is None else one.series) for one in panels]).T
    one, other = marks.piece[pairs].T
    return np.asarray(pairs[(parts[one] == parts[other]) | (series[one] != series[other])])


def _verdict(matches: Sequence[Match], panels: Sequence[Placed], bar: float) -> fz.Detection:
    innocent, suspect = [], []
    for match in matches:
        first, second = panels[match.first], panels[match.second]
        shared, parts = in_pictures(first.piece.panel, second.piece.panel, match.fit), (first.part, second.part)
        if first.part == second.part and np.abs(np.subtract(*shared.outlines)).max() < SAME_PLACE:
            continue  # two boxes of the layout take in the same pixels
        if kind := _innocent(match, shared, first, second):
            innocent.append({"kind": kind, "parts": parts, "boxes": shared.boxes})
        else:
            words = extent_in_words(shared, of_lanes=match.of_lanes)
            suspect.append((match, shared, make_finding(shared.boxes, parts, shared.matrix, match.fit, words)))
    found = _once_each([entry for entry in suspect if entry[0].fit.odds >= bar], len(panels))
    doubtful = [finding for match, _, finding in suspect if match.fit.odds >= bar - DOUBT]
    counts = ", ".join(f"{kind} ({count})" for kind, count in Counter(one["kind"] for one in innocent).items())
    reasons = [LOOK_ALIKE] * bool(doubtful and not found) + [f"Left aside as shown on purpose: {counts}."] * bool(
        counts
    )
    return fz.Detection(
        "found" if found else "inconclusive" if doubtful else "not-found",
        max((finding.score for _, _, finding in suspect), default=0),
        tuple(found[:MOST_FINDINGS] or doubtful[:MOST_DOUBTFUL]),
        " ".join(reasons) or None,
        details={"innocent_repeats": innocent[:MOST_FINDINGS]},
        areas=tuple(fz.Area(one.piece.panel.box, KINDS[one.piece.panel.kind], part=one.part) for one in panels),
    )


def _innocent(match: Match, shared: Shared, first: Placed, second: Placed) -> str | None:
    """A figure shows its repeats side by side. One on another page is claimed as something else."""
    if first.page != second.page:
        return None
    pieces, together = (first.piece, second.piece), first.part == second.part
    return innocent_kind(shared, pieces, of_lanes=match.of_lanes, one_picture=together, on_paper=first.on_paper)


def _once_each(found: Sequence[tuple[Match, Shared, fz.Finding]], panels: int) -> list[fz.Finding]:
    """Without what follows from the findings before: a panel that is shown ten times gives nine, not 45."""
    same_as, findings = np.arange(panels), []
    for match, shared, finding in found:
        if match.first == match.second or same_as[match.first] != same_as[match.second]:
            findings.append(finding)
        if min(shared.shares) >= WHOLE:
            same_as[same_as == same_as[match.second]] = same_as[match.first]
    return findings
