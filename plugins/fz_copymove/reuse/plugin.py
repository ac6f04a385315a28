"""Declares `reuse`."""

import fz


@fz.hookimpl
def fz_methods() -> list[fz.Method]:
    return [
        fz.Method(
            "reuse",
            "fz_copymove.reuse.detect:detect",
            "Panels, lanes and overlaps that a figure or a document shows twice",
            describe="fz_copymove.reuse.detect:describe",
            default=True,
            options=fz.ScreeningOptions,
            looks_for="content that two panels or pages share, also if turned, mirrored, stretched or toned",
            limits="It compares only the panels of this file; fz match compares files. It misses faint or saturated "
            "single bands, blots turned on their side, and an unturned copy beside its source that was recoloured to "
            "pass for another channel. A panel that is shown twice openly, such as a shared control, is reported too.",
            error_rates=(
                fz.ErrorRates(
                    "17 published figures that it was not tuned on, as they are and with planted reuse",
                    missed=(3, 33),
                    false_alarms=(2, 17),
                ),
                fz.ErrorRates(
                    "63 more published figures, which it was tuned on", missed=(9, 117), false_alarms=(2, 63)
                ),
            ),
            untested="reuse that was disguised to get past it, charts and plots, or printed and scanned figures",
        ),
        fz.Matcher(
            "reuse",
            "fz_copymove.reuse.match:check",
            "Copies, crops, overlaps and pasted pieces between files",
            describe="fz_copymove.reuse.match:describe",
            options=fz.ScreeningOptions,
            looks_for="content that it shares with another of the files, also if turned, mirrored, scaled or toned",
            limits="It misses small or smooth pasted pieces, and copies reduced to less than a quarter. Two shots "
            "from a tripod in which nothing moved can pass for one picture.",
            error_rates=(
                fz.ErrorRates(
                    "pairs among 352 micrographs and photographs, with planted reuse, which it was tuned on",
                    missed=(1, 50),
                    false_alarms=(0, 61_776),
                ),
            ),
            untested="photographs of a screen or a print, or pictures that were altered to get past it",
        ),
    ]
