"""Tells a clip's distinct frames from the repeats that padding, telecine or blending put between them.

An encoder makes repeats inexact, so no fixed limit finds them. What marks them is their setting: they change far less
than the very next frames on both sides, which real movement never does, as it slows down and speeds up gradually.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Series = NDArray[np.floating]
Mask = NDArray[np.bool_]

MOVEMENT = 2.5
"""Grey levels of peak change from which something moves. Noise and key frames in still scenes stay under 2."""
_REPEAT_SHARE = 0.3  # of the change on either side; in recorders' exports, repeats reach 0.2
_FAINT_REPEAT_SHARE = 0.65  # the same for a repeat that keeps one of the rhythms below
_RHYTHMS = (5, 6)  # frames from one repeat to the next where 24 or 25 a second were made 30
_MOST_REPEAT_CHANGE = 16.0  # grey levels that a starved encoder still mends in a repeat
_PEAK_OVER_MEDIAN = 2.5  # in the change that a key frame makes to a still scene
_MOST_PULSE = 8.0  # grey levels
_BLEND_SHARE = 0.6  # of the bend on either side; chosen on FFmpeg's `framerate` filter
_MOST_BLEND_BEND = 0.55  # sine of an angle; what compression leaves of a straight fade
_LEAST_BLENDED = 0.15  # share of the moving frames, under which straight fades are chance
_LONGEST_RUN = 16  # frames that show one picture: 2 a second, exported at 30
_PACE_RUNS = 7  # neighbouring runs whose median length is the pace at a place
_LEAST_KEPT_UP = 1.8  # frames for each distinct one, from which the rhythm is kept up where nothing moves


@dataclass(frozen=True)
class Cadence:
    """Which frames of a clip are distinct.

    Attributes
    ----------
    distinct : the position of each frame that shows a new picture, from 0
    frames : how many there are in all
    period : frames for each distinct one while something moves; 1 without repeats
    blended : whether frames fade from one distinct frame to the next
    """

    distinct: NDArray[np.intp]
    frames: int
    period: float = 1.0
    blended: bool = False

    @property
    def lengths(self) -> NDArray[np.intp]:
        """For how many frames each distinct frame is shown."""
        return np.diff(self.distinct, append=self.frames)

    def showing(self, number: int) -> range:
        """The frames that show one of the distinct frames."""
        return range(
            self.distinct[number], self.distinct[number + 1] if number + 1 < len(self.distinct) else self.frames
        )

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each distinct frame as one for each frame."""
        return np.repeat(values, self.lengths)


def find_cadence(peaks: Series, bends: Series) -> Cadence:
    """The cadence of at least one frame.

    Parameters
    ----------
    peaks : (frames,) grey levels by which each frame's most changed cells differ from the frame before
    bends : (frames,) 0 where a frame is a mixture of its two neighbours, up to 1
    """
    moves = peaks >= MOVEMENT
    repeats = _valleys(peaks, moves, _REPEAT_SHARE, _MOST_REPEAT_CHANGE)
    repeats |= _rhythmic(_valleys(peaks, moves, _FAINT_REPEAT_SHARE, np.inf, longest=2))
    fades = moves & ~repeats & np.append((moves & ~repeats)[1:], False)
    blends = _valleys(np.where(fades, bends, 1), moves | np.append(moves[1:], False), _BLEND_SHARE, _MOST_BLEND_BEND)
    blended = bool(blends.sum() > _LEAST_BLENDED * moves.sum())
    repeats |= blends & blended
    anchors = np.flatnonzero(moves & ~repeats)
    runs = np.diff(anchors)
    # A run counts if repeats alone fill it, and if it keeps the pace: a longer one is a pause or a freeze.
    filled = np.diff(np.cumsum(repeats)[anchors]) == runs - 1
    in_pace = filled & (runs <= 2 * ndimage.median_filter(np.where(filled, runs, 1), _PACE_RUNS, mode="mirror") + 1)
    period = float(runs[in_pace].mean()) if in_pace.any() else 1.0
    distinct = np.ones(len(peaks), bool)
    for first, stop in zip(anchors[:-1][in_pace], anchors[1:][in_pace], strict=True):
        distinct[first + 1 : stop] = False
    if period >= _LEAST_KEPT_UP:
        firsts, stops = np.r_[0, anchors], np.r_[anchors, len(peaks)]
        quiet = np.r_[True, ~in_pace, True]
        for first, stop in zip(firsts[quiet], stops[quiet], strict=True):
            distinct[first:stop] = _keep_rhythm(peaks[first:stop], period)
    return Cadence(np.flatnonzero(distinct), len(peaks), period, blended)


def without_key_pulses(peaks: Series, medians: Series, keys: Mask) -> Series:
    """The peak changes less what key frames add by renewing the noise, which shows in the median cell."""
    beside = np.pad(medians, 1, "edge")
    pulses = _PEAK_OVER_MEDIAN * (medians - np.minimum(beside[:-2], beside[2:]))
    return peaks if keys.all() else np.maximum(peaks - keys * pulses.clip(0, _MOST_PULSE), 0)


def _valleys(levels: Series, banks: Mask, share: float, highest: float, longest: int = _LONGEST_RUN) -> Mask:
    """The frames of each short run that stays under `highest`, and under `share` of the bank on either side."""
    inside, floor = np.zeros(len(levels), bool), np.zeros(len(levels))
    for width in range(1, min(longest, len(levels) - 1)):
        before, after = np.s_[: -width - 1], np.s_[width + 1 :]
        floor = np.maximum(floor[: len(levels) - width - 1], levels[width:-1])
        limit = np.minimum(share * np.minimum(levels[before], levels[after]), highest)
        firsts = np.flatnonzero(banks[before] & banks[after] & (floor < limit)) + 1
        inside[firsts[:, None] + np.arange(width)] = True
    return inside


def _rhythmic(lows: Mask) -> Mask:
    """The lows that are among four in a row at a rhythm of `_RHYTHMS`."""
    combs = (np.arange(3 * beat + 1) % beat == 0 for beat in _RHYTHMS)
    return np.asarray(np.any([ndimage.binary_opening(lows, comb) for comb in combs], axis=0))


def _keep_rhythm(peaks: Series, period: float) -> Mask:
    """The distinct frames of a quiet stretch that starts with one: about a period apart, where most noise changes."""
    distinct, at = np.zeros(len(peaks), bool), 0
    nearest, farthest = round(period / 2 + 0.01), int(1.5 * period)
    while at < len(peaks):
        distinct[at] = True
        if at + period + nearest > len(peaks):
            break
        at += nearest + int(peaks[at + nearest : at + farthest + 1].argmax())
    return distinct
