"""Declares `replay`."""

import fz
from fz_video.screening import ScreeningOptions


@fz.hookimpl
def fz_methods() -> list[fz.Method]:
    return [
        fz.Method(
            "replay",
            "fz_video.replay.detect:detect",
            "Finds a region or whole frames pasted from another time of the same clip",
            media="video",
            options=ScreeningOptions,
            default=True,
            version="2",
            looks_for="footage that repeats another time of the same clip, at the same place or another, also "
            "mirrored or backwards",
            limits="Misses pastes from other files, pastes that were scaled, rotated or retimed, and "
            "still scenes whose noise the encoder removed. A screen or an edit that really shows something twice "
            "is reported.",
            error_rates=(
                fz.ErrorRates(
                    "Whole frames repeated for about a second, also backwards or mirrored, by fz's own forger in 23 "
                    "scenes. One rule was chosen after a look at other repeats in them",
                    missed=(4, 69),
                    false_alarms=(0, 69),
                ),
                fz.ErrorRates("Pastes and loops made by others, used in tuning", missed=(0, 3), false_alarms=(0, 2)),
            ),
            untested="authentic recordings of over a minute",
        )
    ]
