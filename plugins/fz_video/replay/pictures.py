"""Lays the pictures of twins on each other, to confirm a repeat and to find its seams.

The search sees only the signs of changes. Those also agree where a camera passes a row of windows, and say little
where little moves, so by themselves they end a span too early or too late. Twins at another place are left alone, as
glimpses are too coarse to be shifted.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import fz
from fz_video.motion import Grey
from fz_video.replay.match import Indices, Match

Size = tuple[int, int]

_DIFFERENT = 8.0  # grey levels between glimpses, from which something has moved
_OUT_OF_STEP = 3  # frames
_IN_STEP = 0.18  # share of the difference out of step: copies kept up to 0.16 in step, look-alikes mostly over 0.4
_LEAST_TELLING = 50  # pixels of all the frames; a repeat of noise alone has fewer, and stands
_PLAINLY_IN_STEP = 0.11  # the same share, over everything in the picture that moves
_LEAST_PLAIN = 300  # pixels
_PLAIN_STRENGTH = 1.25  # a score of 0.6
_SAMPLE = 200  # frames of a long match that are compared

_REACH = 48  # frames beyond a span in which its seam is sought
_TURNING = 2  # frames about the turn of a reversal, which the search leaves out
_SEAM = 1.9  # times the difference just inside
_APART = 1.5  # times that difference, which the twins keep beyond a seam; after a key frame they meet again
_NOISE = 0.25  # grey levels between glimpses of one picture, encoded twice


def confirmed(match: Match, glimpses: Grey) -> Match:
    """The match with no strength if it is a mere look-alike, and with enough if the whole picture plainly repeats."""
    if match.core is None:
        return match
    frames = np.arange(match.first, match.last + 1, (match.last - match.first) // _SAMPLE + 1)
    in_step, out_of_step = (
        abs(_differences(replace(match, lag=match.lag + offset), frames, glimpses)) for offset in (0, _OUT_OF_STEP)
    )
    moving, kept = out_of_step > _DIFFERENT, in_step / np.maximum(out_of_step, 1)
    rows, columns = (
        np.arange(glimpses.shape[axis]) * match.core.shape[axis] // glimpses.shape[axis] for axis in (1, 2)
    )
    telling = moving & match.core[np.ix_(frames - match.first, rows, columns)]
    if telling.sum() >= _LEAST_TELLING and np.median(kept[telling]) > _IN_STEP:
        return replace(match, strength=0)
    # Smooth movement resembles itself at other lags too, which leaves a true copy of it little lead in its signs.
    # An escalator repeats as plainly, but has no seams.
    pasted = match.copy and not match.looped
    if pasted and moving.sum() >= _LEAST_PLAIN and np.median(kept[moving]) <= _PLAINLY_IN_STEP:
        return replace(match, strength=max(match.strength, _PLAIN_STRENGTH))
    return match


def between_seams(match: Match, glimpses: Grey, size: Size) -> Match:
    """The match with its ends at the frames where the twins, alike until then, suddenly differ."""
    if match.core is None:
        return match
    middle, ends = (match.first + match.last) // 2, []
    for end, way in ((match.first, -1), (match.last, 1)):
        frames = np.arange(middle, end + way * _REACH, way)
        sources = match.source_of(frames)
        frames = frames[(sources >= 0) & (sources < frames) & (frames < len(glimpses))]
        if not len(frames):
            return match
        levels = _differences(match, frames, glimpses)[_area(match.box, size, glimpses)].std((1, 2)) + _NOISE
        # A clip that is shown forwards and then backwards has no seam, and neither has a repeat that ends with it.
        whole = frames[-1] == len(glimpses) - 1 and match.source_of(frames[-1]) == 0
        inside = _before_seam(
            levels, abs(end - middle) + 1, _REACH if whole else _TURNING if way < 0 and match.turn.backwards else 0
        )
        ends.append(int(frames[min(inside, len(frames)) - 1]))
    return replace(match, first=ends[0], last=ends[1])


def _differences(match: Match, frames: Indices, glimpses: Grey) -> NDArray[np.float32]:
    """Each of the frames less its source."""
    sources = glimpses[match.source_of(frames).clip(0, len(glimpses) - 1)][..., :: -1 if match.turn.mirrored else 1]
    return np.asarray(glimpses[frames].astype(np.float32) - sources)


def _area(box: fz.Box, size: Size, glimpses: Grey) -> tuple[slice, slice, slice]:
    scale = np.divide(glimpses.shape[:0:-1], size)
    (left, top), (right, bottom) = box[:2] * scale, np.ceil(np.add(box[:2], box[2:]) * scale)
    return np.s_[:, int(top) : int(bottom), int(left) : int(right)]


def _before_seam(levels: NDArray[np.float32], known: int, slack: int) -> int:
    """How many frames, counted from a span's middle, come before its seam.

    If none shows, the `known` ones; or all, if they stay alike and are no more than `slack` further.
    """
    usual = np.median(levels[:known])
    for count in range(max(known // 2, 1), len(levels)):
        inside = levels[count - 1] if count >= known else max(levels[count - 1], usual)
        if count > known and inside > _SEAM * usual:
            return known  # they have drifted apart
        if levels[count] > _SEAM * inside and levels[count : max(known, count + 2)].min() > _APART * inside:
            return count
    return len(levels) if len(levels) - known <= slack and levels[-1] < _SEAM * usual else known
