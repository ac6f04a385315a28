"""Declares `object-cnn` and its baseline, `spam-ensemble`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import fz

LIMITS = (
    "It learns one camera's noise and encoder, so the shipped weights cannot decide on yours: train it with "
    "`fz train`. It names frames but no exact place, and it misses pixels taken from another time."
)
ERROR_RATES = (
    fz.ErrorRates(
        "Synthetic removals from six cameras that the shipped weights have not seen. Every answer was inconclusive, "
        "and the frames that it shows for reference were no better than chance",
        missed=(16, 16),
        false_alarms=(0, 12),
    ),
)
UNTESTED = "the data set of its paper, or on removals by a professional editor"


@dataclass(frozen=True)
class Options:
    weights: str = fz.option("", "a folder or file that `fz train` wrote; the shipped weights if empty")
    threshold: float | None = fz.option(
        None,
        "the score above which a frame is forged; by default the one stored with the weights",
        minimum=0,
        maximum=1,
    )


@dataclass(frozen=True)
class TrainOptions:
    folds: int = fz.option(5, "parts into which the scenes are split for validation", minimum=2, maximum=20)
    pairs: int = fz.option(200, "twins to forge, if the data is unlabelled authentic footage", minimum=2)
    test: str = fz.option("", "a data set to measure on at the end; the weights carry the lower of the two AUCs")


@dataclass(frozen=True)
class CnnTrainOptions(TrainOptions):
    recipe: Literal["fast", "paper"] = fz.option("fast", "`paper` is the published solver, schedule and sampling")
    steps: int | None = fz.option(
        None, "batches in all; by default 20,000, or 120,000 for each fold in the paper's recipe", minimum=1
    )
    minutes: float | None = fz.option(None, "the most time to spend on those steps", minimum=0.001)
    init: str = fz.option("", "weights to start from: a folder, a file, or `shipped`")


@dataclass(frozen=True)
class SpamTrainOptions(TrainOptions):
    learners: int = fz.option(101, "Fisher discriminants that vote", minimum=1, maximum=10_000)
    subspace: int = fz.option(200, "features that each of them sees", minimum=1, maximum=686)


@fz.hookimpl
def fz_methods() -> Iterable[fz.Method]:
    return [
        fz.Method(
            "object-cnn",
            "fz_video.object_forgery.cnn:detect",
            "Finds frames with a removed or inserted object, by a CNN on frame differences",
            media="video",
            options=Options,
            looks_for="frames in which an object was removed or inserted",
            limits=LIMITS,
            error_rates=ERROR_RATES,
            untested=UNTESTED,
            citation="Yao et al. (2017), Deep Learning for Detection of Object-Based Forgery in Advanced Video",
            train="fz_video.object_forgery.cnn_training:train",
            train_options=CnnTrainOptions,
        ),
        fz.Method(
            "spam-ensemble",
            "fz_video.object_forgery.spam:detect",
            "The baseline of object-cnn: steganalysis features of motion residuals",
            media="video",
            options=Options,
            looks_for="frames in which an object was removed or inserted",
            limits=LIMITS,
            error_rates=ERROR_RATES,
            untested=UNTESTED,
            citation="Chen et al. (2016), Automatic Detection of Object-Based Forgery in Advanced Video",
            train="fz_video.object_forgery.spam_training:train",
            train_options=SpamTrainOptions,
        ),
    ]
