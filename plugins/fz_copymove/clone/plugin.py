"""Declares `clone`."""

from dataclasses import dataclass

import fz

VERSION = "1"


@dataclass(frozen=True)
class CloneOptions(fz.ScreeningOptions):
    weights: str = fz.option("", "A folder that `fz train clone` wrote; empty for the shipped weights.")


@dataclass(frozen=True)
class TrainOptions:
    variants: int = fz.option(1, "Degraded versions of each picture.", minimum=0, maximum=50)
    hard_variants: int = fz.option(6, "The same, for authentic pictures with look-alikes.", minimum=0, maximum=50)
    folds: int = fz.option(4, "Folds, split by scene, that calibrate and test the score.", minimum=2, maximum=20)


@fz.hookimpl
def fz_methods() -> list[fz.Method]:
    return [
        fz.Method(
            "clone",
            "fz_copymove.clone.detect:detect",
            "Copies at any angle or scale, told apart from look-alikes",
            default=True,
            version=VERSION,
            options=CloneOptions,
            looks_for="regions copied within the picture, also if rotated, scaled, mirrored or relit",
            limits="It cannot see content pasted from another picture, generated or painted over. It misses copies "
            "under about 24 px (more in pictures over 4 MP) and copies of smooth areas after strong compression. "
            "Identical printed goods, stickers and rendered textures can pass for copies.",
            train="fz_copymove.clone.training:train",
            train_options=TrainOptions,
        )
    ]
