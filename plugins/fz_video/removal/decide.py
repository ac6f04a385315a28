"""Weighs the tracks: which are removals, and from which frame to which.

Light and foliage make the network mark small patches that swell and fade. A removal is marked more surely, over an
object's whole area, and often from one frame to the next.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fz_video.removal.tracks import GAP, Marks, Track
from fz_video.stretch import best_stretch

Kind = Literal["removed", "filled"]

LEAST_FRAMES = 8
_LEAST_SOUND = 6  # frames of a removal that must lie clear of any break in time
_SUSTAINED = 16  # frames over which a track's level is taken
_NEAR = 6  # cells
_WIDENING = 2.5  # evidence that a piece may lack, to widen a removal
# Frames between two pieces of one removal, and the evidence that a piece may lack, to lengthen it. A fill along the
# flow shows only now and then: in between, it carries real pixels that fit.
_JOINING = {"removed": (GAP, 0.5), "filled": (24, 2.0)}

# Evidence is in the network's logits. The weights and limits were chosen on the clips that the model card names.
FIRST_LIMIT = 4.2  # for weights whose card names none, as those of fz 0.1.0
_USUAL_FRAMES, _LENGTH_WEIGHT = 250, 0.6
_GRADUAL = 2.0  # logits by which an innocent mark swells within three frames
_SUDDEN_WEIGHT = 0.3
_USUAL_CELLS = 25  # in a removal: about 40×40 pixels
_SIZE_WEIGHT = 0.6
_HABITUAL = 0.6  # share of the clip
_HABIT_WEIGHT = 10.0
_MEMORY = 20  # frames: the 17 that the network sees to either side, and a few more
_ECHO_WEIGHT = 1.5
_CALM = 0.08  # share of a fill's pixels that change, by its moving edge and by what passes it
_STIR_WEIGHT = 100.0  # on the square: a fill with some traffic in it loses 1, a person in view 5 or more


@dataclass(frozen=True)
class Stretch:
    """The spots of a suspect stretch, in the order of their frames, and its `evidence`: 0 at the usual limit."""

    kind: Kind
    spots: Track
    evidence: float

    @property
    def frames(self) -> range:
        return range(self.spots[0].frame, self.spots[-1].frame + 1)


def weigh(
    kind: Kind, marks: Marks, judged: NDArray[np.bool_], broken: NDArray[np.bool_], limit: float, least: float = 0
) -> list[Stretch]:
    """Every suspect stretch among the `judged` frames, the strongest first.

    Frames that are `broken`, about a break in time, lend it no evidence. One with an evidence of `least` or more takes
    in the pieces that the network broke off it. `limit` is that of the network's weights, in logits.
    """
    # A longer clip has more chances of an innocent event that looks wrong, so it needs more evidence.
    limit += _LENGTH_WEIGHT * math.log(max(len(judged) / _USUAL_FRAMES, 1))
    tracks = ([spot for spot in track if judged[spot.frame]] for track in marks.tracks)
    stretches = (spots for track in tracks for spots in _stretches(track))
    pieces = [Stretch(kind, spots, _evidence(kind, spots, marks, broken) - limit) for spots in stretches]
    sure: list[Stretch] = []
    weak: list[Stretch] = []
    for piece in sorted(pieces, key=lambda piece: -piece.evidence):
        owner = next((i for i, removal in enumerate(sure) if _belongs(piece, removal, least)), None)
        if owner is None:
            (sure if piece.evidence >= least else weak).append(piece)
        else:
            spots = sorted(sure[owner].spots + piece.spots, key=lambda spot: spot.frame)
            sure[owner] = Stretch(kind, spots, sure[owner].evidence)
    return sure + weak


def _stretches(track: Track) -> Iterator[Track]:
    """The stretch that stands out most, then the like in what lies before and after it."""
    rest = [track]
    while rest:
        spots = rest.pop()
        if len(spots) < LEAST_FRAMES:
            continue
        profile = _profile(spots)
        cut = 0.3 * _level(profile)
        stretch = best_stretch(profile - cut)
        first, stop = spots[0].frame + stretch.start, spots[0].frame + stretch.stop
        if np.count_nonzero(profile[stretch] > cut) >= LEAST_FRAMES:
            yield [spot for spot in spots if first <= spot.frame < stop and spot.peak > cut]
            rest += [[spot for spot in spots if spot.frame < first], [spot for spot in spots if spot.frame >= stop]]


def _profile(spots: Track) -> NDArray[np.float64]:
    profile = np.zeros(spots[-1].frame - spots[0].frame + 1)
    np.maximum.at(profile, [spot.frame - spots[0].frame for spot in spots], [spot.peak for spot in spots])
    return profile


def _level(profile: NDArray[np.float64]) -> float:
    return float(np.convolve(profile, np.ones(_SUSTAINED)).max()) / _SUSTAINED


def _evidence(kind: Kind, spots: Track, marks: Marks, broken: NDArray[np.bool_]) -> float:
    sound = [spot for spot in spots if not broken[spot.frame]]
    if len({spot.frame for spot in sound}) < _LEAST_SOUND:
        return -math.inf
    evidence = _level(_profile(sound)) + _size(sound) - _echo(spots, broken)
    if kind == "removed":
        evidence += _suddenness(spots, broken) - _habit(sound, marks) - _in_view(sound)
    return evidence


def _echo(spots: Track, broken: NDArray[np.bool_]) -> float:
    """Against a mark that starts or ends at a break in time, and lasts no longer than the network remembers that."""
    first, last = spots[0].frame, spots[-1].frame
    return _ECHO_WEIGHT if last - first < _MEMORY and (broken[first] or broken[last]) else 0


def _suddenness(spots: Track, broken: NDArray[np.bool_]) -> float:
    """For a start and for an end that come from one frame to the next, unless time breaks there."""
    start = max((spot for spot in spots if spot.frame <= spots[0].frame + 1), key=lambda spot: spot.peak)
    end = max((spot for spot in spots if spot.frame >= spots[-1].frame - 1), key=lambda spot: spot.peak)
    steps = [step for spot, step in ((start, start.rise), (end, end.fall)) if not broken[spot.frame]]
    return _SUDDEN_WEIGHT * float(np.clip(np.subtract(steps, _GRADUAL), 0, 2 * _GRADUAL).sum())


def _size(spots: Track) -> float:
    cells = sum(spot.cells for spot in spots) / len({spot.frame for spot in spots})
    return float(np.clip(_SIZE_WEIGHT * math.log(cells / _USUAL_CELLS), -0.5, 1))


def _habit(spots: Track, marks: Marks) -> float:
    """Against a place that is marked through most of the clip: a lamp, or a mask that the recorder draws."""
    busy = float(np.median([marks.busy[spot.summit] for spot in spots]))
    return _HABIT_WEIGHT * max(busy - _HABITUAL, 0)


def _in_view(spots: Track) -> float:
    """Against a place in which something is plainly moving: where a mover was painted out, the background shows."""
    stir = float(
        np.quantile([spot.stir for spot in spots], 0.5, weights=[spot.cells for spot in spots], method="inverted_cdf")
    )
    return _STIR_WEIGHT * max(stir - _CALM, 0) ** 2


def _belongs(piece: Stretch, removal: Stretch, least: float) -> bool:
    """A piece needs little evidence to widen a removal, and nearly enough of its own to lengthen it."""
    own, other, (gap, lengthening) = piece.frames, removal.frames, _JOINING[piece.kind]
    if own.start > other.stop + gap or other.start > own.stop + gap:
        return False
    within = own.start >= other.start - 2 and own.stop <= other.stop + 2
    return piece.evidence >= least - (max(_WIDENING, lengthening) if within else lengthening) and any(
        abs(a.frame - b.frame) <= 2 * gap and a.touches(b, _NEAR) for a in piece.spots for b in removal.spots
    )
