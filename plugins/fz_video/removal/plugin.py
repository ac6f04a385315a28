"""Declares `removal`."""

from dataclasses import dataclass
from typing import Literal

import fz
from fz_video.screening import ScreeningOptions

NAME = "removal"


@dataclass(frozen=True)
class Options(ScreeningOptions):
    weights: str = fz.option("", "a folder or file from `fz train removal`, in place of the shipped weights")


@dataclass(frozen=True)
class TrainOptions:
    camera: Literal["fixed", "moving"] = fz.option("fixed", "which of the two networks to train; the other is kept")
    init: str = fz.option("shipped", "weights to start from: a folder or file, `shipped`, or `none` for random ones")
    keep: float = fz.option(0.0, "share of the starting weights to average in at the end", minimum=0, maximum=1)
    steps: int = fz.option(4000, "training steps", minimum=1)
    minutes: float = fz.option(0.0, "stop after so long, with the schedule fitted to it; 0 for no limit", minimum=0)
    rate: float = fz.option(5e-4, "peak learning rate", minimum=0, maximum=0.1)
    batch: int = fz.option(4, "pairs of twins in a step", minimum=1, maximum=256)
    side: int = fz.option(
        128, "width and height of the crops for a fixed camera; a multiple of 16", minimum=32, maximum=512
    )
    pairs: int = fz.option(1000, "pairs of twins to forge, if the data is only authentic footage", minimum=2)

    def __post_init__(self) -> None:
        if self.side % 16:
            raise ValueError("Option 'side' must be a multiple of 16.")


@fz.hookimpl
def fz_methods() -> list[fz.Method]:
    return [
        fz.Method(
            NAME,
            "fz_video.removal.detect:detect",
            "Marks where something was painted out, covered or pasted in",
            media="video",
            options=Options,
            default=True,
            version="3",
            looks_for="a mover that was painted out or pasted in, a box that was frozen, smeared or replaced, and the "
            "fills of inpainting tools, of which it found 1 in 9 in a test. Generative removers are not looked for",
            limits="With a moving camera it finds only fills, and misses most of those by real tools. Misses small "
            "movers, most pasted ones, edits shorter than 8 distinct frames, and clean fills in footage whose noise "
            "the encoder removed. Reflections, shadows, blur and running water can fool it.",
            error_rates=(
                fz.ErrorRates(
                    "Removals made by fz's own forger, in three scenes from fixed cameras not used in training",
                    missed=(1, 11),
                    false_alarms=(0, 11),
                ),
                fz.ErrorRates(
                    "Removals made by another program, in six scenes used in tuning",
                    missed=(2, 16),
                    false_alarms=(0, 12),
                ),
                fz.ErrorRates(
                    "Boxes that FFmpeg froze, smeared or replaced, in five scenes not used in training",
                    missed=(13, 30),
                    false_alarms=(0, 5),
                ),
                fz.ErrorRates("Results of ProPainter and STTN, not used in training", missed=(8, 9)),
                fz.ErrorRates(
                    "Authentic clips from moving cameras, not used in training, but in setting the limit",
                    false_alarms=(1, 34),
                ),
                fz.ErrorRates("Two-second clips from real recorders, not used in training", false_alarms=(1, 24)),
            ),
            untested="removals by generative tools, or authentic recordings of over two minutes",
            train="fz_video.removal.train:train",
            train_options=TrainOptions,
        )
    ]
