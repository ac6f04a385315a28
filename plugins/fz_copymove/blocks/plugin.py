"""Declares the five block methods."""

from functools import partial

import fz
from fz_copymove.blocks import options

METHODS = "fz_copymove.blocks.methods"

block_method = partial(
    fz.Method,
    looks_for="regions copied within the picture and moved without turning or resizing",
    limits=(
        "Misses copies that were rotated, resized, mirrored or relit, that are little larger than a block, or that "
        "hold nothing but a plain area or a straight edge. Strong noise or compression hides smooth copies. "
        "Cannot tell the source from the copy. Text, graphics and regular patterns are inconclusive."
    ),
    untested="scientific figures, or on pictures from social media",
)


def error_rates(false_alarms: int) -> tuple[fz.ErrorRates, ...]:
    """The five share their verification, and so miss as many."""
    return (
        fz.ErrorRates("Forgeries of GRIP, which are plain shifts", missed=(0, 24)),
        fz.ErrorRates("Forgeries of CMH, as JPEG and mostly turned or resized", missed=(20, 24)),
        fz.ErrorRates("Photographs from four public sets, not used in tuning", false_alarms=(false_alarms, 71)),
    )


@fz.hookimpl
def fz_methods() -> list[fz.Method]:
    return [
        block_method(
            "dct-kpca",
            f"{METHODS}.kpca:detect",
            "Matches blocks by kernel PCA of their DCT",
            options=options.KpcaOptions,
            error_rates=error_rates(false_alarms=1),
            citation="Mahmood et al., Copy-move forgery detection technique for forensic analysis "
            "in digital images, 2016",
        ),
        block_method(
            "dct-fridrich",
            f"{METHODS}.fridrich:detect",
            "Matches blocks with equal quantised DCTs",
            options=options.FridrichOptions,
            error_rates=error_rates(false_alarms=0),
            citation="Fridrich, Soukal and Lukáš, Detection of copy-move forgery in digital images, 2003",
        ),
        block_method(
            "dct-huang",
            f"{METHODS}.huang:detect",
            "Matches blocks by the ratios of their first DCT coefficients",
            options=options.HuangOptions,
            error_rates=error_rates(false_alarms=1),
            citation="Huang, Lu, Sun and Long, Improved DCT-based detection of copy-move forgery in images, 2011",
        ),
        block_method(
            "pca",
            f"{METHODS}.pca:detect",
            "Matches blocks by their principal components",
            options=options.PcaOptions,
            error_rates=error_rates(false_alarms=0),
            citation="Popescu and Farid, Exposing digital forgeries by detecting duplicated image regions, 2004",
        ),
        block_method(
            "fmt",
            f"{METHODS}.fmt:detect",
            "Matches blocks by their Fourier-Mellin transform",
            options=options.FmtOptions,
            error_rates=error_rates(false_alarms=0),
            citation="Bayram, Sencar and Memon, An efficient and robust method for detecting copy-move forgery, 2009",
        ),
    ]
