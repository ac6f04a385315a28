"""Puts what the networks and the search for boxes suspect into one list, and sets the recorder's overlays aside."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.removal.boxes.box import Box
from fz_video.removal.cells import CELL
from fz_video.removal.decide import FIRST_LIMIT, Stretch, weigh
from fz_video.removal.pastes import Paste
from fz_video.removal.scan import Scan
from fz_video.removal.weights import MOVING

Edges = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels of the working size."""

MASK = "privacy mask"
_THROUGHOUT = 0.95  # share of the frames
_PIECE = 0.5  # share of a track's overall box, under which a weaker box within it is only a piece of it
_STANDING = 0.8  # share of its overall box that a standing box fills in each frame


@dataclass(frozen=True)
class Suspect:
    """`track` maps distinct frames to the place in each. `evidence` is 0 at the usual limit."""

    kind: str
    track: dict[int, Edges]
    evidence: float
    standing: bool

    @property
    def frames(self) -> range:
        return range(min(self.track), max(self.track) + 1)

    @property
    def edges(self) -> Edges:
        return _union(list(self.track.values()))


def gather(
    seen: Scan, broken: NDArray[np.bool_], times: NDArray[np.float64], card: dict[str, Any], least: float
) -> tuple[list[Suspect], list[tuple[str, Edges]]]:
    """The suspects, each place once and the strongest first; and the overlays, each with its name."""
    still = ~seen.moving
    drawn = (("clock", seen.overlays.clocks(times)), (MASK, seen.overlays.masks())) if still.all() else ()
    overlays = [(name, _doubled(box)) for name, found in drawn for box in found]
    kept: list[Suspect] = []
    for suspect in _ranked(seen, broken, card, least):
        if any(_within(suspect.edges, edges) > 0.5 for _, edges in overlays) or any(
            _repeats(suspect, one) for one in kept
        ):
            continue
        if still.all() and suspect.standing and len(suspect.track) >= _THROUGHOUT * len(still):
            overlays += [(MASK, suspect.edges)] if suspect.evidence >= least else []
        else:
            kept.append(suspect)
    return sorted(kept, key=_weakness), overlays


def _ranked(seen: Scan, broken: NDArray[np.bool_], card: dict[str, Any], least: float) -> list[Suspect]:
    """In the order in which they may speak for a place.

    A sure box comes first, as its edges and frames are exact. A paste comes last, as the traffic in a fill from
    another time pops up too.
    """
    still = ~seen.moving
    stretches = [
        *weigh("removed", seen.removed, still, broken, card.get("limit", FIRST_LIMIT), least),
        *weigh("filled", seen.filled, np.ones_like(still), broken, card[MOVING].get("limit", FIRST_LIMIT), least),
    ]
    marked = [_of_stretch(stretch) for stretch in stretches]
    sure = [suspect for suspect in marked if suspect.evidence >= least]
    boxes = (_of_box(box) for box in seen.boxes if still[box.frames].all())
    whole = [box for box in boxes if not any(_is_piece(box, suspect) for suspect in sure)]
    pastes = [
        paste
        for paste in map(_of_paste, seen.pastes)
        if paste.evidence >= least
        and still[paste.frames].all()
        and not broken[[min(paste.track), max(paste.track)]].any()
    ]
    weak = [suspect for suspect in (*whole, *marked) if suspect.evidence < least]
    groups = [box for box in whole if box.evidence >= least], sure, pastes, weak
    return [suspect for group in groups for suspect in sorted(group, key=_weakness)]


def _is_piece(box: Suspect, other: Suspect) -> bool:
    """A fill that follows a mover can stand still in part, and for a while."""
    same_place = _repeats(box, other) or _repeats(other, box)
    return same_place and box.evidence < other.evidence and _size(box.edges) < _PIECE * _size(other.edges)


def _weakness(suspect: Suspect) -> float:
    return -suspect.evidence


def _of_box(box: Box) -> Suspect:
    rows, columns = box.area
    edges = _doubled((columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start))
    return Suspect(box.kind, dict.fromkeys(box.frames, edges), box.evidence, True)


def _of_paste(paste: Paste) -> Suspect:
    return Suspect("pasted", {frame: _doubled(box) for frame, box in paste.track.items()}, paste.evidence, False)


def _of_stretch(stretch: Stretch) -> Suspect:
    by_frame = itertools.groupby(stretch.spots, lambda spot: spot.frame)
    track = {frame: _union([np.multiply(spot.box, CELL) for spot in spots]) for frame, spots in by_frame}
    filled = sum(spot.cells for spot in stretch.spots) * CELL**2 / len(track) / _size(_union(list(track.values())))
    return Suspect(stretch.kind, track, stretch.evidence, filled >= _STANDING)


def _doubled(box: fz.Box) -> Edges:
    x, y, width, height = box
    return 2 * x, 2 * y, 2 * (x + width), 2 * (y + height)


def _union(places: list[Any]) -> Edges:
    left, top, right, bottom = zip(*places, strict=True)
    return int(min(left)), int(min(top)), int(max(right)), int(max(bottom))


def _size(edges: Edges) -> int:
    return max(edges[2] - edges[0], 0) * max(edges[3] - edges[1], 0)


def _within(one: Edges, other: Edges) -> float:
    """The share of `one` that lies in `other`."""
    shared = max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])
    return _size(shared) / _size(one)


def _repeats(suspect: Suspect, other: Suspect) -> bool:
    """Whether it shows, in most of its frames, the place that the other does."""
    pairs = ((edges, other.track[frame]) for frame, edges in suspect.track.items() if frame in other.track)
    return sum(max(_within(own, theirs), _within(theirs, own)) > 0.3 for own, theirs in pairs) > len(suspect.track) / 2
