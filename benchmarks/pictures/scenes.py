"""The public pictures by scene, and which scenes are held out from which training."""

import os
import zlib
from dataclasses import replace
from pathlib import Path

import fz

FOLDS = 4
ONE_SCENE = ("comofod", "cmh")  # sets that use each photograph many times, under names that do not say so
UNSEEN = 0  # the fold that the layout network is never trained on


def set_of(sample: fz.Sample) -> str:
    return sample.path.parents[1].name


def public_samples() -> list[fz.Sample]:
    """FZ_DATA/images holds one folder for each set, in fz's layout."""
    return [_with_scene(sample) for sample in fz.load_dataset(Path(os.environ["FZ_DATA"], "images")).samples]


def _with_scene(sample: fz.Sample) -> fz.Sample:
    name = set_of(sample)
    stem = sample.path.stem.removesuffix("t") if name == "coverage" else sample.path.stem
    return replace(sample, scene=name if name in ONE_SCENE else f"{name}-{stem}")


def fold_of(sample: fz.Sample) -> int:
    return ONE_SCENE.index(sample.scene) if sample.scene in ONE_SCENE else zlib.crc32(sample.scene.encode()) % FOLDS


def is_unseen_paper(group: str) -> bool:
    return zlib.crc32(group.encode()) % 3 == 0
