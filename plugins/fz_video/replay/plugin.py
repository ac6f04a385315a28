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
        )
    ]
