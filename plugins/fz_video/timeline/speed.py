"""Finds stretches that run faster or slower than the footage on both sides of them.

If frames were dropped or interpolated, the strides of what moves change and the cadence does not. If frames were
repeated, or repeats dropped, the cadence changes and the strides do not.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from fz_video.cadence import MOVEMENT, Mask, Series
from fz_video.stretch import true_runs
from fz_video.survey import Survey
from fz_video.timeline.events import CERTAIN, NEAR_MISS, Event
from fz_video.timeline.strides import NEAR, WINDOW, Stretch, made_up, measure_strides, of_other_stride

_LEAST_SECONDS = 0.4
_OTHER_CADENCE = 1.55  # times the usual length of a run; padding by 2.5 alternates within 1.5
_LEAST_HASTE = 0.7  # doublings by which a stretch's runs differ from the usual, on average
_LEAST_RUNS = 3
_EVEN = 0.65  # the lower quartile of the changes over the upper, where every frame is new
_CONTEXT = 30  # runs on either side; a stream that stutters does so in bursts
_MOST_SURPRISE = 3.0  # for one run
_CADENCE_LIMIT = 8.0  # of surprise: three odd runs, if there are no others


def find_speed_changes(survey: Survey, rate: float) -> list[Event]:
    """Weak ones included; of those that overlap, the strongest."""
    distinct, events = survey.cadence.distinct, list[Event]()
    if len(distinct) <= 2 * WINDOW + _LEAST_RUNS:
        return []
    strides = measure_strides(survey)
    stretches = [*of_other_stride(survey, strides), *_of_other_cadence(survey, strides)]
    for evidence, first, stop, factor in sorted(stretches, reverse=True):
        frames = int(distinct[first - 1]) + 1, int(distinct[stop - 1])
        event = Event("speed", *frames, min(evidence, CERTAIN), factor=factor)
        long_enough = frames[1] - frames[0] + 1 >= _LEAST_SECONDS * rate
        if long_enough and evidence > -NEAR_MISS and not any(event.meets(known, 0) for known in events):
            events.append(event)
    return events


def _of_other_cadence(survey: Survey, strides: Series) -> Iterator[Stretch]:
    """Each stretch whose frames are all shown for longer, or for shorter, than the clip's usual."""
    distinct = survey.cadence.distinct
    runs, moves = np.diff(distinct, prepend=-1).astype(float), survey.peaks[distinct] >= MOVEMENT
    if survey.cadence.blended or not moves.any():  # blends are not all found, so their runs are uneven
        return
    usual = np.median(ndimage.uniform_filter1d(runs[moves], WINDOW))
    longer, shorter = moves & (runs >= usual * _OTHER_CADENCE), moves & (runs <= usual / _OTHER_CADENCE)
    for odd in (longer, shorter):
        # Where the footage had repeats of its own, a run among the odd ones may look usual.
        for first, stop in true_runs(odd | ndimage.binary_closing(odd, np.ones(2))):
            if stop - first < _LEAST_RUNS or first <= NEAR or stop + NEAR > len(distinct):
                continue
            outside = np.r_[first - NEAR : first, stop : stop + NEAR]
            peaks = survey.peaks[distinct[first:stop]]
            if odd is shorter and np.quantile(peaks, 0.25) < _EVEN * np.quantile(peaks, 0.75):
                continue  # the repeats are still there, too inexact to be found
            haste = math.log2(usual / runs[first:stop].mean())
            if moves[outside].all() and abs(haste) >= _LEAST_HASTE and not made_up(strides, first, stop, haste):
                yield Stretch(_surprise(odd, longer | shorter, first, stop) - _CADENCE_LIMIT, first, stop, 2**haste)


def _surprise(odd: Mask, uneven: Mask, first: int, stop: int) -> float:
    """Each odd run of a stretch is as surprising as uneven runs are rare around it; each usual one counts against."""
    around = np.r_[uneven[max(first - _CONTEXT, 0) : first], uneven[stop : stop + _CONTEXT]]
    rarity = min(-math.log((around.sum() + 1) / (len(around) + 2)), _MOST_SURPRISE)
    return rarity * float(np.where(odd[first:stop], 1, -1).sum())
