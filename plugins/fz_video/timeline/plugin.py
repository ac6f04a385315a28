"""Declares `timeline`."""

import fz
from fz_video.screening import ScreeningOptions


@fz.hookimpl
def fz_methods() -> list[fz.Method]:
    return [
        fz.Method(
            "timeline",
            "fz_video.timeline.detect:detect",
            "Finds cuts, gaps in the timestamps, freezes, inserted frames and changes of speed",
            media="video",
            options=ScreeningOptions,
            default=True,
            looks_for="frames that were cut out, frozen, inserted or retimed, and gaps or resets in the timestamps",
            limits="Misses edits where nothing moves, most cuts of a few frames, about half of all speed-ups, and what "
            "was trimmed from the start or the end. A recorder that loses frames, or a time-lapse with uneven steps, "
            "leaves the same traces as an editor.",
            error_rates=(
                fz.ErrorRates(
                    "Cuts, freezes and insertions of about a second, made by fz's own forger in 23 scenes that it was "
                    "not trained on",
                    missed=(10, 67),
                ),
                fz.ErrorRates("The same, with stretches made faster or slower", missed=(18, 48)),
                fz.ErrorRates(
                    "The authentic twins of all those; the four are of one time-lapse", false_alarms=(4, 115)
                ),
                fz.ErrorRates("Two-second clips from real recorders, not used in tuning", false_alarms=(0, 24)),
            ),
            untested="authentic recordings of over a minute, or frames made up to hide a cut",
        )
    ]
