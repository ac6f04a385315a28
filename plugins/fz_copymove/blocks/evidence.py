"""Weighs a traced region: is it a copy, or something that repeats by itself?

The limits and powers were chosen on the authentic pictures of CASIA v1 and forgeries of them, on façades from Urban100,
and on scans and screenshots. A misfit is a mean squared difference, in grey levels squared.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fz_copymove.blocks.screening import ROUNDING
from fz_copymove.blocks.tracing import Grey, Plane, Trace, smoothed

DRAWN = "text or graphics on a plain ground"
PATTERN = "a pattern that repeats many times"

_EVEN_ODDS = 1.2  # the evidence that scores 0.5
_HOPELESS = _EVEN_ODDS / 4  # evidence that is not worth a search for rivals, which can only lower it
_STRONG = 5 * _EVEN_ODDS  # evidence that is shown as a pattern if it has close rivals, rather than dropped

_WHITE_NOISE = 7.0  # how many times smoothing lowers its power
_MOST_GRAIN = 1.25  # times the grain of white noise; finer grain is no better evidence
_GRAIN_POWER = 0.8
_USUAL_AREA = 1000  # pixels, which count once
_AREA_POWER = 0.3  # ten times the area doubles the evidence

_JPEG_BLOCK = 8  # pixels
_ON_GRID_PENALTY = 2  # for a shift of whole JPEG blocks
_BLOCKINESS_POWER = 1.5
_EXACT_MISFIT = ROUNDING / 20  # about one pixel in a thousand is off by one grey level
_EXACT_BONUS = 4

_PATCH = 48  # pixels along the side of the piece for which rivals are sought
_SEARCH = 128  # pixels around it
_SAME_PLACE = 4  # pixels within which two fits are one
_RIVALS = 3  # so that a source may be pasted three times
_CLEAR_LEAD = 20.0  # how much worse than the twin its rivals must fit for the evidence to count in full
_PATTERN_LEAD = 0.1  # share of that lead, under which the rivals are as good as the twin

_SHARP_TEXTURE = 1  # the misfit that a slip of one pixel costs
_GROUND_SPREAD = 1 / 6  # standard deviations from the median within which a pixel is ground
_DRAWN_GROUND = 0.35  # share of a region; normally distributed grey levels have 0.13
_PLAIN_GROUND = 0.45  # share of a picture
_ROW_STEP = 8  # one row in so many is enough to measure that


@dataclass(frozen=True)
class Weight:
    """A region's `score`, from 0 to 1, and the innocent cause that may lie behind a high one."""

    score: float
    doubt: str | None = None


def weigh(grey: Grey, region: Trace) -> Weight:
    """A copy fits its twin better than a slip of one pixel would, but for noise, and fits nowhere else."""
    evidence = _evidence(grey, region)
    if evidence < _HOPELESS:
        return Weight(_as_score(evidence))
    lead = min(_rival_misfit(grey, region) / (region.misfit + ROUNDING) / _CLEAR_LEAD, 1)
    if lead < _PATTERN_LEAD and evidence > _STRONG:
        return Weight(_as_score(evidence), PATTERN)
    return Weight(_as_score(evidence * lead), DRAWN if _is_drawn(grey, region) else None)


def _as_score(evidence: float) -> float:
    return evidence / (evidence + _EVEN_ODDS)


def _evidence(grey: Grey, region: Trace) -> float:
    """How well the twins alone speak for a copy, whatever else in the picture looks like them."""
    misfit = region.misfit + ROUNDING
    slip_cost = max(region.texture, 0) / misfit
    # What parts a copy from its source is fine grain. Look-alikes differ in their broad shapes too.
    grain = min((region.raw_misfit / _WHITE_NOISE + ROUNDING) / misfit, _MOST_GRAIN)
    area = cv2.countNonZero(region.core) / _USUAL_AREA
    evidence: float = slip_cost * grain**_GRAIN_POWER * area**_AREA_POWER
    if _keeps_jpeg_grid(region):
        penalty: float = _ON_GRID_PENALTY * _blockiness(grey, region) ** _BLOCKINESS_POWER
        return evidence / penalty
    return evidence * _EXACT_BONUS if _is_exact(region) else evidence


def _keeps_jpeg_grid(region: Trace) -> bool:
    """Coarse JPEG blocks are often equal by themselves."""
    return not any(step % _JPEG_BLOCK for step in region.shift)


def _is_exact(region: Trace) -> bool:
    """If nothing was rounded since the copy was made, even the faintest texture tells."""
    return region.raw_misfit < _EXACT_MISFIT


def _is_drawn(grey: Grey, region: Trace) -> bool:
    """Whether the region is sharp marks on an even ground, as letters and icons are."""
    pixels = grey[region.window][region.core > 0]
    ground = abs(pixels - np.median(pixels)) <= _GROUND_SPREAD * pixels.std()
    return bool(region.texture > _SHARP_TEXTURE and ground.mean() > _DRAWN_GROUND)


def is_plain(grey: Grey) -> bool:
    """Whether about half of the picture is perfectly even, like a page or a screen and unlike most photographs."""
    rows = grey[::_ROW_STEP]
    return bool(np.mean(rows[:, 2:] == rows[:, :-2]) > _PLAIN_GROUND)


def _blockiness(grey: Grey, region: Trace) -> float:
    """How much more the region steps on the lines of an 8-pixel grid than between them; 1 if it does not."""
    pixels, ratios = grey[region.window].astype(np.float32), []
    for plane, mask in ((pixels, region.core), (pixels.T, region.core.T)):
        phases, inside = np.arange(len(plane) - 1) % _JPEG_BLOCK, mask[1:]
        steps = np.bincount(phases, (np.diff(plane, axis=0) ** 2 * inside).sum(1))
        means = steps / np.maximum(np.bincount(phases, inside.sum(1)), 1) + ROUNDING
        ratios.append(means.max() / np.median(means))
    return float(np.sqrt(np.prod(ratios)))


def _rival_misfit(grey: Grey, region: Trace) -> float:
    """The misfit of the middle of the region at its third best place nearby, other than its own and its twin's."""
    misfits, (x, y) = _misfits_nearby(grey, region)
    taken: list[Sequence[int]] = [(x, y), (x + region.shift[1], y + region.shift[0])]
    for _ in range(_RIVALS):
        for place in taken:
            cv2.circle(misfits, place, _SAME_PLACE, (np.inf,), cv2.FILLED)
        least, _, place, _ = cv2.minMaxLoc(misfits)
        taken = [place]
    return max(least, 0)


def _misfits_nearby(grey: Grey, region: Trace) -> tuple[Plane, tuple[int, int]]:
    """The misfit of a patch from the region's middle at every place around it, and its own (x, y) among those."""
    depth = cv2.distanceTransform(np.pad(region.core, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
    middle_x, middle_y = cv2.minMaxLoc(depth)[3]
    core_y, core_x = max(middle_y - _PATCH // 2, 0), max(middle_x - _PATCH // 2, 0)
    weights = region.core[core_y : core_y + _PATCH, core_x : core_x + _PATCH].astype(np.float32)
    height, width = weights.shape

    y, x = core_y + region.window[0].start, core_x + region.window[1].start
    top, left = max(y - _SEARCH, 0), max(x - _SEARCH, 0)
    around = grey[top : y + height + _SEARCH, left : x + width + _SEARCH].astype(np.float32)
    around = smoothed(around - grey[y, x])  # near zero, float32 keeps the small differences of large sums
    own_y, own_x = y - top, x - left
    patch = around[own_y : own_y + height, own_x : own_x + width]
    return cv2.matchTemplate(around, patch, cv2.TM_SQDIFF, mask=weights) / weights.sum(), (own_x, own_y)
