"""Declares `clone`."""

from dataclasses import dataclass

import fz


@dataclass(frozen=True)
class CloneOptions(fz.ScreeningOptions):
    weights: str = fz.option("", "A folder that `fz train clone` wrote; empty for the shipped weights.")


@dataclass(frozen=True)
class TrainOptions:
    variants: int = fz.option(1, "Degraded versions of each picture.", minimum=0, maximum=50)
    hard_variants: int = fz.option(6, "The same, for authentic pictures with look-alikes.", minimum=0, maximum=50)
    folds: int = fz.option(4, "Folds, split by scene, that calibrate and test the score.", minimum=2, maximum=20)
    layout_steps: int = fz.option(0, "Steps of training for the layout network; 0 leaves it as it is.", minimum=0)
    init: str = fz.option("", "Layout weights to go on from; empty for the shipped ones, or `none`.")
    figures: str = fz.option("", "For the layout network: a JSON file that lists the panels of published figures.")


@fz.hookimpl
def fz_methods() -> list[fz.Method]:
    return [
        fz.Method(
            "clone",
            "fz_copymove.clone.detect:detect",
            "Copies at any angle or scale, told apart from look-alikes",
            default=True,
            version="2",
            options=CloneOptions,
            looks_for="regions copied within one photograph, panel or document, also if rotated, scaled, mirrored, "
            "relit or healed, and areas filled from their surroundings",
            limits="It cannot see content pasted from another picture or panel, generated or painted over, nor what "
            "lies under text and stickers. It misses copies under about 16 px (64 px in pictures over 4 MP) and "
            "copies of smooth areas after strong compression. Identical printed goods and rendered textures can "
            "pass for copies.",
            error_rates=(
                fz.ErrorRates("forged CASIA photographs, which it was never trained on", missed=(9, 80)),
                fz.ErrorRates(
                    "untouched public photographs, with their scenes held out from training, but used in its design",
                    false_alarms=(2, 205),
                ),
            ),
            untested="fills by commercial editors, or documents forged by others",
            train="fz_copymove.clone.training:train",
            train_options=TrainOptions,
        )
    ]
