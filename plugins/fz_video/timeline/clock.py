"""Finds holes and resets in a file's own timestamps."""

import numpy as np

from fz_video.survey import Survey
from fz_video.timeline.events import CERTAIN, Event

_LEAST_GAP = 0.25  # seconds missing; phones and screen recorders skip a few frames as a matter of course
_LEAST_STEPS = 2.5  # times the longer steps of the clip, so that an uneven rate has no gaps
_LONGER_STEPS = 0.9  # the quantile meant by that


def find_clock_faults(survey: Survey) -> list[Event]:
    """Gaps and resets in the order of time. The first and last steps are left out: muxers often stretch those."""
    steps = np.nan_to_num(survey.clock_steps)
    forward = steps[steps > 0]
    if not len(forward):
        return []
    usual, longer = np.quantile(forward, [0.5, _LONGER_STEPS], method="lower")
    gaps = (steps - usual >= _LEAST_GAP) & (steps >= _LEAST_STEPS * longer)
    # Timestamps that are merely out of order, as in some files with B-frames, go back by a few frames at most.
    resets = steps < -max(_LEAST_GAP, 4 * usual)
    return [
        Event("gap" if gaps[frame] else "reset", frame - 1, frame, CERTAIN, float(abs(steps[frame] - usual)))
        for frame in (np.flatnonzero((gaps | resets)[2:-1]) + 2).tolist()
    ]
